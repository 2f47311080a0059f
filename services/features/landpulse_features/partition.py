"""A ledger made durable: an append-only journal in Redis, and the slices derived from it."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.activity import CHECKIN
from landpulse_features.ledger import Ledger
from landpulse_features.places import FeatureRules
from landpulse_shared.bus import Bus
from landpulse_shared.messages import Change, Topic, from_arrow, to_arrow
from landpulse_shared.store import Store
from landpulse_shared.store.features import Tally

__all__ = ["Partition"]

_URGENT_CELLS = 100  # a larger change is a bulk load
_ENTRY_ROWS = 50_000


class Partition:
    """Every write replaces the fence, and fails with `Stale` if another worker has replaced it.
    After any exception the ledger may be ahead of Redis, and the object must be dropped."""

    def __init__(self, store: Store, bus: Bus, number: int, feature_rules: FeatureRules) -> None:
        self._store, self._bus, self._number, self._keys = store, bus, number, store.keys
        self.fence, owed = store.redis.mget(self._keys.fence(number), self._keys.owed(number))
        self.tally = store.features.tallies().get(number, Tally())
        self.ledger = Ledger(feature_rules, self.tally.horizon)
        self._place_entries = self._place_rows = self._unshown = 0
        self._since: dict[str, float] = {}  # by lane: when its oldest unshown event was accepted
        for entries in self._entries("places"):
            self._place_entries += len(entries)
            events = pl.concat(map(from_arrow, entries))
            self._place_rows += len(events)
            self.ledger.add_places(events)
        for checkins in self._checkins():
            self.ledger.add_checkins(checkins)
        self.ledger.assume_shown()
        self.ledger.doubt(np.frombuffer(owed or b"", "<i8").tolist())
        if self.tally.rules_digest != feature_rules.digest:
            self.ledger.doubt()

    def add_places(self, events: pl.DataFrame, accepted: float) -> None:
        if (winners := self.ledger.add_places(events)).is_empty():
            return
        self._note("places", accepted)
        self._place_entries += 1
        self._place_rows += len(winners)
        journal, size = self._keys.journal("places", self._number), len(self.ledger)
        with self._writing() as pipe:
            if self._place_rows > 2 * size + 10_000 or self._place_entries > 1000 + size // 100:
                winners = self.ledger.standing()
                self._place_entries, self._place_rows = 1, len(winners)
                pipe.delete(journal)
            for part in winners.iter_slices(_ENTRY_ROWS):
                pipe.hset(journal, secrets.token_hex(8), to_arrow(part))

    def add_checkins(self, checkins: NDArray[np.void], accepted: float) -> None:
        if len(new := self.ledger.add_checkins(checkins)):
            self._note("activity", accepted)
            journal = self._keys.journal("checkins", self._number)
            with self._writing() as pipe:
                pipe.hset(journal, f"{new['time'].max()}/{secrets.token_hex(6)}", new.tobytes())

    def follow(self, revision: str, feature_rules: FeatureRules, horizon: int) -> None:
        """Take up the map's current rules, and drop the journal entries that have aged out."""
        aged: list[bytes] = []
        journal = self._keys.journal("checkins", self._number)
        if horizon != self.ledger.horizon:
            entries = self._store.redis.hkeys(journal)
            aged = [entry for entry in entries if int(entry.partition(b"/")[0]) < horizon]
        if (feature_rules.digest, horizon) != (
            self.ledger.feature_rules.digest,
            self.ledger.horizon,
        ):
            self.ledger.recount(feature_rules, horizon, self._checkins())
        self.tally.revision = revision
        with self._writing() as pipe:
            if aged:
                pipe.hdel(journal, *aged)

    def show(self, visited: int) -> None:
        """Write slices, publish the changed cells, and only then stop owing them."""
        ledger, owed = self.ledger, self._owed()
        update = ledger.update(visited)
        with self._writing(owed) as pipe:
            for facet, tiles in update.slices.items():
                for tile, rows in tiles.items():
                    if rows is None:
                        pipe.hdel(self._keys.facet(facet, tile), self._number)
                    else:
                        pipe.hset(self._keys.facet(facet, tile), self._number, to_arrow(rows))
            if changed := update.slices["places"]:
                pipe.hset(self._keys.tiles, mapping=dict.fromkeys(changed, secrets.token_hex(8)))
        moves = since = self._since.pop("places", time.time())
        if visited:
            since = min(moves, self._since.get("activity", moves))
            self._unshown -= visited
            if self._unshown <= 0 or not ledger.visited:  # a round of the visited tiles is complete
                self._since.pop("activity", None)
                self._unshown = len(ledger.visited)
        moved = pl.col("change") & Change.PLACES.value != 0
        few = len(update.changes.filter(moved)) <= _URGENT_CELLS
        urgent = moved if few and not self._store.loading() else pl.lit(False)
        self._bus.publish_cells(Topic.CELLS, update.changes.filter(urgent), moves, urgent=True)
        self._bus.publish_cells(Topic.CELLS, update.changes.filter(~urgent), since, urgent=False)
        with self._writing():
            pass

    def _note(self, lane: str, accepted: float) -> None:
        self._since.setdefault(lane, accepted)
        self.tally.accepted = max(self.tally.accepted, accepted)

    def _owed(self) -> list[int]:
        return list(self.ledger.moved.union(self.ledger.visited, self.ledger.doubted))

    @contextmanager
    def _writing(self, owed: list[int] | None = None) -> Iterator[Any]:
        """One atomic write, which also records the totals and the work that is still owed."""
        ledger, number, tally = self.ledger, self._number, self.tally
        owed = self._owed() if owed is None else owed
        tally.places, tally.checkins = ledger.open_places, len(ledger.visits)
        tally.unplaced, tally.newest = ledger.unplaced, max(ledger.newest, tally.newest)
        tally.horizon, tally.rules_digest, tally.owing = (
            ledger.horizon,
            ledger.feature_rules.digest,
            bool(owed),
        )
        fence = secrets.token_hex(8).encode()
        with self._store.fenced(self._keys.fence(number), self.fence) as pipe:
            yield pipe
            pipe.set(self._keys.fence(number), fence)
            pipe.set(self._keys.owed(number), np.array(owed, "<i8").tobytes())
            pipe.hset(self._keys.tallies, number, msgspec.json.encode(tally))
        self.fence = fence

    def _entries(self, kind: str) -> Iterator[list[bytes]]:
        journal, cursor = self._keys.journal(kind, self._number), None
        while cursor != 0:
            cursor, entries = self._store.redis.hscan(journal, cursor or 0, count=32)
            if entries:
                yield list(entries.values())

    def _checkins(self) -> Iterator[NDArray[np.void]]:
        return (np.frombuffer(b"".join(entries), CHECKIN) for entries in self._entries("checkins"))
