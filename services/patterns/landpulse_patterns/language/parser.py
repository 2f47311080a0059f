"""The pattern language, which docs/patterns.md describes. A file is parsed, never executed."""

import re
from typing import Any

from landpulse_patterns.language.expressions import RESERVED, Expressions
from landpulse_patterns.language.pattern import (
    AmountTerm,
    Combination,
    Component,
    Function,
    Named,
    Pattern,
)
from landpulse_patterns.language.tokens import AREA, LENGTH, NUMBER, Statement, statements
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["MAX_CHARACTERS", "MAX_RADIUS", "Pattern", "parse_pattern"]

MAX_CHARACTERS = 64_000
MAX_FUNCTIONS = 50
MIN_RADIUS, MAX_RADIUS = 25, 2000

_SETTINGS = ("pattern", "title", "radius", "tolerance", "seeds", "outline", "amount")


def parse_pattern(text: str) -> Pattern:
    """The pattern that `text` describes. A mistake raises InputError, which names its line."""
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"a pattern may hold at most {MAX_CHARACTERS:,} characters")
    parser = _Parser()
    for statement in statements(text.removeprefix("\ufeff")):
        parser.read(statement)
    return parser.pattern(text)


class _Parser(Expressions):
    """Reads a file statement by statement."""

    def __init__(self) -> None:
        super().__init__()
        self.settings: dict[str, Any] = {}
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
        defined: list[Component] = [*self.components.values()] or [*self.kinds]
        of_places = tuple(c for c in defined if c.sources == {"places"})
        seeds = self.settings.get("seeds", Combination("or", of_places) if of_places else None)
        return Pattern(
            name=name,
            title=self.settings.get("title") or _title(name),
            text=text,
            radius=self.settings.get("radius", 250.0),
            tolerance=self.tolerance,
            seeds=seeds,
            outline=self.settings.get("outline", ((1, seeds),) if seeds else ()),
            amount=self.settings.get("amount", ()),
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
        if keyword in ("outline", "amount"):
            part = self.outline_part if keyword == "outline" else self.amount_part
            parts = [part()]
            while words.accept(","):
                parts.append(part())
            return tuple(parts)
        if keyword == "tolerance" and self.functions:
            words.refuse("set the tolerance before the first function")
        metres, least = words.quantity(LENGTH), MIN_RADIUS if keyword == "radius" else 0
        if not least <= metres <= MAX_RADIUS:
            words.refuse(f"the {keyword} must be {least} m to {MAX_RADIUS} m")
        if keyword == "tolerance":
            self.tolerance = metres
        return metres

    def outline_part(self) -> tuple[int, Component]:
        if self.words.accept("with"):
            return 0, self.of_places("an outline")
        needed = self.words.quantity(NUMBER) if self.words.next.kind == "number" else 1.0
        if not (needed.is_integer() and 1 <= needed <= 1000):
            self.words.refuse("an outline counts its places in whole numbers from 1 to 1000")
        return int(needed), self.of_places("an outline")

    def amount_part(self) -> AmountTerm:
        words = self.words
        weight, component = words.quantity(NUMBER), self.of_places("an amount")
        per = words.quantity(AREA) if words.accept("per") else None
        if weight > 1000 or (per is not None and per < 1):
            words.refuse("a place adds at most 1000 to an amount, for 1 m2 or more")
        regional = bool(words.accept("in") and words.expect("regions"))
        return AmountTerm(weight, component, per, regional)

    def of_places(self, role: str) -> Component:
        if (component := self.component()).sources != {"places"}:
            self.words.refuse(f"{role} can hold only places, not streets or buildings")
        return component

    def new_name(self) -> str:
        name = self.words.take("word", "a name")
        if name in RESERVED:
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


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()
