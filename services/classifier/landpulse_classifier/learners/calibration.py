"""From scores to probabilities."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Floats

__all__ = [
    "doubted",
    "fit_blend",
    "fit_informed_blend",
    "fit_sharpness",
    "fit_softness",
    "probabilities_of",
]

_LEAST_TRUST = 0.1  # enough to keep the order of the classes
# The factors that well-labelled cities arrive at, and how firmly they are held to.
_USUAL_BLEND, _HABIT = np.array([0.8, 0.35, -0.15, 0.15]), 15.0


def fit_sharpness(held_out_scores: Floats, labels: Ints) -> float:
    """The factor on the scores that makes held-out labels likeliest: temperature scaling."""
    winners = np.eye(held_out_scores.shape[1])[labels]
    return float(_likeliest(held_out_scores[..., None], winners, [(0.05, 20)], 0)[0])


def fit_softness(held_out_scores: Floats, shares: Floats) -> float:
    """The same for shares of area, which are more even than the odds of being the largest."""
    return float(_likeliest(held_out_scores[..., None], shares, [(0.3, 1)], 0)[0])


def fit_blend(held_out_scores: Floats, labels: Ints) -> Floats:
    """The same for two models' scores and the log-prior, along the last axis.

    The prior's factor is usually negative: it undoes the models' lean towards common classes.
    """
    winners = np.eye(held_out_scores.shape[1])[labels]
    return _likeliest(held_out_scores, winners, [(0.02, 5), (0.02, 5), (-1, 1)], 1)


def fit_informed_blend(held_out_scores: Floats, labels: Ints) -> Floats:
    """The same with the bundled model's scores last. Few labels keep the usual factors."""
    winners = np.eye(held_out_scores.shape[1])[labels]
    bounds = [(0.02, 5), (0.02, 5), (-1, 1), (-0.5, 2)]
    return _likeliest(held_out_scores, winners, bounds, _HABIT, _USUAL_BLEND)


def _likeliest(
    scores: Floats, shares: Floats, bounds: list[Any], penalty: float, usual: Any = 0.0
) -> Floats:
    from scipy.optimize import minimize

    cells, classes, factors = scores.shape
    # As in Platt's method, an imagined cell of each class keeps a lucky few from seeming certain.
    targets = (shares * cells + 1) / (cells + classes)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(scores @ weights, axis=1)
        slope = np.tensordot(np.exp(logs) - targets, scores) + 2 * penalty * (weights - usual)
        return penalty * np.square(weights - usual).sum() - (targets * logs).sum(), slope

    return minimize(loss, np.full(factors, 0.5), jac=True, bounds=bounds).x


def probabilities_of(scores: Floats, sharpness: float, familiar: Floats) -> Floats:
    return doubted(softmax(sharpness * scores, axis=1), familiar)


def doubted(chances: Floats, familiar: Floats) -> Floats:
    """Probabilities drawn towards equal ones, as far as a cell is unfamiliar."""
    trust = np.clip(familiar, _LEAST_TRUST, 1)[:, None]
    return trust * chances + (1 - trust) / chances.shape[1]
