"""Which places, streets or buildings belong to a component."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from landpulse_patterns.language.pattern import (
    ATTRIBUTES,
    Bounds,
    Combination,
    Component,
    Filter,
    Named,
    Pattern,
    Source,
    TypeFilter,
)
from landpulse_patterns.language.vocabulary import Terms, is_category, keys_of
from landpulse_patterns.windows.geometry import Indices, Mask
from landpulse_patterns.windows.nearby import Nearby
from landpulse_shared.activity import steps
from landpulse_shared.city import Layer

__all__ = ["Matcher", "Selection", "seeds_among"]

_POINT = np.array([shapely.Point(0, 0)])
_MEASURES = {"shape": shapely.get_dimensions, "area": shapely.area, "length": shapely.length}


class Matcher:
    """Says which type filters a category or kind passes, and remembers it."""

    def __init__(self, kinds: Sequence[TypeFilter]) -> None:
        self.position = {kind: i for i, kind in enumerate(kinds)}
        self._passes = lru_cache(maxsize=1 << 15)(self._test)

    def _test(self, name: str | None) -> bytes:
        return bytes(_is(kind, name) for kind in self.position)

    def table(self, names: Sequence[str | None]) -> Mask:
        """A row for each name, and a column for each filter."""
        passed = np.frombuffer(b"".join(map(self._passes, names)), dtype=bool)
        return passed.reshape(len(names), len(self.position))


class Selection:
    """The components among some rows of one source, each as a mask that is worked out once.

    `kinds` are names and each row's index into them, `column` gives an attribute by name, and
    `shapes` the geometries of some rows.
    """

    def __init__(
        self,
        source: Source,
        kinds: tuple[Sequence[str | None], Indices],
        column: Callable[[str], pa.Array],
        shapes: Callable[[Indices], NDArray[np.object_]],
        matcher: Matcher,
    ) -> None:
        self.source, self._column, self._shapes = source, column, shapes
        self._codes, self._matcher, self._passed = kinds[1], matcher, matcher.table(kinds[0])
        self._masks: dict[Component, Mask] = {}

    @classmethod
    def of_places(cls, places: Nearby, matcher: Matcher) -> "Selection":
        def shapes(rows: Indices) -> NDArray[np.object_]:
            # Only measures are taken of these, and every point measures the same.
            return np.where(shapely.is_missing(found := places.shapes[rows]), _POINT, found)

        return cls("places", (places.categories, places.codes), places.column, shapes, matcher)

    @classmethod
    def of_layer(cls, source: Source, layer: Layer, rows: Indices, matcher: Matcher) -> "Selection":
        @cache
        def column(name: str) -> pa.Array:
            return layer.rows[name].gather(rows).to_arrow()

        encoded = column("kind").dictionary_encode(null_encoding="encode")
        kinds = encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)
        return cls(source, kinds, column, lambda some: layer.shapes[rows[some]], matcher)

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, component: Component) -> Mask:
        if (mask := self._masks.get(component)) is None:
            mask = self._masks[component] = self._select(component)
        return mask

    def _select(self, component: Component) -> Mask:
        if self.source not in component.sources:
            return np.zeros(len(self), dtype=bool)
        match component:
            case TypeFilter():
                return self._passed[:, self._matcher.position[component]].take(self._codes)
            case Named():
                return self[component.base]
            case Combination(operator, parts):
                return _combined(operator, [self[part] for part in parts])
            case Filter(base, attribute, test):
                mask = self[base].copy()
                rows = np.flatnonzero(mask)
                mask[rows] = self._passes(rows, attribute, test)
                return mask

    def _passes(self, rows: Indices, attribute: str, test: Bounds | Terms) -> Any:
        if self.source not in ATTRIBUTES[attribute] or not len(rows):
            return False
        if not isinstance(test, Bounds):
            column = self._column(attribute).take(rows)
            if "*" in test:
                return column.is_valid().to_numpy(zero_copy_only=False)
            texts = column.to_pylist()
            return [not test.isdisjoint(keys_of(text or "")) for text in texts]
        if attribute in _MEASURES:
            return test.admit(_MEASURES[attribute](self._shapes(rows)))
        if attribute == "visitors":
            attribute, test = "visitor_step", _in_steps(test)
        values = self._column(attribute).to_numpy(zero_copy_only=False)
        return test.admit(values[rows].astype(float))


def _in_steps(visitors: Bounds) -> Bounds:
    """Visitors are known in logarithmic steps: a step passes if any count in it would."""
    low, high = math.ceil(max(visitors.low, 0)), math.floor(min(visitors.high, 1e12))
    return Bounds(*steps([low, high])) if low <= high else Bounds(1, 0)


def seeds_among(pattern: Pattern, categories: Sequence[str]) -> Mask:
    """Which categories seed a pattern's topic. A category has no name or size to filter by."""

    @cache
    def among(component: Component) -> Mask:
        if isinstance(component, Combination):
            return _combined(component.operator, [among(part) for part in component.parts])
        if not isinstance(component, TypeFilter):
            return among(component.base)
        passed = [component.source == "places" and _is(component, name) for name in categories]
        return np.array(passed, dtype=bool)

    return among(pattern.seeds) if pattern.seeds else np.zeros(len(categories), dtype=bool)


def _is(kind: TypeFilter, name: str | None) -> bool:
    if kind.terms is not None and kind.source == "places" and name:
        return is_category(kind.terms, name)
    return kind.terms is None or not kind.terms.isdisjoint(keys_of(name or ""))


def _combined(operator: str, masks: list[Mask]) -> Mask:
    if operator == "except":
        return masks[0] & ~reduce(np.logical_or, masks[1:])
    return reduce(np.logical_or if operator == "or" else np.logical_and, masks)
