"""The part of a map whose streets and buildings a worker needs."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.grid import Floats, Grid

__all__ = ["Box", "Territory"]

Mask = NDArray[np.bool_]


class Box(NamedTuple):
    """In grid metres."""

    west: float
    south: float
    east: float
    north: float

    def holds(self, x: Floats, y: Floats, margin: float = 0) -> Mask:
        return self.meets(np.column_stack([x - margin, y - margin, x + margin, y + margin]))

    def meets(self, bounds: Floats) -> Mask:
        """Which of some shapes' `bounds` do."""
        west, south, east, north = bounds.T
        across = (east >= self.west) & (west <= self.east)
        return across & (north >= self.south) & (south <= self.north)


@dataclass(frozen=True)
class Territory:
    """The cells of some partitions out of `of`, and all within `reach` metres of them."""

    grid: Grid
    partitions: frozenset[int]
    of: int
    reach: float

    def meets(self, bounds: Floats) -> Mask:
        """The same, but for a shape that is wider than a partition's blocks, which always does."""
        grid, found = self.grid, np.nan_to_num(bounds)
        low, high = found[:, :2] - self.reach, found[:, 2:] + self.reach
        met = (high - low).max(axis=1) > grid.block_side * grid.size
        for x, y in product((low[:, 0], high[:, 0]), (low[:, 1], high[:, 1])):
            met |= np.isin(grid.partitions_of(grid.cells_at(x, y), self.of), list(self.partitions))
        return met
