"""Keeps a map fed from a growing file, a drop folder, a URL or a history."""

import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from landpulse.maps.loading import Load, note_report
from landpulse.notes import notes
from landpulse.options import File, LoadOptions, checked
from landpulse_ingest.formats.files import read
from landpulse_ingest.formats.sources import Source, sources
from landpulse_ingest.loading.intake import LoadTarget
from landpulse_ingest.loading.reports import Report
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.errors import Conflict, InputError
from landpulse_shared.progress import Progress
from landpulse_shared.store.documents import digest_of

__all__ = ["Feed"]


@dataclass(frozen=True)
class Feed:
    """It is polled `every` so many seconds, or replayed at a `speed`, or else followed."""

    name: str
    every: float | None
    headers: Mapping[str, str]
    speed: float | None
    stop: threading.Event

    def __post_init__(self) -> None:
        if self.every and self.speed:
            raise InputError("a feed is polled or replayed, not both")
        if self.every and not self.name.lower().startswith(("http://", "https://")):
            raise InputError("--poll takes an http(s) URL; for a file or folder, use --follow")
        if self.headers and not self.every:
            raise InputError("only a feed that is polled sends headers")

    def run(
        self, target: LoadTarget, options: LoadOptions, checkpoint: File | None, progress: Progress
    ) -> Report:
        """Load the city and labels that the options name, and then the feed until it is stopped."""
        snapshots = options.get("snapshot", False)
        if snapshots and not self.every and (self.speed or not Path(self.name).is_dir()):
            raise InputError(
                "--snapshot needs whole lists of places: a drop folder or --poll gives them, "
                "but a growing file or a replay does not"
            )
        if "city" in options or "labels" in options:
            first = Load(target, _changed(options, snapshot=False, source=None), progress)
            with first.loader.holding():
                first.send(())
        options = _changed(options, city=None, labels=None)
        loader = Load(target, options, progress).loader
        checkpoint = Path(checkpoint) if checkpoint else self._checkpoint(target, snapshots)
        if not snapshots:
            note_report(report := loader.feed(self.name, self._batches(loader.options, checkpoint)))
            return report
        report = Report(self.name)
        for files in self._deliveries(checkpoint):
            load = Load(target, options, progress)
            # A list may come back to an earlier state, so it is as new as its arrival.
            load.loader.as_of = load.loader.as_of or time.time_ns() // 1000
            try:
                report = load.send(files)[-1]
            except (InputError, Conflict) as error:
                notes.warning(f"{error}. Nothing was closed, and the feed goes on.")
        return report

    def _checkpoint(self, target: LoadTarget, snapshots: bool) -> Path:
        """One for each feed and map, so that a second map gets the whole feed."""
        feed = self.name if "://" in self.name else Path(self.name).resolve()
        key = f"{feed} {target.status().map_id} {bool(self.speed)}" + " snapshots" * snapshots
        return user_state_path("landpulse", ensure_exists=True) / f"{digest_of(key.encode())}.json"

    def _batches(self, options: ReadOptions, checkpoint: Path) -> Iterator[Batch]:
        from landpulse_ingest import feeds

        if self.every:
            return feeds.poll(self.name, options, checkpoint, self.stop, self.every, self.headers)
        if self.speed:
            history = (batch for source in sources([self.name]) for batch in read(source, options))
            return feeds.replay(history, self.speed, checkpoint, self.stop)
        return feeds.follow(Path(self.name), options, checkpoint, self.stop)

    def _deliveries(self, checkpoint: Path) -> Iterator[list[Source]]:
        from landpulse_ingest import feeds

        if self.every:
            return feeds.poll_whole(self.name, checkpoint, self.stop, self.every, self.headers)
        return ([file] for file in feeds.dropped_files(Path(self.name), checkpoint, self.stop))


def _changed(options: LoadOptions, **changes: Any) -> LoadOptions:
    return checked({**options, **changes}, LoadOptions)
