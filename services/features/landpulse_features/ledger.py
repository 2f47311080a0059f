"""One partition's events, folded into per-cell features.

The ledger knows nothing of Redis or the bus. It depends only on the set of events it was given,
and remembers what it last showed, so that it can say which cells have changed since.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.activity import Checkins, Visits
from landpulse_features.columns import Columns, Slots
from landpulse_features.hashing import KeyIndex, Keys
from landpulse_features.places import FeatureRules, Places
from landpulse_features.shown import Shown
from landpulse_features.slices import facet_rows, record_rows, runs, sliced
from landpulse_shared.grid import Cells, Grid, distinct
from landpulse_shared.messages import Change
from landpulse_shared.sources import among
from landpulse_shared.store.features import Facet

__all__ = ["Ledger", "Update"]

ByCell = dict[int, bytes | None]

_NO_SLOTS = np.empty(0, np.int32)
_PLACES_AT_ONCE = 100_000
_REWRITTEN_BY: dict[Facet, Change] = {
    "places": Change.PLACES | Change.VISITORS | Change.RHYTHM,
    "trees": Change.PLACES,
    "visits": Change.HOURS,
}


@dataclass(frozen=True)
class Update:
    """What to store, with None for what is now empty, and the changed cells."""

    slices: dict[Facet, dict[int, pl.DataFrame | None]]  # by tile
    counts: ByCell
    hours: ByCell
    parts: ByCell
    changes: pl.DataFrame


class Ledger:
    def __init__(self, feature_rules: FeatureRules, horizon: int = 0) -> None:
        self.feature_rules, self.horizon = feature_rules, horizon
        self.places, self.visits = Places(), Visits(feature_rules.timezone)
        self.shown, self.unplaced, self.newest, self._at_homes = Shown(), 0, 0, 0
        self._touched: set[int] = set()  # every tile that is out of date, and perhaps others
        self._rerecorded: set[int] = set()  # tiles whose own records have changed
        self._links: dict[int, pl.DataFrame] = {}  # by the tile of the records' own positions
        self._index = KeyIndex(numbered=True)
        self._members: dict[int, Slots] = {}  # by tile: the places in it, and those just gone
        self._unnoted = Columns(moved=np.bool_, visited=np.bool_)  # since `shown` last saw them

    def __len__(self) -> int:
        return len(self._index)

    def checkins(self) -> int:
        """How many count, which those at a home do not."""
        return len(self.visits) - self._at_homes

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
        slots, was_known = every[won], was_known[won]
        now_known = self.places.known(slots, self.horizon)
        self.unplaced -= int(self.visits.of["checkins"][slots[now_known & ~was_known]].sum())
        # Most winners only repeat a place with a later time, which a snapshot alone can tell.
        differ = (
            (digests[won] != of["digest"][slots]) | ~was_known | bool(self.feature_rules.snapshots)
        )
        slots = slots[differ]
        self._rerecord(slots)
        self._at_homes -= self._checkins_at_homes(slots)
        self.places.put(events[won[differ]], slots, self.feature_rules.grid)
        self._at_homes += self._checkins_at_homes(slots)
        self._rerecord(slots)
        self._locate(slots)
        load = of["load"][every]
        final = (load <= self.feature_rules.withdrawn.sealed) | (load == events["load"].to_numpy())
        needed = ~(final & of["recorded"][every])
        needed |= events["recorded"].to_numpy() & (events["time"].to_numpy() < of["time"][every])
        needed[won] = True
        return events if needed.all() else events.filter(needed)

    def replace_places(self, events: Iterable[pl.DataFrame]) -> None:
        """Start again from other place events."""
        self._review()
        self.places, self._at_homes = Places(), 0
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
        self._at_homes += int(np.count_nonzero(self.places.of["dwelling"][slots]))
        self._unnoted["visited"][slots] = True
        self._touched.update(self._tiles(slots))
        return checkins, new

    def recount(
        self, feature_rules: FeatureRules, horizon: int, checkins: Iterable[Checkins], lost: Keys
    ) -> None:
        """Take up new rules, under which some places have `lost` check-ins.

        `checkins` is read only if counts must start again.
        """
        every = (
            feature_rules.timezone != self.feature_rules.timezone or horizon > self.visits.oldest
        )
        self.feature_rules, self.horizon = feature_rules, horizon
        if every or len(lost):
            self.visits, self.newest, self._at_homes = Visits(feature_rules.timezone), 0, 0
            self.visits.of.reserve(len(self))
            self.shown.flag_visited(self._every_slot() if every else self._slots(lost))
            for part in checkins:
                self.add_checkins(part)
        slots = self._every_slot()
        self.unplaced = int(
            self.visits.of["checkins"][slots[~self.places.known(slots, horizon)]].sum()
        )
        self._review()

    def owed(self) -> set[int]:
        """The tiles that `update` has yet to bring up to date, and perhaps others."""
        # Without a grid, the map was empty when it let go of the last.
        return self._touched if self.feature_rules.grid else set()

    def moves(self) -> int:
        """About how many places have changed, in more than their activity, and are yet to show."""
        if not self.feature_rules.grid:
            return 0
        left = len(self.shown.changed(Change.PLACES)) + len(self._unmatched())
        return left + int(np.count_nonzero(self._unnoted["moved"]))

    def uncounted(self) -> bool:
        return bool(self.feature_rules.grid) and bool(
            self._unnoted["visited"].any() or len(self.shown.changed(Change.COUNTS))
        )

    def assume_shown(self) -> None:
        """After replaying a journal: what it implies is already in the store."""
        self._note(slots := self._every_slot())
        self.shown.forget_changes()
        self._members = dict.fromkeys(self._members, _NO_SLOTS) | dict(self._by_tile(slots))
        self._touched, self._rerecorded = set(), set()

    def doubt(self, tiles: Iterable[int]) -> None:
        """The store may hold anything for these tiles."""
        if (grid := self.feature_rules.grid) and (doubted := set(tiles)):
            self.shown.flag(grid.cells_of(np.fromiter(doubted, np.int64)), Change.ALL)
            self._touched |= doubted
            self._rerecorded |= doubted

    def tiles(self) -> set[int]:
        return {*self._members, *self._tiles(self._every_slot(), "home")}

    def update(self, counts: bool, effort: int) -> Update:
        """Bring places up to date, with `counts` those too, and activity as `Shown.take` does."""
        grid, unnoted = self.feature_rules.grid, self._unnoted
        assert grid, "there are tiles only once there is a grid"
        chosen = unnoted["moved"] | unnoted["visited"] if counts else unnoted["moved"]
        self._note(np.flatnonzero(chosen).astype(np.int32))
        cells, change = self.shown.take(grid, counts, effort)

        def having(kinds: Change) -> Cells:
            return cells[change & kinds.value != 0]

        slices: dict[Facet, dict[int, pl.DataFrame | None]] = {
            "records": self._records(self._unmatched())
        }
        self._rerecorded = set()
        for facet, kinds in _REWRITTEN_BY.items():
            if tiles := set(grid.tiles_of(having(kinds)).tolist()):
                slots = self._shown_in(tiles)
                slots = slots[
                    np.lexsort([self.places.of[n][slots] for n in ("key", "cell", "tile")])
                ]
                rows = facet_rows(facet, slots, self.places, self.visits, self.shown.places)
                slices[facet] = sliced(rows, grid.tiles_of(rows["cell"].to_numpy()), tiles)
        counted = having(Change.COUNTS)
        pairs = zip(*(totals.tolist() for totals in self.shown.counts(counted)), strict=True)
        totals = [b"%d %d" % pair if any(pair) else None for pair in pairs]
        return Update(
            slices,
            dict(zip(counted.tolist(), totals, strict=True)),
            *self._hours(having(Change.HOURS), grid),
            pl.DataFrame({"cell": cells, "change": change}),
        )

    def stop_owing(self) -> None:
        """After an update is stored and published: let go of the tiles that are up to date."""
        if (grid := self.feature_rules.grid) and not self.shown.midway():
            slots = np.flatnonzero(self._unnoted["visited"]).astype(np.int32)
            tiles = distinct(grid.tiles_of(self.shown.changed()))
            self._touched = {*tiles.tolist(), *self._tiles(slots)}

    def _shown_in(self, tiles: set[int]) -> Slots:
        """The places that count in some tiles."""
        of, found = self.places.of, [_NO_SLOTS]
        for tile in tiles & self._members.keys():
            slots = self._members[tile]
            found.append(slots[of["tile"][slots] == tile])
            self._members[tile] = found[-1]
        slots = np.concatenate(found)
        return slots[self.shown.places["cell"][slots] != 0]

    def _hours(self, cells: Cells, grid: Grid) -> tuple[ByCell, ByCell]:
        hours, parts = (dict.fromkeys(cells.tolist()) for _ in range(2))
        if len(cells):
            shown, slots = self.shown.places, self._shown_in(set(grid.tiles_of(cells).tolist()))
            slots = slots[(shown["checkins"][slots] > 0) & among(shown["cell"][slots], cells)]
            for cell, both in self.visits.hours(slots, shown["cell"][slots]):
                hours[cell], parts[cell] = both
        return hours, parts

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

    def _note(self, slots: Slots) -> None:
        """Tell `shown` the present state of some places."""
        for start in range(0, len(slots), _PLACES_AT_ONCE):
            some = slots[start : start + _PLACES_AT_ONCE]
            self.shown.note(some, self._state(some))
            self._unnoted["moved"][some] = self._unnoted["visited"][some] = False

    def _state(self, slots: Slots) -> dict[str, NDArray[Any]]:
        of = self.places.of
        counting = self.places.counting(slots, self.feature_rules, self.horizon)
        visitor_step, rhythm = self.visits.steps(slots, of["visitors"][slots])
        # Visits to a home stay in the journal, since a later record may say that it is none.
        public = ~of["dwelling"][slots]
        return {
            "cell": of["cell"][slots] * counting,
            "digest": of["digest"][slots] ^ self.places.linked["digest"][slots],
            "counted": counting & self.places.hosts(slots),
            "checkins": self.visits.of["checkins"][slots] * public,
            "visitor_step": visitor_step * public,
            "rhythm": rhythm * public[:, None],
        }

    def _review(self) -> None:
        """Any place may have changed."""
        self._unnoted["moved"][: len(self)] = True
        self._touched.update(self._members)
        self._rerecord(self._every_slot())

    def _rerecord(self, slots: Slots) -> None:
        self._rerecorded.update(homes := self._tiles(slots, "home"))
        self._touched.update(homes)

    def _checkins_at_homes(self, slots: Slots) -> int:
        return int(self.visits.of["checkins"][slots[self.places.of["dwelling"][slots]]].sum())

    def _slots(self, keys: Keys) -> Slots:
        _, slots = self._index.add(keys)
        for columns in (self.places, self.visits.of, self.shown.places, self._unnoted):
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
        self._touched.update(self._tiles(slots))
        self._unnoted["moved"][slots] = True
        self.places.locate(slots, links, self.feature_rules.grid)
        for tile, arrivals in self._by_tile(slots):
            self._touched.add(tile)
            self._members[tile] = distinct(self._members.get(tile, _NO_SLOTS), arrivals)

    def _tiles(self, slots: Slots, column: str = "tile") -> list[int]:
        tiles = distinct(self.places.of[column][slots])
        return tiles[tiles != 0].tolist()

    def _by_tile(self, slots: Slots) -> list[tuple[int, Slots]]:
        slots = slots[np.argsort(self.places.of["tile"][slots], kind="stable")]
        found = zip(*runs(self.places.of["tile"][slots]), strict=True)
        return [(tile, slots[start : start + count]) for tile, start, count in found if tile]
