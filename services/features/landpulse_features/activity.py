"""Each place's check-ins, distinct visitors and hours of the week."""

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from landpulse_features.columns import Columns, Slots
from landpulse_features.deduplication import SeenCheckins
from landpulse_shared.activity import DAYPART_OF_HOUR, DAYPARTS, HOURS, steps
from landpulse_shared.store.features import WITNESSES

__all__ = ["CHECKIN", "Checkins", "Visits", "hour_of_week"]

CHECKIN = np.dtype([("key", "<u8"), ("user", "<u8"), ("time", "<u4")])
Checkins = NDArray[np.void]  # of CHECKIN
Counts = NDArray[np.uint32]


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
            hours=(np.uint32, HOURS),
            dayparts=(np.uint32, len(DAYPARTS)),
            witnesses=(np.uint32, WITNESSES),
        )

    def __len__(self) -> int:
        return len(self._seen)

    def add(self, checkins: Checkins, slots: Slots) -> NDArray[np.bool_]:
        """Count the check-ins that are new, and say which those are."""
        new, first = self._seen.add(checkins)
        if new.any():
            time = checkins["time"][new]
            witnesses = (checkins["user"][new] >> 32).astype(np.uint32)
            hours = hour_of_week(time, self._timezone)
            _count(slots[new], hours, first, witnesses, *self.of.values())
            self.oldest = min(self.oldest, int(time.min()))
        return new

    def steps(self, slots: Slots, reported: Counts) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Visitor and rhythm steps. A provider's `reported` visitors stand until ours pass them."""
        visitors = np.maximum(self.of["visitors"][slots], reported)
        return steps(visitors), steps(self.of["dayparts"][slots])

    def totals(self, slots: Slots, groups: NDArray[np.int64], count: int) -> dict[str, Counts]:
        """Hours and witnesses of `count` groups of places."""
        hours, witnesses = _totals(slots, groups, count, self.of["hours"], self.of["witnesses"])
        return {"hours": hours, "witnesses": witnesses}


@njit(cache=True, nogil=True, inline="always")
def _witness(kept: Counts, row: int, fingerprint: int) -> None:
    """Keep a row's greatest distinct fingerprints, in falling order."""
    for i in range(WITNESSES):
        if fingerprint == kept[row, i]:
            break
        if fingerprint > kept[row, i]:
            kept[row, i], fingerprint = fingerprint, kept[row, i]


@njit(cache=True, nogil=True)
def _count(
    slots: Slots,
    hour: NDArray[np.int64],
    first: NDArray[np.bool_],
    fingerprints: Counts,
    checkins: Counts,
    visitors: Counts,
    hours: Counts,
    dayparts: Counts,
    witnesses: Counts,
) -> None:
    for i, slot in enumerate(slots):
        checkins[slot] += 1
        hours[slot, hour[i]] += 1
        dayparts[slot, DAYPART_OF_HOUR[hour[i]]] += 1
        if first[i]:
            visitors[slot] += 1
            _witness(witnesses, slot, fingerprints[i])


@njit(cache=True, nogil=True)
def _totals(
    slots: Slots, groups: NDArray[np.int64], count: int, hours: Counts, witnesses: Counts
) -> tuple[Counts, Counts]:
    summed = np.zeros((count, HOURS), np.uint32)
    kept = np.zeros((count, WITNESSES), np.uint32)
    for i, slot in enumerate(slots):
        if witnesses[slot, 0]:  # else nobody came, and its hours need not be paged in
            for hour in range(HOURS):
                summed[groups[i], hour] += hours[slot, hour]
            for rank in range(WITNESSES):
                _witness(kept, groups[i], witnesses[slot, rank])
    return summed, kept
