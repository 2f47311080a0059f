"""The squares and hours of one week that stray too far from their baseline."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Literal

import numpy as np

from landpulse_fusion.unusual.baseline import Baseline, baseline
from landpulse_fusion.unusual.counts import Counts, Squares
from landpulse_fusion.unusual.windows import SPANS, standing_out
from landpulse_shared.activity import HOURS
from landpulse_shared.grid import Cells, Floats, distinct
from landpulse_shared.hours import WITNESSES
from landpulse_shared.workers.urgency import yielding

__all__ = ["THRESHOLD", "Direction", "Finding", "scan"]

Direction = Literal["up", "down"]

THRESHOLD = 14.0  # the log-likelihood ratio that a window must reach
_SQUARES_AT_ONCE = 1024  # so that the tables stay in the cache


@dataclass(frozen=True)
class Finding:
    direction: Direction
    squares: Cells  # of one lattice
    bounds: Cells
    start: int  # hours of the week
    end: int
    observed: float
    expected: float

    @property
    def evidence(self) -> float:
        """Poisson's log-likelihood ratio."""
        seen, due = self.observed, self.expected
        return (seen * math.log(seen / due) if seen else 0) - seen + due

    def meets(self, other: "Finding") -> bool:
        if self.start >= other.end or other.start >= self.end:
            return False
        one, two = self.bounds[:, None], other.bounds
        return bool(((one[..., :2] < two[:, 2:]) & (two[:, :2] < one[..., 2:])).all(axis=2).any())


@dataclass(frozen=True)
class _Run:
    """Overlapping windows of one square that all stand out, with the square's whole week."""

    square: int
    start: int
    end: int
    observed: Floats
    usual: Floats
    scaled: Floats


def scan(
    week: Counts, earlier: Sequence[Counts], layout: Squares, threshold: float = THRESHOLD
) -> list[Finding]:
    if not earlier:
        return []
    # The end of a festival is no drop, so a drop is measured from a square's quieter weeks.
    busy = np.sort(
        np.concatenate([counts.squares[counts.totals >= threshold] for counts in earlier])
    )
    possible: dict[Direction, Cells] = {
        "up": week.squares[week.totals >= WITNESSES],
        "down": distinct(busy[1:][busy[1:] == busy[:-1]]),  # in two weeks or more
    }
    runs: dict[tuple[Direction, int, int], list[_Run]] = defaultdict(list)
    for direction, squares in possible.items():
        for first in yielding(range(0, len(squares), _SQUARES_AT_ONCE)):
            some = squares[first : first + _SQUARES_AT_ONCE]
            tables = baseline(some, week, earlier, quiet=direction == "down")
            for span, run in _runs(direction, some, tables, threshold):
                runs[direction, int(layout.lattice_of(np.array(run.square))), span].append(run)
    found: dict[Direction, list[Finding]] = {"up": [], "down": []}
    for (direction, _, _), alike in sorted(runs.items()):
        for group in _touching(alike, layout):
            if finding := _measured(direction, group, layout):
                found[direction] = _with(found[direction], finding, threshold)
    return [*found["up"], *found["down"]]


def _expected(direction: Direction, usual: Floats, scaled: Floats) -> Floats:
    """The more cautious of the two. So a thin feed is no drop, a part of it that goes on is no
    surge, and one crowd does not make the rest of the city look empty."""
    return np.maximum(usual, scaled) if direction == "up" else np.minimum(usual, scaled)


def _runs(
    direction: Direction, squares: Cells, tables: Baseline, threshold: float
) -> Iterator[tuple[int, _Run]]:
    """With the span of their windows."""
    for span, marks in zip(SPANS, standing_out(tables, direction == "up", threshold), strict=True):
        rows, hours = np.divmod(np.flatnonzero(marks), HOURS)
        ends = hours + 1
        breaks = np.flatnonzero((np.diff(rows) != 0) | (np.diff(ends) > span)) + 1
        for first, last in pairwise([0, *breaks, len(rows)] if len(rows) else []):
            row, start, end = rows[first], max(int(ends[first]) - span, 0), int(ends[last - 1])
            hourly = (table[row].astype(float) for table in tables[:3])
            yield span, _Run(int(squares[row]), start, end, *hourly)


def _touching(runs: list[_Run], layout: Squares) -> Iterator[list[_Run]]:
    """Groups of one lattice's runs that are side by side at the same time."""
    bounds = layout.bounds(np.array([run.square for run in runs]))
    corners = (bounds[:, :2] // (bounds[0, 2] - bounds[0, 0])).tolist()
    at = defaultdict(list)
    for number, (x, y) in enumerate(corners):
        at[x, y].append(number)
    taken: set[int] = set()
    for seed in range(len(runs)):
        if seed in taken:
            continue
        taken.add(seed)
        for member in (group := [seed]):
            (x, y), one = corners[member], runs[member]
            for beside in product((x - 1, x, x + 1), (y - 1, y, y + 1)):
                for n in at.get(beside, ()):
                    if n not in taken and runs[n].start < one.end and one.start < runs[n].end:
                        taken.add(n)
                        group.append(n)
        yield [runs[member] for member in group]


def _measured(direction: Direction, group: list[_Run], layout: Squares) -> Finding | None:
    """A group's squares together, over the stretch of its hours that best fits its ratio."""
    start, end = min(run.start for run in group), max(run.end for run in group)
    by_square = {run.square: (run.observed, run.usual, run.scaled) for run in group}
    observed, usual, scaled = np.sum(list(by_square.values()), axis=0)[:, start:end]
    if not (total := _expected(direction, usual.sum(), scaled.sum())):
        return None
    ratio = max(observed.sum(), 0.5) / total
    gains = observed * math.log(ratio) - _expected(direction, usual, scaled) * (ratio - 1)
    gains = np.append(0, gains.cumsum())
    last = int((gains - np.minimum.accumulate(gains)).argmax())
    first = last - int(gains[last::-1].argmin())
    seen, *predicted = (series[first:last].sum() for series in (observed, usual, scaled))
    if not (due := float(_expected(direction, *predicted))) or (seen > due) != (direction == "up"):
        return None
    squares = np.array(sorted(by_square))
    hours = start + first, start + last
    return Finding(direction, squares, layout.bounds(squares), *hours, float(seen), due)


def _with(found: list[Finding], new: Finding, cost: float) -> list[Finding]:
    """One event shows at many scales. A new finding takes the place of those that it meets only
    if it explains more than all of them, where every finding has a `cost`."""
    met = [new.meets(other) for other in found]
    rivals = [other.evidence - cost for other, meets in zip(found, met, strict=True) if meets]
    if rivals and new.evidence - cost <= sum(rivals):
        return found
    return [*(other for other, meets in zip(found, met, strict=True) if not meets), new]
