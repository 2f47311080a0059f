"""From scores to probabilities."""

from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Floats

__all__ = ["fit_blend", "fit_sharpness", "probabilities_of"]

_LEAST_TRUST = 0.1  # enough to keep the order of the classes


def fit_sharpness(held_out_scores: Floats, labels: Ints) -> float:
    """The factor on the scores that makes held-out labels likeliest: temperature scaling."""
    return float(_likeliest(held_out_scores[..., None], labels, [(0.05, 20)], 0)[0])


def fit_blend(held_out_scores: Floats, labels: Ints) -> Floats:
    """The same for two models' scores and the log-prior, along the last axis.

    The prior's factor is usually negative: it undoes the models' lean towards common classes.
    """
    return _likeliest(held_out_scores, labels, [(0.02, 5), (0.02, 5), (-1, 1)], 1)


def _likeliest(scores: Floats, labels: Ints, bounds: list[Any], penalty: float) -> Floats:
    from scipy.optimize import minimize

    cells, classes, factors = scores.shape
    # As in Platt's method, an imagined cell of each class keeps a lucky few from seeming certain.
    targets = (np.eye(classes)[labels] * cells + 1) / (cells + classes)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(scores @ weights, axis=1)
        slope = np.tensordot(np.exp(logs) - targets, scores) + 2 * penalty * weights
        return penalty * weights @ weights - (targets * logs).sum(), slope

    return minimize(loss, np.full(factors, 0.5), jac=True, bounds=bounds).x


def probabilities_of(scores: Floats, sharpness: float, familiar: Floats) -> Floats:
    """Calibrated probabilities, drawn towards equal ones as far as a cell is unfamiliar."""
    trust = np.clip(familiar, _LEAST_TRUST, 1)[:, None]
    return trust * softmax(sharpness * scores, axis=1) + (1 - trust) / scores.shape[1]
