"""Decoded JSON objects as columns."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, count, repeat
from typing import Any

import msgspec
import polars as pl

from landpulse_ingest.records.limits import MAX_COLUMNS
from landpulse_ingest.tables.table import list_mark
from landpulse_shared.errors import TooLarge

__all__ = [
    "UNDECODABLE",
    "Unreadable",
    "as_text",
    "column_names",
    "decode",
    "decode_lines",
    "field_values",
    "object_columns",
    "only_objects",
    "rows_of_type",
    "scalars",
]

UNDECODABLE = msgspec.DecodeError, UnicodeError, RecursionError
_MAX_DEPTH = 4  # deeper fields are never ones we read
_decoder = msgspec.json.Decoder()


class Unreadable(str):
    """Stands in for a record that could not be decoded, and says why."""


def decode(text: bytes | str) -> Any:
    """A JSON value, or `Unreadable`. NaN and lone surrogates, which Python writes, are let in."""
    try:
        try:
            return _decoder.decode(text)
        except (msgspec.DecodeError, UnicodeError):
            return json.loads(
                text, parse_int=lambda digits: int(digits) if len(digits) < 300 else digits
            )
    except RecursionError:
        return Unreadable("nested too deeply")
    except json.JSONDecodeError as error:
        return Unreadable(
            f"not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}"
        )
    except UnicodeError:
        return Unreadable("not UTF-8 text")


def decode_lines(lines: Sequence[bytes | str], first: int) -> tuple[list[Any], list[int]]:
    """The value on each line that is not blank, and its line number."""
    with suppress(*UNDECODABLE):
        return list(map(_decoder.decode, lines)), list(range(first, first + len(lines)))
    filled = [(number, line) for number, line in enumerate(lines, first) if line.strip()]
    return [decode(line) for _, line in filled], [number for number, _ in filled]


def only_objects(records: list[Any]) -> list[str | None]:
    """Puts an empty object in place of whatever is not one, and gives each record's problem."""
    problems: list[str | None] = [None] * len(records)
    for row in rows_of_type(records, set(map(type, records)) - {dict}):
        record, records[row] = records[row], {}
        problems[row] = str(record) if type(record) is Unreadable else "not a JSON object"
    return problems


def rows_of_type(values: list[Any], types: set[type]) -> list[int]:
    """Where they are, found with no Python statement for each of the other values."""
    if not types or types.isdisjoint(map(type, values)):
        return []
    return list(compress(count(), map(types.__contains__, map(type, values))))


def scalars(name: str, values: list[Any]) -> pl.Series:
    """Values of any mix of types as one column, which is text unless all are of one type."""
    types = set(map(type, values)) - {type(None)}
    if len(types) <= 1 and types <= {str, float, bool, int}:
        dtype = {float: pl.Float64, bool: pl.Boolean, int: pl.Int64}.get(
            next(iter(types), str), pl.String
        )
        with suppress(TypeError, ValueError, OverflowError):
            return pl.Series(name, values, dtype)
    elif str in types:  # so that a few strays do not slow a column of text
        values = values.copy()
        for row in rows_of_type(values, types - {str}):
            values[row] = as_text(values[row])
        with suppress(TypeError, ValueError):
            return pl.Series(name, values, pl.String)
    return pl.Series(name, list(map(as_text, values)), pl.String)


def as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    if isinstance(value, dict) and _is_shape(value):
        with suppress(UnicodeError, RecursionError):
            return msgspec.json.encode(value).decode()
    return None if value is None or isinstance(value, dict | list) else str(value)


def column_names(records: list[dict[str, Any]], prefix: str = "", depth: int = 1) -> list[str]:
    """The fields that any of the records has, nested ones spelled `geocodes.main.latitude`."""
    by_key = defaultdict(list)
    for record in records:
        for key, value in record.items():
            by_key[key].append(value)
    names = []
    for key, values in by_key.items():
        name = prefix + str(as_text(key)).strip()
        if list in (types := set(map(type, values))):
            values = [_single(name, value) if type(value) is list else value for value in values]
        nested = values if types & {dict, list} else ()
        inner = [value for value in nested if type(value) is dict and not _is_shape(value)]
        if inner and depth < _MAX_DEPTH:
            names += column_names(inner, f"{name}.", depth + 1)
        if not inner or len(inner) + values.count(None) < len(values):
            names.append(name)
        if len(names) > MAX_COLUMNS:
            raise TooLarge(f"the records have more than {MAX_COLUMNS:,} different fields")
    return list(dict.fromkeys(names))


def object_columns(records: list[dict[str, Any]], wanted: Collection[str]) -> list[pl.Series]:
    """The wanted fields, under the names that `column_names` gives."""
    found = dict(_leaves(records, "", wanted))
    return [scalars(name, found.get(name, [None] * len(records))) for name in wanted]


def _leaves(
    records: list[dict[str, Any]], prefix: str, wanted: Collection[str]
) -> Iterator[tuple[str, list[Any]]]:
    for key in dict.fromkeys(chain.from_iterable(records)):
        name = prefix + str(as_text(key)).strip()
        deeper = any(path.startswith(f"{name}.") for path in wanted)
        if not deeper and name not in wanted:
            continue
        values = field_values(records, key)
        if list in set(map(type, values)):
            values = [_single(name, value) if type(value) is list else value for value in values]
        if deeper:
            inner = [value if type(value) is dict else {} for value in values]
            yield from _leaves(inner, f"{name}.", wanted)
        yield name, values


def field_values(records: list[dict[str, Any]], key: str) -> list[Any]:
    return list(map(dict.get, records, repeat(key)))  # twice as fast as a comprehension


def _is_shape(value: dict[str, Any]) -> bool:
    return "type" in value and ("coordinates" in value or "geometries" in value)


def _single(name: str, items: list[Any]) -> Any:
    if (mark := list_mark(name)) and items and type(items[0]) in (str, float, int):
        return mark.join(str(item) for item in items if type(item) in (str, float, int))
    return items[0] if items else None
