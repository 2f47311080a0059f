"""Check-ins by week, read from the features service's journals.

Fusion stores no visitor of its own, so whatever undo or erasure takes out of a journal is gone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_fusion.unusual.counts import DAWN, VISITS
from landpulse_shared.activity import HOURS
from landpulse_shared.clock import local_hours
from landpulse_shared.messages import CHECKIN
from landpulse_shared.store import Store
from landpulse_shared.tree import with_property
from landpulse_shared.workers.urgency import stand_back, yielding

__all__ = ["Rewritten", "VisitReader"]

Entry = tuple[int, bytes]  # a partition, and a name in its journal

_ENTRIES_AT_ONCE, _TILES_AT_ONCE = 32, 200
_ROWS_AT_ONCE = 1_000_000  # or one week's, if that is more
_PLACES = pl.Schema({"key": pl.UInt64(), "cell": pl.Int64(), "category": VISITS["category"]})


class Rewritten(Exception):
    """Check-ins have been taken out of a journal, so a new reader must start again."""


class VisitReader:
    def __init__(self, store: Store, timezone: str, horizon: int) -> None:
        self._store, self._timezone, self._horizon = store, timezone, horizon
        self.sizes: Counter[int] = Counter()  # check-ins by week
        self._entries: dict[Entry, tuple[int, int]] = {}  # the first and last week in each
        self._visited = pl.DataFrame(schema={"key": pl.UInt64, "first": pl.Int64, "last": pl.Int64})
        self._versions: dict[int, bytes] = {}
        self._places = pl.DataFrame(schema={**_PLACES, "tile": pl.Int64})

    def changed_weeks(self) -> set[int]:
        """Those that have gained check-ins since the last call, or whose places have changed."""
        weeks = self._with_new_checkins()
        spans = self._visited.join(self._changed_places(), "key", "semi").select("first", "last")
        for first, last in spans.unique().iter_rows():
            weeks.update(week for week in self.sizes if first <= week <= last)
        return weeks

    def weeks(self, numbers: Sequence[int]) -> Iterator[tuple[int, pl.DataFrame]]:
        """The `VISITS` of some sorted weeks. Only a few weeks are in memory at a time."""
        turns = np.cumsum([self.sizes[week] for week in numbers]) // _ROWS_AT_ONCE
        for turn in np.unique(turns):
            wanted = np.array(numbers)[turns == turn].tolist()
            entries = (
                entry
                for entry, (first, last) in self._entries.items()
                if first <= wanted[-1] and wanted[0] <= last
            )
            parts = [rows.filter(pl.col("week").is_in(wanted)) for _, rows in self._read(entries)]
            if not parts:
                raise Rewritten
            visits = pl.concat(parts).filter("counts").join(self._places, "key")
            by_week = visits.select("week", *VISITS).partition_by("week", as_dict=True)
            for week in wanted:
                yield week, by_week.pop((week,), visits.clear()).select(*VISITS)

    def _with_new_checkins(self) -> set[int]:
        store = self._store
        present = {
            (partition, name)
            for partition in range(store.partitions)
            for name in store.redis.hkeys(store.keys.journal("checkins", partition))
        }
        if self._entries.keys() - present:
            raise Rewritten
        weeks: set[int] = set()
        spans = [self._visited]
        for lengths, rows in self._read(present - self._entries.keys()):
            week, starts = rows["week"].to_numpy(), np.cumsum([0, *lengths.values()])[:-1]
            ends = (edge.reduceat(week, starts).tolist() for edge in (np.minimum, np.maximum))
            self._entries.update(zip(lengths, zip(*ends, strict=True), strict=True))
            self.sizes.update(sizes := dict(rows["week"].value_counts().iter_rows()))
            weeks.update(sizes)
            spans.append(rows.select("key", first="week", last="week"))
            if sum(map(len, spans)) > len(spans[0]) + _ROWS_AT_ONCE:
                spans = [_widest(spans)]
        self._visited = _widest(spans) if weeks else self._visited
        return weeks

    def _changed_places(self) -> pl.DataFrame:
        features = self._store.features
        versions = features.versions(features.tiles())
        tiles = [tile for tile, version in versions.items() if self._versions.get(tile) != version]
        pages = np.array_split(np.array(tiles, np.int64), len(tiles) // _TILES_AT_ONCE + 1)
        public = ~with_property(pl.col("category"), "home")
        now = pl.concat(
            features.read("places", page).filter(public).select(*_PLACES).cast(_PLACES)
            for page in yielding(pages)
        )
        now = now.with_columns(tile=self._store.grid.tiles_of(now["cell"].to_numpy()))
        stale = self._places["tile"].is_in(tiles)
        both = pl.concat([self._places.filter(stale), now])
        self._places, self._versions = pl.concat([self._places.filter(~stale), now]), versions
        return both.filter(both.is_unique()) if stale.any() else now

    def _read(self, entries: Iterable[Entry]) -> Iterator[tuple[dict[Entry, int], pl.DataFrame]]:
        """Some entries at a time: the length of each, and their rows in that order."""
        store, remaining = self._store, iter(entries)
        while page := list(islice(remaining, _ENTRIES_AT_ONCE)):
            stand_back()
            with store.redis.pipeline(transaction=False) as pipe:
                for partition, name in page:
                    pipe.hget(store.keys.journal("checkins", partition), name)
                if not all(found := pipe.execute()):
                    raise Rewritten
            lengths = (len(entry) // CHECKIN.itemsize for entry in found)
            checkins = np.frombuffer(b"".join(found), CHECKIN)
            yield dict(zip(page, lengths, strict=True)), self._timed(checkins)

    def _timed(self, checkins: NDArray[np.void]) -> pl.DataFrame:
        key, user, time = (np.ascontiguousarray(checkins[name]) for name in ("key", "user", "time"))
        week, hour = np.divmod(local_hours(time, self._timezone) - DAWN, HOURS)
        counts = (user >> 32 > 0) & (time >= self._horizon)  # one with no user is no visitor
        columns = {"key": key, "visitor": user, "week": week, "hour": hour, "counts": counts}
        return pl.DataFrame(columns)


def _widest(spans: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(spans).group_by("key").agg(pl.col("first").min(), pl.col("last").max())
