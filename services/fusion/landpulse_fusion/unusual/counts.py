"""A week's people, counted in squares of every size from one cell to a district."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_shared.activity import HOURS
from landpulse_shared.compiled import kernel
from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["DAWN", "VISITS", "Counts", "Squares"]

DAWN = 4  # days and weeks begin at this hour, so that a night out is in one piece
# `hour` counts from dawn on Monday.
VISITS = pl.Schema(
    {"cell": pl.Int64(), "hour": pl.Int64(), "visitor": pl.UInt64(), "category": pl.Categorical()}
)
_WIDEST = 4000  # metres
_LATTICES = 16  # at most


@dataclass(frozen=True)
class Squares:
    """Lattices of squares that double in side. Each size above a cell has a second lattice,
    shifted by half, for what the first would cut in two. A square is one integer."""

    grid: Grid

    @cached_property
    def lattices(self) -> NDArray[np.int64]:
        """The side and the shift of each, in cells, from the finest."""
        sides = [2**n for n in range(1, 8) if 2**n * self.grid.size <= _WIDEST]
        return np.array([(1, 0), *((side, shift) for side in sides for shift in (0, side // 2))])

    def holding(self, cells: Cells, lattice: int) -> Cells:
        side, shift = self.lattices[lattice]
        x, y = np.array(self.grid.centres(cells)) + shift * self.grid.size
        return self.grid.blocks_of(self.grid.cells_at(x, y), side) * _LATTICES + lattice

    @staticmethod
    def lattice_of(squares: Cells) -> Cells:
        return squares % _LATTICES

    def bounds(self, squares: Cells) -> Cells:
        """West, south, east and north, in cells from the origin."""
        side, shift = self.lattices[self.lattice_of(squares)].T[:, :, None]
        corner = self.grid.steps(squares // _LATTICES) * side - shift
        return np.hstack([corner, corner + side])


@dataclass(frozen=True)
class Counts:
    """A person counts once a day in a square, in the hour when they first come. Nobody is named."""

    squares: Cells  # sorted
    slots: NDArray[np.uint32]  # sorted: a row of `squares` times HOURS, plus an hour
    people: NDArray[np.int32]  # in each slot
    city: Floats  # people by lattice and hour
    categories: pl.DataFrame  # `cell`, `category` and the week's distinct `people`

    @classmethod
    def of(cls, visits: pl.DataFrame, layout: Squares) -> Self:
        """From one week's `VISITS`."""
        cells, cell = np.unique(visits["cell"].to_numpy(), return_inverse=True)
        visitor = np.unique(visits["visitor"].to_numpy(), return_inverse=True)[1]
        lattices = range(len(layout.lattices))
        holding = np.concatenate([layout.holding(cells, lattice) for lattice in lattices])
        squares, rows = np.unique(holding, return_inverse=True)
        shift = (len(squares) * HOURS).bit_length()
        when = visitor << shift | visits["hour"].to_numpy()
        parts, city = [], np.zeros((len(lattices), HOURS))
        for lattice, row in enumerate(rows.reshape(len(lattices), -1) * HOURS):
            ordered = np.sort(when + row[cell])
            slots = (ordered & (1 << shift) - 1).astype(np.uint32)
            first = np.diff(ordered - slots % 24, prepend=-1) != 0
            parts.append(found := np.unique(slots[first], return_counts=True))
            city[lattice] = np.bincount(found[0] % HOURS, found[1], HOURS)
        slots, people = map(np.concatenate, zip(*parts, strict=True))
        met = visits.select("cell", "category", "visitor").unique()
        categories = met.group_by("cell", "category").len("people")
        order = slots.argsort(kind="stable")
        return cls(squares, slots[order], people[order].astype(np.int32), city, categories)

    @cached_property
    def totals(self) -> Floats:
        """The week's people in each of `squares`."""
        return np.bincount(self.slots // HOURS, self.people, len(self.squares)).astype(float)

    def totals_of(self, squares: Cells) -> Floats:
        own, present = self._find(squares)
        return self.totals[own] * present

    def add_to(
        self, table: NDArray[np.float32], squares: Cells, wanted: NDArray[np.bool_] | np.bool_
    ) -> None:
        """Add to the `wanted` rows of a table of some squares by hour."""
        own, present = self._find(squares)
        _add(table, np.flatnonzero(present & wanted), own, self._starts, self.slots, self.people)

    def _find(self, squares: Cells) -> tuple[Cells, NDArray[np.bool_]]:
        own = self.squares.searchsorted(squares).clip(max=len(self.squares) - 1)
        return own, self.squares[own] == squares

    @cached_property
    def _starts(self) -> Cells:
        """Where each square's slots begin."""
        return self.slots.searchsorted(np.arange(len(self.squares) + 1, dtype=np.uint32) * HOURS)


@kernel
def _add(
    table: NDArray[np.float32],
    rows: Cells,
    own: Cells,
    starts: Cells,
    slots: NDArray[np.uint32],
    people: NDArray[np.int32],
) -> None:
    for row in rows:
        square = own[row]
        for at in range(starts[square], starts[square + 1]):
            table[row, slots[at] - square * HOURS] += people[at]
