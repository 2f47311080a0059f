"""Windows: the places around each of some centres, which rules and topics both look at."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely
from numba import njit
from numpy.typing import NDArray

from landpulse_patterns.windows.geometry import Indices
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.tree import has_property

__all__ = ["Nearby", "Windows", "covering"]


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

    `codes` index the sorted `categories`. A live map makes many small calls, so this keeps to
    NumPy and Arrow where it can: their fixed costs are far below Polars'.
    """

    def __init__(self, city: City, cells: Cells, reach: float) -> None:
        self.grid, self._places = city.grid, city.places
        own, around = city.places["cell"].to_numpy(), city.grid.within_reach(cells, reach)
        lowest, highest = (around[0], around[-1]) if len(around) else (1, 0)
        rows = np.flatnonzero((own >= lowest) & (own <= highest))
        rows = rows[np.argsort(own[rows])]
        self._rows = rows = rows[around[np.searchsorted(around, own[rows])] == own[rows]]
        self.keys, self.x, self.y, self.cells, self.visitor_steps = (
            city.places[name].to_numpy()[rows] for name in _NUMBERS
        )
        encoded = self.column("category").dictionary_encode()
        names = encoded.dictionary.to_pylist()
        order = sorted(range(len(names)), key=names.__getitem__)
        self.categories: list[str] = [names[i] for i in order]
        self.codes = np.argsort(order)[encoded.indices.to_numpy()]
        self._footprints = np.empty(len(rows), dtype=object)
        self._encoded = self.column("footprint")
        self._mapped = self._encoded.is_valid().to_numpy(zero_copy_only=False)
        self._unread = self._mapped.copy()

    def column(self, name: str) -> pa.Array:
        return self._places[name].gather(self._rows).to_arrow()

    def footprints(self, rows: Indices) -> tuple[Indices, NDArray[np.object_]]:
        """Which of `rows` are mapped as areas, and those areas."""
        if len(unread := rows[self._unread[rows]]):
            encoded = self._encoded.take(unread).to_numpy(zero_copy_only=False)
            self._footprints[unread], self._unread[unread] = shapely.from_wkb(encoded), False
        mapped = np.flatnonzero(self._mapped[rows])
        return mapped, self._footprints[rows[mapped]]

    @cached_property
    def homes(self) -> NDArray[np.bool_]:
        """Which places are someone's home."""
        return np.array([has_property(path, "home") for path in self.categories], bool)[self.codes]

    def any_within(self, x: Floats, y: Floats, radius: float) -> NDArray[np.bool_]:
        """Which centres have a place within `radius`."""
        runs = self.grid.runs_near(self.cells, x, y, radius)
        return _any_within(runs, self.x, self.y, x, y, radius)

    def windows(
        self, x: Floats, y: Floats, radius: float, among: NDArray[np.bool_] | None = None
    ) -> Windows:
        """The places within `radius` of each centre, out of all or only those in `among`."""
        rows = np.arange(len(self.x)) if among is None else np.flatnonzero(among)
        runs = self.grid.runs_near(self.cells[rows], x, y, radius)
        return Windows(*_gather(runs, rows, self.x[rows], self.y[rows], x, y, radius))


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
