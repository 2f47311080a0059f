"""Both ends of `landpulse ingest --url`: a `LoadTarget` whose calls travel over HTTP.

Files are read where they are, and batches cross as Arrow. The format is private to one release.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import polars as pl

from landpulse_ingest.loading.events import Origin
from landpulse_ingest.loading.intake import Intake, Outcome
from landpulse_ingest.records.batch import REJECTED, SCHEMAS, Batch, RecordKind
from landpulse_ingest.state.placement import MapSettings
from landpulse_ingest.state.snapshots import Closures, Extent
from landpulse_shared.errors import InputError
from landpulse_shared.messages import conformed, decode, encode, filled, from_arrow, to_arrow
from landpulse_shared.store.facts import LoadFacts
from landpulse_shared.store.rules import (
    CREDIT,
    MIX_SOURCES,
    MODEL,
    SIMULATED,
    Provider,
    Rule,
)
from landpulse_shared.workers.status import Status

__all__ = ["RemoteIntake", "answer"]


T = TypeVar("T")
# Those that a load may set. Others, such as the window, delete data.
_OF_A_LOAD: list[Rule[Any]] = [MODEL, MIX_SOURCES, SIMULATED, *CREDIT.values()]
_RULES = {rule.name: rule for rule in _OF_A_LOAD}


class _Call(msgspec.Struct, tag=True):
    pass


class _Require(_Call):
    settings: MapSettings


class _HasGrid(_Call):
    pass


class _Status(_Call):
    pass


class _Stamp(_Call):
    digest: str
    stamp: int
    load: int


class _Record(_Call):
    load: int
    facts: LoadFacts


class _Undo(_Call):
    load: int


class _Prefix(_Call):
    source: str


class _Accept(_Call):
    kind: RecordKind
    provider: Provider | None
    origin: Origin
    row_bytes: int


class _Rule(_Call):
    name: str
    value: Any
    load: int


class _Snapshot(_Call):
    extent: Extent
    load: int


class _Loading(_Call):
    seconds: int


_AnyCall = (
    _Require
    | _HasGrid
    | _Status
    | _Stamp
    | _Accept
    | _Rule
    | _Snapshot
    | _Loading
    | _Record
    | _Undo
    | _Prefix
)


class RemoteIntake:
    def __init__(self, post: Callable[[bytes], Any]) -> None:
        self._post = post

    def require(self, settings: MapSettings) -> None:
        self._call(_Require(settings))

    def has_grid(self) -> bool:
        return self._call(_HasGrid())

    def status(self) -> Status:
        return msgspec.convert(self._call(_Status()), Status)

    def record_load(self, load: int, facts: LoadFacts) -> int:
        return self._call(_Record(load, facts))

    def undo(self, load: int) -> None:
        self._call(_Undo(load))

    def id_prefix(self, source: str) -> str:
        return self._call(_Prefix(source))

    def first_stamp(self, digest: str, stamp: int, load: int) -> int:
        return self._call(_Stamp(digest, stamp, load))

    def wait_for_room(self, seconds: float) -> None:
        """The other end waits, and answers 429 if that takes too long."""

    def accept(self, batch: Batch, origin: Origin) -> Outcome:
        rows = to_arrow(filled(batch.rows))
        call = _Accept(batch.kind, batch.provider, origin, len(rows))
        return msgspec.convert(self._call(call, rows + to_arrow(batch.rejected)), Outcome)

    def set_rule(self, rule: Rule[T], value: T, load: int = 0) -> None:
        self._call(_Rule(rule.name, value, load))

    def take_snapshot(self, extent: Extent, load: int) -> Closures:
        return msgspec.convert(self._call(_Snapshot(extent, load)), Closures)

    def set_loading(self, seconds: int) -> None:
        self._call(_Loading(seconds))

    def _call(self, call: _Call, payload: bytes = b"") -> Any:
        return self._post(encode({"call": call}, payload))


def answer(intake: Intake, body: bytes) -> Any:
    """Carry out one call of a `RemoteIntake`."""
    try:
        header, payload = decode(body)
        call = msgspec.json.decode(msgspec.json.encode(header["call"]), type=_AnyCall)
        match call:
            case _Require(settings):
                intake.require(settings)
            case _HasGrid():
                return intake.has_grid()
            case _Status():
                return intake.status()
            case _Record(load, facts):
                return intake.record_load(load, facts)
            case _Undo(load):
                intake.undo(load)
            case _Prefix(source):
                return intake.id_prefix(source)
            case _Stamp(digest, stamp, load):
                return intake.first_stamp(digest, stamp, load)
            case _Accept(kind, provider, origin, row_bytes):
                intake.wait_for_room(seconds=10)
                rows, rejected = from_arrow(payload[:row_bytes]), from_arrow(payload[row_bytes:])
                if not rows.schema.items() <= SCHEMAS[kind].items() or rejected.schema != REJECTED:
                    raise KeyError(kind)
                rows = conformed(rows, SCHEMAS[kind])
                return intake.accept(Batch(kind, rows, rejected, provider), origin)
            case _Rule(name, value, load):
                rule = _RULES[name]
                intake.set_rule(rule, msgspec.convert(value, type(rule.default)), load)
            case _Snapshot(extent, load):
                return intake.take_snapshot(extent, load)
            case _Loading(seconds):
                intake.set_loading(min(max(seconds, 0), 60))
    except (KeyError, msgspec.DecodeError, pl.exceptions.ComputeError):
        raise InputError("this `landpulse ingest` is not of the same release as the map") from None
    return None
