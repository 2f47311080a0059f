"""Gradient-boosted trees that learn from class shares and are stored as three arrays.

They train five times faster than LightGBM or XGBoost on a city's cells, and a model needs neither
library to run. docs/performance.md has the comparison.
"""

from dataclasses import dataclass
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import NDArray

from landpulse_classifier.features.evidence import Singles
from landpulse_shared.grid import Floats

__all__ = ["Trees", "boost"]


_BINS = 16
_MAX_ROWS = 20_000  # that one round looks at


@dataclass(frozen=True)
class Trees:
    """For each round and class, a complete binary tree whose leaves add to that class's score.

    Node n has children 2n + 1 and 2n + 2, and sends right the values from its threshold up.
    """

    features: NDArray[np.uint32]  # (rounds, classes, splits)
    thresholds: Singles  # the same
    leaves: Singles  # (rounds, classes, splits + 1)

    def __post_init__(self) -> None:
        rounds, classes, leaves = self.leaves.shape
        if not self.features.shape == self.thresholds.shape == (rounds, classes, leaves - 1):
            raise ValueError("the trees' arrays do not belong together")
        if leaves.bit_count() != 1 or self.features.dtype != np.uint32:
            raise ValueError("the trees are not complete")

    @classmethod
    def mean(cls, ensembles: list[Self]) -> Self:
        return cls(
            np.concatenate([each.features for each in ensembles]),
            np.concatenate([each.thresholds for each in ensembles]),
            np.concatenate([each.leaves for each in ensembles]) / np.float32(len(ensembles)),
        )

    def __call__(self, vectors: Singles) -> Floats:
        if self.features.max(initial=0) >= vectors.shape[1]:
            raise ValueError("the trees were grown on other features")
        scores = np.zeros((len(vectors), self.leaves.shape[1]))
        _descend(scores, np.ascontiguousarray(vectors), self.features, self.thresholds, self.leaves)
        return scores


def boost(
    vectors: Singles,
    targets: Floats,
    rng: np.random.Generator,
    offsets: Floats | None = None,
    *,
    rounds: int = 100,
    depth: int = 4,
    rate: float = 0.08,
    penalty: float = 3.0,
    tried: int = 32,
    sampled: float = 0.6,
) -> Trees:
    """Minimise the cross-entropy to `targets`, whose rows are class shares, by Newton steps.

    Each tree sees a `sampled` part of the rows and `tried` random features at each level.
    With `offsets`, the trees learn what to add to those scores.
    """
    cuts = np.quantile(vectors[:: len(vectors) // 5000 + 1], np.arange(1, _BINS) / _BINS, axis=0)
    cuts = np.nextafter(cuts.T.astype(np.float32), np.float32(np.inf))
    bins = np.empty(vectors.shape, np.uint8)
    for feature, cut in enumerate(cuts):
        bins[:, feature] = np.searchsorted(cut, vectors[:, feature], "right")
    cells, classes = targets.shape
    start = np.log(targets.mean(axis=0) + 0.1 / cells) * (offsets is None)
    scores = np.tile(start, (cells, 1)) if offsets is None else offsets.copy()
    features = np.zeros((rounds, classes, 2**depth - 1), np.uint32)
    trees = Trees(
        features, features.astype(np.float32), np.zeros((rounds, classes, 2**depth), "f4")
    )
    for n in range(rounds):
        rows = np.flatnonzero(rng.random(cells) < min(sampled, _MAX_ROWS / cells))
        chances = np.exp(scores[rows].T)
        chances /= chances.sum(axis=0)
        slopes = (targets[rows].T - chances + 1j * chances * (1 - chances)).astype("c8", order="C")
        candidates = rng.integers(len(cuts), size=(classes, depth, tried), dtype=np.uint32)
        grown = trees.features[n : n + 1], trees.thresholds[n : n + 1], trees.leaves[n : n + 1]
        sample = bins[rows]
        for c in range(classes):
            _grow(sample, cuts, slopes[c], candidates[c], penalty, *(part[0, c] for part in grown))
        trees.leaves[n] *= rate
        _descend(scores, vectors, *grown)
    trees.leaves[0] += start[:, None]
    return trees


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _grow(bins, cuts, slopes, candidates, penalty, features, thresholds, leaves):  # type: ignore[no-untyped-def]
    """Fill in one tree. A slope is a row's gradient plus i times its curvature: one addition."""
    depth, tried = candidates.shape
    nodes = np.zeros(len(bins), np.uint32)  # counted within the level
    sums = np.zeros((len(leaves) // 2, tried, _BINS), np.complex64)
    edges = np.zeros(len(leaves), np.int64)
    for level in range(depth):
        first, chosen = (1 << level) - 1, candidates[level]
        sums[: 1 << level] = 0
        for row in range(len(bins)):
            node, slope = nodes[row], slopes[row]
            for n in range(tried):
                sums[node, n, bins[row, chosen[n]]] += slope
        for node in range(1 << level):
            whole, best = sums[node, 0].sum(), -1.0
            for n in range(tried):
                left = np.complex64(0)
                for edge in range(_BINS - 1):
                    left += sums[node, n, edge]
                    right = whole - left
                    gain = left.real**2 / (left.imag + penalty)
                    gain += right.real**2 / (right.imag + penalty)
                    if gain > best:
                        best, features[first + node], edges[node] = gain, chosen[n], edge
                        leaves[2 * node] = left.real / (left.imag + penalty)
                        leaves[2 * node + 1] = right.real / (right.imag + penalty)
            thresholds[first + node] = cuts[features[first + node], edges[node]]
        for row in range(len(bins)):
            node = nodes[row]
            nodes[row] = 2 * node + (bins[row, features[first + node]] > edges[node])


@numba.njit(cache=True, nogil=True)
def _descend(scores: Floats, vectors: Any, features: Any, thresholds: Any, leaves: Any) -> None:
    rounds, classes, splits = features.shape
    depth = round(np.log2(splits + 1))
    nodes = np.zeros(32, np.uint32)  # rows go down side by side, so no step waits for the last
    for first in range(0, len(vectors), len(nodes)):
        rows, into = vectors[first : first + len(nodes)], scores[first : first + len(nodes)]
        for n in range(rounds):
            for c in range(classes):
                nodes[:] = 0
                for _ in range(depth):
                    for row in range(len(rows)):
                        node = nodes[row]
                        right = rows[row, features[n, c, node]] >= thresholds[n, c, node]
                        nodes[row] = 2 * node + 1 + right
                for row in range(len(rows)):
                    into[row, c] += leaves[n, c, np.uint32(nodes[row] - splits)]
