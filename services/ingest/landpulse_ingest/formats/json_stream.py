"""Finds the records in a JSON document without holding the whole of it."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from decimal import Decimal
from itertools import chain
from sys import intern
from typing import Any

import ijson

from landpulse_ingest.records.limits import MAX_NESTING, MAX_RECORD_CHARS
from landpulse_ingest.tables.columns import is_known
from landpulse_ingest.tables.profiles import USUAL
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["document_records", "is_record"]

_CONTAINERS = USUAL.containers
_OPENING = {"start_map", "start_array"}
_BLANKED = bytes.maketrans(bytes(range(32)), b" " * 32)
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)
_DIGITS = 4000  # ijson's C parser crashes on a number that is too long for Python's `int`
_UNUSUAL = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*"?)|NaN|-?Infinity|(\d+)', re.DOTALL)


def document_records(text: Callable[[], Iterable[str]], header: dict[str, Any]) -> Iterator[Any]:
    """The records of each document in some text. What stands beside them goes in `header`.

    >>> list(document_records(lambda: ['{"data": [{"lat": NaN}, {"na', 'me": "NaN"}]}'], {}))
    [{'lat': None}, {'name': 'NaN'}]
    """
    try:
        yield from _Walk(text()).records(header)
    except ijson.JSONError:
        raise InputError(_fault(text())) from None


class _Walk:
    """Follows ijson's events through a document's outer brackets, and builds what they hold."""

    def __init__(self, parts: Iterable[str]) -> None:
        self._unfinished = 0  # characters read since a record ended
        source = ijson.from_iter(map(self._counted, _standard(parts)))
        self._events = ijson.basic_parse(source, multiple_values=True)

    def records(self, header: dict[str, Any]) -> Iterator[Any]:
        for event, _ in self._events:
            rest: dict[str, Any] = {}
            if event == "start_array":
                yield from self._items(1)
            elif event != "start_map":
                raise InputError("the JSON holds no objects")
            elif not (yield from self._members(rest, header, 1)):
                yield from _unwrapped(rest)
            self._unfinished = 0

    def _items(self, depth: int) -> Iterator[Any]:
        for event, value in self._events:
            if event == "end_array":
                return
            yield self._value(event, value, depth + 1)
            self._unfinished = 0

    def _members(
        self, rest: dict[str, Any], header: dict[str, Any], depth: int
    ) -> Generator[Any, None, bool]:
        """Yields the records that an object holds, and says whether it is a holder of any."""
        holds = False
        for event, key in self._events:
            if event == "end_map":
                break
            event, value = next(self._events)
            self._unfinished = 0
            if key in _CONTAINERS and event == "start_array":
                holds = True
                for item in self._items(depth + 1):
                    group = item.get("items") if key == "groups" and type(item) is dict else None
                    yield from group if type(group) is list else [item]
            elif key in _CONTAINERS and event == "start_map" and depth < MAX_NESTING:
                rest[key] = {}
                holds |= yield from self._members(rest[key], header, depth + 1)
            else:
                rest[key] = header[key] = self._value(event, value, depth + 1)
        return holds

    def _value(self, event: str, value: Any, depth: int) -> Any:
        if event not in _OPENING:
            return float(value) if type(value) is Decimal else value
        if depth > MAX_NESTING:
            raise TooLarge(f"the JSON is nested more than {MAX_NESTING} deep")
        events = self._events
        if event == "start_array":
            items: list[Any] = []
            for event, value in events:
                if event == "end_array":
                    break
                plain = type(value) is Decimal  # as coordinates are
                items.append(float(value) if plain else self._value(event, value, depth + 1))
            return items
        members = {}
        for event, key in events:
            if event == "end_map":
                break
            event, value = next(events)
            plain = event == "string" or event == "null"
            members[intern(key)] = value if plain else self._value(event, value, depth + 1)
        return members

    def _counted(self, part: str) -> bytes:
        if self._unfinished > MAX_RECORD_CHARS:
            raise TooLarge(f"one JSON value is longer than {MAX_RECORD_CHARS >> 20} MB")
        self._unfinished += len(part)
        return part.encode().translate(_BLANKED)


def _standard(parts: Iterable[str]) -> Iterator[str]:
    """The text with null for NaN and Infinity, which Python writes and ijson refuses."""
    rest, quoted = "", False
    for part in chain(parts, [""]):
        text = rest + part
        end = len(text.rstrip("\\NaInfity-0123456789")) if part else len(text)  # they may go on
        if len(text) - end > MAX_RECORD_CHARS:
            raise TooLarge(f"one JSON value is longer than {MAX_RECORD_CHARS >> 20} MB")
        text, rest = text[:end], text[end:]
        long = b"0" * _DIGITS in text.encode().translate(_ZEROED)
        if long or "NaN" in text or "Infinity" in text:
            text = _UNUSUAL.sub(_usual, '"' * quoted + text)[quoted:]
        quoted ^= text.replace("\\\\", "").replace('\\"', "").count('"') % 2 == 1
        if text:
            yield text


def _usual(token: re.Match[str]) -> str:
    string, digits = token.groups()
    if digits and len(digits) >= _DIGITS:
        raise TooLarge(f"a number has {_DIGITS:,} digits or more")
    return string or digits or "null"


def _fault(parts: Iterable[str]) -> str:
    """ijson does not say where a fault is, so the text is given to it again, line by line."""
    events, line = ijson.sendable_list(), 1
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    for text in (text for part in _standard(parts) for text in part.splitlines(keepends=True)):
        try:
            parser.send(text.encode().translate(_BLANKED))
        except ijson.JSONError as error:
            why = re.split(r"[:.\n]", str(error))[1]  # the rest quotes the file
            return f"not valid JSON on line {line}:{why}"
        line += text.endswith("\n")
        events.clear()
    return f"the JSON is truncated or damaged at its end, on line {line}"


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
