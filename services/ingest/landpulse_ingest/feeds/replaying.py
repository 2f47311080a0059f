"""Replays history in the order it happened, at a multiple of real time."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

import msgspec
import polars as pl

from landpulse_ingest.feeds import checkpoints
from landpulse_ingest.formats.sources import scratch_folder
from landpulse_ingest.records.batch import Batch
from landpulse_shared.errors import InputError

__all__ = ["replay"]

_TICK = 0.1  # seconds between batches


class _Clock(msgspec.Struct, tag="replay"):
    history: tuple[int, int, int] = (0, 0, 0)  # its first and last time and its size
    reached: int = 0


@dataclass
class _Track:
    """One batch's timed rows, sorted, and kept on disk until they are due."""

    empty: Batch
    path: Path
    first: int
    last: int
    size: int

    def between(self, after: int, until: int) -> pl.DataFrame:
        if until < self.first or after >= self.last:
            return self.empty.rows
        return (
            pl.scan_parquet(self.path)
            .filter(pl.col("time").is_between(after, until, "right"))
            .collect()
        )


def replay(
    batches: Iterable[Batch], speed: float, checkpoint: Path, stop: Event
) -> Iterator[Batch]:
    """Check-ins and timed places as their times come round; everything else at once.

    The clock starts at the first check-in, and `speed` 3600 plays an hour a second.
    """
    if not speed > 0:
        raise InputError("the replay speed must be above 0")
    with scratch_folder() as folder:
        tracks: list[_Track] = []
        for batch in batches:
            if stop.is_set():
                return
            # An OSM object's time is when it was last edited, not when it opened.
            historic = batch.kind in ("places", "checkins") and batch.provider != "osm"
            timed = pl.col("time").is_not_null() & historic
            rows, rest = (
                batch.rows.filter(timed).sort("time", maintain_order=True),
                batch.rows.filter(~timed),
            )
            if rest.height or batch.rejected.height:
                yield replace(batch, rows=rest)
            if rows.height:
                path = folder / f"{len(tracks)}.parquet"
                rows.write_parquet(path, compression="lz4", row_group_size=8192)
                empty = replace(batch, rows=rows.clear(), rejected=batch.rejected.clear())
                tracks.append(_Track(empty, path, rows["time"][0], rows["time"][-1], rows.height))
        if tracks:
            yield from _played(tracks, speed, checkpoint, stop)


def _played(tracks: list[_Track], speed: float, checkpoint: Path, stop: Event) -> Iterator[Batch]:
    tracks.sort(key=lambda track: track.empty.kind == "checkins")
    first, last = min(track.first for track in tracks), max(track.last for track in tracks)
    history = first, last, sum(track.size for track in tracks)
    clock = checkpoints.load(checkpoint, _Clock)
    if clock.history != history:
        clock = _Clock(history, first - 1)
    visits = [track.first for track in tracks if track.empty.kind == "checkins"]
    origin, started = max(clock.reached, min(visits, default=first)), time.monotonic()
    while clock.reached < last and not stop.is_set():
        until = int(min(origin + (time.monotonic() - started + 1e-9) * speed * 1e6, last))
        sent = False
        for track in tracks:
            if (rows := track.between(clock.reached, until)).height:
                sent = True
                yield replace(track.empty, rows=rows)
        clock.reached = until
        if sent:
            checkpoints.save(checkpoint, clock)
        if until < last:
            stop.wait(_TICK)
