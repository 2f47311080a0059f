"""A model's parts, which are dataclasses of plain values and arrays, to and from an archive.

The names of those classes and of their fields are part of the stored format.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from polars.exceptions import PolarsError

from landpulse_shared.errors import InputError
from landpulse_shared.model_files import pack_model, unpack_model

__all__ = ["freeze", "thaw"]

_KIND = "land-use"


def freeze(model: Any) -> bytes:
    arrays: dict[str, Any] = {}

    def plain(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        if dataclasses.is_dataclass(value):
            names = _stored_names(value).items()
            fields = {n: plain(getattr(value, own), f"{name}.{n}") for n, own in names}
            return {"part": type(value).__name__, "fields": fields}
        if isinstance(value, list) and value and dataclasses.is_dataclass(value[0]):
            return {"parts": [plain(item, f"{name}.{n}") for n, item in enumerate(value)]}
        return {"value": value}

    return pack_model(_KIND, plain(model, "model"), arrays)


def thaw(data: bytes, parts: Iterable[type], check: Callable[[Any], object] = id) -> Any:
    """What `freeze` was given. Nothing is built but `parts`, and `check` may raise."""
    facts, arrays = unpack_model(_KIND, data)
    allowed = {part.__name__: part for part in parts}

    def built(found: dict[str, Any]) -> Any:
        if "part" in found:
            names = _stored_names(part := allowed[found["part"]])
            return part(**{names[n]: built(v) for n, v in found["fields"].items()})
        if "parts" in found:
            return [built(item) for item in found["parts"]]
        return arrays[found["array"]] if "array" in found else found["value"]

    try:
        check(model := built(facts))
    except (
        AttributeError,
        IndexError,
        KeyError,
        RecursionError,
        TypeError,
        ValueError,
        PolarsError,
    ):
        raise InputError("this land-use model is damaged, or from another release") from None
    return model


def _stored_names(part: Any) -> dict[str, str]:
    """A part's fields, by the names that they have in a file."""
    return {f.metadata.get("stored_as", f.name): f.name for f in dataclasses.fields(part)}
