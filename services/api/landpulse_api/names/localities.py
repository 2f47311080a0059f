"""The city's own name, and those of its towns and neighbourhoods."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
import shapely

from landpulse_shared.city import Layer
from landpulse_shared.grid import Floats, Grid

__all__ = ["city_name", "localities_in"]

# OSM's kinds, the largest first: the zoom from which one is named on the map, and the metres
# within which a map is of it.
_KINDS = {
    "city": (0, 15_000),
    "town": (0, 5000),
    "suburb": (10, 2500),
    "village": (10, 2500),
    "quarter": (11, 1500),
    "neighbourhood": (12, 1000),
    "hamlet": (12.5, 1000),
}
_MOST = 80
_MOSTLY = 0.5  # of the places


def localities_in(
    localities: Layer, view: shapely.Geometry, zoom: float
) -> Iterator[tuple[str, str, shapely.Geometry]]:
    """The kind, name and point of those to write on a map, the largest first."""
    found = localities.rows.with_row_index()[np.sort(localities.index.query(view))]
    shown = pl.Enum([kind for kind, (first, _) in _KINDS.items() if first <= zoom])
    found = found.select("index", pl.col("kind").cast(shown, strict=False), "name").drop_nulls()
    for row, kind, name in found.sort("kind", "index").head(_MOST).iter_rows():
        yield kind, name, localities.shapes[row]


def city_name(
    grid: Grid, localities: Layer, zone: str | None, points: Floats, places: Floats
) -> str | None:
    """What a map is of, given the `places` at each of some `points`.

    That is the largest kind of locality near which most places lie, or else the largest kind
    that has any. The city that the time zone is named after counts too, if it is on the map.
    """
    from scipy.spatial import KDTree

    names, kinds = (localities.rows[column].to_list() for column in ("name", "kind"))
    centres, tree = shapely.get_coordinates(localities.shapes), KDTree(points)
    if "city" not in kinds and zone in _zone_cities():
        centre = grid.project(*_zone_cities()[zone])
        if np.isfinite(centre).all() and tree.query(centre)[0] < _KINDS["quarter"][1]:
            names.append(zone.rpartition("/")[2].replace("_", " "))
            centres, kinds = np.vstack([centres, centre]), [*kinds, "city"]
    for kind, (_, reach) in _KINDS.items():
        if len(rows := np.flatnonzero([other == kind for other in kinds])):
            nearest = KDTree(centres[rows]).query(points, distance_upper_bound=reach)[1]
            shares = np.bincount(nearest, places, len(rows) + 1)[:-1] / places.sum()
            if shares.any():
                return names[rows[shares.argmax()]] + " and around" * int(shares.max() < _MOSTLY)
    return None


@cache
def _zone_cities() -> dict[str, tuple[float, float]]:
    """The time zone database gives the position of each zone's city, as ±DDMM[SS]±DDDMM[SS]."""
    table = (files("tzdata") / "zoneinfo/zone.tab").read_text("utf-8")
    found = re.findall(r"\t([-+])(\d\d)(\d\d)\d*([-+])(\d{3})(\d\d)\d*\t(\S+)", table)

    def degrees(sign: str, whole: str, minutes: str) -> float:
        return int(f"{sign}1") * (int(whole) + int(minutes) / 60)

    return {row[6]: (degrees(*row[3:6]), degrees(*row[:3])) for row in found}
