"""Compiled search among sorted cells. It stands apart because Numba is slow to import."""

import math

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.compiled import kernel, subroutine
from landpulse_shared.grid.packing import NEXT_COLUMN, ORIGIN

__all__ = ["runs_near"]

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def runs_near(cells: Ints, x: Floats, y: Floats, radius: float, size: float) -> Ints:
    runs = np.zeros((len(x), int(2 * radius / size) + 2, 2), np.int64)
    _find(runs, cells, x, y, float(radius), size)
    return runs


@kernel
def _find(runs: Ints, cells: Ints, x: Floats, y: Floats, radius: float, size: float) -> None:
    for i in range(len(x)):
        west = math.floor((x[i] - radius) / size)
        for column in range(west, math.floor((x[i] + radius) / size) + 1):
            gap = max(column * size - x[i], x[i] - (column + 1) * size, 0.0)
            height = math.sqrt(max(radius * radius - gap * gap, 0.0))
            slot, foot = column - west, ORIGIN + column * NEXT_COLUMN
            lowest, highest = math.floor((y[i] - height) / size), math.floor((y[i] + height) / size)
            runs[i, slot, 0] = first = _seek(cells, foot + lowest, runs[max(i - 1, 0), slot, 0])
            runs[i, slot, 1] = _seek(cells, foot + highest + 1, first)


@subroutine
def _seek(cells: Ints, cell: int, hint: int) -> int:
    """`searchsorted`, quick if the answer is a little past `hint`, as it is for sorted centres."""
    low = high = hint if hint and cells[hint - 1] < cell else 0
    step = 1
    while high < len(cells) and cells[high] < cell:
        low, high, step = high + 1, min(high + step, len(cells)), 2 * step
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cells[middle] < cell else (low, middle)
    return low
