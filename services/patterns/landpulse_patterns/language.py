"""The pattern language, which docs/patterns.md describes. A file is parsed, never executed."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from landpulse.errors import InputError, TooLarge
from landpulse_patterns.pattern import (
    ATTRIBUTES,
    Bounds,
    Combination,
    Component,
    Filter,
    Formula,
    Function,
    Kind,
    Logic,
    Named,
    Pattern,
    Rule,
)
from landpulse_patterns.tokens import AREA, LENGTH, NUMBER, SHARE, Statement, statements

__all__ = ["MAX_CHARACTERS", "MAX_RADIUS", "Pattern", "parse_pattern"]

MAX_CHARACTERS = 64_000
MAX_NESTING = 20
MAX_PARTS = 1000  # filters, rules, and uses of a name
MAX_FUNCTIONS = 50
MIN_RADIUS, MAX_RADIUS = 25, 2000

_SETTINGS = ("pattern", "title", "radius", "tolerance", "seeds", "outline")
_SOURCES: dict[str, Any] = {
    "type": "places",
    "places": "places",
    "streets": "streets",
    "buildings": "buildings",
}
_MEASURES = ("count", "ratio", "distance", "linked", "share")
_RULES = (*_MEASURES, "intersects", "disjoint", "contains", "clustered", "dispersed")
_RESERVED = {*_SOURCES, *_RULES, "and", "or", "not", "except", "where", "with"}
_CLUSTER_METRES = 100.0

Node = TypeVar("Node")


def parse_pattern(text: str) -> Pattern:
    """The pattern that `text` describes. A mistake raises InputError, which names its line."""
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"a pattern may hold at most {MAX_CHARACTERS:,} characters")
    parser = _Parser()
    for statement in statements(text.removeprefix("\ufeff")):
        parser.read(statement)
    return parser.pattern(text)


class _Parser:
    """Recursive descent. A name is defined before it is used, so there can be no cycle."""

    def __init__(self) -> None:
        self.settings: dict[str, Any] = {}
        self.components: dict[str, Named] = {}
        self.functions: dict[str, Function] = {}
        self.kinds: list[Kind] = []
        self.rules: list[Rule] = []
        self.depths: dict[str, int] = {}
        self.parts = self.depth = self.deepest = 0
        self.last_line = 1

    def read(self, statement: Statement) -> None:
        self.words, self.deepest = statement, 0
        keywords = ("component", "function", "core", *_SETTINGS) if self.settings else ("pattern",)
        keyword = statement.expect(*keywords)
        if keyword == "component":
            name, line = self.new_name(), statement.line
            statement.expect(":")
            self.components[name] = Named(name, line, self.component())
            self.depths[name] = self.deepest + 1
        elif keyword in _SETTINGS:
            if keyword in self.settings:
                statement.refuse(f"'{keyword}' is set twice")
            statement.expect(":")
            self.settings[keyword] = self.setting(keyword)
        else:
            self.function(core=keyword == "core")
        if statement.next.kind != "end":
            statement.miss("the end of the statement")
        self.last_line = statement.line

    def pattern(self, text: str) -> Pattern:
        if not any(function.core for function in self.functions.values()):
            raise InputError(f"line {self.last_line}: a pattern needs at least one core function")
        name = self.settings["pattern"]
        of_places = tuple(c for c in self.components.values() if c.sources == {"places"})
        of_places = of_places or tuple(kind for kind in self.kinds if kind.source == "places")
        seeds = self.settings.get("seeds", Combination("or", of_places) if of_places else None)
        return Pattern(
            name=name,
            title=self.settings.get("title") or _title(name),
            text=text,
            radius=self.settings.get("radius", 250.0),
            tolerance=self.settings.get("tolerance", 30.0),
            seeds=seeds,
            outline=self.settings.get("outline", ((1, seeds),) if seeds else ()),
            components=tuple(self.components.values()),
            functions=tuple(self.functions.values()),
            rules=tuple(self.rules),
            kinds=tuple(self.kinds),
        )

    def setting(self, keyword: str) -> Any:
        words = self.words
        if keyword == "pattern":
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name := words.take("word", "a name")):
                words.refuse("a pattern's name is like shopping_plaza: a-z, digits and _")
            return name
        if keyword == "title":
            return words.quoted()
        if keyword == "seeds":
            return self.of_places("seeds")
        if keyword == "outline":
            parts = [self.outline_part()]
            while words.accept(","):
                parts.append(self.outline_part())
            return tuple(parts)
        if keyword == "tolerance" and self.functions:
            words.refuse("set the tolerance before the first function")
        metres, least = words.quantity(LENGTH), MIN_RADIUS if keyword == "radius" else 0
        if not least <= metres <= MAX_RADIUS:
            words.refuse(f"the {keyword} must be {least} m to {MAX_RADIUS} m")
        return metres

    def outline_part(self) -> tuple[int, Component]:
        if self.words.accept("with"):
            return 0, self.of_places("an outline")
        needed = self.words.quantity(NUMBER) if self.words.next.kind == "number" else 1.0
        if not (needed.is_integer() and 1 <= needed <= 1000):
            self.words.refuse("an outline counts its places in whole numbers from 1 to 1000")
        return int(needed), self.of_places("an outline")

    def of_places(self, role: str) -> Component:
        if (component := self.component()).sources != {"places"}:
            self.words.refuse(f"{role} can hold only places, not streets or buildings")
        return component

    def new_name(self) -> str:
        name = self.words.take("word", "a name")
        if name in _RESERVED:
            self.words.refuse(f"'{name}' is a word of the language; choose another name")
        if name in self.components or name in self.functions:
            self.words.refuse(f"'{name}' is defined twice")
        return name

    def function(self, core: bool) -> None:
        words = self.words
        if core:
            words.expect("function")
        name = self.new_name()
        if len(self.functions) == MAX_FUNCTIONS:
            words.refuse(f"a pattern may have at most {MAX_FUNCTIONS} functions")
        title = words.quoted() if words.next.kind == "text" else _title(name)
        group = words.quoted() if words.accept("in") else title
        weight = 0.0 if core else 1.0
        if words.accept("weight"):
            if core:
                words.refuse("a core function has no weight: without it the score is 0")
            weight = words.quantity(NUMBER)
        words.expect(":")
        self.functions[name] = Function(name, title, group, core, weight, self.formula())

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
        self.kinds.append(Kind(_SOURCES[word], terms))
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
        return _spelled_out(rule, word, self.settings.get("tolerance", 30.0))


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


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()
