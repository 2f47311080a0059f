"""The place events that the features service has applied, as ingest and features both read them."""

from collections.abc import Collection, Iterator
from itertools import compress
from typing import get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_shared.messages import PLACE_EVENTS, PRECEDENCE, conformed, from_arrow
from landpulse_shared.sources import OWN, among, source_key
from landpulse_shared.store.connection import Connection
from landpulse_shared.store.rules import Provider

__all__ = [
    "RecordFinder",
    "implied_by",
    "place_events",
    "read_places",
    "standing",
    "visits_behind",
    "without",
]

_VISITS_A_ROW = 40_000  # so that a row fits a message


def place_events(payload: bytes) -> pl.DataFrame:
    """Rows of `PLACE_EVENTS` from a message or a journal entry of any format."""
    rows = from_arrow(payload)
    if "load" not in rows.columns:
        # Format 1 named a source after each file. These become loads of the user's own source,
        # numbered below zero, and lose a tie with the same record sent again.
        named = pl.col("source").is_in([source_key(name) for name in (OWN, *get_args(Provider))])
        rows = rows.with_columns(
            load=pl.when(named).then(0).otherwise(-pl.col("source").cast(pl.Int64)),
            source=pl.when(named).then("source").otherwise(pl.lit(source_key(OWN), pl.UInt32)),
            digest=pl.col("digest") // (1 << 32),
        )
    return conformed(rows, PLACE_EVENTS)


def read_places(connection: Connection, partition: int) -> Iterator[pl.DataFrame]:
    """A partition's journal, some entries at a time. An entry may come twice."""
    journal, cursor = connection.keys.journal("places", partition), None
    while cursor != 0:
        cursor, entries = connection.redis.hscan(journal, cursor or 0, count=32)
        if entries:
            yield pl.concat(map(place_events, entries.values()))


class RecordFinder:
    """Reads only the entries of a partition's journal that have a record of some places."""

    def __init__(self, connection: Connection, partition: int) -> None:
        self._redis, self._journal = connection.redis, connection.keys.journal("places", partition)
        self._index, self._read = connection.keys.journal_index(partition), set[bytes]()
        self._list()

    def more(self, keys: NDArray[np.uint64]) -> Iterator[pl.DataFrame]:
        """Those that it has not yet given. `keys` are sorted."""
        while wanted := self._having(keys):
            for name in wanted:
                if (entry := self._redis.hget(self._journal, name)) is None:
                    self._list()  # the journal has been rewritten
                    break
                self._read.add(name)
                yield place_events(entry)

    def _list(self) -> None:
        with self._redis.pipeline() as pipe:
            self._names, index = pipe.hkeys(self._journal).hgetall(self._index).execute()
        self._unindexed = [name not in index for name in self._names]  # as format 1's are
        held = [np.frombuffer(index.get(name, b""), "<u8") for name in self._names]
        keys = np.concatenate([np.empty(0, np.uint64), *held])
        order = keys.argsort()
        self._keys = keys[order]
        self._entries = np.arange(len(held), dtype=np.int32).repeat(list(map(len, held)))[order]

    def _having(self, keys: NDArray[np.uint64]) -> list[bytes]:
        wanted = np.array(self._unindexed, bool)
        wanted[self._entries[among(self._keys, keys)]] = True
        return [name for name in compress(self._names, wanted) if name not in self._read]


def standing(events: pl.DataFrame, *within: str | pl.Expr) -> pl.DataFrame:
    """The version of each place that stands, or that stands among those alike in `within`."""
    return events.sort(PRECEDENCE).filter(pl.struct("key", *within).is_last_distinct())


def implied_by(visits: pl.DataFrame, *alike: str) -> pl.DataFrame:
    """Rows with a `user` and a `second`, as one for each place that they imply."""
    places = visits.group_by(alike).agg(users="user", seconds="second")
    if (places["users"].list.len() > _VISITS_A_ROW).any():
        part = (pl.int_range(pl.len()) // _VISITS_A_ROW).alias("part")
        places = visits.group_by(*alike, part).agg(users="user", seconds="second").drop("part")
    return places.with_columns(time=pl.col("seconds").list.max().cast(pl.Int64) * 1_000_000)


def visits_behind(implied: pl.DataFrame) -> pl.DataFrame:
    """The inverse of `implied_by`."""
    visits = implied.drop("time").explode("users", "seconds")
    return visits.rename({"users": "user", "seconds": "second"})


def without(
    events: pl.DataFrame, loads: Collection[int], users: NDArray[np.uint64]
) -> pl.DataFrame:
    """Place events as if some loads had not been sent, and some visitors had never checked in."""
    if loads:
        events = events.filter(~pl.col("load").is_in(list(loads)))
    if not (len(users) and events["users"].count()):
        return events
    erased = pl.Series(users).implode()
    theirs = events["users"].list.eval(pl.element().is_in(erased)).list.any().fill_null(False)
    if not theirs.any():
        return events
    rest = visits_behind(events.filter(theirs)).filter(~pl.col("user").is_in(erased))
    alike = [name for name in rest.columns if name not in ("user", "second")]
    return pl.concat([events.filter(~theirs), implied_by(rest, *alike).select(events.columns)])
