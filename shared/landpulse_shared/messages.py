"""Topics, who reads them, and the columnar batches they carry."""

import io
import struct
import zlib
from collections.abc import Iterator
from enum import IntFlag, StrEnum
from typing import Any

import msgspec
import numpy as np
import polars as pl

from landpulse_shared.errors import InputError

__all__ = [
    "CHECKIN",
    "CHECKIN_EVENTS",
    "PLACE_EVENTS",
    "PLACE_RECORDS",
    "PRECEDENCE",
    "READERS",
    "Change",
    "Message",
    "Topic",
    "conformed",
    "decode",
    "encode",
    "filled",
    "from_arrow",
    "pieces",
    "to_arrow",
]


class Topic(StrEnum):
    RAW_PLACES = "raw-places"
    RAW_CHECKINS = "raw-checkins"
    DOCUMENTS = "documents"
    PLACES = "places"
    CHECKINS = "checkins"
    CHECKPOINTS = "checkpoints"
    CELLS = "cells"
    LABELS = "labels"
    SCORES = "scores"
    CHANGES = "changes"
    DEAD_LETTERS = "dead-letters"


READERS: dict[str, tuple[Topic, ...]] = {
    "ingest": (Topic.RAW_PLACES, Topic.RAW_CHECKINS),
    "features": (Topic.DOCUMENTS, Topic.PLACES, Topic.CHECKINS),
    "classifier": (Topic.CELLS,),
    "patterns": (Topic.CELLS,),
    "fusion": (Topic.CELLS, Topic.LABELS, Topic.SCORES),
}

PLACE_RECORDS = pl.Schema(
    {
        "key": pl.UInt64,  # a hash of the id
        "recorded": pl.Boolean,  # false where a check-in only implies the place
        "time": pl.Int64,  # microseconds
        "closed": pl.Boolean,
        "digest": pl.UInt64,
        "load": pl.Int64,  # the number of the load that brought it; 0 if none did
        "x": pl.Float64,
        "y": pl.Float64,
        "category": pl.String,
        "name": pl.String,
        "brand": pl.String,
        "address": pl.String,
        "footprint": pl.Binary,
        "visitors": pl.UInt32,
        "source": pl.UInt32,  # a hash of the source's name
    }
)
# Of two versions of a place, the greater in these wins.
PRECEDENCE = ("recorded", "time", "closed", "digest", "load")
PLACE_EVENTS = pl.Schema(
    {
        **PLACE_RECORDS,
        "file": pl.UInt32(),  # tells the files of one load apart
        # An implied place lists the check-ins that imply it, so that it can be erased with them.
        "users": pl.List(pl.UInt64),
        "seconds": pl.List(pl.UInt32),
    }
)
CHECKIN_EVENTS = pl.Schema({"key": pl.UInt64, "user": pl.UInt64, "time": pl.UInt32})  # seconds
CHECKIN = np.dtype([("key", "<u8"), ("user", "<u8"), ("time", "<u4")])  # the same, in a journal


class Change(IntFlag):
    """The `change` column of the cells topic: what is new in a cell."""

    COUNTS = 1
    RHYTHM = 2  # the step of a place's check-ins in a part of the week
    VISITORS = 4  # the step of a place's visitors
    PLACES = 8
    HOURS = 16  # who came when, and each place's own counts
    ALL = 31


MAX_ROWS = 8192
MAX_BYTES = 700_000  # under Kafka's default limit of 1 MB, even as a dead letter in Base64
_MAGIC = b"LP\x00\x02"  # ends in the format version
_READABLE = (b"LP\x00\x01", _MAGIC)
_PREAMBLE = struct.Struct("<4sII")


class Message(msgspec.Struct, frozen=True, gc=False):
    topic: Topic
    partition: int
    offset: int
    body: bytes
    arrived: int = 0  # the broker's clock, in microseconds

    @property
    def source(self) -> str:
        return f"{self.topic}[{self.partition}]@{self.offset}"


def to_arrow(rows: pl.DataFrame, compressed: bool = False) -> bytes:
    out = io.BytesIO()
    # Newer layouts share string buffers, and would carry along text that was filtered out.
    layout = pl.CompatLevel.oldest()
    rows.write_ipc_stream(
        out, compression="zstd" if compressed else "uncompressed", compat_level=layout
    )
    return out.getvalue()


def from_arrow(data: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(data)


def conformed(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Stored rows with today's columns. Those that they lack are null."""
    if rows.columns == schema.names():
        return rows
    lacking = (pl.lit(None, kind).alias(name) for name, kind in schema.items() if name not in rows)
    return rows.with_columns(lacking).select(schema.names())


def filled(rows: pl.DataFrame) -> pl.DataFrame:
    """Many rows without their empty columns, which take 8 bytes a row. `conformed` undoes it."""
    return rows if len(rows) < 100 else rows[[column.name for column in rows if column.count()]]


def encode(header: dict[str, Any], payload: bytes = b"") -> bytes:
    """Format version, checksum, a JSON header and the payload."""
    head = msgspec.json.encode(header)
    checksum = zlib.crc32(payload, zlib.crc32(head))
    return b"".join([_PREAMBLE.pack(_MAGIC, checksum, len(head)), head, payload])


def decode(body: bytes) -> tuple[dict[str, Any], bytes]:
    if len(body) < _PREAMBLE.size or not body.startswith(_READABLE):
        raise InputError("not a Landpulse batch; plain JSON belongs on the raw topics")
    _, checksum, length = _PREAMBLE.unpack_from(body)
    if zlib.crc32(memoryview(body)[_PREAMBLE.size :]) != checksum:
        raise InputError("a damaged batch: its checksum is wrong")
    end = _PREAMBLE.size + length
    return msgspec.json.decode(body[_PREAMBLE.size : end]), body[end:]


def pieces(rows: pl.DataFrame) -> Iterator[bytes]:
    """Rows as Arrow payloads that each fit a message."""
    fitting = 256
    if len(rows) > fitting:  # a guess from a few rows, as a piece that is too large is wasted work
        sample = rows.gather_every(len(rows) // 256 + 1)
        fitting = int(0.9 * MAX_BYTES * len(sample) / len(to_arrow(sample))) + 1
    for part in rows.iter_slices(min(fitting, MAX_ROWS)):
        payload = to_arrow(part)
        if len(payload) <= MAX_BYTES or len(part) == 1:
            yield payload
        else:
            yield from pieces(part.head(len(part) // 2))
            yield from pieces(part.slice(len(part) // 2))
