"""The words of a pattern file, and a cursor over them that knows its line."""

import difflib
import math
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, NoReturn

from landpulse_patterns.language.pattern import Bounds
from landpulse_patterns.language.vocabulary import Terms, term
from landpulse_shared.errors import InputError

__all__ = ["AREA", "LENGTH", "NUMBER", "SHARE", "Statement", "statements"]

LENGTH = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
AREA = {"m2": 1.0, "ha": 1e4, "km2": 1e6}
SHARE = {"%": 0.01}
NUMBER: dict[str, float] = {}

_TOKEN = re.compile(
    r"""\s+ | \#.*
    | (?P<text>["“][^"“”\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffd]{0,200}["”])
    | (?P<number>[0-9]{1,9}(?:\.[0-9]{1,9})?(?![0-9.]))
    | (?P<word>[^\W\d]\w{0,59}(?!\w))
    | (?P<sign>[<>]=?|[=:(),%])
    | (?P<stray>.)""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str
    text: str
    line: int


class Statement:
    """One unindented line and the indented lines below it, read from left to right."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = [*tokens, Token("end", "", tokens[-1].line)]
        self.position = 0

    @property
    def next(self) -> Token:
        return self._tokens[self.position]

    @property
    def line(self) -> int:
        """The line of the last token taken."""
        return self._tokens[max(self.position - 1, 0)].line

    def since(self, position: int) -> str:
        """The tokens taken since `position`, as they might be written."""
        text = " ".join(token.text for token in self._tokens[position : self.position])
        return re.sub(r" (?=[,)%])|(?<=\() ", "", text)

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"line {self.line}: {problem}")

    def miss(self, wanted: str, choices: Collection[str] = ()) -> NoReturn:
        """Refuse the next token, suggesting the choice that it may be a misspelling of."""
        kind, text, line = self.next
        found = "the statement ends (indent a line to continue it)"
        if kind != "end":
            found = f"found {text}" if kind == "text" else f"found '{text}'"
        close = difflib.get_close_matches(text, sorted(choices), 1)
        hint = f"; did you mean '{close[0]}'?" if close else ""
        raise InputError(f"line {line}: expected {wanted}, but {found}{hint}")

    def accept(self, *texts: str) -> str | None:
        if self.next.text not in texts:
            return None
        self.position += 1
        return self._tokens[self.position - 1].text

    def expect(self, *texts: str) -> str:
        return self.accept(*texts) or self.miss(" or ".join(f"'{t}'" for t in texts), texts)

    def take(self, kind: str, wanted: str) -> str:
        if self.next.kind != kind:
            self.miss(wanted)
        self.position += 1
        return self._tokens[self.position - 1].text

    def quoted(self) -> str:
        return self.take("text", "text in double quotes")[1:-1]

    def terms(self) -> Terms:
        """Quoted terms in brackets, with commas between them."""
        self.expect("(")
        found = set()
        while True:
            text = self.quoted()
            found.add(
                term(text)
                or self.refuse(f'"{text}" is no term; write "bar", "* bar", "bar *" or "a > bar"')
            )
            if self.expect(",", ")") == ")" or self.accept(")"):
                return frozenset(found)

    def quantity(self, units: Mapping[str, float]) -> float:
        value = float(self.take("number", "a number"))
        return value * units[self.expect(*units)] if units else value

    def comparison(self, units: Mapping[str, float]) -> Bounds:
        start = self.position
        sign = self.expect(">=", "<=", ">", "<", "=", "between")
        low = high = self.quantity(units)
        if sign == "between":
            self.expect("and")
            if (high := self.quantity(units)) < low:
                self.refuse("'between' takes the smaller number first")
        elif sign[0] == ">":
            low, high = (low if sign == ">=" else math.nextafter(low, math.inf)), math.inf
        elif sign[0] == "<":
            low, high = -math.inf, (high if sign == "<=" else math.nextafter(high, -math.inf))
        return Bounds(low, high, self.since(start))


def statements(text: str) -> Iterator[Statement]:
    gathered: list[Token] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        tokens = [
            Token(found.lastgroup, found[0], number)
            for found in _TOKEN.finditer(line)
            if found.lastgroup
        ]
        if tokens and gathered and not line[0].isspace() and line[0] != ")":
            yield Statement(gathered)
            gathered = []
        for stray in (token.text for token in tokens if token.kind == "stray"):
            raise InputError(f"line {number}: {_complaint(stray)}")
        gathered += tokens
    if gathered:
        yield Statement(gathered)


def _complaint(character: str) -> str:
    if character in '"“”':
        return "quoted text must close on its line, within 200 characters of plain UTF-8"
    if character in "\ufffd\x00":
        return "this is not UTF-8 text; save the file as UTF-8"
    if character == "'":
        return 'text goes in double quotes, as in type("bar")'
    if character.isalnum():
        return "a name or a number is too long, or is malformed"
    return f"{character!r} has no meaning here"
