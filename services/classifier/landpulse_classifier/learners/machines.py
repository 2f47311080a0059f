"""Kernel machines over a tree kernel plus a vector kernel (section 4.4), exact or on landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import scipy.linalg

from landpulse_classifier.features.evidence import Evidence, batches
from landpulse_classifier.trees.geotrees import GeoTrees, Ints
from landpulse_classifier.trees.kernels import TreeKernel
from landpulse_shared.grid import Floats

__all__ = ["LANDMARKS", "Kernel", "Machine", "fit_ridge", "fit_svm"]

LANDMARKS = 2000
_KEPT_ROWS = 8000  # up to which the cross matrix is kept for the held-out outputs
_ROWS = 128  # of the cross matrix at a time, which keeps it in the cache


@dataclass(frozen=True)
class Kernel:
    """`tree_weight` · TK + KV, each normalised. KV sees the vectors times `axes`, if given."""

    tree: TreeKernel | None
    vector: str | None
    degree: int = 2
    gamma: float = 1.0
    tree_weight: float = 1.0
    axes: Floats | None = None

    def points(self, evidence: Evidence) -> Floats:
        vectors = evidence.vectors.astype(np.float64)
        return vectors if self.axes is None else vectors @ self.axes

    def between_points(self, rows: Floats, columns: Floats, column_squares: Floats) -> Floats:
        if self.vector is None:
            return np.zeros((len(rows), len(columns)))
        squares = np.einsum("ij,ij->i", rows, rows)[:, None]
        if self.vector == "rbf":
            values = (2 * self.gamma * rows) @ columns.T
            values -= self.gamma * squares
            values -= self.gamma * column_squares
            return np.exp(values, out=values)
        offset = float(self.vector == "poly")
        values = rows @ columns.T + offset
        values /= np.sqrt(np.maximum(squares + offset, 1e-12))
        values /= np.sqrt(np.maximum(column_squares + offset, 1e-12))
        return values**self.degree if self.vector == "poly" else values


@dataclass(frozen=True)
class Machine:
    """Outputs Σ αᵢ K(xᵢ, x) + b over its support cells (section 4.3).

    An output is one class's, or with `pairs` the margin of one class against another.
    """

    kernel: Kernel
    trees: GeoTrees
    points: Floats
    alphas: Floats  # (support, outputs)
    biases: Floats
    pairs: Floats | None = None  # (outputs, classes): 1 for the class in favour, -1 against

    @classmethod
    def on(cls, kernel: Kernel, support: Evidence) -> "Machine":
        """A machine that has its support cells, and has yet to learn."""
        return cls(kernel, support.trees, kernel.points(support), np.empty((0, 0)), np.empty(0))

    @cached_property
    def _squares(self) -> Floats:
        return np.einsum("ij,ij->i", self.points, self.points)

    @cached_property
    def tree_scales(self) -> Floats:
        assert self.kernel.tree
        return self.kernel.tree.scales(self.trees) * self.kernel.tree_weight

    def similarities(self, evidence: Evidence) -> Floats:
        """The kernel between each cell and each support cell."""
        points, tree = self.kernel.points(evidence), self.kernel.tree
        values = np.empty((len(evidence), len(self.points)))
        for first in range(0, len(evidence), _ROWS):
            part = values[first : first + _ROWS]
            own = points[first : first + _ROWS]
            part[:] = self.kernel.between_points(own, self.points, self._squares)
            if tree:
                trees = evidence.trees[np.arange(first, first + len(part))]
                shared = tree(trees, self.trees)
                shared *= tree.scales(trees)[:, None]
                shared *= self.tree_scales
                part += shared
        return values

    def outputs(self, evidence: Evidence) -> Floats:
        found = np.empty((len(evidence), len(self.biases)))
        for rows in batches(np.arange(len(evidence)), _ROWS):
            found[rows] = self.similarities(evidence[rows]) @ self.alphas + self.biases
        return found

    def scores(self, evidence: Evidence) -> Floats:
        """A score for each class. With pairs, its chances against each of the others multiply."""
        outputs = self.outputs(evidence)
        if self.pairs is None:
            return outputs
        lost_for, lost_against = np.logaddexp(0, -3 * outputs), np.logaddexp(0, 3 * outputs)
        return -(lost_for @ (self.pairs > 0) + lost_against @ (self.pairs < 0))


def fit_svm(
    kernel: Kernel, evidence: Evidence, labels: Ints, classes: int, c: float, weights: Any = None
) -> Machine:
    """An exact SVM for each pair of classes, on the full Gram matrix."""
    from sklearn.svm import SVC

    seen = np.unique(labels)
    alphas, pairs = np.zeros((len(labels), 0)), np.zeros((0, classes))
    biases, signs = np.zeros(0), np.eye(classes)
    if len(seen) > 1:
        gram = Machine.on(kernel, evidence).similarities(evidence)
        svm = SVC(C=c, kernel="precomputed").fit(gram, labels, sample_weight=weights)
        rivals = list(combinations(range(len(seen)), 2))
        pairs = np.array([signs[seen[a]] - signs[seen[b]] for a, b in rivals])
        # scikit-learn keeps libsvm's layout, but turns the signs round for two classes.
        turn = -1 if len(seen) == 2 else 1
        alphas, biases = np.zeros((len(labels), len(rivals))), turn * svm.intercept_
        for output, (a, b) in enumerate(rivals):
            for own, row in (a, b - 1), (b, a):
                chosen = labels[svm.support_] == seen[own]
                alphas[svm.support_[chosen], output] = turn * svm.dual_coef_[row, chosen]
    # A class that training never saw loses outright to nobody.
    unseen = -np.delete(signs, seen, axis=0)
    support = np.flatnonzero(alphas.any(axis=1))
    return replace(
        Machine.on(kernel, evidence[support]),
        alphas=np.hstack([alphas[support], np.zeros((len(support), len(unseen)))]),
        biases=np.concatenate([biases, np.full(len(unseen), 2.0 * classes)]),
        pairs=np.vstack([pairs, unseen]),
    )


def fit_ridge(
    kernel: Kernel,
    evidence: Evidence,
    targets: Floats,
    penalty: float,
    folds: Sequence[Ints] = (),
    landmarks: int = LANDMARKS,
) -> tuple[Machine, Floats]:
    """A least-squares SVM for `targets`, and what it outputs for each of `folds` without it.

    Every cell is learnt from, but only up to `landmarks` of them support the machine (Nyström's
    method), so memory does not grow with the cells and time grows linearly.
    """
    support = evidence[np.sort(np.random.default_rng(0).permutation(len(evidence))[:landmarks])]
    machine, biases = Machine.on(kernel, support), targets.mean(axis=0)
    left, right = machine.similarities(support), np.zeros((len(support), len(biases) + 1))
    left *= penalty
    parts, kept = [], {}
    for number, fold in enumerate(folds or [np.arange(len(evidence))]):
        own_left: Any = None  # it starts as the first products, to save a matrix of zeros
        own_right = np.zeros(right.shape)
        for rows in batches(fold, 2048):
            cross = machine.similarities(evidence[rows])
            if len(evidence) <= _KEPT_ROWS and len(rows) == len(fold):
                kept[number] = cross
            products = cross.T @ cross
            own_left = products if own_left is None else np.add(own_left, products, out=own_left)
            own_right += cross.T @ np.column_stack([targets[rows], np.ones(len(rows))])
        left += own_left
        right += own_right
        parts.append((own_left, own_right))
    # Cells that are alike make the system singular.
    left[np.diag_indices_from(left)] += 1e-10 * left.diagonal().mean() + 1e-10

    def solved(left: Floats, right: Any, biases: Floats) -> Machine:
        factor = scipy.linalg.cho_factor(left.T, lower=True, overwrite_a=True, check_finite=False)
        wanted = right[:, :-1] - right[:, -1:] * biases
        alphas = scipy.linalg.cho_solve(factor, wanted, check_finite=False)
        return replace(machine, alphas=alphas, biases=biases)

    held_out = np.zeros_like(targets)
    for number, (fold, (own_left, own_right)) in enumerate(zip(folds, parts, strict=False)):
        rest = np.subtract(left, own_left, out=own_left)
        without = solved(rest, right - own_right, np.delete(targets, fold, 0).mean(axis=0))
        held_out[fold] = (
            kept[number] @ without.alphas + without.biases
            if number in kept
            else without.outputs(evidence[fold])
        )
    return solved(left, right, biases), held_out
