"""What is remembered of a change to the map: its place in the sequence, and any new label."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from landpulse_shared.store import Store
from landpulse_shared.store.keys import Keys

__all__ = ["ADVANCE", "advance_sequence", "record_changes"]

LABELS_KEPT = 20  # for each cell
RECENT_KEPT = 1000

# The sequence is the clock in microseconds, so it keeps growing after a rebuild.
ADVANCE = """
local function advance(members)
  local now = redis.call('TIME')
  local sequence = math.max(now[1] * 1000000 + now[2], (redis.call('GET', KEYS[1]) or 0) + 1)
  sequence = string.format('%.0f', sequence)
  redis.call('SET', KEYS[1], sequence)
  for _, member in ipairs(members) do redis.call('ZADD', KEYS[2], sequence, member) end
end
"""


class _Label(msgspec.Struct):
    land_use: str | None = None
    land_use_confidence: float | None = None


def advance_sequence(pipe: Any, keys: Keys, changed: str, members: Iterable[int | str]) -> None:
    """Give some members of the sorted set `changed` the map's next sequence."""
    pipe.eval(f"{ADVANCE} advance(ARGV)", 2, keys.sequence, changed, *members)


def record_changes(
    store: Store, differences: dict[int, bytes | None], live: bool
) -> Callable[[Any], None]:
    """Reads what it needs now, and gives the writes to make in the map's own transaction."""
    keys, now = store.keys, round(time.time(), 3)
    histories, recent = {}, {}
    stored = store.redis.hmget(keys.history, list(differences))
    for (cell, record), past in zip(differences.items(), stored, strict=True):
        label = msgspec.json.decode(record or b"{}", type=_Label)
        history = msgspec.json.decode(past or b"[]")
        if label.land_use != (history[-1]["land_use"] if history else None):
            entry = {
                "time": now,
                "land_use": label.land_use,
                "confidence": label.land_use_confidence,
            }
            histories[cell] = msgspec.json.encode([*history, entry][-LABELS_KEPT:])
            if history or live:
                recent[cell] = now

    def write(pipe: Any) -> None:
        advance_sequence(pipe, keys, keys.changed, differences)
        pipe.hset(keys.map, "updated", now).hsetnx(keys.map, "born", now)
        if histories:
            pipe.hset(keys.history, mapping=histories)
        if recent:
            pipe.zadd(keys.relabelled, recent).zremrangebyrank(keys.relabelled, 0, -RECENT_KEPT - 1)

    return write
