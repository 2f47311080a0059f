"""The expressions of the pattern language: components, and formulas made of rules."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from landpulse_patterns.language.pattern import (
    ATTRIBUTES,
    Bounds,
    Combination,
    Component,
    Filter,
    Formula,
    Function,
    Logic,
    Named,
    Rule,
    TypeFilter,
)
from landpulse_patterns.language.tokens import AREA, LENGTH, NUMBER, SHARE, Statement

__all__ = ["RESERVED", "Expressions"]

MAX_NESTING = 20
MAX_PARTS = 1000  # filters, rules, and uses of a name

_SOURCES: dict[str, Any] = {
    "type": "places",
    "places": "places",
    "streets": "streets",
    "buildings": "buildings",
}
_MEASURES = ("count", "ratio", "distance", "linked", "share")
_RULES = (*_MEASURES, "intersects", "disjoint", "contains", "clustered", "dispersed")
RESERVED = {*_SOURCES, *_RULES, "and", "or", "not", "except", "where", "with"}
_CLUSTER_METRES = 100.0

Node = TypeVar("Node")


class Expressions:
    """Recursive descent over `words`. A name is defined before its use, so there is no cycle."""

    words: Statement

    def __init__(self) -> None:
        self.components: dict[str, Named] = {}
        self.functions: dict[str, Function] = {}
        self.kinds: list[TypeFilter] = []
        self.rules: list[Rule] = []
        self.tolerance = 30.0
        self.depths: dict[str, int] = {}  # how deep each component's definition nests
        self.parts = self.depth = self.deepest = 0

    def series(self, operator: Any, read: Callable[[], Node], join: Callable[..., Node]) -> Node:
        parts = [read()]
        while self.words.accept(operator):
            parts.append(read())
        return parts[0] if len(parts) == 1 else join(operator, tuple(parts))

    def nested(self, read: Callable[[], Node]) -> Node:
        self.depth += 1
        self.spend()
        node = read()
        self.depth -= 1
        return node

    def bracketed(self, read: Callable[[], Node]) -> Node:
        node = self.nested(read)
        self.words.expect(")")
        return node

    def spend(self, levels_below: int = 0) -> None:
        """Count one more part against the limits."""
        self.parts += 1
        self.deepest = max(self.deepest, self.depth + levels_below)
        if self.deepest > MAX_NESTING:
            self.words.refuse(f"brackets, filters and names may nest at most {MAX_NESTING} deep")
        if self.parts > MAX_PARTS:
            self.words.refuse(f"a pattern may have at most {MAX_PARTS} filters, rules and names")

    def component(self) -> Component:
        return self.series("except", self.union, Combination)

    def union(self) -> Component:
        return self.series("or", self.intersection, Combination)

    def intersection(self) -> Component:
        component = self.series("and", self.filtered, Combination)
        if not component.sources:
            self.words.refuse("nothing is a place, street or building at once; use 'or'")
        return component

    def filtered(self) -> Component:
        component, filters = self.simple_component(), 0
        while self.words.accept("where"):
            self.spend(filters := filters + 1)
            component = self.filter(component)
        return component

    def simple_component(self) -> Component:
        words = self.words
        if words.accept("("):
            return self.bracketed(self.component)
        if name := words.accept(*self.components):
            self.spend(self.depths[name])
            return self.components[name]
        word = words.accept(*_SOURCES) or words.miss(
            "type(...), streets, buildings or a component defined above",
            [*_SOURCES, *self.components],
        )
        self.spend()
        terms = words.terms() if word == "type" or words.next.text == "(" else None
        self.kinds.append(TypeFilter(_SOURCES[word], terms))
        return self.kinds[-1]

    def filter(self, base: Component) -> Filter:
        words = self.words
        attribute = words.expect(*ATTRIBUTES)
        if base.sources.isdisjoint(ATTRIBUTES[attribute]):
            words.refuse(f"only {ATTRIBUTES[attribute][0]} have '{attribute}'")
        if attribute in ("name", "brand"):
            words.expect("is")
            return Filter(base, attribute, words.terms())
        if attribute in ("walkable", "shape"):
            words.expect("is")
            choices = ("no", "yes") if attribute == "walkable" else ("point", "line", "area")
            value = choices.index(words.expect(*choices))
            return Filter(base, attribute, Bounds(value, value))
        units = {"area": AREA, "length": LENGTH}.get(attribute, NUMBER)
        return Filter(base, attribute, words.comparison(units))

    def formula(self) -> Formula:
        return self.series("or", lambda: self.series("and", self.condition, Logic), Logic)

    def condition(self) -> Formula:
        words = self.words
        if words.accept("not"):
            return Logic("not", (self.nested(self.condition),))
        if words.accept("("):
            return self.bracketed(self.formula)
        word = words.accept(*self.functions, *_RULES) or words.miss(
            "a rule such as count(...) >= 1, or a function defined above",
            [*self.functions, *_RULES],
        )
        self.spend()
        if word in self.functions:
            return self.functions[word]
        self.rules.append(self.rule(word))
        return self.rules[-1]

    def rule(self, word: Any) -> Rule:
        words, operands, labels = self.words, [], []
        for opening in "(" if word in ("count", "linked") else "(,":
            words.expect(opening)
            start = words.position
            operands.append(self.component())
            labels.append(words.since(start))
        metres = _CLUSTER_METRES
        optional = word in ("clustered", "dispersed") and words.next.text == ","
        if optional or word in ("linked", "share"):
            words.expect(",")
            metres = words.quantity(LENGTH)
        words.expect(")")
        rule = Rule(word, tuple(operands), tuple(labels), Bounds(), metres)
        if word in _MEASURES:
            units = {"distance": LENGTH, "share": SHARE}.get(word, NUMBER)
            return replace(rule, bounds=words.comparison(units))
        return _spelled_out(rule, word, self.tolerance)


def _spelled_out(rule: Rule, word: str, tolerance: float) -> Rule:
    """A spatial relation or configuration, as the measure that decides it."""
    beyond, most = math.nextafter(tolerance, math.inf), math.nextafter(0.5, 1)
    if word == "contains":
        return replace(rule, metres=tolerance, bounds=Bounds(low=1, text=">= 1"))
    measure, bounds = {
        "intersects": ("distance", Bounds(high=tolerance, text=f"<= {tolerance:g} m")),
        "disjoint": ("distance", Bounds(low=beyond, text=f"> {tolerance:g} m")),
        "clustered": ("share", Bounds(low=most, text="> 50%")),
        "dispersed": ("share", Bounds(high=0.5, text="<= 50%")),
    }[word]
    return replace(rule, measure=measure, bounds=bounds)  # type: ignore[arg-type]
