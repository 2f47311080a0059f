"""The names of the models. Nothing heavy is imported, so a command can check one at once."""

from importlib.util import find_spec

from landpulse_shared.errors import InputError

__all__ = [
    "BUNDLED_MODEL",
    "DEFAULT_MODEL",
    "LOCAL_MODEL",
    "PAPER_MODELS",
    "TREE_KERNELS",
    "VECTOR_KERNELS",
    "check_model_name",
    "has_xgboost",
    "kernels_named",
]

DEFAULT_MODEL = "context"
BUNDLED_MODEL = "bundled"  # what `context` starts from, and is where there are no labels
LOCAL_MODEL = "local"  # `context` on a map's own labels alone
TREE_KERNELS = ("stk", "stkb", "ptk")
VECTOR_KERNELS = ("linear", "poly", "rbf")
_BASELINES = ("majority", "logreg", "xgboost")
_OTHERS = (DEFAULT_MODEL, BUNDLED_MODEL, LOCAL_MODEL, *_BASELINES)
PAPER_MODELS = (*_BASELINES, *VECTOR_KERNELS, *TREE_KERNELS, *(f"{n}+poly" for n in TREE_KERNELS))


def has_xgboost() -> bool:
    return find_spec("xgboost") is not None


def kernels_named(name: str) -> tuple[str | None, str | None]:
    """The tree kernel and the vector kernel in an SVM's name.

    >>> kernels_named("stkb+poly"), kernels_named("rbf")
    (('stkb', 'poly'), (None, 'rbf'))
    """
    parts = name.split("+")
    tree = next((part for part in parts if part in TREE_KERNELS), None)
    vector = next((part for part in parts if part in VECTOR_KERNELS), None)
    if len(parts) != bool(tree) + bool(vector):
        raise InputError(
            f"{name[:40]!r} is not a model. Use one of "
            f"{', '.join(_OTHERS + VECTOR_KERNELS + TREE_KERNELS)}, "
            "or a tree kernel plus a vector kernel, such as stkb+poly"
        )
    return tree, vector


def check_model_name(name: str) -> None:
    """Raise `InputError` unless a model of this name can be trained."""
    if name not in _OTHERS:
        kernels_named(name)
    if name == "xgboost" and not has_xgboost():
        raise InputError("the xgboost model needs an extra: pip install 'landpulse[xgboost]'")
