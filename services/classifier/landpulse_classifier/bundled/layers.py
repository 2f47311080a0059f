"""Streets and buildings in kinds that mean the same in every city."""

from typing import NamedTuple

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.built_form import cover_of, steps_of
from landpulse_classifier.features.caching import remembered
from landpulse_classifier.features.point_sums import Marks
from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.city import Layer

__all__ = [
    "BUILDING_CHANNELS",
    "NEAREST_PARENTS",
    "STREET_CHANNELS",
    "Tallies",
    "building_marks",
    "nearest_buildings",
    "street_marks",
]

# OSM's values, and Overture's where they differ. Any other word is of no kind.
_STREETS = (
    "residential living_street",
    "service driveway parking_aisle alley",
    "unclassified",
    "tertiary tertiary_link",
    "secondary secondary_link",
    "primary primary_link",
    "motorway motorway_link trunk trunk_link",
    "pedestrian",
    "footway steps corridor sidewalk crosswalk",
    "path bridleway",
    "cycleway",
    "track",
)
_PIECES = (30, 80, 200, 500)  # metres of one street as it is drawn
_ROADS = 7  # the first so many kinds carry cars
_BUILDINGS = (
    "house detached semidetached_house terrace bungalow cabin static_caravan",
    "apartments residential",
    "garage garages shed carport hut",
    "commercial office hotel",
    "retail supermarket kiosk mall",
    "industrial warehouse manufacture factory storage_tank service",
    "school university college kindergarten hospital dormitory education medical",
    "church chapel cathedral mosque temple religious public civic government",
    "farm farm_auxiliary barn stable cowshed greenhouse silo agricultural",
    "hangar train_station transportation terminal",
    "stadium grandstand sports_centre sports_hall pavilion",
    "roof parking",
)
_SIZES = (30, 70, 130, 250, 500, 1200, 3000, 8000)  # of buildings, in square metres
_LARGE = (500, 1500, 5000)
_SPRAWLS = (1.05, 1.2, 1.5, 2.2)  # perimeter² / area, relative to a square's
_LEVELS = (0.5, 1.5, 2.5, 5.5, 10.5)

# The runs of channels, each named for the input that it needs.
STREET_CHANNELS = {
    "bearings": 4,
    "streets": 1,
    "streets kind": len(_STREETS) + 1,
    "streets piece": len(_PIECES) + 1,
    "streets kind bends": 3,
    "streets kind closed": 3,
}
BUILDING_CHANNELS = {
    "buildings count": len(_SIZES) + 1,
    "buildings size": len(_SIZES) + 1,
    "buildings sprawl": len(_SPRAWLS) + 1,
    "buildings kind": len(_BUILDINGS) + 1,
    "buildings kind levels": len(_LEVELS) + 1,
}
# Of `nearest_buildings`: a size includes the larger ones.
NEAREST_PARENTS = np.array([0, *range(len(_LARGE)), *[0] * len(_BUILDINGS)])


class Tallies(NamedTuple):
    by_kind: Marks
    overall: Marks  # for how evenly they fill a cell


def street_marks(streets: Layer, _: None) -> Tallies:
    """In hundreds of metres."""
    x, y, length, bearing, owner = remembered(steps_of, streets)
    length, kind = length / 100, _kinds(streets, _STREETS)[owner]
    waves = [length * wave(turns * bearing) for turns in (2, 4) for wave in (np.cos, np.sin)]
    turn = np.abs((np.diff(bearing, append=0) + np.pi) % (2 * np.pi) - np.pi)
    minor = np.where(kind <= 2, kind, 0)  # residential streets, service roads, and the rest
    closed = ~streets.rows["walkable"].fill_null(True).to_numpy()[owner]
    runs = (
        (kind, length),
        (np.digitize(shapely.length(streets.shapes), _PIECES)[owner], length),
        (minor, turn * (np.diff(owner, append=-1) == 0)),
        (minor, length * closed),
    )
    firsts = np.cumsum(list(STREET_CHANNELS.values()))[1:]
    adds = (
        (channel + first, weight) for (channel, weight), first in zip(runs, firsts, strict=False)
    )
    road = kind <= _ROADS
    return Tallies(
        Marks.of(x, y, firsts[-1], *enumerate([*waves, length]), *adds),
        Marks.of(x[road], y[road], 1, (0, length[road])),
    )


def building_marks(buildings: Layer, _: None) -> Tallies:
    """Counted, and in hundreds of square metres."""
    (x, y, owner, area), areas = remembered(cover_of, buildings), shapely.area(buildings.shapes)
    sprawl = shapely.length(buildings.shapes) ** 2 / 16 / np.maximum(areas, 1)
    channels = (
        np.digitize(areas, _SIZES),
        np.digitize(areas, _SIZES),
        np.digitize(sprawl, _SPRAWLS),
        _kinds(buildings, _BUILDINGS),
        np.digitize(buildings.rows["levels"].fill_null(0).fill_nan(0), _LEVELS),
    )
    firsts = np.cumsum([0, *BUILDING_CHANNELS.values()])
    weights = area / np.maximum(areas, 1)[owner], *[area / 100] * 4
    adds = ((c[owner] + first, w) for c, first, w in zip(channels, firsts, weights, strict=False))
    return Tallies(Marks.of(x, y, firsts[-1], *adds), Marks.of(x, y, 1, (0, area / 100)))


def nearest_buildings(buildings: Layer, _: None) -> Marks:
    """Of any kind, of each large size, and of each kind."""
    bounds, areas = shapely.bounds(buildings.shapes), shapely.area(buildings.shapes)
    kinds = _kinds(buildings, _BUILDINGS)
    x, y = (bounds[:, :2] + bounds[:, 2:]).T / 2
    drawn = np.isfinite(x)
    channels = np.digitize(areas, _LARGE), np.where(kinds, kinds + len(_LARGE), 0)
    return Marks.of(x[drawn], y[drawn], len(NEAREST_PARENTS), *((c[drawn], 1) for c in channels))


def _kinds(layer: Layer, kinds: tuple[str, ...]) -> Ints:
    """Counted from 1."""
    numbers = {word: n for n, words in enumerate(kinds, 1) for word in words.split()}
    words = layer.rows["kind"].str.to_lowercase()
    return words.replace_strict(numbers, default=0, return_dtype=pl.Int64).fill_null(0).to_numpy()
