"""Carrying probabilities for Landpulse's classes over to a map's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from landpulse_classifier.features.evidence import Evidence
from landpulse_shared.grid import Floats
from landpulse_shared.land_uses import CLASSES, counterpart

__all__ = ["Carried", "carry_by_name", "fit_carry", "general_of"]

_NAMED, _UNNAMED = 30.0, 1.0  # the labelled cells that a class's name is worth, and no name
_ROUNDS = 15


@dataclass(frozen=True)
class Carried:
    """The bundled model, with nothing learnt from the map's labels."""

    carry: Floats

    def scores(self, evidence: Evidence) -> Floats:
        return np.log(general_of(evidence) @ self.carry + 1e-9)


def general_of(evidence: Evidence) -> Floats:
    """The bundled model's probabilities, where the vectors end with its scores."""
    return softmax(evidence.vectors[:, -len(CLASSES) :].astype(np.float64), axis=1)


def carry_by_name(classes: Sequence[str]) -> Floats:
    """A row for each of Landpulse's classes, with a 1 at its counterpart if it has one."""
    return np.array(
        [[name == counterpart(own, classes) for name in classes] for own in CLASSES], float
    )


def fit_carry(general: Floats, targets: Floats, classes: Sequence[str]) -> Floats:
    """How each of Landpulse's classes divides among `classes`, by expectation-maximisation."""
    imagined = _NAMED * carry_by_name(classes) + _UNNAMED / len(classes)
    carry = imagined / imagined.sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        counts = imagined + carry * (general.T @ (targets / (general @ carry)))
        carry = counts / counts.sum(axis=1, keepdims=True)
    return carry
