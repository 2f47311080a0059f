"""Follows a drop folder: reads each file once it has stopped changing, and again if it changes."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event

import msgspec

from landpulse_ingest.feeds import checkpoints
from landpulse_ingest.feeds.deliveries import read_or_reject
from landpulse_ingest.formats.sources import Source, folder_files
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.options import ReadOptions

__all__ = ["dropped_files", "follow_folder"]

_Stamp = tuple[int, int]  # when a file was changed, and its size
# In looks at the folder. A table that ends mid-line is probably still being written.
_QUIET, _QUIET_MID_LINE = 4, 40


class _Progress(msgspec.Struct, tag="folder"):
    done: dict[str, _Stamp] = {}
    reading: tuple[str, _Stamp, int] | None = None  # a file, and how many batches of it are done


def follow_folder(
    folder: Path, options: ReadOptions, checkpoint: Path, stop: Event, every: float
) -> Iterator[Batch]:
    state = checkpoints.load(checkpoint, _Progress)
    for file in _arrivals(folder, state, checkpoint, stop, every):
        done = state.reading[2] if state.reading and state.reading[:2] == file else 0
        for count, batch in enumerate(read_or_reject(_source(folder, file[0]), options), 1):
            if stop.is_set():
                return
            if count > done:
                yield batch
                state.reading = *file, count
                checkpoints.save(checkpoint, state)


def dropped_files(
    folder: Path, checkpoint: Path, stop: Event, every: float = 0.25
) -> Iterator[Source]:
    """The same files, for a consumer that takes each as a whole."""
    state = checkpoints.load(checkpoint, _Progress)
    for name, _ in _arrivals(folder, state, checkpoint, stop, every):
        if stop.is_set():
            return
        yield _source(folder, name)


def _arrivals(
    folder: Path, state: _Progress, checkpoint: Path, stop: Event, every: float
) -> Iterator[tuple[str, _Stamp]]:
    """A file counts as done when the next is asked for."""
    since: dict[tuple[str, _Stamp], float] = {}
    while not stop.is_set():
        stamps = _stamps(folder, checkpoint)
        state.done = {name: stamp for name, stamp in state.done.items() if name in stamps}
        now = time.monotonic()
        since = {file: since.get(file, now) for file in stamps.items() - state.done.items()}
        for name, stamp in sorted(since, key=lambda file: (file[1][0], file[0])):
            quiet = _QUIET_MID_LINE if _ends_mid_line(folder / name) else _QUIET
            if now - since[name, stamp] >= every * quiet:
                yield name, stamp
                state.done[name], state.reading = stamp, None
                checkpoints.save(checkpoint, state)
        stop.wait(every)


def _source(folder: Path, name: str) -> Source:
    return Source(str(folder / name), folder / name)


def _stamps(folder: Path, checkpoint: Path) -> dict[str, _Stamp]:
    stamps = {}
    for path in folder_files(folder):
        with suppress(FileNotFoundError):
            status = path.stat()
            if status.st_size and path.resolve() != checkpoint.resolve():
                stamps[str(path.relative_to(folder))] = status.st_mtime_ns, status.st_size
    return stamps


def _ends_mid_line(path: Path) -> bool:
    if path.suffix.lower() in (".csv", ".tsv", ".tab", ".txt"):
        with suppress(OSError), path.open("rb") as file:
            file.seek(-1, 2)
            return file.read() not in b"\n\r\0"
    return False
