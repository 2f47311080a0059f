"""Keeps the events of a whole history up to date, by redoing the weeks that a change reaches."""

from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

import polars as pl

from landpulse_fusion.unusual.baseline import PAST_WEEKS
from landpulse_fusion.unusual.counts import Counts, Squares
from landpulse_fusion.unusual.events import Event, joined, week_events
from landpulse_shared.grid import Grid
from landpulse_shared.store.unusual import EVENTS_KEPT

__all__ = ["Detector", "History"]


class History(Protocol):
    @property
    def sizes(self) -> Collection[int]:
        """The weeks that have check-ins."""

    def changed_weeks(self) -> set[int]: ...
    def weeks(self, numbers: Sequence[int]) -> Iterator[tuple[int, pl.DataFrame]]: ...


class Detector:
    """A week's events depend on it and on the `PAST_WEEKS` before it, whose counts are all that
    is held. So the events do not depend on when this was asked, or on what came in what order."""

    def __init__(self, history: History, grid: Grid, timezone: str) -> None:
        self._history, self._layout, self._timezone = history, Squares(grid), timezone
        self._counts: dict[int, Counts | None] = {}  # None for a week with no visit that counts
        self._events: dict[int, list[Event]] = {}

    def events(self) -> list[Event]:
        changed, present = self._history.changed_weeks(), set(self._history.sizes)
        due = present & {week + later for week in changed for later in range(PAST_WEEKS + 1)}
        past = present & {week - back for week in due for back in range(1, PAST_WEEKS + 1)}
        for week, visits in self._history.weeks(sorted(due | past - self._counts.keys())):
            if week in changed or week not in self._counts:
                self._counts[week] = Counts.of(visits, self._layout) if len(visits) else None
            if week in due:
                self._events[week] = self._of(week, visits)
            self._counts = {w: one for w, one in self._counts.items() if w >= week - PAST_WEEKS}
        kept = 0
        for week in sorted(self._events, reverse=True):
            if kept > 2 * EVENTS_KEPT:
                del self._events[week]
            kept += len(self._events.get(week, ()))
        return joined(self._events[week] for week in sorted(self._events))[-EVENTS_KEPT:]

    def _of(self, week: int, visits: pl.DataFrame) -> list[Event]:
        if not (counts := self._counts[week]):
            return []
        earlier = [one for w in range(week - PAST_WEEKS, week) if (one := self._counts.get(w))]
        return week_events(week, visits, counts, earlier, self._layout, self._timezone)
