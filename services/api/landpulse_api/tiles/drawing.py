"""What a tile shows of the cells and of the streets."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import shapely
from numpy.polynomial import polynomial

from landpulse_api.queries.backend import Edition
from landpulse_api.queries.boxes import Box, outline_of
from landpulse_api.tiles.mvt import EXTENT, LINES, POLYGONS, encode_layer
from landpulse_shared.city import Layer
from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["Streets", "Tile", "cell_tile", "pixel_at", "street_ranks"]

_PIXELS = 512
_LEAST_PIXELS = 3  # cells that would be drawn smaller are merged into blocks
_EQUATOR = 40_075_016.686
_RANKS = {
    **dict.fromkeys(["motorway", "trunk"], 0),
    **dict.fromkeys(["primary", "motorway_link", "trunk_link"], 1),
    **dict.fromkeys(["secondary", "tertiary", "primary_link", "secondary_link"], 2),
    **dict.fromkeys(["footway", "path", "cycleway", "steps", "track", "bridleway"], 4),
    **dict.fromkeys(["service", "corridor"], 4),
}
_ORDINARY = 3
_FIRST_ZOOM = np.array([0, 8, 9, 11, 13])  # at which each rank is drawn
_MOST_STREETS = 40_000


def pixel_at(grid: Grid, zoom: float) -> float:
    """A pixel's metres at the map's centre, so that all tiles of a zoom agree."""
    return _EQUATOR * max(math.cos(math.radians(grid.lat)), 0.01) / 2**zoom / _PIXELS


def street_ranks(kinds: pl.Series) -> pl.Series:
    """From 0, for a motorway, to 4, for a footpath."""
    ranks = kinds.replace_strict(_RANKS, default=_ORDINARY, return_dtype=pl.Int64)
    return ranks.fill_null(_ORDINARY)


class Tile(NamedTuple):
    z: int
    x: int
    y: int

    def box(self, margin: float = 0.0) -> Box:
        """In degrees, with a margin in tiles."""
        low, high = -margin, 1 + margin
        west, east = ((self.x + step) / 2**self.z * 360 - 180 for step in (low, high))
        north, south = (
            math.degrees(math.atan(math.sinh(math.pi * (1 - 2 * (self.y + step) / 2**self.z))))
            for step in (low, high)
        )
        return Box(west, south, east, north)

    def place(self, grid: Grid, x: Floats, y: Floats) -> Any:
        """Grid metres as the tile's integers.

        Projecting every point would take most of a tile's time. A cubic through 36 of them is
        right to far less than a unit, since a tile spans at most a map.
        """
        (left, right), (bottom, top) = (x.min(), x.max() + 1), (y.min(), y.max() + 1)
        u, v = np.mgrid[0:1:6j, 0:1:6j].reshape(2, -1)
        lon, lat = grid.unproject(left + u * (right - left), bottom + v * (top - bottom))
        middle = (self.x + 0.5) / 2**self.z * 360 - 180
        lon = np.unwrap(lon, period=360)  # for a map across the antimeridian
        lon -= 360 * round((lon.mean() - middle) / 360)
        down = 0.5 - np.arcsinh(np.tan(np.radians(lat))) / (2 * math.pi)
        exact = np.column_stack([(lon + 180) / 360, down]) * 2**self.z - (self.x, self.y)
        fit = np.linalg.lstsq(polynomial.polyvander2d(u, v, (3, 3)), exact * EXTENT)[0]
        u, v = (x - left) / (right - left), (y - bottom) / (top - bottom)
        across, up = polynomial.polyvander(u, 3).T, polynomial.polyvander(v, 3).T
        placed = [(terms @ up * across).sum(axis=0) for terms in fit.T.reshape(2, 4, 4)]
        return np.column_stack(placed).round().astype(np.int64)


def cell_tile(
    grid: Grid,
    edition: Edition,
    tile: Tile,
    fields: Sequence[str] | None,
    more: Callable[[Cells], pl.DataFrame] | None = None,
) -> bytes:
    """The layer `cells`: each with its id and `fields`, or all columns, and `more` of its row."""
    if (outline := outline_of(grid, tile.box())) is None:
        return b""
    block = 2 ** max(math.ceil(math.log2(_LEAST_PIXELS * pixel_at(grid, tile.z) / grid.size)), 0)
    if not len(rows := grid.rows_near(edition.ids, outline.bounds, block)):
        return b""
    cells = edition.take(rows, fields if fields is None or block > 1 else ["cell_id", *fields])
    if more:
        cells = cells.hstack(more(rows))
    if block > 1:
        cells = cells.drop("cell_id", strict=False)
        cells = _merged(cells.with_columns(cell=grid.blocks_of(edition.ids[rows], block)))
    around = grid.resized(grid.size * block).corners(cells["cell"].to_numpy())
    x, y = (values[:, [0, 3, 2, 1]] for values in around)
    corners = tile.place(grid, x.ravel(), y.ravel()).reshape(-1, 4, 2)
    (ax, ay), (bx, by) = corners[0, 1] - corners[0, 0], corners[0, 2] - corners[0, 1]
    if ax * by < ay * bx:  # a CRS whose axes are mirrored
        corners = corners[:, ::-1]
    a, b, c, d = corners.transpose(1, 2, 0)
    lowest = np.minimum(np.minimum(a, b), np.minimum(c, d))
    highest = np.maximum(np.maximum(a, b), np.maximum(c, d))
    shown = ((highest > 0) & (lowest < EXTENT)).all(axis=0)
    points = corners[shown].reshape(-1, 2)
    starts = np.arange(0, len(points) + 1, 4)
    return encode_layer("cells", POLYGONS, points, starts, cells.filter(shown).drop("cell"))


def _merged(cells: pl.DataFrame) -> pl.DataFrame:
    """One row for each `cell`, with the commonest of each text and the mean of every number."""
    texts = [name for name, kind in cells.schema.items() if kind == pl.String]
    numbers = pl.exclude("cell", *texts)
    blocks = cells.group_by("cell").agg(numbers.mean()).with_columns(numbers.round(4))
    for name in texts:
        votes = cells.drop_nulls(name).group_by("cell", name).len()
        winners = votes.filter(pl.col("len") == pl.col("len").max().over("cell"))
        blocks = blocks.join(winners.group_by("cell").agg(pl.col(name).min()), "cell", "left")
    return blocks.sort("cell")


class Streets:
    """The layer `streets`, thinned by zoom."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self._rows = layer.rows.select("kind", rank=street_ranks(layer.rows["kind"]))
        self._ranks = self._rows["rank"].to_numpy()
        self._lengths = shapely.length(layer.shapes)
        # The largest streets of a map are always drawn, whatever they are called.
        largest = self._ranks == self._ranks.min(initial=_ORDINARY)
        self._first_zoom = np.where(largest, 0, _FIRST_ZOOM[self._ranks])

    def tile(self, grid: Grid, tile: Tile) -> bytes:
        if (outline := outline_of(grid, tile.box(margin=1 / 64))) is None:
            return b""
        pixel, found = pixel_at(grid, tile.z), self.layer.index.query(outline)
        found = found[(self._first_zoom[found] <= tile.z) & (self._lengths[found] > pixel / 2)]
        order = np.lexsort((found, -self._lengths[found], self._ranks[found]))
        found = found[order[:_MOST_STREETS][::-1]]  # the largest last, so on top
        shapes = shapely.clip_by_rect(self.layer.shapes[found], *outline.bounds)
        shapes = shapely.simplify(shapes, pixel / 4, preserve_topology=False)
        lines, owners = shapely.get_parts(shapes, return_index=True)
        points, line = shapely.get_coordinates(lines, return_index=True)
        if not len(points):
            return b""
        starts = np.searchsorted(line, np.arange(len(lines) + 1))
        placed = tile.place(grid, *points.T)
        return encode_layer("streets", LINES, placed, starts, self._rows[found[owners]])
