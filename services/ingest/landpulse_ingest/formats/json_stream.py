"""Finds the records in a JSON document without holding the whole of it."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from landpulse_ingest.records.limits import MAX_NESTING, MAX_RECORD_CHARS
from landpulse_ingest.tables.columns import is_known
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["Scanner", "is_record"]

# Where documents keep their records.
_CONTAINERS = {
    *("features", "elements", "results", "venues", "places", "checkins", "data", "items"),
    *("records", "rows", "events", "pois", "businesses", "response", "groups"),
}
_START = re.compile(r'\{\s*"\w+":(?:\s*"Feature")?')
_SPACE = re.compile(r"[\s\x1e]*")


class Scanner:
    """Walks the outer brackets of JSON text itself, and has `json` decode each record in them."""

    def __init__(self, parts: Iterable[str]) -> None:
        self._parts = iter(parts)
        self._text, self._at, self._lines = "", 0, 1
        self._hopeful = True  # `_run` has not been tried on this buffer
        self._decoder = json.JSONDecoder(
            parse_int=lambda d: int(d) if len(d) < 300 else d, strict=False
        )

    def records(self, header: dict[str, Any]) -> Iterator[Any]:
        """The records of each document in the text. What stands beside them goes in `header`."""
        while start := self._peek():
            if start == "[":
                yield from self._array()
                continue
            rest: dict[str, Any] = {}
            if not (yield from self._object(rest, header, 1)):
                yield from _unwrapped(rest)

    def _array(self) -> Iterator[Any]:
        self._take("[")
        while self._peek() != "]":
            yield from self._run() or [self._value()]
            if self._peek() != "]":
                self._take(",")
        self._take("]")

    def _run(self) -> list[Any]:
        """The buffer's items in one call, up to the last object that starts like the next one.

        If that is not one of this array's items, what comes before it is not a valid array.
        """
        start = _START.match(self._text, self._at) if self._hopeful else None
        end = self._text.rfind(start[0], self._at + 1) if start else -1
        self._hopeful = False
        items = self._text[self._at : max(end, 0)].rstrip()
        with suppress(msgspec.DecodeError, RecursionError):
            if items.endswith(","):
                run = msgspec.json.decode(f"[{items[:-1]}]")
                self._at += len(items) - 1
                return run
        return []

    def _object(
        self, rest: dict[str, Any], header: dict[str, Any], depth: int
    ) -> Generator[Any, None, bool]:
        """Yields the records that the object holds, and says whether it is a holder of any."""
        if depth > MAX_NESTING:
            raise TooLarge(f"the JSON is nested more than {MAX_NESTING} deep")
        holds = False
        self._take("{")
        while self._peek() != "}":
            if self._peek() != '"':
                raise self._error("expected a name in double quotes", self._at)
            key = self._value()
            self._take(":")
            if key in _CONTAINERS and self._peek() == "[":
                holds = True
                for item in self._array():
                    grouped = (
                        key == "groups" and type(item) is dict and type(item.get("items")) is list
                    )
                    yield from item["items"] if grouped else [item]
            elif key in _CONTAINERS and self._peek() == "{":
                holds |= yield from self._object(
                    rest.setdefault(key, {}) if type(rest.get(key, {})) is dict else {},
                    header,
                    depth + 1,
                )
            else:
                rest[key] = header[key] = self._value()
            if self._peek() != "}":
                self._take(",")
        self._take("}")
        return holds

    def _peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._extend():
                return self._text[self._at : self._at + 1]

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._error(f"expected {mark!r}", self._at)
        self._at += 1

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except RecursionError:
                raise TooLarge("the JSON is nested too deeply") from None
            except json.JSONDecodeError as error:
                cut = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut and self._extend()):
                    raise self._error(error.msg, len(self._text) if cut else error.pos) from None
                continue
            # A number at the end of the buffer may go on in the next part.
            if end < len(self._text) - 2 or not self._extend():
                self._at = end
                return value

    def _extend(self) -> bool:
        if len(self._text) - self._at > MAX_RECORD_CHARS:
            raise TooLarge(f"one JSON value is longer than {MAX_RECORD_CHARS >> 20} MB")
        if not (part := next(self._parts, "")):
            return False
        self._lines += self._text.count("\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + part, 0
        self._hopeful = True
        return True

    def _error(self, why: str, at: int) -> InputError:
        line = self._lines + self._text.count("\n", 0, at)
        if at >= len(self._text):
            return InputError(f"the JSON is truncated or damaged at its end, on line {line}")
        return InputError(f"not valid JSON on line {line}: {why.removesuffix(' at')}")


def is_record(value: Any) -> bool:
    """Whether a value is itself a record, and not a document that holds some."""
    if type(value) is not dict or _unwrapped(value) != [value]:
        return False
    return not any(
        type(inner) is list or (type(inner) is dict and not _CONTAINERS.isdisjoint(inner))
        for inner in map(value.get, _CONTAINERS)
    )


def _unwrapped(document: dict[str, Any]) -> list[Any]:
    """The records of an object with no usual container: its only list, its columns, or itself."""
    values = list(document.values())
    lists = [value for value in values if type(value) is list and value and type(value[0]) is dict]
    if len(lists) == 1 and sum(map(is_known, document)) < 2:
        return lists[0]
    if len(values) > 1 and all(type(value) is dict and "0" in value for value in values):
        return [{key: column.get(row) for key, column in document.items()} for row in values[0]]
    return [document] if document else []
