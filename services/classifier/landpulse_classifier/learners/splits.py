"""Ways to hold cells out."""

import numpy as np

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Cells, Grid

__all__ = ["Split", "block_folds", "block_side", "paper_split", "random_folds"]

Split = tuple[Ints, Ints]  # rows to learn from, and rows held out

BLOCK_METRES = 1000.0
_MIN_BLOCKS = 10


def random_folds(count: int, folds: int, seed: int) -> list[Split]:
    return _splits(np.random.default_rng(seed).permutation(count) % folds)


def block_side(cells: Cells, grid: Grid) -> float:
    """A kilometre, halved until a small town has enough blocks to share out."""
    side = BLOCK_METRES
    while side > grid.size and len(np.unique(_blocks(cells, grid, side))) < _MIN_BLOCKS:
        side /= 2
    return max(side, grid.size)


def block_folds(cells: Cells, grid: Grid, folds: int, seed: int) -> list[Split]:
    """Folds of whole blocks. In random order, each block joins the fold that has fewest cells."""
    blocks = _blocks(cells, grid, block_side(cells, grid))
    _, block, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
    fold, filled = np.empty(len(sizes), np.int64), np.zeros(folds, np.int64)
    for chosen in np.random.default_rng(seed).permutation(len(sizes)):
        fold[chosen] = filled.argmin()
        filled[fold[chosen]] += sizes[chosen]
    return _splits(fold[block])


def paper_split(count: int, seed: int) -> list[Ints]:
    """Section 5.1: 60% of the cells to train, 20% to validate and 20% to test, at random."""
    shuffled = np.random.default_rng(seed).permutation(count)
    return [np.sort(part) for part in np.split(shuffled, [count * 3 // 5, count * 4 // 5])]


def _blocks(cells: Cells, grid: Grid, side: float) -> Cells:
    return grid.resized(side).cells_at(*grid.centres(cells))


def _splits(fold: Ints) -> list[Split]:
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in np.unique(fold)]
