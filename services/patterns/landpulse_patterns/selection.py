"""Which places, streets or buildings belong to a component."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, reduce
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse.activity import steps
from landpulse.city import Layer
from landpulse_patterns.geometry import Indices
from landpulse_patterns.measures import Mask
from landpulse_patterns.pattern import (
    Bounds,
    Combination,
    Component,
    Filter,
    Kind,
    Named,
    Pattern,
    Source,
)
from landpulse_patterns.vocabulary import Terms, keys_of
from landpulse_patterns.windows import Nearby

__all__ = ["Matcher", "Selection", "footprints", "seeds_among"]

_MEASURES = {"shape": shapely.get_dimensions, "area": shapely.area, "length": shapely.length}


class Matcher:
    """Says which type filters a category or kind passes, and remembers it."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self.position = {kind: i for i, kind in enumerate(kinds)}
        self._passes = lru_cache(maxsize=1 << 15)(self._test)

    def _test(self, name: str | None) -> bytes:
        return bytes(_is(kind, name) for kind in self.position)

    def table(self, names: Sequence[str | None]) -> Mask:
        """A row for each name, and a column for each filter."""
        passed = np.frombuffer(b"".join(map(self._passes, names)), dtype=bool)
        return passed.reshape(len(names), len(self.position))


class Selection:
    """The components among some rows of one source, each as a mask that is worked out once."""

    def __init__(
        self,
        source: Source,
        rows: pl.DataFrame,
        kinds: tuple[Sequence[str | None], Indices],
        shapes: Callable[[Indices], NDArray[np.object_]],
        matcher: Matcher,
    ) -> None:
        self.source, self.rows, self.shapes = source, rows, shapes
        self._codes, self._matcher, self._passed = kinds[1], matcher, matcher.table(kinds[0])
        self._masks: dict[Component, Mask] = {}

    @classmethod
    def of_places(cls, places: Nearby, matcher: Matcher) -> "Selection":
        def shapes(rows: Indices) -> NDArray[np.object_]:
            found = shapely.points(places.x[rows], places.y[rows])
            mapped, areas = footprints(places, rows)
            found[mapped] = areas
            return found

        return cls("places", places.rows, (places.categories, places.codes), shapes, matcher)

    @classmethod
    def of_layer(cls, source: Source, layer: Layer, matcher: Matcher) -> "Selection":
        column = layer.rows["kind"].fill_null("")
        kinds = column.unique()
        codes = column.cast(pl.Enum(kinds)).to_physical().to_numpy().astype(int)
        return cls(source, layer.rows, (kinds.to_list(), codes), layer.shapes.take, matcher)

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
            case Kind():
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
        column = "visitor_step" if attribute == "visitors" else attribute
        if attribute not in _MEASURES and column not in self.rows.columns:
            return False
        if not isinstance(test, Bounds):
            return [not test.isdisjoint(keys_of(text or "")) for text in self.rows[column][rows]]
        if attribute in _MEASURES:
            return test.admit(_MEASURES[attribute](self.shapes(rows)))
        if attribute == "visitors":
            test = _in_steps(test)
        return test.admit(self.rows[column][rows].cast(pl.Float64).to_numpy())


def _in_steps(visitors: Bounds) -> Bounds:
    """Visitors are known in logarithmic steps: a step passes if any count in it would."""
    low, high = math.ceil(max(visitors.low, 0)), math.floor(min(visitors.high, 1e12))
    return Bounds(*steps([low, high])) if low <= high else Bounds(1, 0)


def footprints(places: Nearby, rows: Indices) -> tuple[Indices, NDArray[np.object_]]:
    """Which of `rows` are mapped as areas, and those areas."""
    encoded = places.rows["footprint"][rows]
    return np.flatnonzero(encoded.is_not_null()), shapely.from_wkb(encoded.drop_nulls().to_numpy())


def seeds_among(pattern: Pattern, categories: Sequence[str]) -> Mask:
    """Which categories seed a pattern's topic. A category has no name or size to filter by."""

    @cache
    def among(component: Component) -> Mask:
        if isinstance(component, Combination):
            return _combined(component.operator, [among(part) for part in component.parts])
        if not isinstance(component, Kind):
            return among(component.base)
        passed = [component.source == "places" and _is(component, name) for name in categories]
        return np.array(passed, dtype=bool)

    return among(pattern.seeds) if pattern.seeds else np.zeros(len(categories), dtype=bool)


def _is(kind: Kind, name: str | None) -> bool:
    return kind.terms is None or not kind.terms.isdisjoint(keys_of(name or ""))


def _combined(operator: str, masks: list[Mask]) -> Mask:
    if operator == "except":
        return masks[0] & ~reduce(np.logical_or, masks[1:])
    return reduce(np.logical_or if operator == "or" else np.logical_and, masks)
