"""Follows a growing file of lines, through half-written lines, truncation and rotation."""

import codecs
import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import BinaryIO

import msgspec

from landpulse_ingest.feeds import checkpoints
from landpulse_ingest.feeds.deliveries import rejection
from landpulse_ingest.feeds.folder import follow_folder
from landpulse_ingest.formats.detection import format_of, tables
from landpulse_ingest.formats.files import TableReader
from landpulse_ingest.formats.sources import Source, naming
from landpulse_ingest.formats.text import encoding_of
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.limits import MAX_RECORD_CHARS
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.tables.table import Table
from landpulse_shared.errors import InputError

__all__ = ["follow"]

_OPEN_QUOTE = re.compile(rb'(?:^|[,;|\t])"(?:[^"]|"")*+\Z', re.MULTILINE)
_PATIENCE = 20  # looks at the file, after which a quote that is still open is just text


class _Position(msgspec.Struct, tag="file"):
    inode: int = 0
    offset: int = 0
    line: int = 1
    mark: str = ""  # of the bytes before `offset`, to notice when they have been replaced


def follow(
    path: str | Path, options: ReadOptions, checkpoint: Path, stop: Event, every: float = 0.25
) -> Iterator[Batch]:
    """What is in a CSV or NDJSON file or a drop folder, then what is added `every` few seconds."""
    path = Path(path)
    if path.is_dir():
        yield from follow_folder(path, options, checkpoint, stop, every)
        return
    with naming(str(path)):
        position = checkpoints.load(checkpoint, _Position)
        # The file may have been rotated while nothing followed it.
        current = _renamed(path, position) or path
        while not stop.is_set():
            with current.open("rb") as file:
                tail = _Tail(file, current, options, position, every * _PATIENCE)
                while not stop.is_set():
                    replaced = tail.is_replaced_at(path)
                    start = tail.position.offset
                    yield from tail.read(to_the_end=replaced)
                    if tail.position.offset != start:
                        checkpoints.save(checkpoint, tail.position)
                    elif replaced:
                        break
                    else:
                        stop.wait(every)
            current, position = path, _Position()


def _mark(file: BinaryIO, offset: int) -> str:
    size = min(offset, 1024)
    ends = (os.pread(file.fileno(), size, start) for start in (0, offset - size))
    return hashlib.sha256(b"".join(ends)).hexdigest()


def _renamed(path: Path, position: _Position) -> Path | None:
    for other in path.parent.iterdir() if position.offset else ():
        with suppress(OSError):
            if other.stat().st_ino == position.inode and other.is_file():
                with other.open("rb") as file:
                    return other if _mark(file, position.offset) == position.mark else None
    return None


class _Tail:
    """The unread end of one open file."""

    def __init__(
        self, file: BinaryIO, path: Path, options: ReadOptions, position: _Position, patience: float
    ) -> None:
        self.position = position
        self._file, self._path, self._options, self._patience = file, path, options, patience
        self._inode = os.fstat(file.fileno()).st_ino
        self._opened: tuple[Table, TableReader, str] | None = None
        self._moved = time.monotonic()

    def is_replaced_at(self, path: Path) -> bool:
        """Whether the writer has gone on to a new file under the name."""
        try:
            status = path.stat()
        except FileNotFoundError:
            return False
        return status.st_ino != self._inode and status.st_size > 0

    def read(self, to_the_end: bool) -> Iterator[Batch]:
        """The next whole records. The position moves once they have all been taken."""
        if self.position.offset and _mark(self._file, self.position.offset) != self.position.mark:
            self.position, self._opened = _Position(), None
        offset, line = self.position.offset, self.position.line
        found = os.pread(self._file.fileno(), MAX_RECORD_CHARS, offset)
        full = len(found) == MAX_RECORD_CHARS
        data = found if to_the_end and not full else self._whole_records(found)
        if not found:
            self._moved = time.monotonic()
        if full and not data:
            data = found
            yield rejection(f"a line is longer than {MAX_RECORD_CHARS >> 20} MB", line)
        elif data and (opened := self._open(found)):
            table, reader, encoding = opened
            text = data.decode(encoding, "replace").replace("\r\n", "\n")
            yield from reader.batches(table.more(text, line, reader.wanted))  # type: ignore[misc]
        else:
            return
        offset, self._moved = offset + len(data), time.monotonic()
        self.position = _Position(
            self._inode, offset, line + data.count(b"\n"), _mark(self._file, offset)
        )

    def _whole_records(self, found: bytes) -> bytes:
        data = found[: found.rfind(b"\n") + 1]
        waiting = time.monotonic() - self._moved < self._patience
        if (
            waiting
            and not data.rstrip().endswith(b"}")
            and (quote := _OPEN_QUOTE.search(data, max(0, len(data) - 65536)))
        ):
            return data[: data.rfind(b"\n", 0, quote.start()) + 1]
        return data

    def _open(self, found: bytes) -> tuple[Table, TableReader, str] | None:
        """How to read the file; none while too little of it has been written to tell."""
        if self._opened is None and found.strip():
            source = Source(str(self._path), _renamed(self._path, self.position) or self._path)
            try:
                form = format_of(source)
                table = (
                    next(tables(source, form, self._options), None)
                    if form in ("json", "delimited")
                    else None
                )
                encoding = self._options.encoding or encoding_of(source)
                if (
                    not (table and table.more)
                    or source.packed
                    or codecs.lookup(encoding).name.startswith("utf-16")
                ):
                    raise InputError(
                        "only plain CSV or NDJSON can be followed; follow its folder instead"
                    )
                self._opened = table, TableReader(table, self._options), encoding
            except InputError:
                if self.position.offset or found.count(b"\n") > 1:
                    raise
        return self._opened
