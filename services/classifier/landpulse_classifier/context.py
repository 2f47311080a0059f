"""The `context` model: a kernel machine and boosted trees on a cell's surroundings, averaged."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from landpulse.grid import Floats
from landpulse.progress import Progress, silent
from landpulse_classifier.boosting import Trees, boost
from landpulse_classifier.evidence import Evidence
from landpulse_classifier.examples import Examples
from landpulse_classifier.geotrees import Ints
from landpulse_classifier.kernels import TreeKernel
from landpulse_classifier.machines import LANDMARKS, Kernel, Machine, fit_ridge
from landpulse_classifier.splits import block_folds
from landpulse_classifier.surroundings import Surroundings

__all__ = ["Blend", "fit_context"]

_FOLDS = 5
_SOFTNESS = 0.7  # how far a target follows the classes' shares of the cell rather than its label
_PENALTY, _GAMMA, _TREE_WEIGHT, _AXES = 0.4, 0.45, 0.05, 128
_TRIAL_LANDMARKS, _WORTHWHILE = 600, 0.995  # check-ins must cut the held-out error by this factor


@dataclass(frozen=True)
class Blend:
    machine: Machine
    trees: Trees
    uses_activity: bool

    def scores(self, evidence: Evidence) -> Floats:
        return _blend(self.machine.outputs(evidence), self.trees(evidence.vectors))


def fit_context(
    examples: Examples, seed: int, progress: Progress = silent, landmarks: int = LANDMARKS
) -> tuple[Blend, Floats]:
    """The model, and each cell's scores from the parts of it that never saw the cell's block."""
    describer, evidence = examples.describer, examples.evidence
    assert isinstance(describer, Surroundings)
    hard = np.eye(len(examples.classes))[examples.labels]
    targets = _SOFTNESS * examples.shares + (1 - _SOFTNESS) * hard
    splits = block_folds(examples.cells, describer.cell_size, _FOLDS, seed)
    folds = [held for _, held in splits]

    def ridge(weights: Floats, landmarks: int) -> tuple[Machine, Floats]:
        return fit_ridge(_kernel(evidence, weights), evidence, targets, _PENALTY, folds, landmarks)

    activity, uses_activity = describer.columns_of("check-ins"), False
    if activity.any():
        progress("trying check-ins")
        trials = describer.weights, describer.weights * ~activity
        errors = [np.square(ridge(w, _TRIAL_LANDMARKS)[1] - targets).sum() for w in trials]
        uses_activity = bool(errors[0] < _WORTHWHILE * errors[1])
    used = ~activity | uses_activity
    progress(f"fitting the kernel machine to {len(examples):,} cells")
    machine, outputs = ridge(describer.weights * used, landmarks)
    # The trees of the folds are kept and averaged: that is as good as growing them again on all.
    logits, grown, rng = np.empty_like(outputs), [], np.random.default_rng(seed)
    for number, (rest, held) in enumerate(splits, 1):
        progress(f"growing trees, fold {number} of {len(splits)}")
        grown.append(_boost(evidence, rest, np.flatnonzero(used), targets, rng))
        logits[held] = grown[-1](evidence.vectors[held])
    return Blend(machine, Trees.mean(grown), uses_activity), _blend(outputs, logits)


def _blend(shares: Floats, logits: Floats) -> Floats:
    return np.log((np.maximum(shares, 0) + softmax(logits, axis=1)) / 2 + 0.005)


def _kernel(evidence: Evidence, weights: Floats) -> Kernel:
    """STK_b plus an RBF kernel on the main axes of the weighted vectors."""
    axes = evidence.main_axes(weights, _AXES)
    return Kernel(TreeKernel("stkb"), "rbf", gamma=_GAMMA, tree_weight=_TREE_WEIGHT, axes=axes)


def _boost(
    evidence: Evidence, rows: Ints, columns: Ints, targets: Floats, rng: np.random.Generator
) -> Trees:
    trees = boost(evidence.vectors[np.ix_(rows, columns)], targets[rows], rng)
    return replace(trees, features=columns.astype(np.uint32)[trees.features])
