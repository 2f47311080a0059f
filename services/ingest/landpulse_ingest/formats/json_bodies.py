"""Places and check-ins as JSON, in the bodies of requests and of messages on the raw topics."""

import codecs
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_ingest.formats.json_objects import (
    UNDECODABLE,
    Unreadable,
    decode,
    rows_of_type,
    scalars,
)
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.limits import MAX_BODY_BYTES
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import texts
from landpulse_ingest.tables.conversion import Converter
from landpulse_ingest.tables.layout import Layout
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["EventKind", "Parsed", "parse_bodies", "parse_records"]

EventKind = Literal["places", "checkins"]

_SHARED = ("lon", "lat", "category", "category_id", "time")
_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Parsed:
    """Several bodies as one batch, in which `line` numbers the records of them all from 0."""

    batch: Batch
    body: NDArray[np.intp]  # that each record came in
    line: NDArray[np.int64]  # of each record in its body
    refused: dict[int, InputError]  # the bodies that hold no records


def parse_records(kind: EventKind, body: bytes) -> Batch:
    """A JSON array, one object or NDJSON. A bad record is rejected alone, under its position.

    >>> batch = parse_records("places", b'[{"id": 7, "closed": true}, {"id": 8}]')
    >>> batch.rows["id"].to_list(), batch.rejected["line"].to_list()
    (['7'], [2])
    """
    return _READERS[kind].batch(*_READERS[kind].records(body))


def parse_bodies(kind: EventKind, bodies: Sequence[bytes]) -> Parsed:
    """Each body is read as it would be alone. One that is a single object costs no Python.

    >>> parsed = parse_bodies("places", [b'{"id": 7}', b"?", b'[{"id": 8}, {"id": 9}]'])
    >>> parsed.body.tolist(), parsed.line.tolist(), list(parsed.refused)
    ([0, 2, 2], [1, 1, 2], [1])
    """
    reader = _READERS[kind]
    single, others = reader.objects(bodies)
    records: list[Any] = []
    counts, lines, refused, done = np.ones(len(bodies), np.intp), [], {}, 0
    for at in others:
        try:
            found, numbers = reader.records(bodies[at])
        except InputError as error:
            found, numbers, refused[at] = [], np.empty(0, np.int64), error
        records += single[done:at]
        lines.append((len(records), numbers))
        records += found
        counts[at], done = len(found), at + 1
    records += single[done:]
    line = np.ones(len(records), np.int64)
    for start, numbers in lines:
        line[start : start + len(numbers)] = numbers
    batch = reader.batch(records, np.arange(len(records)))
    return Parsed(batch, np.arange(len(bodies)).repeat(counts), line, refused)


class _Reader:
    """A record is a struct of the fields as they were sent, or an `Unreadable`."""

    def __init__(self, kind: EventKind, *fields: str) -> None:
        self._kind, self._fields = kind, fields
        self._record: Any = msgspec.defstruct(kind, [(f, Any, None) for f in fields], gc=False)
        self._object = msgspec.json.Decoder(self._record).decode
        self._array = msgspec.json.Decoder(list[self._record]).decode  # type: ignore[name-defined]

    def objects(self, texts: Sequence[bytes]) -> tuple[list[Any], list[int]]:
        """A record for each text, and the positions of those that are no plain JSON object."""
        if max(map(len, texts), default=0) > MAX_BODY_BYTES:
            texts = [text if len(text) <= MAX_BODY_BYTES else b"" for text in texts]
        records: list[Any] = []
        others: list[int] = []
        rest = iter(texts)
        while True:
            try:
                records.extend(map(self._object, rest))  # which keeps those before a failure
                return records, others
            except UNDECODABLE:
                others.append(len(records))
                records.append(None)

    def records(self, body: bytes) -> tuple[list[Any], NDArray[np.int64]]:
        """Those of any body, with their lines."""
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(f"the body is larger than {MAX_BODY_BYTES >> 20} MB; send it in parts")
        body = body.removeprefix(codecs.BOM_UTF8).rstrip()
        if not body:
            raise InputError("the body is empty; send a JSON array, one object or NDJSON")
        with suppress(*UNDECODABLE):
            return _numbered(self._array(body))
        whole = decode(body)
        if type(whole) in (dict, list):
            return _numbered(list(map(self._loosely, whole if type(whole) is list else [whole])))
        records, others = self.objects(lines := body.split(b"\n"))
        for at in others:
            records[at] = self._loosely(decode(lines[at])) if lines[at].strip() else None
        if body.lstrip().startswith(b"[") or self._record not in map(type, records):
            why = whole if type(whole) is Unreadable else "not an array or an object"
            raise InputError(f"the body is {why}")
        blank = [at for at in others if records[at] is None]
        numbers = np.delete(np.arange(1, len(records) + 1), blank)
        return list(filter(None, records)) if blank else records, numbers

    def batch(self, records: list[Any], lines: NDArray[np.int64]) -> Batch:
        problems: dict[int, str] = {}
        for row in rows_of_type(records, {Unreadable}):
            problems[row], records[row] = str(records[row]), self._record()
        given = {}
        for name in self._fields:
            values = list(map(attrgetter(name), records))
            if values[:1] in ([], [None]) and values.count(None) == len(values):
                continue
            for row in rows_of_type(
                values, {dict, list} if name == "closed" else {dict, list, bool}
            ):
                problems[row], values[row] = f"{name} has the wrong type", None
            column = scalars(name, values)
            given[name] = texts(column, markers=False) if column.dtype == pl.String else column
        for name in {"lon", "lat"} - given.keys() if given.keys() & {"lon", "lat"} else ():
            given[name] = pl.Series(dtype=pl.Float64).clear(len(records))
        layout = Layout(self._kind, {name: name for name in given}, posted=True)
        given |= {"line": pl.Series(lines), "problem": pl.Series(dtype=pl.String).clear(len(lines))}
        if problems:
            rows, reasons = zip(*sorted(problems.items()), strict=True)
            given["problem"] = given["problem"].scatter(rows, reasons)
        return Converter(layout, _OPTIONS, lambda: None).batch(given)

    def _loosely(self, value: Any) -> Any:
        if type(value) is dict:
            return self._record(*map(value.get, self._fields))
        return value if type(value) is Unreadable else Unreadable("not a JSON object")


def _numbered(records: list[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    return records, np.arange(1, len(records) + 1)


_READERS = {
    "places": _Reader("places", "id", *_SHARED, "name", "brand", "address", "closed", "visitors"),
    "checkins": _Reader("checkins", "place_id", "user_id", *_SHARED),
}
