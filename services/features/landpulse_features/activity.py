"""Each place's check-ins, distinct visitors and hours of the week."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from landpulse_features.columns import Columns, Slots
from landpulse_features.deduplication import SeenCheckins
from landpulse_shared.activity import DAYPART_OF_HOUR, DAYPARTS, HOURS, steps
from landpulse_shared.clock import local_hours
from landpulse_shared.compiled import kernel
from landpulse_shared.grid import Cells
from landpulse_shared.hours import part_summaries, summaries

__all__ = ["Checkins", "Visits"]

Checkins = NDArray[np.void]  # of `messages.CHECKIN`
Counts = NDArray[np.uint32]
_VISITS_AT_ONCE = 200_000


class Visits:
    def __init__(self, timezone: str) -> None:
        self._timezone = timezone
        self._seen = SeenCheckins()
        self.oldest = 1 << 32
        self.of = Columns(
            checkins=np.uint32,
            visitors=np.uint32,
            dayparts=(np.uint32, len(DAYPARTS)),
            last=np.uint32,
        )
        # A row for each check-in, from row 1. A place's are chained from its `last`.
        self._log = Columns(hour=np.uint8, visitor=np.uint32, previous=np.uint32)

    def __len__(self) -> int:
        return len(self._seen)

    def add(self, checkins: Checkins, slots: Slots) -> NDArray[np.bool_]:
        """Count the check-ins that are new, and say which those are."""
        start, log = len(self) + 1, self._log
        new, first = self._seen.add(checkins)
        if new.any():
            time = checkins["time"][new]
            hours = local_hours(time, self._timezone) % HOURS
            log.reserve(stop := start + len(hours))
            visitors = checkins["user"][new] >> 32  # 0 for all whose table named no user
            log["hour"][start:stop], log["visitor"][start:stop] = hours, visitors
            first &= visitors > 0
            _count(slots[new], hours, first, start, log["previous"], *self.of.values())
            self.oldest = min(self.oldest, int(time.min()))
        return new

    def steps(self, slots: Slots, reported: Counts) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Visitor and rhythm steps. A provider's `reported` visitors stand until ours pass them."""
        visitors = np.maximum(self.of["visitors"][slots], reported)
        return steps(visitors), steps(self.of["dayparts"][slots])

    def hours(self, slots: Slots, cells: Cells) -> Iterator[tuple[int, tuple[bytes, bytes]]]:
        """The `summaries` and `part_summaries` of each cell that some visited places are in."""
        found, groups = np.unique(cells, return_inverse=True)
        checkins = self.of["checkins"][slots]
        parts = (np.bincount(groups, checkins).cumsum() // _VISITS_AT_ONCE)[groups]
        for part in np.unique(parts):
            chosen = (parts == part) & (checkins > 0)
            visits = np.empty(checkins[chosen].sum(), np.int64)
            _gather(visits, self.of["last"][slots[chosen]], groups[chosen], *self._log.values())
            by_part = dict(part_summaries(visits))
            for group, by_hour in summaries(visits):
                yield int(found[group]), (by_hour, by_part[group])


@kernel
def _count(
    slots: Slots,
    hour: NDArray[np.int64],
    first: NDArray[np.bool_],
    start: int,
    previous: Counts,
    checkins: Counts,
    visitors: Counts,
    dayparts: Counts,
    last: Counts,
) -> None:
    for i, slot in enumerate(slots):
        checkins[slot] += 1
        visitors[slot] += first[i]
        dayparts[slot, DAYPART_OF_HOUR[hour[i]]] += 1
        previous[start + i], last[slot] = last[slot], start + i


@kernel
def _gather(
    visits: NDArray[np.int64],
    rows: Counts,
    groups: NDArray[np.int64],
    hour: NDArray[np.uint8],
    visitor: Counts,
    previous: Counts,
) -> None:
    """Follows all the chains a step at a time, so that their reads of memory overlap. It uses up
    `rows` and `groups`."""
    filled, chains = 0, len(rows)
    while chains:
        left = 0
        for i in range(chains):
            row, group = rows[i], groups[i]
            visits[filled] = (group * HOURS + hour[row]) << 32 | visitor[row]
            rows[left], groups[left] = previous[row], group
            filled, left = filled + 1, left + (previous[row] != 0)
        chains = left
