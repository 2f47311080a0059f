"""The models of section 5.2, and the search that tunes them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from landpulse_classifier.features.evidence import Evidence, Singles
from landpulse_classifier.features.examples import Examples
from landpulse_classifier.learners.boosting import Trees
from landpulse_classifier.learners.machines import Kernel, Machine, fit_ridge, fit_svm
from landpulse_classifier.learners.metrics import figures
from landpulse_classifier.learners.splits import Split
from landpulse_classifier.names import kernels_named
from landpulse_classifier.trees.geotrees import Ints
from landpulse_classifier.trees.kernels import TreeKernel
from landpulse_shared.grid import Floats

__all__ = ["Boosted", "Linear", "Settings", "fit_kernels", "fit_named", "tune"]

Settings = dict[str, Any]
MAX_EXACT = 10_000  # cells; their Gram matrix takes 800 MB
_MAX_TUNING = 5_000  # cells that a trial learns from

# The search starts from the first value of each.
_CHOICES: dict[str, Sequence[float]] = {
    "C": (1, 0.3, 3, 10),
    "lam": (0.4, 0.1, 0.8),
    "mu": (0.4, 0.1, 0.8),
    "degree": (2, 3, 4),
    "gamma": (0.3, 0.1, 1),
    "max_depth": (4, 2, 6),
    "min_child_weight": (5, 1, 15),
    "rounds": (50, 20, 120),
}
_TUNED = {
    "majority": (),
    "logreg": ("C",),
    "xgboost": ("max_depth", "min_child_weight", "rounds"),
    "linear": ("C",),
    "poly": ("C", "degree"),
    "rbf": ("C", "gamma"),
    "stk": ("C", "lam"),
    "stkb": ("C", "lam"),
    "ptk": ("C", "lam", "mu"),
}


@dataclass(frozen=True)
class Linear:
    weights: Floats
    biases: Floats

    def scores(self, evidence: Evidence) -> Floats:
        return evidence.vectors @ self.weights + self.biases


@dataclass(frozen=True)
class Boosted:
    """XGBoost's trees as arrays, so that serving them needs no XGBoost."""

    trees: Trees

    def scores(self, evidence: Evidence) -> Floats:
        return self.trees(evidence.vectors)


def tune(name: str, examples: Examples, splits: list[Split]) -> tuple[Settings, Floats]:
    """The settings with the best held-out accuracy plus macro-F1, and their held-out scores.

    Each setting in turn takes its best value, given those before it.
    """
    thinned = [(_thinned(rest), held) for rest, held in splits]
    rows = np.concatenate([held for _, held in splits])

    def trial(settings: Settings) -> tuple[float, Settings, Floats]:
        scores = _held_out(name, settings, examples, thinned)
        found = figures(examples.labels[rows], softmax(scores[rows], axis=1))
        return found["accuracy"] + found["macro_f1"], settings, scores

    choices = {n: _CHOICES[n] for part in name.split("+") for n in _TUNED[part]}
    best = trial({n: values[0] for n, values in choices.items()})
    for setting, values in choices.items():
        trials = [trial(best[1] | {setting: value}) for value in values[1:]]
        best = max(best, *trials, key=lambda found: found[0])
    _, settings, scores = best
    if any(len(rest) > _MAX_TUNING for rest, _ in splits):
        scores = _held_out(name, settings, examples, splits)
    return settings, scores


def _held_out(name: str, settings: Settings, examples: Examples, splits: list[Split]) -> Floats:
    """Each held-out cell's scores from a model that was trained on the rest of its split."""
    scores = np.zeros((len(examples), len(examples.classes)))
    for rest, held in splits:
        scores[held] = fit_named(name, settings, examples[rest]).scores(examples.evidence[held])
    return scores


def fit_named(name: str, settings: Settings, examples: Examples) -> Linear | Boosted | Machine:
    vectors, labels, classes = examples.evidence.vectors, examples.labels, len(examples.classes)
    if name == "majority" or len(np.unique(labels)) < 2 or not vectors.size:
        prior = np.log(np.bincount(labels, minlength=classes) + 0.01)
        return Linear(np.zeros((vectors.shape[1], classes)), prior)
    if name == "logreg":
        return _fit_logreg(vectors, labels, classes, settings["C"])
    if name == "xgboost":
        return _fit_xgboost(vectors, labels, classes, **settings)
    return fit_kernels(name, settings, examples.evidence, labels, classes)


def fit_kernels(
    name: str, settings: Settings, evidence: Evidence, labels: Ints, classes: int
) -> Machine:
    """An exact SVM or, past `MAX_EXACT` cells, a least-squares one on landmarks."""
    tree, vector = kernels_named(name)
    decays, shape = (
        {n: settings[n] for n in ns if n in settings} for ns in (("lam", "mu"), ("degree", "gamma"))
    )
    kernel = Kernel(TreeKernel(tree, **decays) if tree else None, vector, **shape)
    if len(labels) <= MAX_EXACT:
        return fit_svm(kernel, evidence, labels, classes, settings["C"])
    return fit_ridge(kernel, evidence, np.eye(classes)[labels], 1 / settings["C"])[0]


def _thinned(rows: Ints) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_TUNING])


def _fit_logreg(vectors: Singles, labels: Ints, classes: int, c: float) -> Linear:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=c, max_iter=1000).fit(vectors.astype(np.float64), labels)
    weights, biases = np.zeros((vectors.shape[1], classes)), np.full(classes, -30.0)
    biases[fitted.classes_] = 0
    scored = fitted.classes_[-len(fitted.coef_) :]  # of two classes, only the second
    weights[:, scored], biases[scored] = fitted.coef_.T, fitted.intercept_
    return Linear(weights, biases)


def _fit_xgboost(
    vectors: Singles, labels: Ints, classes: int, rounds: int, **shape: int
) -> Boosted:
    import xgboost

    fixed = {"objective": "multi:softprob", "eta": 0.15, "base_score": 0.5, "nthread": 1}
    data = xgboost.DMatrix(vectors, labels, nthread=1)
    booster = xgboost.train(fixed | shape | {"num_class": classes}, data, rounds)
    grown = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    firsts = np.cumsum([0] + [len(tree["parents"]) for tree in grown])[:-1, None]
    lefts, rights, features, values = (
        np.concatenate([tree[field] for tree in grown])
        for field in ("left_children", "right_children", "split_indices", "split_conditions")
    )
    # Complete each tree level by level: a leaf that comes early is its own two children.
    levels = [firsts]
    for _ in range(shape["max_depth"]):
        nodes = levels[-1]
        children = [
            np.where(side[nodes] < 0, nodes, side[nodes] + firsts) for side in (lefts, rights)
        ]
        levels.append(np.stack(children, axis=2).reshape(len(grown), -1))
    splits, leaves = (n.reshape(rounds, classes, -1) for n in (np.hstack(levels[:-1]), levels[-1]))
    values = values.astype(np.float32)
    return Boosted(Trees(features.astype(np.uint32)[splits], values[splits], values[leaves]))
