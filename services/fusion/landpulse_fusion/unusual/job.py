"""Looks for unusual activity in the background, and publishes what has changed."""

from typing import Any

import msgspec

from landpulse_fusion.background import BackgroundJob
from landpulse_fusion.history import advance_sequence
from landpulse_fusion.unusual.detector import Detector
from landpulse_fusion.unusual.events import Event
from landpulse_fusion.unusual.visits import Rewritten, VisitReader
from landpulse_shared.bus import Bus
from landpulse_shared.messages import Topic
from landpulse_shared.store import Stale, Store
from landpulse_shared.store.due import Claim
from landpulse_shared.store.offsets import Positions, lag
from landpulse_shared.store.unusual import EVENTS_KEPT
from landpulse_shared.workers.backlog import Backlog
from landpulse_shared.workers.pace import Pace

__all__ = ["UnusualJob"]

_LONGEST_LULL = 3  # seconds
_EVENTS_A_MESSAGE = 20


class UnusualJob(BackgroundJob):
    def __init__(self, store: Store, bus: Bus) -> None:
        super().__init__(store, bus, "unusual")
        self._pace = Pace(rest=9, least=0.5)
        self._backlog = Backlog(store, lambda store: not store.features_settled())
        self._accepted: Positions = {}
        self._held: tuple[object, Detector] | None = None
        self._features: dict[str, tuple[Event, bytes]] = {}

    def request(self, pipe: Any) -> None:
        if self._store.features.visited() or self._store.redis.exists(self._store.keys.unusual):
            self.due.request(pipe)

    def tick(self, idle_for: float) -> None:
        rested = self._pace.ready() or idle_for > min(self._pace.took, _LONGEST_LULL)
        if rested and not self.running() and self.due.waiting([0]) and self._caught_up():
            self._accepted = {}
            self._backlog.start_over()
            self.start(self._run)

    def _caught_up(self) -> bool:
        """Half a file, or the places of a partition that is behind, would look like a drop."""
        now = self._store.offsets.read()
        self._accepted = self._accepted or {at: n for at, n in now.items() if not at[0]}
        applied = {at: n for at, n in now.items() if at[0]}
        return not (lag(applied | self._accepted)["features"] or self._backlog.holds_back())

    def _run(self, claim: Claim) -> None:
        with self._pace.working():
            try:
                events = self._events()
            except Rewritten:
                return  # the claim stands, for a new detector
        self._publish(claim, self._rendered(events))
        self.due.finish(claim)

    def _events(self) -> list[Event]:
        store, held, self._held = self._store, self._held, None  # in case this raises
        if not store.has_grid():
            return []
        horizon = max((tally.horizon for tally in store.features.tallies().values()), default=0)
        basis = grid, timezone, _ = store.grid, store.timezone() or "UTC", horizon
        if not held or held[0] != basis:
            held = basis, Detector(VisitReader(store, timezone, horizon), grid, timezone)
            self._features = {}
        events = held[1].events()
        self._held = held
        return events

    def _rendered(self, events: list[Event]) -> dict[str, bytes]:
        before, self._features = self._features, {}
        for event in events:
            was, feature = before.get(event.id, (None, b""))
            if was != event:
                feature = msgspec.json.encode(event.to_feature(self._store.grid))
            self._features[event.id] = event, feature
        return {name: feature for name, (_, feature) in self._features.items()}

    def _publish(self, claim: Claim, features: dict[str, bytes]) -> None:
        keys, stored = self._store.keys, self._stored()
        new = {name: one for name, one in features.items() if stored.get(name) != one}
        gone = sorted(stored.keys() - features.keys())
        if not (new or gone):
            return
        # Announced first: a worker that dies in between leaves the next one to say it again.
        self._announce([*new, *gone], features)
        try:
            with self.due.writing(claim) as pipe:
                if new:
                    pipe.hset(keys.unusual, mapping=new)
                if gone:
                    pipe.hdel(keys.unusual, *gone)
                advance_sequence(pipe, keys, keys.unusual_changed, [*new, *gone])
                pipe.zremrangebyrank(keys.unusual_changed, 0, -2 * EVENTS_KEPT - 1)
        except Stale:  # its successor has had the last word, in Redis
            self._announce([*new, *gone], self._stored())
            raise

    def _stored(self) -> dict[str, bytes]:
        found = self._store.redis.hgetall(self._store.keys.unusual)
        return {name.decode(): one for name, one in found.items()}

    def _announce(self, names: list[str], features: dict[str, bytes]) -> None:
        told = [msgspec.Raw(features[name]) for name in names if name in features]
        gone = [name for name in names if name not in features]
        messages: list[dict[str, Any]] = [
            {"unusual": told[at : at + _EVENTS_A_MESSAGE], "withdrawn": [] if at else gone}
            for at in range(0, max(len(told), 1), _EVENTS_A_MESSAGE)
        ]
        self._bus.announce(Topic.CHANGES, [(0, msgspec.json.encode(one)) for one in messages])
