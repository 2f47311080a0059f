"""Windows: the places around each of some centres, which rules and topics both look at."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from landpulse_patterns.windows.extent import Spots, spots_of
from landpulse_patterns.windows.geometry import Indices, Mask
from landpulse_shared.city import City
from landpulse_shared.compiled import kernel
from landpulse_shared.grid import Cells, Floats, distinct
from landpulse_shared.sources import among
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
    """The places that may lie within `reach` of some cells' centres, if only in part.

    `codes` index the sorted `categories`. A place has a footprint among `shapes`, or None and no
    area. `spots` are sorted by cell. A live map makes many small calls, so this keeps to NumPy and
    Arrow where it can: their fixed costs are far below Polars'.
    """

    def __init__(self, city: City, cells: Cells, reach: float) -> None:
        self.grid, self._places = city.grid, city.places
        keys, x, y, own, steps = (city.places[name].to_numpy() for name in _NUMBERS)
        shapes = city.footprints
        spots, around = spots_of(x, y, shapes), city.grid.within_reach(cells, reach)
        spot_cells = np.append(own, city.grid.cells_at(spots.x[len(x) :], spots.y[len(x) :]))
        kept = np.flatnonzero(among(spot_cells, around))
        kept = kept[np.argsort(spot_cells[kept], kind="stable")]
        self._rows = rows = distinct(spots.places[kept])
        self.spot_cells, owners = spot_cells[kept], np.searchsorted(rows, spots.places[kept])
        self.spots = Spots(spots.x[kept], spots.y[kept], owners, spots.shares[kept])
        self.keys, self.x, self.y, self.cells = keys[rows], x[rows], y[rows], own[rows]
        self.visitor_steps, self.shapes = steps[rows], shapes[rows]
        self.areas = np.nan_to_num(shapely.area(self.shapes))
        encoded = self.column("category").dictionary_encode()
        names = encoded.dictionary.to_pylist()
        order = sorted(range(len(names)), key=names.__getitem__)
        self.categories: list[str] = [names[i] for i in order]
        self.codes = np.argsort(order)[pl.Series(encoded.indices).to_numpy()]

    def column(self, name: str) -> pa.Array:
        return self._places[name].gather(self._rows).to_arrow()

    def footprints(self, rows: Indices) -> tuple[Indices, NDArray[np.object_]]:
        """Which of `rows` are mapped as areas, and those areas."""
        mapped = np.flatnonzero(~shapely.is_missing(self.shapes[rows]))
        return mapped, self.shapes[rows[mapped]]

    @cached_property
    def homes(self) -> NDArray[np.bool_]:
        """Which places are someone's home."""
        return np.array([has_property(path, "home") for path in self.categories], bool)[self.codes]

    def any_within(self, x: Floats, y: Floats, radius: float) -> NDArray[np.bool_]:
        """Which centres have a place within `radius`."""
        runs = self.grid.runs_near(self.spot_cells, x, y, radius)
        found = np.zeros(len(x), bool)
        _any_within(found, runs, self.spots.x, self.spots.y, x, y, radius)
        return found

    def windows(self, x: Floats, y: Floats, radius: float, among: Mask | None = None) -> Windows:
        """The places within `radius` of each centre, out of all or only those in `among`."""
        return self._windows(self.spots.places, x, y, radius, among)

    def spots_within(self, x: Floats, y: Floats, radius: float, among: Mask | None) -> Windows:
        """The same, with each of those places' spots as a member."""
        return self._windows(np.arange(len(self.spots.x)), x, y, radius, among)

    def _windows(
        self, members: Indices, x: Floats, y: Floats, radius: float, among: Mask | None
    ) -> Windows:
        spots = self.spots
        rows = slice(None) if among is None else np.flatnonzero(among[spots.places])
        runs = self.grid.runs_near(self.spot_cells[rows], x, y, radius)
        last_seen = np.full(len(members), -1)
        starts, found = np.zeros(len(x) + 1, np.int64), np.empty(np.diff(runs).sum(), np.int64)
        points = spots.x[rows], spots.y[rows], x, y
        _gather(starts, found, runs, members[rows], last_seen, *points, radius)
        return Windows(starts, found[: starts[-1]])


@kernel
def _gather(
    starts: Indices,
    members: Indices,
    runs: Indices,
    owners: Indices,
    last_seen: Indices,
    px: Floats,
    py: Floats,
    x: Floats,
    y: Floats,
    radius: float,
) -> None:
    found = 0
    for i in range(len(x)):
        for column in range(runs.shape[1]):
            for spot in range(runs[i, column, 0], runs[i, column, 1]):
                inside = (px[spot] - x[i]) ** 2 + (py[spot] - y[i]) ** 2 <= radius * radius
                if inside and last_seen[owners[spot]] != i:
                    members[found], last_seen[owners[spot]] = owners[spot], i
                    found += 1
        starts[i + 1] = found


@kernel
def _any_within(
    found: Mask, runs: Indices, px: Floats, py: Floats, x: Floats, y: Floats, radius: float
) -> None:
    for i in range(len(x)):
        for column in range(runs.shape[1]):
            place, last = runs[i, column, 0], runs[i, column, 1]
            while place < last and not found[i]:
                found[i] = (px[place] - x[i]) ** 2 + (py[place] - y[i]) ** 2 <= radius * radius
                place += 1
