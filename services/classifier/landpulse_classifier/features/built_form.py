"""Streets, buildings and the outlines of places, as points that can be tallied."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.caching import remembered
from landpulse_classifier.features.lattice import squares_under
from landpulse_classifier.features.point_sums import Marks
from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.city import Layer
from landpulse_shared.grid import Floats

__all__ = ["SPREAD", "Buildings", "Streets", "common_kinds", "cover"]

SPREAD = 420.0  # metres east, west, north and south of its point within which an outline counts
_STEP = 20.0  # metres between the points that stand for a line or a large outline
_SMALL = 900.0  # square metres below which one point stands for an outline
_SIZES = (50, 120, 250, 500, 1200, 3000, 8000)  # of buildings, in square metres
_SPRAWLS = (1.05, 1.2, 1.5, 2.2)  # perimeter² / area, relative to a square's
# The OSM kinds of street that do not make city blocks.
_OFF_GRID = [
    *("footway", "path", "steps", "cycleway", "service", "pedestrian"),
    *("motorway", "motorway_link"),
]


def common_kinds(layer: Layer, count: int) -> list[str]:
    counted = layer.rows["kind"].drop_nulls().value_counts()
    return counted.sort("count", "kind", descending=[True, False])["kind"].head(count).to_list()


def _numbered(layer: Layer, kinds: Sequence[str]) -> Ints:
    """Each row's position in `kinds`; any other kind comes after them."""
    known = layer.rows["kind"].cast(pl.Enum(kinds), strict=False)
    return known.to_physical().cast(pl.Int64).fill_null(len(kinds)).to_numpy()


class Streets(NamedTuple):
    # Length times the cosine and sine of 2 and of 4 times the bearing; then length by kind.
    marks: Marks
    roads: Marks  # length of those that make blocks, and of the rest

    @staticmethod
    def of(layer: Layer, kinds: Sequence[str]) -> "Streets":
        x, y, length, bearing, owner = remembered(steps_of, layer)
        off_grid = layer.rows["kind"].is_in(_OFF_GRID).fill_null(False).to_numpy()
        waves = [length * wave(turns * bearing) for turns in (2, 4) for wave in (np.cos, np.sin)]
        by_kind = _numbered(layer, kinds)[owner] + len(waves), length
        return Streets(
            Marks.of(x, y, len(waves) + len(kinds) + 1, *enumerate(waves), by_kind),
            Marks.of(x, y, 2, (off_grid[owner], length)),
        )

    @staticmethod
    def split(sums: Floats) -> list[Floats]:
        return np.split(sums, [4], axis=-1)


class Buildings(NamedTuple):
    """Ground covered, in three runs of channels: by size, by sprawl and by kind."""

    marks: Marks

    @staticmethod
    def of(layer: Layer, kinds: Sequence[str]) -> "Buildings":
        (x, y, owner, area), areas = remembered(cover_of, layer), shapely.area(layer.shapes)
        sprawl = shapely.length(layer.shapes) ** 2 / 16 / np.maximum(areas, 1)
        first_sprawl, first_kind = len(_SIZES) + 1, len(_SIZES) + len(_SPRAWLS) + 2
        channels = (
            np.digitize(areas, _SIZES),
            np.digitize(sprawl, _SPRAWLS) + first_sprawl,
            _numbered(layer, kinds) + first_kind,
        )
        adds = ((channel[owner], area) for channel in channels)
        return Buildings(Marks.of(x, y, first_kind + len(kinds) + 1, *adds))

    @staticmethod
    def split(sums: Floats) -> list[Floats]:
        return np.split(sums, np.cumsum([len(_SIZES) + 1, len(_SPRAWLS) + 1]), axis=-1)


def steps_of(streets: Layer, _: None) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    """Short steps along the streets: their middles, lengths and bearings, and their streets."""
    outlines = streets.shapes.copy()
    paved = shapely.get_dimensions(outlines) == 2
    outlines[paved] = shapely.boundary(outlines[paved])
    lines, owners = shapely.get_parts(outlines, return_index=True)
    long = shapely.length(lines) > 0  # GEOS cannot cut up a line that stays on one spot
    lines, owners = lines[long], owners[long]
    points, line = shapely.get_coordinates(shapely.segmentize(lines, _STEP), return_index=True)
    starts = np.flatnonzero(line[1:] == line[:-1])
    x, y = (points[starts] + points[starts + 1]).T / 2
    dx, dy = (points[starts + 1] - points[starts]).T
    return x, y, np.hypot(dx, dy), np.arctan2(dy, dx), owners[line[starts]]


def cover_of(buildings: Layer, _: None) -> tuple[Floats, Floats, Ints, Floats]:
    bounds = shapely.bounds(buildings.shapes)
    return cover(buildings.shapes, *(bounds[:, :2] + bounds[:, 2:]).T / 2)


def cover(shapes: Any, x: Floats, y: Floats) -> tuple[Floats, Floats, Ints, Floats]:
    """Points that stand for the ground under `shapes`, which lie at `x`, `y`.

    Gives their coordinates, their shapes' numbers and the square metres that each stands for.
    """
    areas = np.nan_to_num(shapely.area(shapes))
    placed, large = np.flatnonzero(np.isfinite(x)), np.flatnonzero(areas >= _SMALL)
    anchors = np.column_stack([x, y, x, y])[large]
    bounds = np.clip(shapely.bounds(shapes[large]), anchors - SPREAD, anchors + SPREAD)
    owners, columns, rows = squares_under(bounds, _STEP)
    owners, px, py = large[owners], (columns + 0.5) * _STEP, (rows + 0.5) * _STEP
    # Copies, because preparing a geometry changes it, and other threads share the city's.
    prepared = np.empty(len(shapes), object)
    prepared[large] = shapely.force_2d(shapes[large])
    shapely.prepare(prepared)
    inside = shapely.contains_xy(prepared[owners], px, py)
    return (
        np.concatenate([x[placed], px[inside]]),
        np.concatenate([y[placed], py[inside]]),
        np.concatenate([placed, owners[inside]]),
        np.concatenate(
            [
                np.where(areas < _SMALL, np.maximum(areas, 1), 1)[placed],
                np.full(inside.sum(), _STEP**2),
            ]
        ),
    )
