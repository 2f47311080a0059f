"""A cell's check-ins by hour of the week, without the hours that would trace one person.

Each partition sums up its own places: the check-ins in each hour, and the few visitors who made
most of them. That is enough to bound anyone's share of the whole cell.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.activity import HOURS

__all__ = ["public_hours", "summaries"]

_WITNESSES = 5  # visitors that a cell needs, and that a summary lists for each hour
# A listed visitor's check-ins in an hour, beside the `total` of everyone's.
_ROW = np.dtype([("hour", "u1"), ("visitor", "<u4"), ("checkins", "<u4"), ("total", "<u4")])
_LOW = (1 << 32) - 1


def summaries(visits: NDArray[np.int64]) -> Iterator[tuple[int, bytes]]:
    """By group, from one number for each check-in: `(group * HOURS + hour) << 32 | visitor`."""
    visits = np.sort(visits)
    firsts, checkins = _runs(visits)
    slots, visitors = visits[firsts] >> 32, visits[firsts] & _LOW
    starts, people = _runs(slots)
    totals = np.repeat(np.add.reduceat(checkins, starts), people) if len(starts) else checkins
    rank = np.arange(len(slots)) - np.repeat(starts, people)
    listed = np.argsort(slots << 32 | _LOW - checkins, kind="stable")[rank < _WITNESSES]
    groups, hours = np.divmod(slots[listed], HOURS)
    rows = np.rec.fromarrays([hours, visitors[listed], checkins[listed], totals[listed]], _ROW)
    plain = rows.view(np.ndarray)
    for start, count in zip(*_runs(groups), strict=True):
        yield int(groups[start]), plain[start : start + count].tobytes()


def public_hours(parts: Iterable[bytes]) -> list[int] | None:
    """From each partition's summary of a cell. None if it has too few visitors to show any hour.

    An hour of which one person may have made half is 0, as a null would tell when they come.

    >>> def shown(*visits):
    ...     codes = np.array([hour << 32 | visitor for hour, visitor in visits])
    ...     return public_hours(part for _, part in summaries(codes))[:2]
    >>> shown((0, 1), (0, 2), (0, 3), (1, 4), (1, 5), (1, 5))
    [3, 0]
    """
    found = [np.frombuffer(part, _ROW) for part in parts]
    visitors = np.unique(np.concatenate([np.empty(0, _ROW), *found])["visitor"])
    if len(visitors) < _WITNESSES:
        return None
    totals, most = np.zeros(HOURS, np.int64), np.zeros((HOURS, len(visitors)), np.int64)
    for rows in found:
        hour, total, least = rows["hour"], np.zeros(HOURS, np.int64), np.zeros(HOURS, np.int64)
        total[hour], least[hour] = (
            rows["total"],
            rows["checkins"],
        )  # an hour's last row is its least
        rest = total - np.bincount(hour, rows["checkins"], HOURS).astype(np.int64)
        unlisted = np.minimum(least, rest)
        most += unlisted[:, None]
        most[hour, visitors.searchsorted(rows["visitor"])] += rows["checkins"] - unlisted[hour]
        totals += total
    shown = totals * (2 * most.max(axis=1) < totals)
    return shown.tolist() if shown.any() else None


def _runs(values: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return starts, np.diff(starts, append=len(values))
