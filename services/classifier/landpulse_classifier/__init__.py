"""Land use from Geo-Trees (Barlacchi, Rossi, Lepri and Moschitti, 2017) and their surroundings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from landpulse_classifier.models.estimator import GeoTreeClassifier
    from landpulse_classifier.trees.kernels import tree_kernel

__all__ = ["GeoTreeClassifier", "tree_kernel"]

# Imported on first use: Numba and scikit-learn take a second to load.
_MODULES = {"GeoTreeClassifier": "models.estimator", "tree_kernel": "trees.kernels"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
