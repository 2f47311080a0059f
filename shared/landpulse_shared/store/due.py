"""Cells waiting to be worked on. Marks coalesce, and a claim outlives the worker that made it."""

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from landpulse_shared.grid import Cells, Grid, distinct
from landpulse_shared.store.connection import Connection, Stale

__all__ = ["QUEUES", "WHOLE_MAP", "Claim", "Due"]

QUEUES = (
    *("matching", "classifier", "patterns", "weeks", "fusion"),
    *("announcements", "regions", "overview", "unusual"),
)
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
_FINISH = """
for i, key in ipairs(KEYS) do
  if redis.call('GET', key) ~= ARGV[i] then return nil end
end
return redis.call('DEL', unpack(KEYS))
"""
_URGENT_AT_ONCE = 2000


@dataclass(frozen=True)
class Claim:
    tokens: dict[int, bytes]  # by partition
    cells: Cells
    since: float  # when the oldest event behind these cells was accepted
    urgent: bool
    retaken: bool  # an earlier worker may have written part of the results

    @classmethod
    def joined(cls, claims: Sequence[Self]) -> Self:
        """Urgent claims as one, since a few cells cost nearly as much as many."""
        tokens = {p: token for claim in claims for p, token in claim.tokens.items()}
        cells, since = distinct(*(c.cells for c in claims)), min(c.since for c in claims)
        return cls(tokens, cells, since, True, any(claim.retaken for claim in claims))


class Due:
    def __init__(self, connection: Connection, queue: str) -> None:
        self._connection, self._redis, self._queue = connection, connection.redis, queue
        self._finish = self._redis.register_script(_FINISH)

    def mark(
        self, grid: Grid, cells: Cells, since: float | None, urgent: bool, pipe: Any = None
    ) -> None:
        """At once, or as part of a `pipe`."""
        score = repr((since or time.time()) + (0 if urgent else _LATER)).encode()
        owners = grid.partitions_of(cells, self._connection.partitions)
        writes = self._redis.pipeline(transaction=False) if pipe is None else pipe
        for partition in distinct(owners):
            own = cells[owners == partition]
            pairs = zip(grid.tiles_of(own).tolist(), own.tolist(), strict=True)
            marks = dict.fromkeys((b"%d%d" % pair for pair in pairs), score)
            writes.zadd(self._connection.keys.due(self._queue, partition), marks, lt=True)
        if pipe is None:
            writes.execute()

    def request(self, pipe: Any = None) -> None:
        """Mark a queue that stands for one job and has no cells."""
        (self._redis if pipe is None else pipe).zadd(
            self._connection.keys.due(self._queue, 0), {"0" * 32: 0}
        )

    def mark_whole_map(self, pipe: Any) -> None:
        """Mark `WHOLE_MAP` in each partition, where it goes before any other unhurried cell."""
        for partition in range(self._connection.partitions):
            pipe.zadd(self._connection.keys.due(self._queue, partition), {"0" * 32: _LATER + 1})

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
        return next(iter(self.claims([partition], unhurried)), None)

    def claims(self, partitions: Sequence[int], unhurried: int) -> list[Claim]:
        """The `claim` of each partition that has one."""
        keys, token = self._connection.keys, secrets.token_hex(8)
        with self._redis.pipeline(transaction=False) as pipe:
            for partition in partitions:
                names = keys.due(self._queue, partition), keys.claim(self._queue, partition)
                pipe.eval(_CLAIM, 2, *names, token, _LATER, _URGENT_AT_ONCE, unhurried)
            found = zip(partitions, pipe.execute(), strict=True)
        return [_claim(partition, *held) for partition, held in found if held]

    def writing(self, claim: Claim) -> AbstractContextManager[Any]:
        return self._connection.fenced(self._fences(claim))

    @contextmanager
    def finishing(self, claim: Claim) -> Iterator[Any]:
        """`writing`, in the same transaction as the end of the claim."""
        with self.writing(claim) as pipe:
            yield pipe
            pipe.delete(*self._fences(claim))

    def finish(self, claim: Claim) -> None:
        if not self._finish(list(self._fences(claim)), list(claim.tokens.values())):
            raise Stale

    def reassign(self, grid: Grid, following: "Due") -> None:
        """Give each waiting or claimed cell that is in another partition to its own. A claim may
        have been written and not passed on, so its cells are due in the `following` queue too."""
        keys, count = self._connection.keys, self._connection.partitions

        def astray(cells: Cells, partition: int) -> NDArray[np.bool_]:
            return (grid.partitions_of(cells, count) != partition) & (cells != WHOLE_MAP)

        for partition in range(count):
            members = self._redis.zrange(queue := keys.due(self._queue, partition), 0, -1)
            if (strays := astray(cells := _cells(members), partition)).any():
                self.mark(grid, cells[strays], None, urgent=False)
                self._redis.zrem(queue, *compress(members, strays))
            held = self._redis.get(keys.claim(self._queue, partition))
            if held and astray((claim := _claim(partition, held, True)).cells, partition).any():
                with suppress(Stale), self.finishing(claim) as pipe:  # unless another has done it
                    for due in (self, following):
                        due.mark(grid, claim.cells, None, False, pipe)

    def _fences(self, claim: Claim) -> dict[str, bytes]:
        return {self._connection.keys.claim(self._queue, p): t for p, t in claim.tokens.items()}


def _claim(partition: int, held: bytes, retaken: bool) -> Claim:
    _, score, members = msgspec.json.decode(held)
    since, urgent = float(score) % _LATER, float(score) < _LATER
    return Claim({partition: held}, np.sort(_cells(members)), since, urgent, retaken)


def _cells(members: Sequence[str | bytes]) -> Cells:
    return np.array([member[16:] for member in members], dtype=np.int64)
