"""Gradient-boosted trees that learn from class shares and are stored as three arrays.

They train five times faster than LightGBM or XGBoost on a city's cells, and a model needs neither
library to run. docs/performance.md has the comparison.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from landpulse_classifier.features.evidence import Singles
from landpulse_shared.compiled import kernel
from landpulse_shared.grid import Floats
from landpulse_shared.workers.urgency import yielding

__all__ = ["Trees", "boost"]


_BINS = 16
_ABREAST = 32  # rows that go down a tree side by side, so that no step waits for the last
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
        if leaves < 2 or leaves.bit_count() != 1 or self.features.dtype != np.uint32:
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
        parts = self.features, self.thresholds, self.leaves
        _descend(scores, np.ascontiguousarray(vectors), *parts, np.empty(_ABREAST, np.uint32))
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
    # Sorting is quicker than the partitions that `quantile` would otherwise make.
    ranked = np.sort(np.ascontiguousarray(vectors[:: len(vectors) // 5000 + 1].T))
    cuts = np.ascontiguousarray(np.quantile(ranked, np.arange(1, _BINS) / _BINS, axis=1).T, "f4")
    cuts, bins = np.nextafter(cuts, np.float32(np.inf)), np.zeros(vectors.shape, np.uint8)
    for cut in np.ascontiguousarray(cuts.T):
        bins += vectors >= cut
    cells, classes = targets.shape
    start = np.log(targets.mean(axis=0) + 0.1 / cells) * (offsets is None)
    scores = np.tile(start, (cells, 1)) if offsets is None else offsets.copy()
    features = np.zeros((rounds, classes, 2**depth - 1), np.uint32)
    trees = Trees(
        features, features.astype(np.float32), np.zeros((rounds, classes, 2**depth), "f4")
    )
    sums, edges = np.empty((2 ** (depth - 1), tried, _BINS), "c8"), np.zeros(2**depth, np.int64)
    scratch = sums, edges, np.empty(cells, np.uint32)
    for n in yielding(range(rounds)):
        rows = np.flatnonzero(rng.random(cells) < min(sampled, _MAX_ROWS / cells))
        chances = np.exp(scores[rows].T)
        chances /= chances.sum(axis=0)
        slopes = (targets[rows].T - chances + 1j * chances * (1 - chances)).astype("c8", order="C")
        candidates = rng.integers(len(cuts), size=(classes, depth, tried), dtype=np.uint32)
        grown = trees.features[n : n + 1], trees.thresholds[n : n + 1], trees.leaves[n : n + 1]
        sample = bins[rows]
        for c in range(classes):
            tree = tuple(part[0, c] for part in grown)
            _grow(sample, cuts, slopes[c], candidates[c], penalty, tree, scratch)
        trees.leaves[n] *= rate
        _descend(scores, vectors, *grown, np.empty(_ABREAST, np.uint32))
    trees.leaves[0] += start[:, None]
    return trees


@kernel
def _grow(bins, cuts, slopes, candidates, penalty, tree, scratch):  # type: ignore[no-untyped-def]
    """Fill in one tree. A slope is a row's gradient plus i times its curvature: one addition."""
    (depth, tried), (features, thresholds, leaves) = candidates.shape, tree
    sums, edges, nodes = scratch  # a row's node is counted within the level
    for row in range(len(bins)):
        nodes[row] = 0
    for level in range(depth):
        first, chosen = (1 << level) - 1, candidates[level]
        for node in range(1 << level):
            for n in range(tried):
                for edge in range(_BINS):
                    sums[node, n, edge] = 0
        for row in range(len(bins)):
            node, slope = nodes[row], slopes[row]
            for n in range(tried):
                sums[node, n, bins[row, chosen[n]]] += slope
        for node in range(1 << level):
            whole, best = np.complex64(0), -1.0
            for edge in range(_BINS):
                whole += sums[node, 0, edge]
            for n in range(tried):
                left = np.complex64(0)
                for edge in range(_BINS - 1):
                    left += sums[node, n, edge]
                    right = whole - left
                    gain = left.real * left.real / (left.imag + penalty)
                    gain += right.real * right.real / (right.imag + penalty)
                    if gain > best:
                        best, features[first + node], edges[node] = gain, chosen[n], edge
                        leaves[2 * node] = left.real / (left.imag + penalty)
                        leaves[2 * node + 1] = right.real / (right.imag + penalty)
            thresholds[first + node] = cuts[features[first + node], edges[node]]
        for row in range(len(bins)):
            node = nodes[row]
            nodes[row] = 2 * node + (bins[row, features[first + node]] > edges[node])


@kernel
def _descend(scores, vectors, features, thresholds, leaves, nodes):  # type: ignore[no-untyped-def]
    (rounds, classes, splits), depth = features.shape, 0
    while splits >> depth:
        depth += 1
    for first in range(0, len(vectors), len(nodes)):
        rows, into = vectors[first : first + len(nodes)], scores[first : first + len(nodes)]
        for n in range(rounds):
            for c in range(classes):
                feature, threshold = features[n, c], thresholds[n, c]
                for row in range(len(rows)):
                    nodes[row] = 1 + (rows[row, feature[0]] >= threshold[0])
                for _ in range(1, depth):
                    for row in range(len(rows)):
                        node = nodes[row]
                        nodes[row] = 2 * node + 1 + (rows[row, feature[node]] >= threshold[node])
                for row in range(len(rows)):
                    into[row, c] += leaves[n, c, np.uint32(nodes[row] - splits)]
