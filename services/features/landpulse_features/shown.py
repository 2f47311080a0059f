"""What the store says of each place and cell of a partition, and what it has yet to be told."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landpulse_features.columns import Columns, Slots
from landpulse_features.hashing import KeyIndex
from landpulse_shared.activity import DAYPARTS
from landpulse_shared.grid import Cells, Grid, distinct
from landpulse_shared.messages import Change

__all__ = ["Changes", "Shown"]

Changes = tuple[Cells, NDArray[np.uint8]]  # sorted cells, and the `Change` of each

_WITH_PLACES = Change.ALL & ~Change.HOURS
_ACTIVITY = Change.VISITORS | Change.RHYTHM | Change.HOURS
_PLACE, _CELL = 4, 60  # the effort of writing one again, where a check-in's is 1
_MOVED_AT_ONCE = 600_000


class Shown:
    """A cell's changes gather until they are taken: places first, then counts, and last, a few
    cells at a time, whatever has to be worked out from all of a cell's check-ins."""

    def __init__(self) -> None:
        self.places = Columns(
            cell=np.int64,  # 0 for a place that does not count
            digest=np.uint64,
            counted=np.bool_,  # as a place, and not as part of another
            checkins=np.uint32,
            visitor_step=np.uint8,
            rhythm=(np.uint8, len(DAYPARTS)),
        )
        self.open_places = 0
        self._index = KeyIndex(numbered=True)
        self._cells = Columns(cell=np.int64, places=np.int64, checkins=np.int64, change=np.uint8)
        self._round: Slots = np.empty(0, np.int32)  # the cells whose activity has its turn next

    def note(self, slots: Slots, now: Mapping[str, NDArray[Any]]) -> None:
        """The present state of some distinct places."""
        was = {name: shown[slots] for name, shown in self.places.items()}
        differs = {name: now[name] != was[name] for name in now}
        moved = differs["cell"] | differs["digest"]
        visited = np.logical_or.reduce(
            [state[name] for state in (was, now) for name in ("checkins", "visitor_step")]
        )
        change = (
            moved * (Change.PLACES | Change.COUNTS).value
            | (moved & visited) * Change.HOURS.value
            | differs["checkins"] * (Change.COUNTS | Change.HOURS).value
            | differs["visitor_step"] * (Change.VISITORS | Change.HOURS).value
            | differs["rhythm"].any(axis=1) * Change.RHYTHM.value
        ).astype(np.uint8)
        for name, shown in self.places.items():
            shown[slots] = now[name]
        self.open_places += int(now["counted"].sum()) - int(was["counted"].sum())
        for state, sign in ((was, -1), (now, 1)):
            chosen = np.flatnonzero((state["cell"] != 0) & (change != 0))
            rows = self.flag(state["cell"][chosen], change[chosen])
            for total, name in (("places", "counted"), ("checkins", "checkins")):
                np.add.at(self._cells[total], rows, state[name][chosen].astype(np.int64) * sign)

    def flag(self, cells: Cells, change: NDArray[np.uint8] | int) -> Slots:
        rows = self._rows(cells)
        np.bitwise_or.at(self._cells["change"], rows, np.asarray(change, np.uint8))
        return rows

    def flag_visited(self, slots: Slots) -> None:
        """Equal counts at these places may now be other people's."""
        cells = self.places["cell"][slots[self.places["checkins"][slots] > 0]]
        self.flag(cells[cells != 0], Change.HOURS.value)

    def forget_changes(self) -> None:
        self._cells["change"][:] = 0

    def changed(self, kinds: Change = Change.ALL) -> Cells:
        return self._cells["cell"][self._with(kinds)]

    def midway(self) -> bool:
        """Whether some cells have yet to get their turn in this round of activity."""
        return bool(len(self._round))

    def take(self, grid: Grid, counts: bool, effort: int) -> Changes:
        """Changes of place, other cells' `counts`, and activity for about this `effort`."""
        cells = self._cells
        moved = self._by_tile(self._with(Change.PLACES), grid)
        moved = moved[: _affordable(_PLACE * cells["places"][moved] + _CELL, _MOVED_AT_ONCE)]
        lanes = [(moved, _WITH_PLACES)]
        if counts:
            rows = self._with(Change.COUNTS)
            lanes.append((rows[cells["change"][rows] & Change.PLACES.value == 0], Change.COUNTS))
        if effort:
            if not self.midway():
                self._round = self._by_tile(self._with(_ACTIVITY), grid)
            rows = self._round[: effort // _CELL + 1]
            efforts = cells["checkins"][rows] + _PLACE * cells["places"][rows] + _CELL
            rows, self._round = np.split(self._round, [_affordable(efforts, effort)])
            # A cell's week is worked out when its hours change, from its count too.
            lanes.append((rows, _ACTIVITY | Change.COUNTS))
        every = distinct(*(rows for rows, _ in lanes))
        before = cells["change"][every]
        for rows, kinds in lanes:
            cells["change"][rows] &= (Change.ALL & ~kinds).value
        taken, which = before ^ cells["change"][every], cells["cell"][every]
        order = np.flatnonzero(taken)
        order = order[np.argsort(which[order])]
        return which[order], taken[order]

    def counts(self, cells: Cells) -> tuple[Cells, Cells]:
        """Each cell's places and check-ins."""
        rows = self._rows(cells)
        return self._cells["places"][rows], self._cells["checkins"][rows]

    def _rows(self, cells: Cells) -> Slots:
        _, rows = self._index.add(cells.astype(np.uint64))
        self._cells.reserve(len(self._index))
        self._cells["cell"][rows] = cells
        return rows

    def _with(self, kinds: Change) -> Slots:
        return np.flatnonzero(self._cells["change"] & kinds.value != 0).astype(np.int32)

    def _by_tile(self, rows: Slots, grid: Grid) -> Slots:
        return rows[np.argsort(grid.tiles_of(self._cells["cell"][rows]))]


def _affordable(efforts: Cells, most: int) -> int:
    """How many to take: at least one."""
    return int(efforts.cumsum().searchsorted(most)) + 1
