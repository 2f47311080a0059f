"""Findings as events: on the clock, on the map, and with the categories behind them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
import polars as pl
import shapely
from msgspec.structs import replace

from landpulse_fusion.unusual.counts import DAWN, Counts, Squares
from landpulse_fusion.unusual.scan import THRESHOLD, Direction, Finding, scan
from landpulse_shared.activity import HOURS
from landpulse_shared.clock import start_of
from landpulse_shared.grid import Grid
from landpulse_shared.hours import WITNESSES, may_show

__all__ = ["Event", "joined", "week_events"]

_CATEGORIES = 3
_LEAST_PEOPLE = 3  # in a category that is named
_NIGHT = 12 * 3600  # the longest gap in an event that runs from one week into the next


class Event(msgspec.Struct, frozen=True):
    direction: Direction
    start: int  # seconds since 1970
    end: int
    observed: int
    expected: float
    categories: list[str]
    bounds: list[tuple[int, int, int, int]]  # of its squares, in cells from the origin

    @property
    def id(self) -> str:
        west, south, east, _ = self.bounds[0]
        return f"{self.direction}-{self.start}-{west}_{south}-{east - west}"

    def outline(self) -> shapely.Geometry:
        """In cells."""
        return shapely.union_all(shapely.box(*np.array(self.bounds).T))

    def to_feature(self, grid: Grid) -> dict[str, Any]:
        metres = shapely.transform(self.outline(), lambda steps: steps * grid.size)
        degrees = shapely.transform(grid.unproject_shapes(metres), lambda xy: xy.round(7))
        start, end = (datetime.fromtimestamp(t, UTC) for t in (self.start, self.end))
        properties = {
            "id": self.id,
            "start": f"{start:%Y-%m-%dT%H:%M:%SZ}",
            "end": f"{end:%Y-%m-%dT%H:%M:%SZ}",
            "direction": self.direction,
            "observed": self.observed,
            "expected": round(self.expected, 2),
            "categories": self.categories,
            "area_m2": round(metres.area),
        }
        geometry = msgspec.json.decode(shapely.to_geojson(shapely.orient_polygons(degrees)))
        return {"type": "Feature", "id": self.id, "geometry": geometry, "properties": properties}


def week_events(
    number: int,
    visits: pl.DataFrame,
    week: Counts,
    earlier: Sequence[Counts],
    layout: Squares,
    timezone: str,
    threshold: float = THRESHOLD,
) -> list[Event]:
    """The events of one week, from its `VISITS`, their counts, and those of earlier weeks."""
    if not (findings := scan(week, earlier, layout, threshold)):
        return []
    events, past = [], pl.concat(counts.categories for counts in earlier)
    for finding in findings:
        during = visits.filter(pl.col("hour").is_between(finding.start, finding.end, "left"))
        inside = _within(during, finding, layout)
        days = (
            inside.select("visitor", pl.col("hour") // 24)
            .unique()["visitor"]
            .unique_counts()
            .to_numpy()
        )
        shown = bool(may_show(days.max(initial=0), days.sum()))
        # Someone who comes back day after day is no more evidence of a crowd.
        fresh = finding.evidence * len(days) / max(days.sum(), 1)
        if finding.direction == "up" and not (
            shown and len(days) >= WITNESSES and fresh >= threshold
        ):
            continue
        hours = (number * HOURS + DAWN + hour for hour in (finding.start, finding.end))
        start, end = (start_of(hour, timezone) for hour in hours)
        behind = _categories(finding, inside, _within(past, finding, layout), len(earlier))
        figures = round(finding.observed) * shown, max(round(finding.expected, 2), 0.01)
        bounds = list(map(tuple, finding.bounds.tolist()))
        events.append(Event(finding.direction, start, end, *figures, behind, bounds))
    return events


def _within(rows: pl.DataFrame, finding: Finding, layout: Squares) -> pl.DataFrame:
    lattice = int(layout.lattice_of(finding.squares)[0])
    return rows.filter(np.isin(layout.holding(rows["cell"].to_numpy(), lattice), finding.squares))


def _categories(finding: Finding, now: pl.DataFrame, past: pl.DataFrame, weeks: int) -> list[str]:
    """Those that gained most people in a surge, or lost most in a drop."""
    came = dict(now.group_by("category").agg(pl.col("visitor").n_unique()).iter_rows())
    used = dict(past.group_by("category").agg(pl.col("people").sum()).iter_rows())
    up, scale = finding.direction == "up", finding.expected / max(sum(used.values()), 1)
    people = came if up else {name: count / weeks for name, count in used.items()}
    excess = {name: came.get(name, 0) - used.get(name, 0) * scale for name in people}
    ranked = sorted(
        (-abs(more), name)
        for name, more in excess.items()
        if (more > 0) == up and people[name] >= _LEAST_PEOPLE
    )
    return [name for _, name in ranked[:_CATEGORIES]]


def joined(weeks: Iterable[Sequence[Event]]) -> list[Event]:
    """The events of weeks in order, with those that run on into the next week as one."""
    done: list[Event] = []
    last: list[Event] = []
    for events in weeks:
        present = []
        for event in events:
            if before := next((other for other in last if _runs_on(other, event)), None):
                last.remove(before)
            present.append(_sum(before, event) if before else event)
        done, last = done + last, present
    return sorted(done + last, key=lambda event: (event.start, event.id))


def _runs_on(one: Event, other: Event) -> bool:
    gap = min(_NIGHT, one.end - one.start, other.end - other.start)
    return (
        one.direction == other.direction
        and other.start - one.end <= gap
        and one.outline().intersection(other.outline()).area > 0
    )


def _sum(one: Event, other: Event) -> Event:
    return replace(
        one,
        end=other.end,
        observed=one.observed + other.observed,
        expected=one.expected + other.expected,
        categories=list(dict.fromkeys(one.categories + other.categories))[:_CATEGORIES],
        bounds=list(dict.fromkeys(one.bounds + other.bounds)),
    )
