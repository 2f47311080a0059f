"""The `context` model: a kernel machine and boosted trees on a cell's surroundings, blended."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from landpulse_classifier.features.evidence import Evidence, Mask
from landpulse_classifier.features.examples import Examples, Weighted
from landpulse_classifier.learners.boosting import Trees, boost
from landpulse_classifier.learners.calibration import fit_blend, fit_informed_blend
from landpulse_classifier.learners.carrying import fit_carry, general_of
from landpulse_classifier.learners.machines import LANDMARKS, Kernel, Machine, fit_ridge
from landpulse_classifier.learners.splits import Split, block_folds
from landpulse_classifier.trees.kernels import TreeKernel
from landpulse_shared.beside import beside
from landpulse_shared.grid import Floats
from landpulse_shared.progress import Progress, silent

__all__ = ["Blend", "fit_context"]

_FOLDS = 5
_SOFTNESS = 0.7  # how far a target follows the classes' shares of the cell rather than its label
_PENALTY, _GAMMA, _TREE_WEIGHT, _AXES = 0.4, 0.7, 0.05, 128
_TRIAL_LANDMARKS, _WORTHWHILE = 600, 0.995  # check-ins must cut the held-out error by this factor
_GIVES_WAY = (
    300  # labelled cells, with which the learners start from half the bundled model's opinion
)
_INFORMED_TREES: dict[str, Any] = {"rounds": 50, "rate": 0.14}  # correcting takes fewer


@dataclass(frozen=True)
class Blend:
    machine: Machine
    trees: Trees
    prior: Floats  # the logarithms of the classes' frequencies
    # Of the machine, the trees and the prior.
    weights: Floats = field(metadata={"stored_as": "say"})
    uses_activity: bool
    # From the bundled model's classes to these. With it, both learners correct that model, whose
    # own scores have the last of the weights.
    carry: Floats | None = None
    lead: float = 1.0  # how much of its opinion they start from

    def scores(self, evidence: Evidence) -> Floats:
        start = None if self.carry is None else general_of(evidence) @ self.carry
        shares, logits = self.machine.outputs(evidence), self.trees(evidence.vectors)
        return _opinions(shares, logits, self.prior, start, self.lead) @ self.weights


def fit_context(
    examples: Examples,
    seed: int,
    progress: Progress = silent,
    landmarks: int = LANDMARKS,
    informed: bool = False,
) -> tuple[Blend, Floats]:
    """The model, and each cell's scores from the parts of it that never saw the cell's block."""
    describer, evidence = examples.describer, examples.evidence
    assert isinstance(describer, Weighted)
    hard = np.eye(len(examples.classes))[examples.labels]
    targets = _SOFTNESS * examples.shares + (1 - _SOFTNESS) * hard
    splits = block_folds(examples.cells, examples.grid, _FOLDS, seed)
    folds = [held for _, held in splits]
    carry, start = _start(examples, targets, splits) if informed else (None, None)
    lead = _GIVES_WAY / (_GIVES_WAY + len(examples))
    unexplained = targets if start is None else targets - lead * start

    def ridge(weights: Floats, landmarks: int) -> tuple[Machine, Floats]:
        kernel = _kernel(evidence, weights)
        return fit_ridge(kernel, evidence, unexplained, _PENALTY, folds, landmarks)

    activity, uses_activity = describer.columns_of("check-ins"), False
    if activity.any():
        progress("trying check-ins")
        trials = describer.weights, describer.weights * ~activity
        errors = [np.square(ridge(w, _TRIAL_LANDMARKS)[1] - unexplained).sum() for w in trials]
        uses_activity = bool(errors[0] < _WORTHWHILE * errors[1])
    used = ~activity | uses_activity
    progress(f"fitting a kernel machine and trees to {len(examples):,} cells")
    offsets = None if start is None else lead * np.log(start)
    boosting = beside(lambda: _boost(evidence, splits, used, targets, offsets, seed))
    machine, outputs = ridge(describer.weights * used, landmarks)
    trees, logits = boosting.result()
    prior = np.log((hard.sum(axis=0) + 0.5) / len(hard))
    opinions = _opinions(outputs, logits, prior, start, lead)
    factors = (fit_informed_blend if informed else fit_blend)(opinions, examples.labels)
    blend = Blend(machine, trees, prior, factors, uses_activity, carry, lead)
    return blend, opinions @ factors


def _start(examples: Examples, targets: Floats, splits: list[Split]) -> tuple[Floats, Floats]:
    """The carry, and each cell's probabilities by one that was fitted without its block."""
    general, start = general_of(examples.evidence), np.empty_like(targets)
    for rest, held in splits:
        start[held] = general[held] @ fit_carry(general[rest], targets[rest], examples.classes)
    return fit_carry(general, targets, examples.classes), start


def _opinions(
    shares: Floats, logits: Floats, prior: Floats, start: Floats | None, lead: float
) -> Floats:
    """Scores with shape (cells, classes, weights), each on about the scale of a log-probability."""
    general = []
    if start is not None:
        general = [np.log(start)]
        shares, logits = shares + lead * start, logits + lead * general[0]
    rooted = 4 * np.sqrt(np.maximum(shares, 0) + 1e-3)
    return np.stack(np.broadcast_arrays(rooted, logits, prior, *general), axis=2)


def _kernel(evidence: Evidence, weights: Floats) -> Kernel:
    """STK_b plus an RBF kernel on the main axes of the weighted vectors."""
    axes = evidence.main_axes(weights, _AXES)
    return Kernel(TreeKernel("stkb"), "rbf", gamma=_GAMMA, tree_weight=_TREE_WEIGHT, axes=axes)


def _boost(
    evidence: Evidence,
    splits: list[Split],
    used: Mask,
    targets: Floats,
    offsets: Floats | None,
    seed: int,
) -> tuple[Trees, Floats]:
    """The trees, and each cell's scores from those that never saw its block.

    The trees of the folds are kept and averaged: that is as good as growing them again on all.
    """
    logits, grown, rng = np.empty_like(targets), [], np.random.default_rng(seed)
    columns = np.flatnonzero(used).astype(np.uint32)
    for rest, held in splits:
        vectors = evidence.vectors[np.ix_(rest, columns)]
        if offsets is None:
            trees = boost(vectors, targets[rest], rng)
        else:
            trees = boost(vectors, targets[rest], rng, offsets[rest], **_INFORMED_TREES)
        grown.append(replace(trees, features=columns[trees.features]))
        logits[held] = grown[-1](evidence.vectors[held])
    return Trees.mean(grown), logits
