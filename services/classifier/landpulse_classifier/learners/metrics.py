"""How good some predictions are (section 5.1), and how honest their confidence is."""

import numpy as np

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Floats

__all__ = ["accuracy", "by_class", "calibration_error", "confusion", "figures", "macro_f1"]

_BINS = 10


def confusion(labels: Ints, chosen: Ints, classes: int) -> Ints:
    """Cells by label (rows) and prediction (columns)."""
    return np.bincount(labels * classes + chosen, minlength=classes**2).reshape(classes, classes)


def accuracy(table: Ints) -> float:
    return float(table.trace() / table.sum())


def by_class(table: Ints) -> dict[str, Floats]:
    right, labelled, chosen = table.diagonal(), table.sum(axis=1), table.sum(axis=0)
    return {
        "precision": right / np.maximum(chosen, 1),
        "recall": right / np.maximum(labelled, 1),
        "f1": 2 * right / np.maximum(labelled + chosen, 1),
    }


def _macro(table: Ints, name: str) -> float:
    """The mean over the classes that some cell has."""
    return float(by_class(table)[name][table.any(axis=1)].mean())


def macro_f1(table: Ints) -> float:
    return _macro(table, "f1")


def calibration_error(labels: Ints, probabilities: Floats) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
    confidence = probabilities.max(axis=1)
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(np.int64)
    gaps = np.bincount(bins, (probabilities.argmax(axis=1) == labels) - confidence)
    return float(np.abs(gaps).sum() / len(labels))


def figures(labels: Ints, probabilities: Floats) -> dict[str, float]:
    table = confusion(labels, probabilities.argmax(axis=1), probabilities.shape[1])
    return {
        "accuracy": accuracy(table),
        **{f"macro_{name}": _macro(table, name) for name in ("precision", "recall", "f1")},
        "calibration_error": calibration_error(labels, probabilities),
    }
