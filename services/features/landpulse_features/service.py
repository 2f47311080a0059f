"""Places, check-ins and documents in; per-cell features in Redis and changed cells out."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
import polars as pl

from landpulse_features.activity import CHECKIN
from landpulse_features.partition import Partition
from landpulse_features.places import FeatureRules
from landpulse_shared.bus import Bus
from landpulse_shared.messages import Message, Snapshot, Topic, decode, encode, from_arrow
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.features import horizon
from landpulse_shared.store.rules import MIX_SOURCES, OTHER_PROVIDER, WINDOW
from landpulse_shared.workers.pace import Pace

__all__ = ["FeatureService"]

_LULL = 0.3  # seconds without a message after which nothing is put off
_TILES_AT_ONCE, _TILES_IN_A_LULL = 24, 400  # of activity; place changes wait for them
_KEPT_UNOWNED = 30  # seconds: a partition often comes straight back after a rebalance


class FeatureService:
    name = "features"

    def __init__(self, store: Store, bus: Bus) -> None:
        self._store, self._bus = store, bus
        self._partitions: dict[int, Partition] = {}
        self._used: dict[int, float] = {}
        self._revision: str | None = None
        self._feature_rules, self._window = FeatureRules(), WINDOW.default
        self._heard = 0.0
        # While events flow, activity is written a few tiles at a time, for a sixth of the time.
        self._moves, self._activity = Pace(rest=1), Pace(rest=5, least=0.05)

    def handle(self, messages: Sequence[Message]) -> None:
        decoded = [decode(message.body) for message in messages]
        self._heard = time.monotonic()
        if messages[0].topic is Topic.DOCUMENTS:
            self._receive(decoded)
            return
        self._read_rules()
        self._drop_outdated()  # a ledger that is ahead of Redis would take events for repeats
        with self._partition(messages[0].partition) as partition:
            for kind in ("places", "checkins"):
                if lane := [(h["since"], rows) for h, rows in decoded if h.get("kind") == kind]:
                    events = pl.concat(from_arrow(rows) for _, rows in lane)
                    if kind == "places":
                        partition.add_places(events, lane[0][0])
                    else:
                        partition.add_checkins(_packed(events), lane[0][0])

    def work(self, partitions: Collection[int]) -> bool:
        self._read_rules()
        self._drop_outdated()
        if loading := self._store.loading():
            self._heard = 0  # the lull begins as soon as the load ends
        lull = time.monotonic() - self._heard > _LULL and not loading
        if lull or self._moves.ready():
            with self._moves.working():
                for number in partitions:
                    with self._partition(number) as partition:
                        if partition.ledger.moved or partition.ledger.doubted:
                            partition.show(visited=0)
        if not (lull or self._activity.ready()):
            return False
        with self._activity.working():
            share = (_TILES_IN_A_LULL if lull else _TILES_AT_ONCE) // max(len(partitions), 1)
            return self._catch_up(partitions, 0 if loading else max(share, 1)) and lull

    def _catch_up(self, partitions: Collection[int], tiles: int) -> bool:
        """Follow the rules and show some activity. True if there is more to show."""
        rules = str(self._revision), horizon(self._store.features.tallies().values(), self._window)
        more = False
        for number in partitions:
            with self._partition(number) as partition:
                if (partition.tally.revision, partition.tally.horizon) != rules:
                    partition.follow(rules[0], self._feature_rules, rules[1])
                if tiles and partition.tally.owing:
                    partition.show(visited=tiles)
                more |= partition.tally.owing
        return more

    def _receive(self, chunks: list[tuple[dict[str, Any], bytes]]) -> None:
        whole = (self._store.documents.receive(*chunk) for chunk in chunks if chunk[0])
        kinds = {document.kind for document in whole if document}
        self._bus.publish([(Topic.CELLS, 0, encode({"document": kind})) for kind in sorted(kinds)])

    def _read_rules(self) -> None:
        store, documents = self._store, self._store.documents
        if (revision := documents.revision()) == self._revision:
            return
        rules, snapshots = documents.rules(), documents.of(DocumentKind.SNAPSHOT)
        grid, timezone = store.grid if store.has_grid() else None, store.timezone() or "UTC"
        osm_yields = rules[OTHER_PROVIDER] and not rules[MIX_SOURCES]
        digest = digest_of(msgspec.json.encode([grid, timezone, osm_yields, snapshots]))
        if digest != self._feature_rules.digest:
            read = (msgspec.msgpack.decode(documents.read(s), type=Snapshot) for s in snapshots)
            self._feature_rules = FeatureRules(grid, timezone, osm_yields, tuple(read), digest)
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
        partition = partition or Partition(self._store, self._bus, number, self._feature_rules)
        if partition.tally.rules_digest != self._feature_rules.digest:
            partition.follow(str(self._revision), self._feature_rules, partition.tally.horizon)
        yield partition
        self._partitions[number], self._used[number] = partition, time.monotonic()


def _packed(events: pl.DataFrame) -> np.ndarray:
    rows = np.empty(len(events), CHECKIN)
    for name in events.columns:
        rows[name] = events[name].to_numpy()
    return rows
