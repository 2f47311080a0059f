"""Windows: the places around each of some centres, which rules and topics both look at."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from landpulse.categories import is_private_home
from landpulse.city import City
from landpulse.grid import Cells, Floats, pack
from landpulse_patterns.geometry import Indices

__all__ = ["Nearby", "Windows", "covering"]

_ORIGIN, _COLUMN = pack(0, 0), pack(1, 0) - pack(0, 0)
_NUMBERS = ("key", "x", "y", "cell", "visitor_step")


class Windows(NamedTuple):
    """Window `i` holds `members[starts[i]:starts[i + 1]]`."""

    starts: Indices
    members: Indices


def covering(radius: float, cell_size: float) -> float:
    """A radius, widened if need be so that a window holds the whole of its cell."""
    return float(max(radius, math.ceil(cell_size * math.sqrt(0.5))))


class Nearby:
    """The places that may lie within `reach` of some cells' centres, sorted by cell.

    `codes` index the sorted `categories`.
    """

    def __init__(self, city: City, cells: Cells | None = None, reach: float = 0.0) -> None:
        rows = city.places.drop("rhythm")
        if cells is not None:
            around = pl.Series(city.grid.within_reach(cells, reach))
            rows = rows.filter(rows["cell"].is_in(around.implode()))
        self.grid = city.grid
        self.rows = rows = rows[np.argsort(rows["cell"].to_numpy())]
        # Writable copies, or Numba would compile everything again for read-only arrays.
        self.keys, self.x, self.y, self.cells, self.visitor_steps = (
            rows[name].to_numpy(writable=True) for name in _NUMBERS
        )
        categories = rows["category"].unique().sort()
        self.categories: list[str] = categories.to_list()
        self.codes = rows["category"].cast(pl.Enum(categories)).to_physical().to_numpy().astype(int)

    @cached_property
    def homes(self) -> NDArray[np.bool_]:
        """Which places are someone's home."""
        categories = pl.lit(pl.Series(self.categories, dtype=pl.String))
        return pl.select(is_private_home(categories)).to_series().to_numpy()[self.codes]

    def any_within(self, x: Floats, y: Floats, radius: float) -> NDArray[np.bool_]:
        """Which centres have a place within `radius`."""
        runs = _runs(self.cells, x, y, radius, self.grid.size)
        return _any_within(runs, self.x, self.y, x, y, radius)

    def windows(
        self, x: Floats, y: Floats, radius: float, among: NDArray[np.bool_] | None = None
    ) -> Windows:
        """The places within `radius` of each centre, out of all or only those in `among`."""
        rows = np.arange(len(self.x)) if among is None else np.flatnonzero(among)
        runs = _runs(self.cells[rows], x, y, radius, self.grid.size)
        return Windows(*_gather(runs, rows, self.x[rows], self.y[rows], x, y, radius))


@njit(cache=True, nogil=True)
def _runs(cells: Cells, x: Floats, y: Floats, radius: float, size: float) -> Indices:
    """For each centre and each column of cells near it, the range of sorted places to look at."""
    runs = np.zeros((len(x), int(2 * radius / size) + 2, 2), np.int64)
    for i in range(len(x)):
        west = math.floor((x[i] - radius) / size)
        for column in range(west, math.floor((x[i] + radius) / size) + 1):
            gap = max(column * size - x[i], x[i] - (column + 1) * size, 0.0)
            height = math.sqrt(max(radius * radius - gap * gap, 0.0))
            for end, row in enumerate(((y[i] - height) // size, (y[i] + height) // size + 1)):
                cell = _ORIGIN + column * _COLUMN + int(row)
                runs[i, column - west, end] = np.searchsorted(cells, cell)
    return runs


@njit(cache=True, nogil=True)
def _gather(
    runs: Indices, rows: Indices, px: Floats, py: Floats, x: Floats, y: Floats, radius: float
) -> tuple[Indices, Indices]:
    starts = np.zeros(len(x) + 1, np.int64)
    members = np.empty((runs[:, :, 1] - runs[:, :, 0]).sum(), np.int64)
    found = 0
    for i in range(len(x)):
        for column in range(runs.shape[1]):
            for place in range(runs[i, column, 0], runs[i, column, 1]):
                members[found] = rows[place]
                found += (px[place] - x[i]) ** 2 + (py[place] - y[i]) ** 2 <= radius * radius
        starts[i + 1] = found
    return starts, members[:found]


@njit(cache=True, nogil=True)
def _any_within(
    runs: Indices, px: Floats, py: Floats, x: Floats, y: Floats, radius: float
) -> NDArray[np.bool_]:
    found = np.zeros(len(x), np.bool_)
    for i in range(len(x)):
        for column in range(runs.shape[1]):
            place, last = runs[i, column, 0], runs[i, column, 1]
            while place < last and not found[i]:
                found[i] = (px[place] - x[i]) ** 2 + (py[place] - y[i]) ** 2 <= radius * radius
                place += 1
    return found
