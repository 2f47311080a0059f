"""Places, check-ins and documents in; per-cell features in Redis and changed cells out."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import msgspec
import numpy as np
import polars as pl

from landpulse_features.places import FeatureRules
from landpulse_features.storage.checkpoints import Checkpoints
from landpulse_features.storage.links import Matcher
from landpulse_features.storage.partition import Partition
from landpulse_features.storage.purging import Purge, sweep_letters, withdrawn
from landpulse_shared.bus import Bus
from landpulse_shared.messages import CHECKIN, Message, Topic, decode, encode, from_arrow
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.facts import UndoFacts
from landpulse_shared.store.features import FACETS, horizon
from landpulse_shared.store.journals import place_events
from landpulse_shared.store.rules import MIX_SOURCES, WINDOW
from landpulse_shared.workers.pace import Pace
from landpulse_shared.workers.urgency import hurrying

__all__ = ["FeatureService"]

_LULL = 0.3  # seconds without a message after which nothing is put off
# How much activity is written at once, as `Shown.take` has it. Place changes wait for that.
_EFFORT, _EFFORT_IN_A_LULL = 25_000, 400_000
_FEW_MOVES = 1000  # are written at once; more are a load, which gathers
_COUNTING, _COUNTED_A_SECOND = 0.7, 14_000  # seconds between writes of counts; cells
_GRACE = 0.3  # seconds for which counts that are due wait for a turn in which no place has moved
_KEPT_UNOWNED = 30  # seconds: a partition often comes straight back after a rebalance


class FeatureService:
    name, by_partition = "features", True

    def __init__(self, store: Store, bus: Bus) -> None:
        self._store, self._bus = store, bus
        self._partitions: dict[int, Partition] = {}
        self._used: dict[int, float] = {}
        self._revision: str | None = None
        self._feature_rules, self._window = FeatureRules(), WINDOW.default
        self._heard = 0.0
        # While events flow, activity is written a few cells at a time, for a tenth of the time.
        self._activity = Pace(rest=9, least=0.05)
        # Nothing is scored until a load ends, so until then only the totals are worth showing.
        self._moves, self._loaded = Pace(rest=3), Pace(rest=20, least=1)
        self._next_count = 0.0
        self._matcher, self._matching = Matcher(store), Pace(rest=3)
        self._checkpoints, self._purge = Checkpoints(store, bus), Purge(store)
        self._upkeep = Pace(rest=0, least=0.2)

    def handle(self, messages: Sequence[Message]) -> None:
        decoded = [decode(message.body) for message in messages]
        self._heard = time.monotonic()
        if messages[0].topic is Topic.DOCUMENTS:
            self._receive(decoded)
            return
        self._read_rules()
        self._drop_outdated()  # a ledger that is ahead of Redis would take events for repeats
        with self._partition(messages[0].partition) as partition:
            if lane := [(h["since"], rows) for h, rows in decoded if h.get("kind") == "places"]:
                events = pl.concat(place_events(rows) for _, rows in lane)
                with hurrying() if len(events) <= _FEW_MOVES else nullcontext():
                    partition.add_places(events, lane[0][0])
            checkins = [(h, rows) for h, rows in decoded if h.get("kind") == "checkins"]
            for load in {header.get("load", 0) for header, _ in checkins}:
                lane = [(h["since"], rows) for h, rows in checkins if h.get("load", 0) == load]
                events = pl.concat(from_arrow(rows) for _, rows in lane)
                partition.add_checkins(_packed(events), load, lane[0][0])

    def work(self, partitions: Collection[int]) -> bool:
        self._read_rules()
        self._drop_outdated()
        if loading := self._store.loading():
            self._heard = 0  # the lull begins as soon as the load ends
        lull = time.monotonic() - self._heard > _LULL and not loading
        moved = self._show_moves(partitions, lull, self._loaded if loading else self._moves)
        matched = False
        if self._feature_rules.several_sources and not loading and (lull or self._matching.ready()):
            with self._matching.working():
                matched = self._matcher.work(partitions)
        if self._upkeep.ready():
            with self._upkeep.working():
                self._keep_up(partitions)
        if not loading and (lull or time.monotonic() > self._next_count + moved * _GRACE):
            self._show_counts(partitions)
        if moved:  # the other services are waiting to take it from here
            return True
        if not (lull or self._activity.ready()):
            return matched
        with self._activity.working():
            effort = (_EFFORT_IN_A_LULL if lull else _EFFORT) // max(len(partitions), 1)
            return (self._catch_up(partitions, 0 if loading else effort) and lull) or matched

    def _show_moves(self, partitions: Collection[int], lull: bool, pace: Pace) -> bool:
        """True if there were a few, and it is not yet long since anything else was shown."""
        few, ready = False, lull or pace.ready()
        for number in partitions:
            with self._partition(number) as partition:
                if self._feature_rules.several_sources:
                    partition.relink()
                if 0 < (moves := partition.ledger.moves()) <= _FEW_MOVES:
                    with hurrying():
                        few |= bool(partition.show())
                elif moves and ready:
                    with pace.working():  # with their counts, so that they are written only once
                        partition.show(counts=True)
        return few and not self._activity.overdue()

    def _show_counts(self, partitions: Collection[int]) -> None:
        cells = 0
        for number in partitions:
            with self._partition(number) as partition:
                cells += partition.show(counts=True) if partition.ledger.uncounted() else 0
        if cells:
            self._next_count = time.monotonic() + max(_COUNTING, cells / _COUNTED_A_SECOND)

    def _keep_up(self, partitions: Collection[int]) -> None:
        for number in partitions:
            with self._partition(number) as partition:
                self._checkpoints.write_if_due(partition)
        if 0 in partitions:
            self._purge.tick(self._feature_rules.withdrawn)

    def _catch_up(self, partitions: Collection[int], effort: int) -> bool:
        """Follow the rules and show some activity. True if there is more to show."""
        rules = str(self._revision), horizon(self._store.features.tallies().values(), self._window)
        more = False
        for number in partitions:
            with self._partition(number) as partition:
                if behind := (partition.tally.revision, partition.tally.horizon) != rules:
                    partition.follow(rules[0], self._feature_rules, rules[1])
                if effort and partition.tally.owing:
                    partition.show(effort=effort)
                more |= partition.tally.owing
            if behind and partition.outgrown():
                del self._partitions[number]
        return more

    def _receive(self, chunks: list[tuple[dict[str, Any], bytes]]) -> None:
        whole = (self._store.documents.receive(*chunk) for chunk in chunks if chunk[0])
        kinds: set[str] = set()
        for document in filter(None, whole):
            # What a file brings again when it is sent again is not current, and changes nothing.
            news = not document.load or document in self._store.documents.of(document.kind)
            if news and document.kind not in (DocumentKind.LOAD, DocumentKind.CHECKPOINT):
                kinds.add(document.kind)
            if document.kind is DocumentKind.UNDO:
                kinds.update(document.facts(UndoFacts).kinds)
        if kinds & {DocumentKind.UNDO, DocumentKind.FORGET}:
            sweep_letters(self._store, withdrawn(self._store))
        self._bus.publish([(Topic.CELLS, 0, encode({"document": kind})) for kind in sorted(kinds)])

    def _read_rules(self) -> None:
        store, documents = self._store, self._store.documents
        if (revision := documents.revision()) == self._revision:
            return
        store.check()  # so that the grid is no older than the revision
        rules, held = documents.rules(), self._feature_rules
        grid, timezone = store.grid if store.has_grid() else None, store.timezone() or "UTC"
        sources, gone = frozenset(store.features.sources()), withdrawn(store)
        matching = len(sources) > 1, rules[MIX_SOURCES]
        basis = [grid, timezone, matching, documents.of(DocumentKind.SNAPSHOT), list(FACETS)]
        digest = digest_of(msgspec.json.encode(basis))
        snapshots = held.snapshots if digest == held.digest else tuple(store.snapshots())
        self._feature_rules = FeatureRules(grid, timezone, sources, snapshots, gone, digest)
        self._revision, self._window = revision, rules[WINDOW]

    def _drop_outdated(self) -> None:
        """Forget the ledgers that another worker has overtaken or now owns."""
        numbers = list(self._partitions)
        fences = self._store.redis.mget(map(self._store.keys.fence, numbers)) if numbers else []
        for number, fence in zip(numbers, fences, strict=True):
            unowned = time.monotonic() - self._used[number] > _KEPT_UNOWNED
            if unowned or fence != self._partitions[number].fence:
                del self._partitions[number]

    @contextmanager
    def _partition(self, number: int) -> Iterator[Partition]:
        """A partition under the current rules. If anything raises, it is loaded afresh."""
        partition = self._partitions.pop(number, None)
        rules = self._feature_rules
        partition = partition or Partition(self._store, self._bus, self._matcher, number, rules)
        if not partition.follows(rules):
            partition.follow(str(self._revision), rules, partition.tally.horizon)
        yield partition
        self._partitions[number], self._used[number] = partition, time.monotonic()


def _packed(events: pl.DataFrame) -> np.ndarray:
    rows = np.empty(len(events), CHECKIN)
    for name in events.columns:
        rows[name] = events[name].to_numpy()
    return rows
