"""Cells waiting to be worked on. Marks coalesce, and a claim outlives the worker that made it."""

import secrets
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from landpulse_shared.grid import Cells, Grid, distinct
from landpulse_shared.store.connection import Connection, Stale

__all__ = ["QUEUES", "WHOLE_MAP", "Claim", "Due"]

QUEUES = ("matching", "classifier", "patterns", "weeks", "fusion", "regions", "overview", "unusual")
WHOLE_MAP = 0  # no cell has this number
# A score is when the cell's oldest unserved event was accepted; unhurried cells add this.
_LATER = 1e10
# Members are digits that sort by tile, so that cells marked together are claimed as neighbours.
_CLAIM = """
local held = redis.call('GET', KEYS[2])
if held then return {held, 1} end
local function first(below, count)
  return redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', below, 'LIMIT', 0, count)
end
local members = first(ARGV[2], ARGV[3])
if #members == 0 then members = first('+inf', ARGV[4]) end
if #members == 0 then return nil end
held = cjson.encode({ARGV[1], redis.call('ZSCORE', KEYS[1], members[1]), members})
redis.call('ZREMRANGEBYRANK', KEYS[1], 0, #members - 1)
redis.call('SET', KEYS[2], held)
return {held, 0}
"""
_FINISH = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])"
_URGENT_AT_ONCE = 2000


@dataclass(frozen=True)
class Claim:
    key: str
    token: bytes
    cells: Cells
    since: float  # when the oldest event behind these cells was accepted
    urgent: bool
    retaken: bool  # an earlier worker may have written part of the results


class Due:
    def __init__(self, connection: Connection, queue: str) -> None:
        self._connection, self._redis, self._queue = connection, connection.redis, queue
        self._claim = self._redis.register_script(_CLAIM)
        self._finish = self._redis.register_script(_FINISH)

    def mark(self, grid: Grid, cells: Cells, since: float | None, urgent: bool) -> None:
        if not len(cells):
            return
        score = (since or time.time()) + (0 if urgent else _LATER)
        owners = grid.partitions_of(cells, self._connection.partitions)
        with self._redis.pipeline(transaction=False) as pipe:
            for partition in distinct(owners):
                own = cells[owners == partition]
                pairs = zip(grid.tiles_of(own).tolist(), own.tolist(), strict=True)
                marks = dict.fromkeys((b"%d%d" % pair for pair in pairs), repr(score).encode())
                pipe.zadd(self._connection.keys.due(self._queue, partition), marks, lt=True)
            pipe.execute()

    def request(self, pipe: Any = None) -> None:
        """Mark a queue that stands for one job and has no cells."""
        (self._redis if pipe is None else pipe).zadd(
            self._connection.keys.due(self._queue, 0), {"0" * 32: 0}
        )

    def mark_whole_map(self) -> None:
        """Mark `WHOLE_MAP`, which is claimed before any other unhurried cell."""
        self._redis.zadd(self._connection.keys.due(self._queue, 0), {"0" * 32: _LATER + 1})

    def waiting(self, partitions: Iterable[int], urgent: bool = True) -> list[int]:
        """The partitions that have work, the most pressing first. Without `urgent`, only those
        whose next cells are unhurried."""
        keys, partitions = self._connection.keys, list(partitions)
        with self._redis.pipeline(transaction=False) as pipe:
            for partition in partitions:
                pipe.exists(keys.claim(self._queue, partition))
                pipe.zrange(keys.due(self._queue, partition), 0, 0, withscores=True)
            found = pipe.execute()
        scores = {
            partition: 0 if claimed else first[0][1]
            for partition, claimed, first in zip(partitions, found[::2], found[1::2], strict=True)
            if claimed or first
        }
        wanted = (partition for partition, score in scores.items() if urgent or score >= _LATER)
        return sorted(wanted, key=scores.__getitem__)

    def claim(self, partition: int, unhurried: int) -> Claim | None:
        """An unfinished claim, else the urgent cells, else up to `unhurried` of the others.

        Two workers may hold one claim. Either may finish it: both read their inputs after it
        was made, and a later change marks its cells again.
        """
        keys = self._connection.keys
        key = keys.claim(self._queue, partition)
        found = self._claim(
            [keys.due(self._queue, partition), key],
            [secrets.token_hex(8), _LATER, _URGENT_AT_ONCE, unhurried],
        )
        if not found:
            return None
        _, score, members = msgspec.json.decode(found[0])
        cells = np.sort(np.array([member[16:] for member in members], dtype=np.int64))
        return Claim(key, found[0], cells, float(score) % _LATER, float(score) < _LATER, found[1])

    def writing(self, claim: Claim) -> AbstractContextManager[Any]:
        return self._connection.fenced(claim.key, claim.token)

    def finish(self, claim: Claim) -> None:
        if not self._finish([claim.key], [claim.token]):
            raise Stale
