"""Unusual activity in New York's check-ins: planted crowds, shuffled weeks, and what was real.

python -m benchmarks.unusual [--seed N] [--crowds N] [--shuffles N] [--threshold T]

The detector's settings were chosen with seeds below 100.
"""

import gzip
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import polars as pl

from landpulse_fusion.unusual.baseline import PAST_WEEKS
from landpulse_fusion.unusual.counts import DAWN, VISITS, Counts, Squares
from landpulse_fusion.unusual.events import Event, joined, week_events
from landpulse_fusion.unusual.scan import THRESHOLD
from landpulse_shared.activity import HOURS
from landpulse_shared.clock import local_hours, start_of
from landpulse_shared.grid import Grid
from landpulse_shared.hours import WITNESSES
from landpulse_shared.tree import has_property, own_path

_ZONE = "America/New_York"
_SPAN = 3  # hours of a planted crowd
_COLUMNS = "visitor", "venue", "category", "name", "lat", "lon", "offset", "time"


def new_york(data: Path) -> tuple[Squares, pl.DataFrame]:
    """`VISITS` with their `week`, without those to homes."""
    text = gzip.decompress((data / "nyc/checkins.txt.gz").read_bytes())
    rows = pl.read_csv(
        text, separator="\t", has_header=False, new_columns=_COLUMNS, encoding="utf8-lossy"
    ).unique(["visitor", "venue", "time"], maintain_order=True)
    paths = {name: own_path(name) for name in rows["category"].unique()}
    homes = [name for name, path in paths.items() if has_property(path, "home")]
    rows = rows.filter(~pl.col("category").is_in(homes))
    grid = Grid.around_points(rows["lon"], rows["lat"])
    seconds = rows["time"].str.to_datetime("%a %b %d %H:%M:%S %z %Y").dt.epoch("s").to_numpy()
    week, hour = np.divmod(local_hours(seconds, _ZONE) - DAWN, HOURS)
    cells = grid.cells_at(*grid.project(rows["lon"].to_numpy(), rows["lat"].to_numpy()))
    rows = rows.with_columns(pl.col("category").replace(paths), cell=cells, hour=hour, week=week)
    return Squares(grid), rows.select(*VISITS, "week").cast(dict(VISITS))


@dataclass(frozen=True)
class Crowd:
    week: int
    hour: int
    cell: int
    minutes: np.ndarray  # after it begins, at which each person comes

    def visits(self, until: int) -> pl.DataFrame:
        hours = self.hour + self.minutes[self.minutes < until] // 60
        people = {"visitor": 10**6 + np.arange(len(hours)), "category": "Planted"}
        return pl.DataFrame({"cell": self.cell, "hour": hours, **people}).cast(dict(VISITS))


