"""A ledger made durable: a journal in Redis, and the slices derived from it."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
import polars as pl

from landpulse_features.activity import Checkins
from landpulse_features.ledger import Ledger
from landpulse_features.places import FeatureRules
from landpulse_features.storage.journal import Journal
from landpulse_features.storage.links import Matcher, parse_links, tiles_near
from landpulse_shared.bus import Bus
from landpulse_shared.grid import distinct
from landpulse_shared.messages import Change, Topic, to_arrow
from landpulse_shared.store import Store
from landpulse_shared.store.features import Tally
from landpulse_shared.store.journals import without
from landpulse_shared.store.results import write_fields

__all__ = ["Partition"]

_URGENT_CELLS = 100  # a larger change is a bulk load
_FEW_IDS = 10_000
_SWEEPING = 1_000_000  # the effort of one write, as in `Shown.take`


class Partition:
    """Every write replaces the fence, and fails with `Stale` if another worker has replaced it.
    After any exception the ledger may be ahead of Redis, and the object must be dropped."""

    def __init__(
        self, store: Store, bus: Bus, matcher: Matcher, number: int, feature_rules: FeatureRules
    ) -> None:
        self._store, self._bus, self._matcher, self.number = store, bus, matcher, number
        keys = self._keys = store.keys
        with store.redis.pipeline() as pipe:
            pipe.get(keys.fence(number)).get(keys.owed(number)).hgetall(keys.links(number))
            self.fence, owed, links, relinked = pipe.lrange(keys.relinked(number), 0, -1).execute()
        self.tally = store.features.tallies().get(number, Tally())
        ledger = self.ledger = Ledger(feature_rules, self.tally.horizon)
        self.journal = Journal(store, number, self._writing)
        self._since: dict[str, float] = {}  # by lane: when its oldest unshown event was accepted
        self._sources: set[int] = set()
        ledger.relink(parse_links(links))
        for events in self.journal.places():
            self._note_sources(events)
            ledger.add_places(events)
        for _, checkins in self.journal.checkins():
            ledger.add_checkins(checkins)
        ledger.assume_shown()
        self._least_ids = len(ledger)
        self._owed = set(np.frombuffer(owed or b"", "<i8").tolist())  # as stored
        ledger.doubt(self._owed)
        if relinked:  # their records still show where the links before these put them
            ledger.doubt(tiles_near(store.grid, map(int, relinked)).tolist())
        if self.fence and not self.follows(feature_rules):
            ledger.doubt([*ledger.tiles(), *store.features.tiles().tolist()])

    def follows(self, feature_rules: FeatureRules) -> bool:
        wanted = feature_rules.digest, feature_rules.withdrawn.digest
        return (self.tally.rules_digest, self.tally.swept) == wanted

    def outgrown(self) -> bool:
        """Whether most of its ids have aged out, which only loading it afresh lets go of."""
        return len(self.ledger) > 2 * max(self.ledger.needed(), self._least_ids, _FEW_IDS)

    def add_places(self, events: pl.DataFrame, accepted: float) -> None:
        withdrawn = self.ledger.feature_rules.withdrawn
        events = without(events, withdrawn.loads, withdrawn.users)
        if len(events := self.ledger.add_places(events)):
            self._note("places", accepted)
            self._note_sources(events)
            records = int(np.count_nonzero(self.ledger.places.of["recorded"]))
            self.journal.add_places(events, withdrawn, self.ledger.horizon, records)

    def add_checkins(self, checkins: Checkins, load: int, accepted: float) -> None:
        if load not in self.ledger.feature_rules.withdrawn.loads:
            checkins, new = self.ledger.add_checkins(checkins)
            if new.any():
                self._note("activity", accepted)
            self.journal.add_checkins(checkins, new, load)

    def follow(self, revision: str, feature_rules: FeatureRules, horizon: int) -> None:
        """Take up the map's current rules, and drop what has been withdrawn or has aged out."""
        ledger, journal, withdrawn = self.ledger, self.journal, feature_rules.withdrawn
        aged, swept, lost = horizon != ledger.horizon, False, np.empty(0, np.uint64)
        if sweeping := self.tally.swept != withdrawn.digest:
            if journal.sweep_places(withdrawn, horizon):
                ledger.replace_places(journal.places())
                swept = True
            swept |= bool(len(lost := journal.sweep_checkins(withdrawn)))
        if swept or (feature_rules.digest, horizon) != (
            ledger.feature_rules.digest,
            ledger.horizon,
        ):
            checkins = (part for _, part in journal.checkins())
            ledger.recount(feature_rules, horizon, checkins, lost)
        ledger.feature_rules = feature_rules
        if sweeping:
            self.tally.newest = ledger.newest
            while ledger.owed():  # so that no slice is left with a trace of what has gone
                self.show(counts=True, effort=_SWEEPING)
        self.tally.revision, self.tally.swept = revision, withdrawn.digest
        with self._writing() as pipe:
            if aged:
                journal.drop_before(horizon, pipe)

    def relink(self) -> None:
        """Take up what the matcher has found since the last time."""
        redis, queue = self._store.redis, self._keys.relinked(self.number)
        if queued := redis.lrange(queue, 0, -1):
            tiles = list(set(map(int, queued)))
            links = redis.hmget(self._keys.links(self.number), tiles)
            self.ledger.relink(parse_links(dict(zip(tiles, links, strict=True))))
            with self._writing() as pipe:
                pipe.ltrim(queue, len(queued), -1)

    def show(self, counts: bool = False, effort: int = 0) -> int:
        """Write an update, publish its changed cells, and only then stop owing them. Gives how
        many there were."""
        ledger, keys, number = self.ledger, self._keys, self.number
        update = ledger.update(counts, effort)
        with self._writing() as pipe:
            for facet, tiles in update.slices.items():
                for tile, rows in tiles.items():
                    if rows is None:
                        pipe.hdel(keys.facet(facet, tile), number)
                    else:
                        pipe.hset(keys.facet(facet, tile), number, to_arrow(rows))
            write_fields(pipe, keys.counts(number), update.counts)
            write_fields(pipe, keys.hours(number), update.hours)
            write_fields(pipe, keys.parts(number), update.parts)
            if changed := update.slices.get("places", {}) | update.slices["records"]:
                pipe.hset(keys.tiles, mapping=dict.fromkeys(changed, secrets.token_hex(8)))
        moves = self._since.pop("places", time.time())
        since = min(moves, self._since.get("activity", moves))
        if effort and not ledger.shown.midway():
            self._since.pop("activity", None)
        self._matcher.mark(update.slices["records"], moves)
        changes = update.changes
        moved = changes["change"].to_numpy() & Change.PLACES.value != 0
        urgent = moved & (0 < moved.sum() <= _URGENT_CELLS and not self._store.loading())
        for rows, when, lane in ((urgent, moves, True), (~urgent, since, False)):
            if rows.any():
                chosen = changes if rows.all() else changes.filter(rows)
                self._bus.publish_cells(Topic.CELLS, chosen, when, urgent=lane)
        ledger.stop_owing()
        if ledger.owed() != self._owed:
            with self._writing():
                pass
        return len(changes)

    def _note(self, lane: str, accepted: float) -> None:
        self._since.setdefault(lane, accepted)
        self.tally.accepted = max(self.tally.accepted, accepted)

    def _note_sources(self, events: pl.DataFrame) -> None:
        found = set(distinct(events["source"].to_numpy()[~events["closed"].to_numpy()]).tolist())
        if new := found - self._sources - self.ledger.feature_rules.sources:
            self._store.features.add_sources(new)
            self._sources |= new

    @contextmanager
    def _writing(self) -> Iterator[Any]:
        """One atomic write, which also records the totals and the work that is still owed."""
        ledger, number, tally = self.ledger, self.number, self.tally
        owed = ledger.owed()
        tally.places, tally.checkins = ledger.shown.open_places, ledger.checkins()
        tally.unplaced, tally.newest = ledger.unplaced, max(ledger.newest, tally.newest)
        tally.horizon, tally.rules_digest, tally.owing = (
            ledger.horizon,
            ledger.feature_rules.digest,
            bool(owed),
        )
        fence = secrets.token_hex(8).encode()
        with self._store.fenced({self._keys.fence(number): self.fence}) as pipe:
            yield pipe
            pipe.set(self._keys.fence(number), fence)
            if differs := owed != self._owed:
                pipe.set(self._keys.owed(number), np.fromiter(owed, "<i8").tobytes())
            pipe.hset(self._keys.tallies, number, msgspec.json.encode(tally))
        self.fence, self._owed = fence, set(owed) if differs else self._owed
