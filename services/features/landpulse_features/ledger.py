"""One partition's events, folded into per-cell features.

The ledger knows nothing of Redis or the bus. It depends only on the set of events it was given,
and remembers what it last showed, so that it can say which cells have changed since.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.activity import Checkins, Visits
from landpulse_features.columns import Columns, Slots
from landpulse_features.hashing import KeyIndex, Keys
from landpulse_features.places import FeatureRules, Places
from landpulse_features.slices import facet_rows, record_rows, runs, sliced
from landpulse_shared.activity import DAYPARTS
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.messages import Change
from landpulse_shared.sources import among
from landpulse_shared.store.features import Facet

__all__ = ["Ledger", "Update"]

_NO_SLOTS = np.empty(0, np.int32)


@dataclass(frozen=True)
class Update:
    """New slices by facet and tile (None where a slice is now empty), and the changed cells."""

    slices: dict[Facet, dict[int, pl.DataFrame | None]]
    hours: dict[int, tuple[bytes, bytes] | None]  # by cell: its summaries by hour and by part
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
        self._rerecorded: set[int] = set()  # tiles whose own records have changed
        self._recounted: set[int] = set()  # tiles in which equal counts may be other people's
        self._links: dict[int, pl.DataFrame] = {}  # by the tile of the records' own positions
        self._index = KeyIndex(numbered=True)
        self._members: dict[int, Slots] = {}  # by tile: the places in it, and those just gone
        self._shown = Columns(
            cell=np.int64,  # 0 for a place that does not count
            digest=np.uint64,
            counted=np.bool_,  # as a place, and not as part of another
            checkins=np.uint32,
            visitor_step=np.uint8,
            rhythm=(np.uint8, len(DAYPARTS)),
        )

    def __len__(self) -> int:
        return len(self._index)

    def checkins(self) -> int:
        """How many count, which those at a home do not."""
        at_homes = self.visits.of["checkins"][: len(self)][self.places.of["dwelling"][: len(self)]]
        return len(self.visits) - int(at_homes.sum())

    def needed(self) -> int:
        """How many of its place ids have a record or a check-in that still counts."""
        slots = self._every_slot()
        visited = self.visits.of["checkins"][slots] > 0
        return int(np.count_nonzero(visited | self.places.known(slots, self.horizon)))

    def add_places(self, events: pl.DataFrame) -> pl.DataFrame:
        """Apply place events. Gives those that stand, once stood, or would after an undo."""
        every, of = self._slots(events["key"].to_numpy()), self.places.of
        was_known, digests = self.places.known(every, self.horizon), of["digest"][every]
        won = self.places.winners(events, every)
        winners, slots, was_known = events[won], every[won], was_known[won]
        now_known = self.places.known(slots, self.horizon)
        self.unplaced -= int(self.visits.of["checkins"][slots[now_known & ~was_known]].sum())
        # Most winners only repeat a place with a later time, which a snapshot alone can tell.
        differ = (
            (digests[won] != of["digest"][slots]) | ~was_known | bool(self.feature_rules.snapshots)
        )
        slots = slots[differ]
        self._rerecorded.update(self._tiles(slots, "home"))
        self.places.put(winners.filter(differ), slots, self.feature_rules.grid)
        self._rerecorded.update(self._tiles(slots, "home"))
        self._locate(slots)
        load = of["load"][every]
        final = (load <= self.feature_rules.withdrawn.sealed) | (load == events["load"].to_numpy())
        needed = ~(final & of["recorded"][every])
        needed |= events["recorded"].to_numpy() & (events["time"].to_numpy() < of["time"][every])
        needed[won] = True
        return events.filter(needed)

    def replace_places(self, events: Iterable[pl.DataFrame]) -> None:
        """Start again from other place events."""
        self._rerecorded.update(self._tiles(self._every_slot(), "home"))
        self.moved.update(self._members)
        self.places = Places()
        self.places.reserve(len(self))
        for part in events:
            self.add_places(part)

    def relink(self, links: Mapping[int, pl.DataFrame | None]) -> None:
        """Take up the matcher's findings for the records of some tiles."""
        self._links = {
            tile: rows for tile, rows in (self._links | dict(links)).items() if rows is not None
        }
        self._locate(self._at_home_in(links))

    def add_checkins(self, checkins: Checkins) -> tuple[Checkins, NDArray[np.bool_]]:
        """Count `CHECKIN` rows. Gives those that count, and which of them are new."""
        if len(erased := self.feature_rules.withdrawn.users):
            checkins = checkins[~among(checkins["user"], erased)]
        self.newest = max(self.newest, int(checkins["time"].max(initial=0)))
        if self.horizon:
            checkins = checkins[checkins["time"] >= self.horizon]
        slots = self._slots(checkins["key"])
        new = self.visits.add(checkins, slots)
        slots = slots[new]
        self.unplaced += int(np.count_nonzero(~self.places.known(slots, self.horizon)))
        self.visited.update(dict.fromkeys(self._tiles(slots)))
        return checkins, new

    def recount(
        self, feature_rules: FeatureRules, horizon: int, checkins: Iterable[Checkins], afresh: bool
    ) -> None:
        """Take up new rules. `checkins` is read only if counts must start again."""
        afresh |= (
            feature_rules.timezone != self.feature_rules.timezone or horizon > self.visits.oldest
        )
        self.feature_rules, self.horizon = feature_rules, horizon
        if afresh:
            self.visits, self.newest = Visits(feature_rules.timezone), 0
            self.visits.of.reserve(len(self))
            self._recounted.update(self._members)
            for part in checkins:
                self.add_checkins(part)
        slots = self._every_slot()
        self.unplaced = int(
            self.visits.of["checkins"][slots[~self.places.known(slots, horizon)]].sum()
        )
        self.visited.update(dict.fromkeys(self._members))
        self._rerecorded.update(self._tiles(slots, "home"))

    def owed(self) -> set[int]:
        """The tiles that `update` has yet to bring up to date."""
        if not self.feature_rules.grid:  # the map was empty when it let go of the last
            return set()
        return self.moved.union(self.visited, self.doubted, self._unmatched())

    def pressing(self) -> bool:
        """Whether more than activity is out of date."""
        return bool(self.feature_rules.grid and (self.moved or self.doubted or self._unmatched()))

    def assume_shown(self) -> None:
        """After replaying a journal: what it implies is already in the store."""
        slots = self._every_slot()
        self._show(slots)
        self._members = dict.fromkeys(self._members, _NO_SLOTS) | dict(self._by_tile(slots))
        self.moved, self.visited, self._rerecorded = set(), {}, set()

    def doubt(self, tiles: Iterable[int]) -> None:
        """The store may hold anything for these tiles."""
        self.doubted.update(tiles)
        self._rerecorded.update(self.doubted)

    def tiles(self) -> set[int]:
        return {*self._members, *self._tiles(self._every_slot(), "home")}

    def update(self, visited: int) -> Update:
        """Bring the moved and doubted tiles up to date, and up to `visited` of the others."""
        grid, of = self.feature_rules.grid, self.places.of
        assert grid, "there are tiles only once there is a grid"
        tiles = self.moved | self.doubted | set(islice(self.visited, visited))
        slots = distinct(_NO_SLOTS, *(self._members.get(tile, _NO_SLOTS) for tile in tiles))
        doubted = grid.cells_of(np.array(list(self.doubted), dtype=np.int64))
        recounted = grid.cells_of(np.array(list(self._recounted & tiles), dtype=np.int64))
        self._recounted -= tiles
        changes = pl.concat(
            [self._show(slots), _changes(doubted, Change.ALL), _changes(recounted, Change.COUNTS)]
        )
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
            within = slots[np.isin(of["tile"][slots], list(chosen))]
            rows = facet_rows(facet, within, self.places, self.visits, self._shown)
            slices[facet] = sliced(rows, grid.tiles_of(rows["cell"].to_numpy()), chosen)
        slices["records"] = self._records(self._unmatched())
        self._rerecorded = set()
        counted = changes.filter(pl.col("change") & Change.COUNTS.value != 0)["cell"].to_numpy()
        return Update(slices, self._hours(slots, counted), changes)

    def _hours(self, slots: Slots, cells: Cells) -> dict[int, tuple[bytes, bytes] | None]:
        slots = slots[self._shown["checkins"][slots] > 0]
        slots = slots[np.isin(self._shown["cell"][slots], cells)]
        found = self.visits.hours(slots, self._shown["cell"][slots])
        return dict.fromkeys(cells.tolist()) | dict(found)

    def _unmatched(self) -> set[int]:
        return self._rerecorded if self.feature_rules.several_sources else set()

    def _records(self, tiles: set[int]) -> dict[int, pl.DataFrame | None]:
        if not tiles:
            return {}
        slots, of = self._at_home_in(tiles), self.places.of
        slots = slots[self.places.counting(slots, self.feature_rules, self.horizon)]
        slots = slots[np.lexsort((of["key"][slots], of["home"][slots]))]
        rows = record_rows(slots, self.places)
        return sliced(rows, of["home"][slots], tiles)

    def _show(self, slots: Slots) -> pl.DataFrame:
        """Note the present state of some places as shown, and give the changes that makes."""
        of = self.places.of
        counting = self.places.counting(slots, self.feature_rules, self.horizon)
        visitor_step, rhythm = self.visits.steps(slots, of["visitors"][slots])
        # Visits to a home stay in the journal, since a later record may say that it is none.
        public = ~of["dwelling"][slots]
        now = {
            "cell": of["cell"][slots] * counting,
            "digest": of["digest"][slots] ^ self.places.linked["digest"][slots],
            "counted": counting & self.places.hosts(slots),
            "checkins": self.visits.of["checkins"][slots] * public,
            "visitor_step": visitor_step * public,
            "rhythm": rhythm * public[:, None],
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
        self.open_places += int(now["counted"].sum()) - int(was["counted"].sum())
        both = pl.concat(_changes(state["cell"], change) for state in (was, now))
        return both.filter((pl.col("cell") != 0) & (pl.col("change") != 0))

    def _slots(self, keys: Keys) -> Slots:
        _, slots = self._index.add(keys)
        for columns in (self.places, self.visits.of, self._shown):
            columns.reserve(len(self._index))
        return slots

    def _every_slot(self) -> Slots:
        return np.arange(len(self), dtype=np.int32)

    def _at_home_in(self, tiles: Iterable[int]) -> Slots:
        homes = pl.Series(self.places.of["home"][: len(self)])
        return homes.is_in(list(tiles)).arg_true().to_numpy().astype(np.int32)

    def _locate(self, slots: Slots) -> None:
        homes = self._tiles(slots, "home") if self._links else []
        links = [self._links[tile] for tile in homes if tile in self._links]
        self.moved.update(self._tiles(slots))
        self.places.locate(slots, links, self.feature_rules.grid)
        for tile, arrivals in self._by_tile(slots):
            self.moved.add(tile)
            self._members[tile] = distinct(self._members.get(tile, _NO_SLOTS), arrivals)

    def _tiles(self, slots: Slots, column: str = "tile") -> list[int]:
        tiles = pl.Series(self.places.of[column][slots]).unique().to_numpy()
        return tiles[tiles != 0].tolist()

    def _by_tile(self, slots: Slots) -> list[tuple[int, Slots]]:
        slots = slots[np.argsort(self.places.of["tile"][slots], kind="stable")]
        found = zip(*runs(self.places.of["tile"][slots]), strict=True)
        return [(tile, slots[start : start + count]) for tile, start, count in found if tile]


def _changes(cells: Cells, change: NDArray[np.int64] | int) -> pl.DataFrame:
    flags = np.broadcast_to(change, len(cells)).astype(np.uint8)
    return pl.DataFrame({"cell": cells, "change": flags})
