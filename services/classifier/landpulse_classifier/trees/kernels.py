"""The tree kernels STK, STK_b and PTK (section 4.4), over an inverted index.

All Geo-Trees are subtrees of one taxonomy, so a node matches only itself, and shared children come
in the same order in both trees. A pair of trees then costs only the nodes it shares.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from landpulse_classifier.names import TREE_KERNELS
from landpulse_classifier.trees.geotrees import Cell, GeoTrees, Ints, Postings, encode
from landpulse_shared import compiled
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Floats

__all__ = ["TreeKernel", "tree_kernel"]

_ALL, _LOWER, _DIAGONAL = range(3)  # which pairs to compute
_BAND = 128  # rows that are computed, then mirrored while they are in the cache


def tree_kernel(
    cells: Iterable[Cell],
    others: Iterable[Cell] | None = None,
    kind: str = "ptk",
    lam: float = 0.4,
    mu: float = 0.4,
    normalize: bool = False,
    *,
    printed: bool = False,
    threads: int | None = None,
) -> Floats:
    """The Gram matrix of `cells`, or their cross matrix with `others`.

    A cell is its places' category paths. `kind` is "stk", "stkb" or "ptk". Values are those of
    SVM-Light-TK and KeLP, or with `printed` those of the paper's formulas. Large matrices use
    `threads`, by default `NUMBA_NUM_THREADS`.

    >>> cells = [[("Food", "Bakery"), ("Shop",)], [("Food", "Cafe")], []]
    >>> tree_kernel(cells, kind="ptk", lam=1, mu=1)
    array([[10.,  3.,  1.],
           [ 3.,  6.,  1.],
           [ 1.,  1.,  1.]])
    >>> tree_kernel([]).shape
    (0, 0)
    """
    kernel = TreeKernel(kind, lam, mu, printed)
    listed = list(cells)
    taxonomy, offsets, places = encode([*listed, *(() if others is None else others)])
    rows = taxonomy.grow(offsets[: len(listed) + 1], places)
    columns = None if others is None else taxonomy.grow(offsets[len(listed) :], places)
    matrix = kernel(rows, columns, threads or numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if normalize:
        scales = kernel.scales(rows)
        matrix *= scales[:, None]
        matrix *= scales if columns is None else kernel.scales(columns)
    return matrix


@dataclass(frozen=True)
class TreeKernel:
    """A kernel with its decay factors, for trees that are already encoded."""

    kind: str
    lam: float = 0.4
    mu: float = 0.4
    printed: bool = False

    def __post_init__(self) -> None:
        if self.kind not in TREE_KERNELS:
            raise InputError(f"{self.kind!r} is not a tree kernel: use {', '.join(TREE_KERNELS)}")
        if not (0 <= self.lam <= 1 and 0 <= self.mu <= 1):
            raise InputError("the decay factors lam and mu must lie between 0 and 1")

    def __call__(self, rows: GeoTrees, columns: GeoTrees | None = None, threads: int = 1) -> Floats:
        pairs, columns = (_LOWER, rows) if columns is None else (_ALL, columns)
        out = np.empty((len(rows), len(columns)))
        add = self._adder(rows, columns, pairs)

        def fill(first: int) -> None:
            last = min(first + _BAND, len(rows))
            out[first:last, : last if pairs == _LOWER else None] = 0
            add(first, last, out)
            if pairs == _LOWER:
                _mirror(out, first, last)

        bands = range(0, len(rows), _BAND)
        if threads > 1 and len(bands) > 2:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(fill, bands))
        else:
            list(map(fill, bands))
        return out

    def scales(self, trees: GeoTrees) -> Floats:
        """1 / √K(t, t), which normalises the kernel; 0 for a tree with no fragment."""
        own = np.zeros((1, len(trees)))
        self._adder(trees, trees, _DIAGONAL)(0, len(trees), own)
        return np.divide(1, np.sqrt(own[0]), out=np.zeros(len(trees)), where=own[0] > 0)

    def _adder(self, rows: GeoTrees, columns: GeoTrees, pairs: int) -> Callable[..., None]:
        """A function that adds the kernel values of a range of rows to a matrix."""
        lam, mu = float(self.lam), float(self.mu)
        ranks, productions = rows.shape
        levels = rows.depths.max(initial=0) + 2
        steps: list[tuple[Any, ...]] = []
        every_node = self.kind == "stkb" and self.printed
        if self.kind != "ptk":
            leaf = lam if self.kind == "stkb" and not self.printed else 0.0
            found = _look_up(columns.by_production, productions)
            steps.append((_add_stk, found, productions, lam, leaf, lam * every_node))
        if self.kind == "ptk" or every_node:
            # As printed, each child of a subsequence costs λ² more: it lies within both spans.
            gain = lam**2 if self.printed else 1.0
            widest = int(ranks.max(initial=0)) + int(columns.shape[0].max(initial=0))
            decays = lam ** np.maximum(np.arange(widest + 1.0) - 2, 0)
            factors = (lam, 0.0, 0.0) if every_node else (mu * lam**2, mu, gain)
            found = _look_up(columns.by_node, rows.nodes)
            steps.append((_add_ptk, found, ranks, *factors, lam**2, decays))

        def add(first: int, last: int, out: Floats) -> None:
            for step, *arguments in steps:
                by_level = np.zeros((2, levels, out.shape[1]))
                scratch = *by_level, np.zeros(by_level.shape[1:], int), np.ones(levels, int)
                step(out, first, last, pairs, scratch, rows.offsets, rows.depths, *arguments)

        return add


def _look_up(index: Postings, keys: Ints) -> tuple[Any, ...]:
    """The start and end of each key's postings, and the postings."""
    at = np.searchsorted(index.keys, keys)
    known = np.append(index.keys, 0)[at] == keys
    ends = index.offsets[np.minimum(at + known, len(index.keys))]
    return index.offsets[at], ends, index.trees, index.ranks


