"""One partition's events in Redis: all that is needed to work out its features again.

An event is kept with its load, even if it changes nothing today, for as long as an undo could
make it matter.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.activity import Checkins
from landpulse_features.deduplication import SeenCheckins
from landpulse_features.hashing import Keys, mix
from landpulse_features.places import Withdrawn
from landpulse_shared.grid import distinct
from landpulse_shared.messages import CHECKIN, PLACE_EVENTS, PRECEDENCE, filled, to_arrow
from landpulse_shared.sources import among
from landpulse_shared.store import Store
from landpulse_shared.store.journals import (
    implied_by,
    read_places,
    standing,
    visits_behind,
    without,
)

__all__ = ["Journal", "count_checkins"]

_ENTRY_ROWS, _WORTH_COMPRESSING = 50_000, 1000
_ENTRIES_AT_ONCE = 32
_VERSIONS_KEPT = 8  # of a place, for telling what has changed since a date
_RECORD, _SLACK = 500, 10_000_000  # by `_weight`


class Journal:
    """`writing` gives a fenced transaction."""

    def __init__(
        self, store: Store, number: int, writing: Callable[[], AbstractContextManager[Any]]
    ) -> None:
        self._store, self._number, self._writing = store, number, writing
        self._places, self._checkins = (
            store.keys.journal(kind, number) for kind in ("places", "checkins")
        )
        self._index = store.keys.journal_index(number)
        self._entries = store.redis.hlen(self._places)
        self._compacted = self._added = 0  # by `_weight`
        self._loads = set(map(_load_of, store.redis.hkeys(self._checkins)))
        self._repeats = SeenCheckins()

    def places(self) -> Iterator[pl.DataFrame]:
        weight = 0
        for events in read_places(self._store, self._number):
            weight += _weight(events)
            yield events
        self._compacted, self._added = weight // 2, weight - weight // 2

    def checkins(self) -> Iterator[tuple[int, Checkins]]:
        """Some entries of one load at a time, with its number."""
        for page in _pages(self._store, self._checkins):
            for load in {_load_of(name) for name in page}:
                entries = (entry for name, entry in page.items() if _load_of(name) == load)
                yield load, np.frombuffer(b"".join(entries), CHECKIN)

    def add_places(
        self, events: pl.DataFrame, withdrawn: Withdrawn, horizon: int, records: int
    ) -> None:
        """Compacting cannot save any of so many `records`, which stand."""
        self._entries, self._added = self._entries + 1, self._added + _weight(events)
        size = max(self._compacted, _RECORD * records)
        if self._added > 3 * size + _SLACK or self._entries > 1000 + size // 10_000:
            self._rewrite_places(pl.concat([*self.places(), events]), withdrawn, horizon)
        else:
            with self._writing() as pipe:
                self._put_places(pipe, events)

    def add_checkins(self, checkins: Checkins, new: NDArray[np.bool_], load: int) -> None:
        """A repeat is kept too, once for each load, if the original may yet be undone."""
        self._loads.add(load)
        if self._loads - {0, load} and not new.all():
            repeats = checkins[~new]
            repeats["key"] ^= mix(np.array([load], np.uint64))
            new = new.copy()
            new[~new] = self._repeats.add(repeats)[0]
        if new.any():
            with self._writing() as pipe:
                self._put_checkins(pipe, checkins[new], load)

    def drop_before(self, horizon: int, pipe: Any) -> None:
        """Drop the entries whose check-ins have all aged out."""
        names = self._store.redis.hkeys(self._checkins)
        if aged := [name for name in names if int(name.partition(b"/")[0]) < horizon]:
            pipe.hdel(self._checkins, *aged)

    def sweep_places(self, withdrawn: Withdrawn, horizon: int) -> bool:
        """Take out what has been withdrawn. True if there was any."""
        events = self._attributed(pl.concat([pl.DataFrame(schema=PLACE_EVENTS), *self.places()]))
        kept = without(events, withdrawn.loads, withdrawn.users)
        if changed := _weight(kept) != _weight(events):
            self._rewrite_places(kept, withdrawn, horizon)
        return changed

    def sweep_checkins(self, withdrawn: Withdrawn) -> Keys:
        """The same, and repeats that no undo can need any more. Gives the places that lost any."""
        lost, final = [np.empty(0, np.uint64)], SeenCheckins()
        for page in _pages(self._store, self._checkins):
            rewritten = {}
            for name, entry in page.items():
                load, checkins = _load_of(name), np.frombuffer(entry, CHECKIN)
                stays = ~among(checkins["user"], withdrawn.users) & (load not in withdrawn.loads)
                if withdrawn.sealed and load <= withdrawn.sealed:
                    stays[stays] = final.add(checkins[stays])[0]
                if not stays.all():
                    rewritten[name] = checkins[stays]
                    lost.append(distinct(checkins["key"][~stays]))
            if rewritten:
                with self._writing() as pipe:
                    pipe.hdel(self._checkins, *rewritten)
                    for name, kept in rewritten.items():
                        if len(kept):
                            self._put_checkins(pipe, kept, _load_of(name))
        return distinct(*lost)

    def _attributed(self, events: pl.DataFrame) -> pl.DataFrame:
        """Format 1 did not say which check-ins implied a place, so all that it has are taken to."""
        unknown = ~events["recorded"] & events["users"].is_null()
        if not unknown.any():
            return events
        places = standing(events.filter(unknown)).drop("users", "seconds")
        keys = np.sort(places["key"].to_numpy())
        found = (part[among(part["key"], keys)] for _, part in self.checkins())
        rows = np.concatenate([np.empty(0, CHECKIN), *found])
        visits = pl.DataFrame({"key": rows["key"], "user": rows["user"], "second": rows["time"]})
        implied = places.drop("time").join(implied_by(visits, "key"), "key")
        return pl.concat([events.filter(~unknown), implied.select(events.columns)])

    def _rewrite_places(self, events: pl.DataFrame, withdrawn: Withdrawn, horizon: int) -> None:
        events = _compacted(events, withdrawn.sealed, horizon)
        with self._writing() as pipe:
            pipe.delete(self._places, self._index)
            self._put_places(pipe, events)
        self._entries, self._compacted, self._added = 1, _weight(events), 0

    def _put_places(self, pipe: Any, events: pl.DataFrame) -> None:
        for part in events.iter_slices(_ENTRY_ROWS):
            entry = to_arrow(filled(part), compressed=len(part) >= _WORTH_COMPRESSING)
            pipe.hset(self._places, name := secrets.token_hex(8), entry)
            keys = part["key"].to_numpy()[part["recorded"].to_numpy()]
            pipe.hset(self._index, name, keys.astype("<u8").tobytes())

    def _put_checkins(self, pipe: Any, checkins: Checkins, load: int) -> None:
        name = f"{checkins['time'].max()}/{secrets.token_hex(6)}/{load}"
        pipe.hset(self._checkins, name, checkins.tobytes())


def count_checkins(store: Store, start: int, stop: int) -> int:
    """How many distinct ones the map holds with a time from `start` up to `stop`."""
    count = 0
    for number in range(store.partitions):
        seen = SeenCheckins()
        for page in _pages(store, store.keys.journal("checkins", number)):
            checkins = np.frombuffer(b"".join(page.values()), CHECKIN)
            seen.add(checkins[(checkins["time"] >= start) & (checkins["time"] < stop)])
        count += len(seen)
    return count


def _pages(store: Store, journal: str) -> Iterator[dict[bytes, bytes]]:
    names = store.redis.hkeys(journal)
    for start in range(0, len(names), _ENTRIES_AT_ONCE):
        page = names[start : start + _ENTRIES_AT_ONCE]
        entries = zip(page, store.redis.hmget(journal, page), strict=True)
        yield {name: entry for name, entry in entries if entry}


def _load_of(entry: bytes) -> int:
    """An entry's name is its latest time, a token and, since format 2, its load."""
    return int(entry.split(b"/")[2]) if entry.count(b"/") == 2 else 0


