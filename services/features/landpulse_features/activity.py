"""Each place's check-ins, distinct visitors and hours of the week."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from landpulse_features.columns import Columns, Slots
from landpulse_features.deduplication import SeenCheckins
from landpulse_shared.activity import DAYPART_OF_HOUR, DAYPARTS, HOURS, steps
from landpulse_shared.grid import Cells
from landpulse_shared.hours import summaries

__all__ = ["CHECKIN", "Checkins", "Visits", "hour_of_week"]

CHECKIN = np.dtype([("key", "<u8"), ("user", "<u8"), ("time", "<u4")])
Checkins = NDArray[np.void]  # of CHECKIN
Counts = NDArray[np.uint32]
_VISITS_AT_ONCE = 200_000


def hour_of_week(seconds: Counts, timezone: str) -> NDArray[np.int64]:
    """0 for Monday 00:00 to 00:59 on the city's clock, up to 167."""
    # Clocks change on quarter hours, so each quarter in the batch's span is converted once.
    quarters = seconds.astype(np.int64) // 900
    first, span = int(quarters.min()), int(np.ptp(quarters)) + 1
    dense = span < len(quarters)
    wanted = np.arange(first, first + span) if dense else quarters
    clock = (
        pl.Series(wanted * 900_000).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(timezone)
    )
    local = clock.dt.replace_time_zone(None).to_physical().to_numpy()
    hours = (local // 3_600_000 + 72) % HOURS  # 1970 began on a Thursday
    return hours[quarters - first] if dense else hours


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
            hours = hour_of_week(time, self._timezone)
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

    def hours(self, slots: Slots, cells: Cells) -> Iterator[tuple[int, bytes]]:
        """The hours of each cell that some visited places are in, as `summaries` gives them."""
        found, groups = np.unique(cells, return_inverse=True)
        checkins = self.of["checkins"][slots]
        parts = (np.bincount(groups, checkins).cumsum() // _VISITS_AT_ONCE)[groups]
        for part in np.unique(parts):
            chosen = parts == part
            visits = np.empty(checkins[chosen].sum(), np.int64)
            _gather(visits, self.of["last"][slots[chosen]], groups[chosen], *self._log.values())
            for group, summary in summaries(visits):
                yield int(found[group]), summary


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def _gather(
    visits: NDArray[np.int64],
    rows: Counts,
    groups: NDArray[np.int64],
    hour: NDArray[np.uint8],
    visitor: Counts,
    previous: Counts,
) -> None:
    filled = 0
    for i, row in enumerate(rows):
        while row:
            visits[filled] = (groups[i] * HOURS + hour[row]) << 32 | visitor[row]
            filled, row = filled + 1, previous[row]
