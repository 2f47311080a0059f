"""From scores to probabilities."""

import numpy as np
from scipy.special import log_softmax, softmax

from landpulse.grid import Floats
from landpulse_classifier.geotrees import Ints

__all__ = ["fit_sharpness", "probabilities_of"]

_LEAST_TRUST = 0.1  # enough to keep the order of the classes


def fit_sharpness(held_out_scores: Floats, labels: Ints) -> float:
    """The factor on the scores that makes held-out labels likeliest: temperature scaling."""
    from scipy.optimize import minimize_scalar

    cells, classes = held_out_scores.shape
    # As in Platt's method, an imagined cell of each class keeps a lucky few from seeming certain.
    targets = (np.eye(classes)[labels] * cells + 1) / (cells + classes)

    def loss(logarithm: float) -> float:
        return -(targets * log_softmax(np.exp(logarithm) * held_out_scores, axis=1)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))


def probabilities_of(scores: Floats, sharpness: float, familiar: Floats) -> Floats:
    """Calibrated probabilities, drawn towards equal ones as far as a cell is unfamiliar."""
    trust = np.clip(familiar, _LEAST_TRUST, 1)[:, None]
    return trust * softmax(sharpness * scores, axis=1) + (1 - trust) / scores.shape[1]