@compiled.subroutine
def _span(found: Any, entry: int, tree: int, pairs: int) -> tuple[Any, Any]:
    """The postings that `entry` of `tree` is compared with."""
    starts, ends, trees, _ = found
    low, high = starts[entry], ends[entry]
    if pairs != _ALL:
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if trees[middle] <= tree else (low, middle)
        low = starts[entry] if pairs == _LOWER else low
    return np.uint64(low), np.uint64(high)


@compiled.kernel
def _add_stk(  # type: ignore[no-untyped-def]
    out, first, last, pairs, scratch, offsets, depths, found, productions, lam, leaf, discount
):
    """Δ = λ∏(1 + Δ of children) where productions are equal. A leaf in both trees adds `leaf`."""
    trees = found[2]
    # A product belongs to the node now open at its level only if it carries that node's stamp.
    products, _, stamps, open_now = scratch
    for tree in range(first, last):
        row = out[0 if pairs == _DIAGONAL else tree]
        for entry in range(offsets[tree + 1] - 1, offsets[tree] - 1, -1):
            low, high = _span(found, entry, tree, pairs)
            level = depths[entry] + 1
            if productions[entry] < 0:
                own, parent = open_now[level], open_now[level - 1]
                for at in range(low, high):
                    other = trees[at]
                    delta = lam * (products[level, other] if stamps[level, other] == own else 1.0)
                    row[other] += delta - discount
                    so_far = products[level - 1, other] if stamps[level - 1, other] == parent else 1
                    products[level - 1, other] = so_far * (1 + delta)
                    stamps[level - 1, other] = parent
            elif leaf:
                for at in range(low, high):
                    row[trees[at]] += leaf
            open_now[level] += 1
        for level in range(len(open_now)):
            open_now[level] += 1


@compiled.kernel
def _add_ptk(  # type: ignore[no-untyped-def]
    out, first, last, pairs, scratch, offsets, depths, found, ranks, leaf, mu, gain, lam2, decays
):
    """Δ = μ(λ² + Σ λ^skipped ∏Δ of children), with the sum kept as one running total a parent."""
    _, _, trees, other_ranks = found
    # Over the subsequences seen so far; the same, decayed up to the latest shared child; and that
    # child's two ranks, summed.
    totals, running, latest, _ = scratch
    for tree in range(first, last):
        row = out[0 if pairs == _DIAGONAL else tree]
        for entry in range(offsets[tree + 1] - 1, offsets[tree] - 1, -1):
            low, high = _span(found, entry, tree, pairs)
            depth, rank = depths[entry], np.int64(ranks[entry])
            below, below_running = totals[depth], running[depth]
            if depth == 0:  # every tree has the root, so its postings are 0, 1, 2, ...
                for other in range(np.uint64(trees[low] if high > low else 0), high):
                    row[other] += leaf + mu * below[other]
                    below[other] = below_running[other] = 0
                continue
            total, run, seen = totals[depth - 1], running[depth - 1], latest[depth - 1]
            has_children = entry + 1 < offsets[tree + 1] and depths[entry + 1] > depth
            for at in range(low, high):
                other, delta = trees[at], leaf
                if has_children:
                    delta += mu * below[other]
                    below[other] = below_running[other] = 0
                row[other] += delta
                position = rank + np.int64(other_ranks[at])
                carried = run[other] * decays[np.uint64(abs(seen[other] - position))]
                ending_here = gain * delta * (1 + carried)
                total[other] += ending_here
                run[other] = carried * lam2 + ending_here
                seen[other] = position


@compiled.kernel
def _mirror(matrix: Floats, first: int, last: int) -> None:
    for column in range(last):
        for row in range(max(first, column + 1), last):
            matrix[np.uint64(column), np.uint64(row)] = matrix[np.uint64(row), np.uint64(column)]
