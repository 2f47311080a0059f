"""What undo and erasure leave beside the journals: dead letters, and Redis's own files."""

import base64
import logging
import time
from collections.abc import Mapping
from typing import Any

import msgspec
import polars as pl
import redis
from msgspec.structs import replace

from landpulse_features.places import Withdrawn
from landpulse_shared.errors import InputError
from landpulse_shared.messages import Topic, decode, encode, from_arrow, to_arrow
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.dead_letters import Letter
from landpulse_shared.store.documents import UNDOABLE, digest_of
from landpulse_shared.store.journals import place_events, without
from landpulse_shared.store.offsets import Positions

__all__ = ["Purge", "sweep_letters", "withdrawn"]

log = logging.getLogger(__name__)

# A request that was under way during an erasure may leave a trace, so there is a second pass.
_AGAIN_AFTER = 3600


def withdrawn(store: Store) -> Withdrawn:
    """What the map's documents have taken back."""
    loads, users = store.documents.undone(), store.forgotten()
    latest = max((int(load.name) for load in store.documents.of(DocumentKind.LOAD)), default=0)
    # In tens, since each step sweeps the journals; and ten behind, for an undo that is on its way.
    sealed = max((latest - UNDOABLE) // 10 * 10 - 10, 0)
    digest = digest_of(msgspec.json.encode([sorted(loads), sealed]) + users.tobytes())
    return Withdrawn(loads, users, sealed, digest if loads or len(users) or sealed else "")


def sweep_letters(store: Store, withdrawn: Withdrawn) -> None:
    letters, erased = store.letters.newest(), set(map(str, withdrawn.users.tolist()))
    undone = [one for one in letters if one.load in withdrawn.loads]
    shared = [
        replace(one, load=max(others))
        for one in undone
        if (others := set(one.loads or ()) - withdrawn.loads)
    ]
    store.letters.replace(shared)
    gone = {one.id for one in undone} - {one.id for one in shared}
    gone |= {one.id for one in letters if one.visitor in erased}
    store.letters.withdraw(list(gone))
    batches = (one for one in letters if one.kind == Topic.CHECKINS and one.id not in gone)
    store.letters.replace([swept for one in batches if (swept := _batch_without(one, withdrawn))])


def _batch_without(letter: Letter, withdrawn: Withdrawn) -> Letter | None:
    """A letter that holds a whole message, without the erased visitors. None for any other."""
    if not (len(withdrawn.users) and letter.record) or letter.record.startswith("{"):
        return None
    try:
        header, payload = decode(base64.b64decode(letter.record))
        if header.get("kind") == "places":
            rows = without(place_events(payload), (), withdrawn.users)
        else:
            theirs = pl.col("user").is_in(pl.Series(withdrawn.users).implode())
            rows = from_arrow(payload).filter(~theirs)
    except (InputError, OSError, pl.exceptions.PolarsError):
        return replace(letter, record=None)  # there is no telling whose visits it holds
    return replace(letter, record=base64.b64encode(encode(header, to_arrow(rows))).decode())


class Purge:
    """Has Redis write its files afresh, once no partition holds an erased visitor."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._goal, self._done = ("", False), ("", False)
        self._accepted: Positions = {}
        self._steps: list[str] | None = None  # the commands left to run
        self._running: str | None = None

    def tick(self, withdrawn: Withdrawn) -> None:
        """`withdrawn` must be as of the present revision of the documents."""
        store = self._store
        if not len(withdrawn.users):
            return
        latest = store.documents.of(DocumentKind.FORGET)[-1].stamp / 1e6
        goal = store.erasures(), time.time() - latest > _AGAIN_AFTER
        if goal == self._done and store.redis.exists(store.keys.purged):
            return
        if goal != self._goal:
            self._goal, self._steps, self._running = goal, None, None
            self._accepted = store.offsets.read()
        if self._steps is None and self._gone_from_memory(withdrawn):
            sweep_letters(store, withdrawn)
            self._steps = ["BGREWRITEAOF", "BGSAVE"]
        if self._steps is not None and self._rewritten(self._steps):
            store.redis.set(store.keys.purged, goal[0])
            self._done, self._goal = goal, ("", False)

    def _gone_from_memory(self, withdrawn: Withdrawn) -> bool:
        store = self._store
        if len(store.forgotten()) != len(withdrawn.users):
            return False
        applied, tallies = store.offsets.read(), store.features.tallies()
        delivered = (
            applied.get(("features", topic, partition), -1) >= offset
            for (reader, topic, partition), offset in self._accepted.items()
            if not reader and topic == Topic.CHECKINS
        )
        swept = [tally for tally in tallies.values() if tally.swept == withdrawn.digest]
        return all(delivered) and len(swept) == store.partitions

    def _rewritten(self, steps: list[str]) -> bool:
        """Takes the next step if Redis is free to. True once there is none left."""
        client = self._store.redis
        try:
            state = client.info("persistence")
            if any(state[name] for name in _BUSY):
                return False
            if self._running and state[_OUTCOMES[self._running]] == "ok":
                steps.remove(self._running)
            steps[:] = [step for step in steps if _has_file(step, state, client)]
            self._running = None
            if steps:
                client.execute_command(steps[0])
                self._running = steps[0]
        except redis.ResponseError as error:
            if "in progress" in str(error):
                return False
            log.warning("to finish an erasure, run %s on Redis yourself: %s", steps, error)
            return True
        return not steps


_BUSY = "aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress"
_OUTCOMES = {"BGREWRITEAOF": "aof_last_bgrewrite_status", "BGSAVE": "rdb_last_bgsave_status"}


def _has_file(step: str, state: Mapping[str, Any], client: Any) -> bool:
    if step == "BGREWRITEAOF":
        return bool(state["aof_enabled"])
    return bool(state.get("rdb_saves") or client.config_get("save")["save"])
