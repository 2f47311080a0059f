"""A cell's check-ins by hour and by part of the week, without those that would trace one person.

Each partition sums up its own places: the check-ins in each hour, and the few visitors who made
most of them. That is enough to bound anyone's share of the whole cell. For parts of the week it
lists every visitor, since someone who is seen by two partitions must count once.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_shared.activity import DAYPART_OF_HOUR, HOURS

__all__ = ["WITNESSES", "may_show", "part_summaries", "public_hours", "public_parts", "summaries"]

WITNESSES = 5  # visitors that a cell needs, and that a summary lists for each hour
# A listed visitor's check-ins in an hour, beside the `total` of everyone's.
_ROW = np.dtype([("hour", "u1"), ("visitor", "<u4"), ("checkins", "<u4"), ("total", "<u4")])
_PART_ROW = np.dtype([("part", "u1"), ("visitor", "<u4"), ("checkins", "<u4")])
_LOW = (1 << 32) - 1


def may_show(most: Any, total: Any) -> Any:
    """The rule for every figure by time: nobody made half of it. `most` is the largest share."""
    return 2 * most < total


def summaries(visits: NDArray[np.int64]) -> Iterator[tuple[int, bytes]]:
    """By group, from one number for each check-in: `(group * HOURS + hour) << 32 | visitor`."""
    visits = np.sort(visits)
    firsts, checkins = _runs(visits)
    slots, visitors = visits[firsts] >> 32, visits[firsts] & _LOW
    starts, people = _runs(slots)
    totals = np.repeat(np.add.reduceat(checkins, starts), people) if len(starts) else checkins
    rank = np.arange(len(slots)) - np.repeat(starts, people)
    listed = np.argsort(slots << 32 | _LOW - checkins, kind="stable")[rank < WITNESSES]
    groups, hours = np.divmod(slots[listed], HOURS)
    rows = np.rec.fromarrays([hours, visitors[listed], checkins[listed], totals[listed]], _ROW)
    return _by_group(groups, rows.view(np.ndarray))


def part_summaries(visits: NDArray[np.int64]) -> Iterator[tuple[int, bytes]]:
    """The same for parts of the week."""
    hours = (visits >> 32) % HOURS
    visits = np.sort(visits + ((DAYPART_OF_HOUR - np.arange(HOURS)) << 32)[hours])
    firsts, checkins = _runs(visits)
    groups, parts = np.divmod(visits[firsts] >> 32, HOURS)
    rows = np.rec.fromarrays([parts, visits[firsts] & _LOW, checkins], _PART_ROW)
    return _by_group(groups, rows.view(np.ndarray))


def _by_group(groups: NDArray[np.int64], rows: NDArray[np.void]) -> Iterator[tuple[int, bytes]]:
    for start, count in zip(*_runs(groups), strict=True):
        yield int(groups[start]), rows[start : start + count].tobytes()


def public_parts(cells: NDArray[np.int64], found: list[bytes]) -> pl.DataFrame:
    """`cell`, `part`, `visitor` and `checkins`, from part summaries that are each of a cell.

    Cells with too few visitors are left out. In a part that is half one person's, each visitor
    counts once; and if that does not hide them, the part is left out.
    """
    rows = np.frombuffer(b"".join(found), _PART_ROW)
    cell = np.repeat(cells, [len(summary) // _PART_ROW.itemsize for summary in found])
    visits = pl.DataFrame(
        {"cell": cell} | {name: rows[name].copy() for name in _PART_ROW.names or ()}
    )
    checkins = pl.col("checkins")
    if len(set(cells.tolist())) < len(cells):
        visits = visits.group_by("cell", "part", "visitor").agg(checkins.sum())
    shown = may_show(checkins.max(), checkins.sum()).over("cell", "part")
    visits = visits.filter(pl.col("visitor").n_unique().over("cell") >= WITNESSES)
    return visits.with_columns(pl.when(shown).then(checkins).otherwise(1)).filter(shown)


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
    if len(visitors) < WITNESSES:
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
    shown = totals * may_show(most.max(axis=1), totals)
    return shown.tolist() if shown.any() else None


def _runs(values: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return starts, np.diff(starts, append=len(values))
