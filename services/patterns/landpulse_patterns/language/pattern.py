"""A composition pattern as data: components, rules and functions (section 2.1.1 of the paper)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from landpulse_patterns.language.vocabulary import Terms

__all__ = [
    "ATTRIBUTES",
    "AmountTerm",
    "Bounds",
    "Combination",
    "Component",
    "Filter",
    "Formula",
    "Function",
    "Logic",
    "Named",
    "Pattern",
    "Rule",
    "Source",
    "TypeFilter",
]

Source = Literal["places", "streets", "buildings"]
# What `where` can test, and the sources that have it.
ATTRIBUTES = {
    **dict.fromkeys(("name", "brand", "visitors"), ("places",)),
    "walkable": ("streets",),
    "levels": ("buildings",),
    **dict.fromkeys(("shape", "area", "length"), ("places", "streets", "buildings")),
}


@dataclass(frozen=True)
class Bounds:
    """The closed range that a comparison allows, and how it was written."""

    low: float = -math.inf
    high: float = math.inf
    text: str = ""

    def admit(self, values: Any) -> Any:
        return (values >= self.low) & (values <= self.high)


# Nodes are shared wherever a name is used, so they compare by identity and cache what they derive.
@dataclass(frozen=True, eq=False)
class TypeFilter:
    """The type filter: places of some categories, or streets or buildings of some kinds."""

    source: Source
    terms: Terms | None

    @cached_property
    def sources(self) -> frozenset[Source]:
        return frozenset({self.source})


@dataclass(frozen=True, eq=False)
class Filter:
    """A thematic or geometric filter: the part of `base` whose `attribute` passes `test`."""

    base: "Component"
    attribute: str
    test: Bounds | Terms

    @cached_property
    def sources(self) -> frozenset[Source]:
        return self.base.sources


@dataclass(frozen=True, eq=False)
class Combination:
    """Union, intersection or difference."""

    operator: Literal["or", "and", "except"]
    parts: tuple["Component", ...]

    @cached_property
    def sources(self) -> frozenset[Source]:
        first, *others = (part.sources for part in self.parts)
        if self.operator == "except":
            return first
        return first.union(*others) if self.operator == "or" else first.intersection(*others)


@dataclass(frozen=True, eq=False)
class Named:
    """A component that a `component` statement defines."""

    name: str
    line: int
    base: "Component"

    @cached_property
    def sources(self) -> frozenset[Source]:
        return self.base.sources


Component = TypeFilter | Filter | Combination | Named


@dataclass(frozen=True, eq=False)
class Rule:
    """A composition rule: it holds where a measure of its components lies within `bounds`."""

    measure: Literal["count", "ratio", "distance", "linked", "share", "contains"]
    operands: tuple[Component, ...]
    labels: tuple[str, ...]
    bounds: Bounds
    metres: float = 0.0


@dataclass(frozen=True, eq=False)
class Logic:
    operator: Literal["and", "or", "not"]
    parts: tuple["Formula", ...]


@dataclass(frozen=True, eq=False)
class Function:
    """A functional implication. Core functions gate the score, and the others add to it."""

    name: str
    title: str
    group: str
    core: bool
    weight: float
    formula: "Formula"


Formula = Rule | Logic | Function


class AmountTerm(NamedTuple):
    """What each place of a component adds to an amount, or adds `per` so many square metres."""

    weight: float
    component: Component
    per: float | None
    regional: bool  # only to its region's amount, and not to the cells'


@dataclass(frozen=True, eq=False)
class Pattern:
    """A parsed pattern file.

    `outline` pairs each component that a region's core is drawn around with how many of it
    make a region, or with 0 if it only joins a region that others make.
    """

    name: str
    title: str
    text: str
    radius: float
    tolerance: float
    seeds: Component | None
    outline: tuple[tuple[int, Component], ...]
    amount: tuple[AmountTerm, ...]
    components: tuple[Named, ...]
    functions: tuple[Function, ...]
    rules: tuple[Rule, ...]
    kinds: tuple[TypeFilter, ...]
