"""One partition's events, folded into per-cell features.

The ledger knows nothing of Redis or the bus. It depends only on the set of events it was given,
and remembers what it last showed, so that it can say which cells have changed since.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.activity import Visits
from landpulse_features.columns import Columns, Slots
from landpulse_features.hashing import KeyIndex, Keys
from landpulse_features.places import FeatureRules, Places
from landpulse_shared.activity import DAYPARTS
from landpulse_shared.city import PLACES
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.messages import PLACE_EVENTS, Change
from landpulse_shared.store.features import Facet

__all__ = ["Ledger", "Update"]

_NO_SLOTS = np.empty(0, np.int32)


@dataclass(frozen=True)
class Update:
    """New slices by facet and tile (None where a slice is now empty), and the changed cells."""

    slices: dict[Facet, dict[int, pl.DataFrame | None]]
    changes: pl.DataFrame


class Ledger:
    def __init__(self, feature_rules: FeatureRules, horizon: int = 0) -> None:
        self.feature_rules, self.horizon = feature_rules, horizon
        self.places, self.visits = Places(), Visits(feature_rules.timezone)
        self.open_places = self.unplaced = self.newest = 0
        # Tiles whose slices are out of date: by a change of place, by activity, or who knows how.
        self.moved: set[int] = set()
        self.visited: dict[int, None] = {}  # the longest waiting first
        self.doubted: set[int] = set()
        self._index = KeyIndex(numbered=True)
        self._members: dict[int, Slots] = {}  # by tile: the places in it, and those just gone
        self._shown = Columns(
            cell=np.int64,  # 0 for a place that does not count
            digest=np.uint64,
            checkins=np.uint32,
            visitor_step=np.uint8,
            rhythm=(np.uint8, len(DAYPARTS)),
        )

    def __len__(self) -> int:
        return len(self._index)

    def add_places(self, events: pl.DataFrame) -> pl.DataFrame:
        """Apply place events, and give those that replaced what stood."""
        slots, of = self._slots(events["key"].to_numpy()), self.places.of
        was_known, digests = self.places.known(slots, self.horizon), of["digest"][slots]
        won = self.places.winners(events, slots)
        winners, slots, was_known = events[won], slots[won], was_known[won]
        now_known = self.places.known(slots, self.horizon)
        self.unplaced -= int(self.visits.of["checkins"][slots[now_known & ~was_known]].sum())
        # Most winners only repeat a place with a later time, which a snapshot alone can tell.
        differ = (
            (digests[won] != of["digest"][slots]) | ~was_known | bool(self.feature_rules.snapshots)
        )
        slots = slots[differ]
        self.moved.update(self._tiles(slots))
        self.places.put(winners.filter(differ), slots, self.feature_rules.grid)
        self.moved.update(self._tiles(slots))
        for tile, arrivals in self._by_tile(slots):
            self._members[tile] = distinct(self._members.get(tile, _NO_SLOTS), arrivals)
        return winners

    def add_checkins(self, checkins: NDArray[np.void]) -> NDArray[np.void]:
        """Count `CHECKIN` rows, and give those that were new."""
        self.newest = max(self.newest, int(checkins["time"].max(initial=0)))
        if self.horizon:
            checkins = checkins[checkins["time"] >= self.horizon]
        slots = self._slots(checkins["key"])
        new = self.visits.add(checkins, slots)
        slots = slots[new]
        self.unplaced += int(np.count_nonzero(~self.places.known(slots, self.horizon)))
        self.visited.update(dict.fromkeys(self._tiles(slots)))
        return checkins[new]

    def recount(
        self, feature_rules: FeatureRules, horizon: int, checkins: Iterable[NDArray[np.void]]
    ) -> None:
        """Take up new rules. `checkins` is read only if counts must start again."""
        afresh = (
            feature_rules.timezone != self.feature_rules.timezone or horizon > self.visits.oldest
        )
        self.feature_rules, self.horizon = feature_rules, horizon
        if afresh:
            self.visits = Visits(feature_rules.timezone)
            self.visits.of.reserve(len(self))
            for part in checkins:
                self.add_checkins(part)
        slots = np.arange(len(self), dtype=np.int32)
        self.unplaced = int(
            self.visits.of["checkins"][slots[~self.places.known(slots, horizon)]].sum()
        )
        self.visited.update(dict.fromkeys(self._members))

    def standing(self) -> pl.DataFrame:
        """The fewest place events that give this ledger's places."""
        slots = np.arange(len(self), dtype=np.int32)
        return self.places.rows(slots[self.places.known(slots, self.horizon)], PLACE_EVENTS)

    def assume_shown(self) -> None:
        """After replaying a journal: what it implies is already in the store."""
        slots = np.arange(len(self), dtype=np.int32)
        self._show(slots)
        self._members = dict.fromkeys(self._members, _NO_SLOTS) | dict(self._by_tile(slots))
        self.moved, self.visited = set(), {}

    def doubt(self, tiles: Iterable[int] | None = None) -> None:
        """The store may hold anything for these tiles, or for all."""
        self.doubted.update(self._members if tiles is None else tiles)

    def update(self, visited: int) -> Update:
        """Bring the moved and doubted tiles up to date, and up to `visited` of the others."""
        grid, of = self.feature_rules.grid, self.places.of
        assert grid, "there are tiles only once there is a grid"
        tiles = self.moved | self.doubted | set(islice(self.visited, visited))
        slots = distinct(*(self._members.get(tile, _NO_SLOTS) for tile in tiles))
        doubted = grid.cells_of(np.array(list(self.doubted), dtype=np.int64))
        changes = pl.concat([self._show(slots), _changes(doubted, Change.ALL)])
        changes = changes.group_by("cell").agg(pl.col("change").bitwise_or())
        self.moved, self.doubted = set(), set()
        for tile in tiles:
            self.visited.pop(tile, None)
        self._members.update(dict.fromkeys(tiles, _NO_SLOTS) | dict(self._by_tile(slots)))

        def tiles_with(kinds: Change) -> set[int]:
            cells = changes.filter(pl.col("change") & int(kinds) != 0)["cell"].to_numpy()
            return set(grid.tiles_of(cells).tolist())

        slots = slots[self._shown["cell"][slots] != 0]
        slots = slots[np.lexsort((of["key"][slots], of["cell"][slots], of["tile"][slots]))]
        wanted: dict[Facet, set[int]] = {
            "places": tiles_with(Change.PLACES | Change.VISITORS | Change.RHYTHM),
            "trees": tiles_with(Change.PLACES),
            "activity": tiles,
            "visits": tiles,
        }
        slices: dict[Facet, dict[int, pl.DataFrame | None]] = {}
        for facet, chosen in wanted.items():
            rows = self._facet(facet, slots[np.isin(of["tile"][slots], list(chosen))])
            found, starts, counts = _runs(grid.tiles_of(rows["cell"].to_numpy()))
            parts = {
                tile: rows.slice(s, n) for tile, s, n in zip(found, starts, counts, strict=True)
            }
            slices[facet] = dict.fromkeys(chosen) | parts
        return Update(slices, changes)

    def _facet(self, facet: Facet, slots: Slots) -> pl.DataFrame:
        if facet == "places":
            steps = {name: self._shown[name][slots] for name in ("visitor_step", "rhythm")}
            return self.places.rows(slots, PLACES).hstack(pl.DataFrame(steps))
        if facet == "visits":
            slots = slots[self._shown["checkins"][slots] > 0]
            where = {name: self.places.of[name][slots] for name in ("cell", "x", "y")}
            return pl.DataFrame(where | {"checkins": self._shown["checkins"][slots]})
        if facet == "trees":
            rows = self.places.rows(slots, pl.Schema({"cell": pl.Int64, "category": pl.String}))
            return rows.group_by("cell", "category", maintain_order=True).len("places")
        cells, _, counts = _runs(self.places.of["cell"][slots])
        groups = np.repeat(np.arange(len(cells)), np.array(counts, dtype=np.int64))
        totals = self.visits.totals(slots, groups, len(cells))
        checkins = totals["hours"].sum(axis=1, dtype=np.int64)
        columns = {"cell": cells, "places": counts, "checkins": checkins}
        return pl.DataFrame(columns | totals, schema_overrides=dict.fromkeys(columns, pl.Int64))

    def _show(self, slots: Slots) -> pl.DataFrame:
        """Note the present state of some places as shown, and give the changes that makes."""
        of = self.places.of
        counting = self.places.counting(slots, self.feature_rules, self.horizon)
        visitor_step, rhythm = self.visits.steps(slots, of["visitors"][slots])
        now = {
            "cell": of["cell"][slots] * counting,
            "digest": of["digest"][slots],
            "checkins": self.visits.of["checkins"][slots],
            "visitor_step": visitor_step,
            "rhythm": rhythm,
        }
        was = {name: shown[slots] for name, shown in self._shown.items()}
        differs = {name: now[name] != was[name] for name in now}
        change = (
            (differs["cell"] | differs["digest"]) * Change.ALL.value
            | differs["checkins"] * Change.COUNTS.value
            | differs["visitor_step"] * Change.VISITORS.value
            | differs["rhythm"].any(axis=1) * Change.RHYTHM.value
        )
        for name, shown in self._shown.items():
            shown[slots] = now[name]
        self.open_places += int(np.count_nonzero(now["cell"]) - np.count_nonzero(was["cell"]))
        both = pl.concat(_changes(state["cell"], change) for state in (was, now))
        return both.filter((pl.col("cell") != 0) & (pl.col("change") != 0))

    def _slots(self, keys: Keys) -> Slots:
        _, slots = self._index.add(keys)
        for columns in (self.places.of, self.visits.of, self._shown):
            columns.reserve(len(self._index))
        return slots

    def _tiles(self, slots: Slots) -> list[int]:
        tiles = pl.Series(self.places.of["tile"][slots]).unique().to_numpy()
        return tiles[tiles != 0].tolist()

    def _by_tile(self, slots: Slots) -> list[tuple[int, Slots]]:
        slots = slots[np.argsort(self.places.of["tile"][slots], kind="stable")]
        runs = zip(*_runs(self.places.of["tile"][slots]), strict=True)
        return [(tile, slots[start : start + count]) for tile, start, count in runs if tile]


def _runs(values: Cells) -> tuple[list[int], list[int], list[int]]:
    """The value, start and length of each run of equal values."""
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return values[starts].tolist(), starts.tolist(), np.diff(starts, append=len(values)).tolist()


def _changes(cells: Cells, change: NDArray[np.int64] | int) -> pl.DataFrame:
    flags = np.broadcast_to(change, len(cells)).astype(np.uint8)
    return pl.DataFrame({"cell": cells, "change": flags})
