"""How good some predictions are (section 5.1), and how honest their confidence is."""

from collections.abc import Iterable

import numpy as np

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Floats

__all__ = ["by_class", "calibration_error", "city_figures", "confusion", "figures"]

_BINS = 10


def confusion(labels: Ints, chosen: Ints, classes: int) -> Ints:
    """Cells by label (rows) and prediction (columns)."""
    return np.bincount(labels * classes + chosen, minlength=classes**2).reshape(classes, classes)


def by_class(labels: Ints, chosen: Ints, classes: Iterable[int]) -> dict[str, Floats]:
    """Precision, recall and F1, which are 0 where they would divide by it."""
    wanted = np.fromiter(classes, np.int64)[:, None]
    given, said = labels == wanted, chosen == wanted
    right, given, said = (cells.sum(axis=1) for cells in (given & said, given, said))
    wholes = {"precision": said, "recall": given, "f1": (said + given) / 2}
    return {name: right / np.maximum(whole, 0.5) for name, whole in wholes.items()}


def calibration_error(labels: Ints, probabilities: Floats) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
    confidence = probabilities.max(axis=1)
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(np.int64)
    gaps = np.bincount(bins, (probabilities.argmax(axis=1) == labels) - confidence)
    return float(np.abs(gaps).sum() / len(labels))


def city_figures(labels: Ints, probabilities: Floats) -> dict[str, float]:
    """For comparing cities, where a class of a few cells would be mostly chance."""
    return figures(labels, probabilities, least=10)


def figures(labels: Ints, probabilities: Floats, least: int = 1) -> dict[str, float]:
    """Macro averages are over the classes that at least so many cells have."""
    chosen = probabilities.argmax(axis=1)
    per_class = by_class(labels, chosen, np.flatnonzero(np.bincount(labels) >= least))
    return {
        "accuracy": float((labels == chosen).mean()),
        **{f"macro_{name}": float(values.mean()) for name, values in per_class.items()},
        "calibration_error": calibration_error(labels, probabilities),
    }