def _weight(events: pl.DataFrame) -> int:
    """How much compacting may save. Records repeat far more than visits, and cost less to fold."""
    return (
        _RECORD * int(events["recorded"].sum())
        + len(events)
        + int(events["users"].list.len().sum())
    )


def _compacted(events: pl.DataFrame, sealed: int, horizon: int) -> pl.DataFrame:
    """The fewest events that give the same places, whatever is withdrawn later, and the first
    event of each of a place's latest versions."""
    undoable = pl.when(pl.col("load") > sealed).then("load").otherwise(0).alias("undoable")
    final = events.filter("recorded", pl.col("load") <= sealed)
    implied = events.filter(pl.col("users").is_not_null()).join(final, "key", "anti")
    version = "key", "digest", "load"
    visits = visits_behind(implied.select(*version, "time", "users", "seconds"))
    latest = visits.filter(pl.col("second") >= horizon).group_by(*version, "user").max()
    contents = implied.drop("time", "users", "seconds").unique(version)
    implied = contents.join(implied_by(latest.sort(version), *version), version)
    records = events.filter(pl.col("users").is_null()).sort(PRECEDENCE)
    content = pl.struct("digest", "closed")
    begins = pl.col("recorded") & content.ne_missing(content.shift()).over("key")
    begun = pl.col("begins")
    recent = begun & (begun.cum_sum(reverse=True).over("key") <= _VERSIONS_KEPT)
    stands = pl.struct("key", undoable).is_last_distinct()
    records = records.with_columns(begins=begins).filter(stands | recent)
    return pl.concat([records.drop("begins"), implied.select(events.columns)])
