"""Dead letters: records that could not be applied, each with its source and the reason."""

import time
from collections.abc import Iterable, Sequence

import msgspec
import polars as pl
import polars_hash as plh

from landpulse_shared.store.connection import Connection

__all__ = ["KEPT", "LETTERS", "Letter", "Letters", "addressed", "as_rows", "general_reasons"]

KEPT = 100_000
LETTERS = pl.Schema(
    {
        "id": pl.String(),  # a repeat has the same; if null, a hash of the letter's content
        "kind": pl.String(),  # "places", "checkins", another kind of row, or a topic
        "source": pl.String(),
        "line": pl.Int64(),
        "reason": pl.String(),
        "record": pl.String(),  # JSON, or a whole batch in Base64
        "visitor": pl.String(),  # the keyed hash of the record's user id
        "load": pl.Int64(),
        "loads": pl.List(pl.Int64),  # all that brought it, if several did; `load` is the latest
        "owner": pl.String(),  # the source that the record belongs to
        "final": pl.Boolean(),  # the fault is in the record, of which a part may be left out
    }
)

_ADD = """
local added = 0
for i = 3, #ARGV, 2 do
  redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1])
  added = added + redis.call('ZADD', KEYS[2], ARGV[1], ARGV[i])
end
redis.call('INCRBY', KEYS[3], added)
for _, id in ipairs(redis.call('ZRANGE', KEYS[2], 0, -ARGV[2] - 1)) do
  redis.call('HDEL', KEYS[1], id)
  redis.call('ZREM', KEYS[2], id)
end
"""
_WITHDRAW = """
for _, id in ipairs(ARGV) do
  redis.call('ZREM', KEYS[2], id)
  redis.call('DECRBY', KEYS[3], redis.call('HDEL', KEYS[1], id))
end
"""


class Letter(msgspec.Struct):
    id: str
    kind: str
    source: str
    line: int | None
    reason: str
    record: str | None
    visitor: str | None
    load: int | None = None
    loads: list[int] | None = None
    owner: str | None = None
    final: bool | None = None


def addressed(letters: pl.DataFrame) -> pl.DataFrame:
    """Letters as `id` and `json`."""
    return _named(letters).select("id", json=pl.struct(*LETTERS).struct.json_encode())


def _named(letters: pl.DataFrame) -> pl.DataFrame:
    content = pl.struct("kind", "source", "line", "record", "visitor").struct.json_encode()
    hashed = plh.col("content").nchash.md5().str.head(16)
    named = letters.with_columns(content=content).with_columns(pl.col("id").fill_null(hashed))
    return named.drop("content")


def general_reasons(reasons: pl.Series) -> pl.Series:
    """Without the values and positions that they quote, so that like ones can be counted.

    >>> said = ["time 'it's noon' is unreadable", "category 'x' is ambiguous: write 'A' or 'B'"]
    >>> general_reasons(pl.Series(said)).to_list()
    ['time is unreadable', 'category is ambiguous']
    """
    unquoted = reasons.str.replace(r"""(?s): write ['"].*| \(byte \d+\)""", "")
    unquoted = unquoted.str.replace(r"""(?s) ['"].*['"]""", "")
    return unquoted.str.replace(r"^lon \S+ lat \S+", "the position")


def as_rows(letters: Iterable[Letter]) -> pl.DataFrame:
    return pl.DataFrame(list(map(msgspec.structs.asdict, letters)), schema=LETTERS)


class Letters:
    def __init__(self, connection: Connection) -> None:
        self._redis, self._keys = connection.redis, connection.keys
        self._add = self._redis.register_script(_ADD)
        self._withdraw = self._redis.register_script(_WITHDRAW)

    def add(self, letters: pl.DataFrame) -> None:
        keys = [self._keys.letters, self._keys.letter_order, self._keys.rejected]
        for part in _named(letters).iter_slices(2000):
            entries = addressed(self._with_loads(part)).to_numpy().ravel().tolist()
            self._add(keys, [time.time(), KEPT, *entries])

    def _with_loads(self, letters: pl.DataFrame) -> pl.DataFrame:
        """A repeat replaces its letter, which must yet outlast the undoing of only one of them."""
        if not letters["load"].sum():
            return letters
        every = pl.concat([as_rows(self.get(letters["id"].to_list())), letters])
        loads = every.select("id", loads=pl.coalesce("loads", pl.concat_list("load")))
        loads = loads.explode("loads").drop_nulls().unique().sort("loads").group_by("id").all()
        several = loads.filter(pl.col("loads").list.len() > 1)
        return letters.drop("loads").join(several, "id", "left", maintain_order="left")

    def newest(self, limit: int = KEPT, offset: int = 0) -> list[Letter]:
        ids = self._redis.zrevrange(self._keys.letter_order, offset, offset + limit - 1)
        return self.get(ids)

    def get(self, ids: Sequence[str]) -> list[Letter]:
        found = self._redis.hmget(self._keys.letters, ids) if ids else []
        return [msgspec.json.decode(letter, type=Letter) for letter in found if letter]

    def replace(self, letters: Sequence[Letter]) -> None:
        for letter in letters:
            self._redis.hset(self._keys.letters, letter.id, msgspec.json.encode(letter))

    def withdraw(self, ids: Sequence[str]) -> None:
        """Remove letters as if their records had never been sent."""
        if ids:
            self._withdraw([self._keys.letters, self._keys.letter_order, self._keys.rejected], ids)

    def remove(self, ids: Sequence[str]) -> None:
        if ids:
            with self._redis.pipeline() as pipe:
                pipe.hdel(self._keys.letters, *ids).zrem(self._keys.letter_order, *ids).execute()
