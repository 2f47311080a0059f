"""Places and check-ins as the POST routes and the raw topics receive them."""

import codecs
from typing import Any, Literal

import polars as pl

from landpulse_ingest.formats.json_objects import (
    Unreadable,
    decode,
    decode_lines,
    field_values,
    only_objects,
    scalars,
)
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.limits import MAX_BODY_BYTES
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import texts
from landpulse_ingest.tables.conversion import Converter
from landpulse_ingest.tables.layout import Layout
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["parse_records"]

_SHARED = ("lon", "lat", "category", "category_id", "time")
_FIELDS = {
    "places": ("id", *_SHARED, "name", "brand", "address", "closed", "visitors"),
    "checkins": ("place_id", "user_id", *_SHARED),
}
_OPTIONS = ReadOptions()


def parse_records(kind: Literal["places", "checkins"], body: bytes) -> Batch:
    """A JSON array, one object or NDJSON. A bad record is rejected alone, under its position.

    >>> batch = parse_records("places", b'[{"id": 7, "closed": true}, {"id": 8}]')
    >>> batch.rows["id"].to_list(), batch.rejected["line"].to_list()
    (['7'], [2])
    """
    records, lines = _decoded(body)
    problems = only_objects(records)
    given = {}
    for name in _FIELDS[kind]:
        values = field_values(records, name)
        types = set(map(type, values))
        if wrong := types & ({dict, list} if name == "closed" else {dict, list, bool}):
            for row, value in enumerate(values):
                if type(value) in wrong:
                    problems[row], values[row] = f"{name} has the wrong type", None
        if types - {type(None)}:
            column = scalars(name, values)
            given[name] = texts(column, markers=False) if column.dtype == pl.String else column
    for name in {"lon", "lat"} - given.keys() if given.keys() & {"lon", "lat"} else ():
        given[name] = pl.Series([None] * len(records), dtype=pl.Float64)
    layout = Layout(kind, {name: name for name in given}, posted=True)
    given |= {
        "line": pl.Series(lines, dtype=pl.Int64),
        "problem": pl.Series(problems, dtype=pl.String),
    }
    return Converter(layout, _OPTIONS, lambda: None).batch(given)


def _decoded(body: bytes) -> tuple[list[Any], list[int]]:
    if len(body) > MAX_BODY_BYTES:
        raise TooLarge(f"the body is larger than {MAX_BODY_BYTES >> 20} MB; send it in parts")
    body = body.removeprefix(codecs.BOM_UTF8).rstrip()
    if not body:
        raise InputError("the body is empty; send a JSON array, one object or NDJSON")
    whole = decode(body)
    if type(whole) is dict:
        return [whole], [1]
    if type(whole) is list:
        return whole, list(range(1, len(whole) + 1))
    records, lines = decode_lines(body.split(b"\n"), 1)
    if body.lstrip().startswith(b"[") or dict not in map(type, records):
        why = whole if type(whole) is Unreadable else "not an array or an object"
        raise InputError(f"the body is {why}")
    return records, lines