class Study:
    def __init__(self, layout: Squares, visits: pl.DataFrame, threshold: float) -> None:
        self._layout, self._threshold, self._visits = layout, threshold, visits
        self._weeks = {w: part.drop("week") for (w,), part in visits.group_by("week")}
        self._counts = {week: Counts.of(part, layout) for week, part in self._weeks.items()}

    def events(self) -> list[Event]:
        weeks = sorted(self._weeks)
        return joined(self._events(w, self._weeks[w], self._counts[w]) for w in weeks)

    def _events(self, week: int, visits: pl.DataFrame, counts: Counts) -> list[Event]:
        earlier = [self._counts[w] for w in range(week - PAST_WEEKS, week) if w in self._counts]
        return week_events(week, visits, counts, earlier, self._layout, _ZONE, self._threshold)

    def crowds(self, count: int, random: np.random.Generator) -> Iterator[Crowd]:
        """Each in the cell and at the time of a random check-in, so mostly where it is busy."""
        for cell, hour, week in self._visits.select("cell", "hour", "week")[
            random.integers(len(self._visits), size=count)
        ].iter_rows():
            hour = min(hour, HOURS - _SPAN)
            then = self._visits.filter(pl.col("hour").is_between(hour, hour + _SPAN - 1), cell=cell)
            people = max(10, int(np.ceil(5 * len(then) / len(self._weeks))))
            yield Crowd(week, hour, cell, random.integers(_SPAN * 60, size=people))

    def _so_far(self, crowd: Crowd, minutes: int) -> pl.DataFrame:
        before = self._weeks[crowd.week].filter(pl.col("hour") < crowd.hour + minutes / 60)
        return pl.concat([before, crowd.visits(minutes)])

    def reports(self, crowd: Crowd, minutes: int) -> bool:
        """Whether a surge covers the crowd, given only its first so many minutes."""
        visits, (x, y) = self._so_far(crowd, minutes), self._layout.grid.steps(np.r_[crowd.cell])[0]
        began = start_of(crowd.week * HOURS + DAWN + crowd.hour, _ZONE)
        return any(
            event.direction == "up" and event.end > began and west <= x < east and low <= y < high
            for event in self._events(crowd.week, visits, Counts.of(visits, self._layout))
            for west, low, east, high in event.bounds
        )

    def z_scores(self, crowd: Crowd | None = None) -> pl.DataFrame:
        """The peer: people in a cell in three hours, against the mean and deviation of the same
        hours in the twelve weeks before. It too needs five people, and it looks for no drops."""
        visits = self._visits
        if crowd:
            planted = crowd.visits(_SPAN * 60).with_columns(week=pl.lit(crowd.week, pl.Int64))
            visits = pl.concat([visits.filter(cell=crowd.cell), planted])
        windows = pl.concat(visits.with_columns(pl.col("hour") + n) for n in range(_SPAN))
        counts = windows.group_by("cell", "hour", "week").agg(n=pl.col("visitor").n_unique())
        weeks, week = pl.Series(sorted(self._weeks)), pl.col("week")
        past = pl.col("week_right").is_between(week - PAST_WEEKS, week - 1)
        sums = (
            counts.filter(pl.col("n") >= WITNESSES, week > weeks[0])
            .join(counts, ["cell", "hour"])
            .group_by("cell", "hour", "week", "n")
            .agg(one=(pl.col("n_right") * past).sum(), two=(pl.col("n_right") ** 2 * past).sum())
        )
        span = weeks.search_sorted(sums["week"]) - weeks.search_sorted(sums["week"] - PAST_WEEKS)
        mean = pl.col("one") / span
        deviation = (pl.col("two") / span - mean**2).clip(1).sqrt()  # or most would be infinite
        return sums.with_columns(z=(pl.col("n") - mean) / deviation)

    def z_of(self, crowd: Crowd) -> float:
        during = pl.col("hour").is_between(crowd.hour, crowd.hour + _SPAN - 1)
        return self.z_scores(crowd).filter(during, week=crowd.week)["z"].to_numpy().max(initial=0)


@click.command()
@click.option("--seed", default=100)
@click.option("--crowds", default=400)
@click.option("--shuffles", default=10)
@click.option("--threshold", default=THRESHOLD)
def main(seed: int, crowds: int, shuffles: int, threshold: float) -> None:
    layout, visits = new_york(Path(os.environ["LANDPULSE_DATA"]))
    random, alarms, peaks = np.random.default_rng(seed), [], []
    for _ in range(shuffles):
        weeks = random.permutation(visits["week"].to_numpy())
        shuffled = Study(layout, visits.with_columns(week=weeks), threshold)
        alarms.append(len(shuffled.events()))
        days = shuffled.z_scores().group_by("cell", "week", pl.col("hour") // 24)
        peaks += days.agg(pl.col("z").max())["z"].to_list()
    print(f"Events with the weeks shuffled: {alarms}")
    # The lowest threshold that gives the peer no more false alarms.
    z_limit = sorted(peaks, reverse=True)[sum(alarms)]
    real = Study(layout, visits, threshold)
    planted = list(real.crowds(crowds, random))
    for minutes in (120, _SPAN * 60):
        found = np.mean([real.reports(crowd, minutes) for crowd in planted])
        print(f"Crowds reported within {minutes} minutes: {found:.1%}")
    found = np.mean([real.z_of(crowd) > z_limit for crowd in planted])
    print(f"By a z-score above {z_limit:.2f}, within {_SPAN * 60} minutes: {found:.1%}")
    events = real.events()
    drops = [event for event in events if event.direction == "down"]
    print(f"Real events: {len(events) - len(drops)} surges and {len(drops)} drops")
    for event in drops:
        feature = event.to_feature(layout.grid)
        print(feature["properties"], np.array(feature["geometry"]["coordinates"][0]).mean(axis=-2))


if __name__ == "__main__":
    main()
