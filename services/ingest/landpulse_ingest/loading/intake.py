"""The way into a map: every batch, from a file, a request or a raw topic, passes through here."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_ingest.loading.dead_letters import letters_of
from landpulse_ingest.loading.events import EventConverter, Origin, Verdict
from landpulse_ingest.loading.hashes import hashed_users
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.state.identities import clash, id_prefix, marks
from landpulse_ingest.state.loads import Loads
from landpulse_ingest.state.placement import MapSettings, Placement
from landpulse_ingest.state.snapshots import Closures, Extent, MapBefore
from landpulse_shared import metrics
from landpulse_shared.bus import Bus, batches
from landpulse_shared.errors import Busy, Conflict
from landpulse_shared.grid import Floats
from landpulse_shared.messages import Topic, filled, to_arrow
from landpulse_shared.sources import OWN, source_key
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.dead_letters import general_reasons
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.facts import LoadFacts, ShapeFacts
from landpulse_shared.store.offsets import documents_behind
from landpulse_shared.store.rules import Rule
from landpulse_shared.taxonomy import Taxonomy
from landpulse_shared.workers.status import Status, read_status

__all__ = [
    "MAX_LISTED",
    "Intake",
    "LoadTarget",
    "Outcome",
    "Problem",
    "Receipt",
    "outcome_of",
    "positions",
]

T = TypeVar("T")
_Citing = Callable[[pl.DataFrame], pl.DataFrame]
MAX_LISTED = 100  # errors and unknown categories in one receipt


class Problem(msgspec.Struct):
    line: int | None
    reason: str


class Receipt(msgspec.Struct):
    accepted: int
    rejected: int
    errors: list[Problem]
    unknown_categories: dict[str, int]


class Outcome(Receipt):
    """With what a load needs to account for every row."""

    reasons: dict[str, int]  # for the rejections, without the values that they quote
    left_out: list[int]  # the positions of the batch's rows that were rejected or excluded


def outcome_of(batch: Batch, verdict: Verdict) -> Outcome:
    rejected, left_out = verdict.rejected, verdict.left_out
    errors, reasons = [], {}
    if len(rejected):
        listed = rejected.sort("line").head(MAX_LISTED).select("line", "reason")
        errors = [Problem(*row) for row in listed.iter_rows()]
        reasons = dict(general_reasons(rejected["reason"]).value_counts().iter_rows())
    commonest = sorted(verdict.unknown_counts().items(), key=lambda item: (-item[1], item[0]))
    accepted = len(batch.rows) - len(left_out)
    return Outcome(accepted, len(rejected), errors, dict(commonest[:MAX_LISTED]), reasons, left_out)


class LoadTarget(Protocol):
    """What loading needs of a map, whether it is in this process or behind HTTP."""

    def require(self, settings: MapSettings) -> None: ...
    def has_grid(self) -> bool: ...
    def status(self) -> Status: ...
    def record_load(self, load: int, facts: LoadFacts) -> int: ...
    def undo(self, load: int) -> None: ...
    def id_prefix(self, source: str) -> str: ...
    def first_stamp(self, digest: str, stamp: int, load: int) -> int: ...
    def wait_for_room(self, seconds: float) -> None: ...
    def accept(self, batch: Batch, origin: Origin) -> Outcome: ...
    def set_rule(self, rule: Rule[T], value: T, load: int = 0) -> None: ...
    def take_snapshot(self, extent: Extent, load: int) -> Closures: ...
    def set_loading(self, seconds: int) -> None: ...


def positions(batch: Batch) -> Floats:
    """A longitude and latitude for each row that has any."""
    if "geometry" in batch.rows:
        shapes = shapely.from_wkb(batch.rows["geometry"].drop_nulls().to_numpy())
        return shapely.bounds(shapes)[:, :2]
    if not batch.rows["lon"].count():
        return np.empty((0, 2))
    return batch.rows.select("lon", "lat").drop_nulls().to_numpy()


class _Withdrawn(NamedTuple):
    revision: bytes | None  # of the documents that say so
    loads: frozenset[int]
    users: NDArray[np.uint64]


class Intake:
    def __init__(self, store: Store, bus: Bus, secret: str, max_backlog: int) -> None:
        self._store, self._bus, self._secret, self._max_backlog = store, bus, secret, max_backlog
        self.placement = Placement(store, bus)
        self.loads = Loads(store, bus, self.placement.fix)
        self._before = MapBefore(store, bus, 0)
        self._taxonomy: Taxonomy | None = None
        self._lock = threading.Lock()
        self._withdrawn = _Withdrawn(None, frozenset(), np.empty(0, np.uint64))

    def has_grid(self) -> bool:
        return self._store.has_grid()

    def taxonomy(self) -> Taxonomy:
        """The map's, or the one that it will have if no other is named."""
        if self._taxonomy is None and (stored := self._store.documents.fixed("taxonomy")):
            return Taxonomy.from_json(stored)
        return Taxonomy.own() if self._taxonomy is None else self._taxonomy

    def status(self) -> Status:
        return read_status(self._store)

    def set_loading(self, seconds: int) -> None:
        self._store.set_loading(seconds)

    def require(self, settings: MapSettings) -> None:
        self._store.check()
        self.placement.release_if_empty()
        self.placement.require(settings)

    def record_load(self, load: int, facts: LoadFacts) -> int:
        if facts.finished and self._before.load == load:
            self._before = MapBefore(self._store, self._bus, 0)
        return self.loads.record(load, facts)

    def undo(self, load: int) -> None:
        self.loads.undo(str(load))

    def forget(self, users: list[str]) -> None:
        ids = pl.Series(users, dtype=pl.String)
        # As check-ins are read: trimmed, and with 12 for the 12.0 that pandas writes.
        trimmed = ids.str.strip_chars()
        spellings = pl.concat([ids, trimmed, trimmed.str.replace(r"^(\d+)\.0$", "$1")])
        self.loads.forget(hashed_users(spellings, self._secret).to_numpy())

    def id_prefix(self, source: str) -> str:
        key = source_key(source)
        upgraded = source != OWN and self._store.documents.fixed(f"unprefixed-{key}")
        return "" if upgraded else id_prefix(source)

    def first_stamp(self, digest: str, stamp: int, load: int) -> int:
        return self.loads.first_stamp(digest, stamp, load)

    def check_room(self) -> None:
        if self._bus.backlog() >= self._max_backlog:
            raise Busy(_BEHIND)

    def wait_for_room(self, seconds: float) -> None:
        """For files, which leave most of the backlog to live writers."""
        deadline = time.monotonic() + seconds
        while self._bus.backlog() > self._max_backlog // 4:
            if time.monotonic() > deadline:
                raise Busy(_BEHIND)
            time.sleep(0.02)

    def accept(self, batch: Batch, origin: Origin) -> Outcome:
        """Validate and publish. When this returns, the accepted events are durable."""
        return outcome_of(batch, self.take(batch, origin))

    def take(self, batch: Batch, origin: Origin, cited: _Citing | None = None) -> Verdict:
        """The same, for a batch of several senders. `cited` says whose its rejected rows were."""
        store = self._store
        if (revision := store.checked_revision()) != self._withdrawn.revision:
            self._withdrawn = _Withdrawn(revision, store.documents.undone(), store.forgotten())
        if origin.load in self._withdrawn.loads:
            raise Conflict(f"load {origin.load} has been undone")
        points = positions(replace(batch, rows=batch.rows.head(100)))
        if len(points) or self._withdrawn.loads:
            self.placement.release_if_empty(points)
        if origin.load or self.has_grid() or not len(positions(batch)):
            return self._take(batch, origin, cited)
        # The post that places a map is a load, so that a wrong one can be undone.
        facts = LoadFacts(time.time_ns() // 1000, [origin.name], [origin.source])
        load = self.loads.record(0, facts)
        verdict = self._take(batch, msgspec.structs.replace(origin, load=load), cited)
        counts: dict[str, int] = {batch.kind: len(batch.rows) - len(verdict.left_out)}
        self.loads.record(load, msgspec.structs.replace(facts, accepted=counts, finished=True))
        return verdict

    def _take(self, batch: Batch, origin: Origin, cited: _Citing | None) -> Verdict:
        publish = self._publish if batch.kind in ("places", "checkins") else self._publish_shapes
        verdict = publish(batch, origin, self._converter(batch, origin))
        metrics.EVENTS.labels(batch.kind).inc(len(batch.rows) - len(verdict.left_out))
        if len(verdict.rejected) and cited:
            verdict = replace(verdict, rejected=cited(verdict.rejected))
        if len(verdict.rejected) and not origin.hashed:  # if sent again, they have their letters
            letters = letters_of(batch, verdict.rejected, origin, self.taxonomy(), self._secret)
            erased = pl.Series(self._store.forgotten()).cast(pl.String).implode()
            theirs = pl.col("visitor").is_in(erased).fill_null(False)
            self._bus.reject(letters.filter(~theirs))
        return verdict

    def _publish(self, batch: Batch, origin: Origin, converter: EventConverter) -> Verdict:
        since, partitions = time.time(), self._store.partitions
        events = converter.events(batch, origin)
        if origin.guarded and batch.kind == "places":
            opened = events.places.filter(~pl.col("closed"))
            known = self._map_before(origin.load).known(opened["key"])
            if len(known) and (replaced := known.replaced_by(marks(opened))):
                raise clash(origin.name, replaced)
        if origin.source != OWN:
            self.placement.fix(f"source-{source_key(origin.source)}", origin.source.encode())
        self._bus.publish(
            [
                message
                for kind, rows in (("places", events.places), ("checkins", events.checkins))
                if len(rows)
                # An implied place travels with its check-ins, and expires with them.
                for message in batches(
                    Topic(batch.kind),
                    filled(rows),
                    rows["key"] % partitions,
                    {"kind": kind, "since": since, "load": origin.load},
                )
            ]
        )
        return events.verdict

    def set_rule(self, rule: Rule[T], value: T, load: int = 0) -> None:
        behind = documents_behind(self._store.offsets.read())
        rules = self._store.documents.rules()
        if load or behind or rule not in rules or rules[rule] != value:
            self._bus.publish_rule(rule, value, load)

    def take_snapshot(self, extent: Extent, load: int) -> Closures:
        return self._map_before(load).take_snapshot(extent)

    def _map_before(self, load: int) -> MapBefore:
        if (before := self._before).load != load:
            before = self._before = MapBefore(self._store, self._bus, load)
        return before

    def _publish_shapes(self, batch: Batch, origin: Origin, converter: EventConverter) -> Verdict:
        if not converter.grid:
            return Verdict(batch.rejected, list(range(len(batch.rows))))
        rows, verdict = converter.shapes(batch)
        content = to_arrow(rows, compressed=True)
        kind, name = DocumentKind(batch.kind), digest_of(content)
        if origin.label_part is not None:
            name = str(origin.label_part)
        elif kind is DocumentKind.LABELS:
            kind = DocumentKind.INPUT_LABELS
        if len(rows):
            facts = ShapeFacts(source_key(origin.source))
            self._bus.publish_document(kind, name, content, facts, origin.stamp, origin.load)
        return verdict

    def _converter(self, batch: Batch, origin: Origin) -> EventConverter:
        """The map's settings. The first batch that needs one sets it."""
        store = self._store
        with self._lock:
            if not self.placement.is_set() and len(points := positions(batch)):
                self.placement.set_around(points, origin.load)
            if self._taxonomy is None and "lon" in batch.rows and batch.rows["lon"].count():
                stored = self.placement.fix("taxonomy", Taxonomy.own().to_json())
                self._taxonomy = Taxonomy.from_json(stored)
        grid, tree = store.grid if store.has_grid() else None, self._taxonomy or Taxonomy.empty()
        return EventConverter(grid, store.timezone(), tree, self._secret, self._withdrawn.users)


_BEHIND = "the map is behind with what it has accepted; send this again shortly"
