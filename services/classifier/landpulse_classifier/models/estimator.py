"""The Geo-Tree model as a scikit-learn estimator."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from landpulse_classifier.features.evidence import Evidence
from landpulse_classifier.learners.paper import fit_kernels
from landpulse_classifier.trees.geotrees import Cell, encode
from landpulse_shared.grid import Floats

__all__ = ["GeoTreeClassifier"]


class GeoTreeClassifier(ClassifierMixin, BaseEstimator):
    """An SVM on a tree kernel, a vector kernel on the bag of concepts, or the sum of the two.

    `X` is a list of cells, and a cell is its places' category paths. A category that `fit` never
    saw counts as its nearest known ancestor.

    >>> cells = [[("Food", "Cafe")], [("Food", "Bakery")], [("Home",)], [("Home",), ("Park",)]]
    >>> model = GeoTreeClassifier("ptk+rbf").fit(cells, ["shops", "shops", "homes", "homes"])
    >>> model.predict([[("Food", "Diner")]]).tolist()
    ['shops']
    """

    def __init__(
        self,
        kernel: str = "stkb+poly",
        *,
        lam: float = 0.4,
        mu: float = 0.4,
        C: float = 1.0,
        degree: int = 2,
        gamma: float = 0.3,
    ) -> None:
        self.kernel, self.lam, self.mu = kernel, lam, mu
        self.C, self.degree, self.gamma = C, degree, gamma

    def fit(self, X: Iterable[Cell], y: ArrayLike) -> Self:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.taxonomy_, offsets, nodes = encode(X)
        check_consistent_length(offsets[1:], y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("fitting needs cells of at least two classes")
        evidence = Evidence.of_runs(self.taxonomy_, offsets, nodes)
        settings = self.get_params()
        self.machine_ = fit_kernels(self.kernel, settings, evidence, labels, len(self.classes_))
        return self

    def decision_function(self, X: Iterable[Cell]) -> Floats:
        """A score for each class or, of two classes, for the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Iterable[Cell]) -> NDArray[Any]:
        chosen = self._scores(X).argmax(axis=1)
        return self.classes_[chosen]

    def _scores(self, X: Iterable[Cell]) -> Floats:
        check_is_fitted(self)
        return self.machine_.scores(Evidence.of_runs(*encode(X, self.taxonomy_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags
