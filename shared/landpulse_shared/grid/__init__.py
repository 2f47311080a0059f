"""The square metric grid, and the tiles that group its cells.

A cell is one opaque integer, and so is a tile. Users see `column_row`.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
import pyproj
import shapely
from numpy.typing import ArrayLike, NDArray

from landpulse_shared.errors import InputError
from landpulse_shared.grid.packing import NEXT_COLUMN, pack, unpack

__all__ = [
    "MAX_DISTANCE",
    "Cells",
    "Floats",
    "Grid",
    "cell_name",
    "cell_names",
    "distinct",
    "parse_cell",
]

Cells = NDArray[np.int64]
Floats = NDArray[np.float64]

MAX_DISTANCE = 500_000.0
SMALLEST_CELL, LARGEST_CELL = 20, 5000
TILE_METRES = 1000
# Tiles along the side of a block. Whoever works on one reads a margin of a tile or two around it.
_BLOCK = 16
_ACROSS, _UP = np.array([0, 1, 1, 0]), np.array([0, 0, 1, 1])  # corners, anticlockwise


def distinct(*arrays: NDArray[Any]) -> NDArray[Any]:
    """The sorted values of some integer arrays. `np.unique` hashes, and is 30 times slower."""
    values = np.sort(np.concatenate(arrays))
    return values[np.append(True, values[1:] != values[:-1])[: len(values)]]


def cell_name(cell: int) -> str:
    """The public `cell_id` of a cell."""
    return "{}_{}".format(*unpack(cell))


def cell_names(cells: Cells) -> pl.Series:
    """The public `cell_id` of each cell."""
    columns, rows = unpack(cells)
    return (pl.Series(columns).cast(pl.String) + "_" + pl.Series(rows).cast(pl.String)).alias(
        "cell_id"
    )


def parse_cell(name: str) -> int:
    """The cell that a public `cell_id` names."""
    if not (match := re.fullmatch(r"(-?[0-9]{1,7})_(-?[0-9]{1,7})", name)):
        raise InputError(f"{name[:40]!r} is not a cell id; one looks like 2925_22560")
    return pack(int(match[1]), int(match[2]))


@dataclass(frozen=True)
class Grid:
    """Cells of `size` metres in `crs`, for a city near `lon`, `lat`.

    Projected coordinates are always metres, even where the CRS counts in feet.
    """

    crs: str
    size: float
    lon: float
    lat: float

    @classmethod
    def around_points(
        cls, lon: ArrayLike, lat: ArrayLike, size: float = 200.0, crs: str | None = None
    ) -> Self:
        """A grid at the median of some positions, in their UTM zone unless `crs` is given."""
        if not SMALLEST_CELL <= size <= LARGEST_CELL:
            raise InputError(f"the cell size must be {SMALLEST_CELL} to {LARGEST_CELL} metres")
        # An actual coordinate, never the midpoint of two that are continents apart.
        x, y = (float(np.quantile(np.asarray(v), 0.5, method="lower")) for v in (lon, lat))
        zone = int((x + 180) // 6) % 60 + 1
        try:
            system = pyproj.CRS(crs or (32600 if y >= 0 else 32700) + zone)
        except pyproj.exceptions.CRSError:
            raise InputError(f"{crs!r} is not a known CRS; give one such as EPSG:32618") from None
        if not system.is_projected:
            raise InputError(f"{crs} counts in degrees; the grid needs a projected CRS")
        return cls(system.to_string(), float(size), x, y)

    @cached_property
    def _transformer(self) -> pyproj.Transformer:
        return pyproj.Transformer.from_crs(4326, self.crs, always_xy=True)

    @cached_property
    def metres_per_unit(self) -> float:
        return pyproj.CRS(self.crs).axis_info[0].unit_conversion_factor

    @property
    def tile_side(self) -> int:
        """Cells along the side of a tile, which is about a kilometre."""
        return max(round(TILE_METRES / self.size), 1)

    @property
    def block_side(self) -> int:
        """Cells along the side of a square that is all in one partition."""
        return _BLOCK * self.tile_side

    def resized(self, size: float) -> Self:
        return replace(self, size=float(size))

    def project(self, lon: Any, lat: Any) -> tuple[Any, Any]:
        """WGS 84 to grid metres, for numbers or arrays."""
        x, y = self._transformer.transform(lon, lat)
        return x * self.metres_per_unit, y * self.metres_per_unit

    def unproject(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Grid metres to WGS 84, for numbers or arrays."""
        unit = self.metres_per_unit
        return self._transformer.transform(x / unit, y / unit, direction="INVERSE")

    def project_shapes(self, shapes: Any) -> Any:
        return shapely.transform(shapes, self.project, interleaved=False)

    def unproject_shapes(self, shapes: Any) -> Any:
        return shapely.transform(shapes, self.unproject, interleaved=False)

    def covers(self, x: Any, y: Any) -> Any:
        """Whether projected points lie within `MAX_DISTANCE` of the city."""
        home_x, home_y = self._home
        return (x - home_x) ** 2 + (y - home_y) ** 2 <= MAX_DISTANCE**2

    @cached_property
    def _home(self) -> tuple[float, float]:
        return self.project(self.lon, self.lat)

    def cell_at(self, x: float, y: float) -> int:
        """`cells_at` of one point, without the cost of arrays."""
        return pack(math.floor(x / self.size), math.floor(y / self.size))

    def cells_at(self, x: ArrayLike, y: ArrayLike) -> Cells:
        columns, rows = (np.floor(np.asarray(v) / self.size).astype(np.int64) for v in (x, y))
        return pack(columns, rows)

    def centres(self, cells: Cells) -> tuple[Floats, Floats]:
        columns, rows = unpack(cells)
        return (columns + 0.5) * self.size, (rows + 0.5) * self.size

    def steps(self, cells: Cells) -> Cells:
        """Each cell's lower left corner, in cells from the origin, with shape (cells, 2)."""
        return np.column_stack(unpack(cells))

    def corners(self, cells: Cells) -> tuple[Floats, Floats]:
        """x and y with shape (cells, 4), anticlockwise from the lower left."""
        columns, rows = unpack(cells[:, None])
        return (columns + _ACROSS) * self.size, (rows + _UP) * self.size

    def corners_in_degrees(self, cells: Cells) -> Floats:
        """`corners` in WGS 84, with shape (cells, 4, 2). A shared corner is projected once."""
        every = (cells[:, None] + _ACROSS * NEXT_COLUMN + _UP).ravel()
        shared, index = np.unique(every, return_inverse=True)
        points = np.column_stack(self.unproject(*self.steps(shared).T * self.size)).round(7)
        return points.take(index, axis=0).reshape(-1, 4, 2)

    def squares(self, cells: Cells) -> NDArray[np.object_]:
        """Each cell's outline in grid metres."""
        columns, rows = unpack(cells)
        size = self.size
        return shapely.box(columns * size, rows * size, (columns + 1) * size, (rows + 1) * size)

    def rings(self, cells: Cells) -> Floats:
        """Each cell's closed, anticlockwise ring in WGS 84, with shape (cells, 5, 2)."""
        return self.corners_in_degrees(cells)[:, [0, 1, 2, 3, 0]]

    def ring(self, cell: int) -> list[tuple[float, float]]:
        """`rings` of one cell, without the cost of arrays."""
        column, row = unpack(cell)
        corners = (column, row), (column + 1, row), (column + 1, row + 1), (column, row + 1)
        degrees = [self.unproject(across * self.size, up * self.size) for across, up in corners]
        ring = [(round(lon * 1e7) / 1e7, round(lat * 1e7) / 1e7) for lon, lat in degrees]
        return [*ring, ring[0]]

    def within_reach(self, cells: Cells, metres: float) -> Cells:
        """The sorted cells that have a point of any of `cells` within `metres` of their centre.

        The relation is symmetric: these are also the cells that hold whatever lies within
        `metres` of the centres of `cells`.
        """
        return _spread(distinct(cells), *_disc(metres / self.size))

    def rows_near(self, cells: Cells, bounds: tuple[float, ...], block: int = 1) -> Cells:
        """Positions in sorted `cells` of those in a box of grid metres, widened to whole blocks."""
        left, bottom, right, top = (math.floor(v / self.size / block) * block for v in bounds)
        right, top = right + block - 1, top + block - 1
        start, stop = cells.searchsorted([pack(left, bottom), pack(right, top) + 1])
        rows = unpack(cells[start:stop])[1]
        return start + np.flatnonzero((rows >= bottom) & (rows <= top))

    def runs_near(self, cells: Cells, x: Floats, y: Floats, radius: float) -> Cells:
        """The ranges of sorted `cells` that a circle around each point meets, column by column.

        The shape is (points, columns, 2): a start and a stop.
        """
        from landpulse_shared.grid.search import runs_near

        return runs_near(cells, x, y, radius, self.size)

    def runs_centred_near(self, cells: Cells, middles: Cells, radius: float) -> Iterator[Cells]:
        """The ranges of sorted `cells` that are centred within `radius` of each of `middles`.

        Each column in turn gives a start and a stop for every middle.
        """
        steps = radius / self.size
        for column in range(-int(steps), int(steps) + 1):
            level, height = middles + column * NEXT_COLUMN, int(math.sqrt(steps**2 - column**2))
            yield np.searchsorted(cells, np.column_stack([level - height, level + height + 1]))

    def blocks_of(self, cells: Cells, side: int) -> Cells:
        """The cells that hold these on a grid `side` times as coarse."""
        columns, rows = unpack(cells)
        return pack(columns // side, rows // side)

    def tiles_of(self, cells: Cells) -> Cells:
        return self.blocks_of(cells, self.tile_side)

    def partitions_of(self, cells: Cells, partitions: int) -> Cells:
        """By block. Four meet at the map's home, so that workers share a city's busy centre."""
        east, north = unpack(self.tiles_of(self.cells_at(*self._home)))
        columns, rows = unpack(self.tiles_of(cells))
        return ((columns - east) // _BLOCK * 7919 + (rows - north) // _BLOCK) % partitions

    def cells_of(self, tiles: Cells) -> Cells:
        """Every cell of `tiles`, tile by tile."""
        side = self.tile_side
        columns, rows = unpack(tiles[:, None])
        across, up = np.divmod(np.arange(side * side), side)
        return pack(columns * side + across, rows * side + up).ravel()


@lru_cache(64)
def _disc(radius: float) -> tuple[Cells, Cells]:
    """For each column within `radius` cells of a centre: its shift, and its rows on either side."""
    steps = math.floor(radius + 0.5)
    gaps = np.maximum(np.abs(np.arange(-steps, steps + 1)) - 0.5, 0)
    heights = (np.hypot(gaps[:, None], gaps) <= radius).sum(axis=1) // 2
    return np.arange(-steps, steps + 1) * NEXT_COLUMN, heights


def _spread(cells: Cells, shifts: Cells, heights: Cells) -> Cells:
    """Union of the runs `cell + shift ± height`: a column's cells are consecutive integers."""
    if not len(cells):
        return cells
    starts = np.sort((cells[:, None] + shifts - heights).ravel())
    ends = np.sort((cells[:, None] + shifts + heights).ravel()) + 1
    starts[1:] = np.maximum(starts[1:], ends[:-1])
    lengths = ends - starts
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
