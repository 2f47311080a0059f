"""Keeps what does not change from one call to the next, as a live map's layers do not."""

import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.city import Layer
from landpulse_shared.grid import Floats

__all__ = ["Memo", "by_point", "remembered"]

T = TypeVar("T")
Measurements = dict[str, np.ndarray]  # each with a row for each point

_MOST_BYTES, _ENTRY_BYTES = 32 << 20, 200

_kept: dict[int, dict[Any, tuple[Any, Any]]] = {}


def remembered(make: Callable[[Any, Any], T], owner: Any, settings: Any = None) -> T:
    """`make(owner, settings)`, kept while the owner lives and the settings stay the same."""
    return _keep(owner, make, settings, lambda: make(owner, settings))


def by_point(
    measure: Callable[[Layer, Any, Floats, Floats], Measurements],
    layer: Layer,
    settings: Any,
    x: Floats,
    y: Floats,
) -> Measurements:
    """`measure(layer, settings, x, y)`, which is asked only about points that are new to it."""
    if not len(x):
        return measure(layer, settings, x, y)
    if not len(layer):
        x = y = np.zeros(len(x))  # every point has the same answer
    memo, fields = _keep(layer, measure, settings, lambda: (Memo(), {}))

    def packed(rows: Ints) -> Iterable[bytes]:
        found = measure(layer, settings, x[rows], y[rows])
        fields.update({name: (name, v.dtype, v.shape[1:]) for name, v in found.items()})
        records = np.rec.fromarrays(list(found.values()), list(fields.values()))
        return records.view(f"V{records.itemsize}").tolist()

    joined = b"".join(memo((x + 1j * y).tolist(), packed))
    records = np.frombuffer(joined, list(fields.values()))
    return {name: records[name] for name in fields}


class Memo:
    """Bytes by key. It starts afresh when it is full, so a large map costs time and not memory."""

    def __init__(self) -> None:
        self._known: dict[Hashable, bytes] = {}
        self._bytes = 0

    def __call__(
        self, keys: Sequence[Hashable], make: Callable[[Ints], Iterable[bytes]]
    ) -> list[bytes]:
        """`make` is given the positions of the keys that are not known."""
        values: list[Any] = list(map(self._known.get, keys))
        if missing := [n for n, value in enumerate(values) if value is None]:
            for n, value in zip(missing, make(np.array(missing)), strict=True):
                if self._bytes > _MOST_BYTES:
                    self._known, self._bytes = {}, 0
                values[n] = self._known[keys[n]] = value
                self._bytes += len(value) + _ENTRY_BYTES
        return values


def _keep(owner: Any, name: Hashable, settings: Any, make: Callable[[], T]) -> T:
    if id(owner) not in _kept:
        weakref.finalize(owner, _kept.pop, id(owner), None)
    made = _kept.setdefault(id(owner), {})
    if (known := made.get(name)) is None or known[0] != settings:
        known = made[name] = settings, make()
    return known[1]
