"""Where an output may go, and how it gets there whole or not at all."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from landpulse.options import File
from landpulse.outputs.postgis import PostgisTable, names_database
from landpulse_ingest.formats.sources import folder_files
from landpulse_shared.errors import InputError, LandpulseError

__all__ = [
    "EXTENSIONS",
    "PICTURES",
    "atomically",
    "check_output",
    "check_outputs",
    "format_of",
    "shown",
]

_DATA = (".geojson", ".gpkg", ".parquet", ".csv")
PICTURES = (".png", ".html")
EXTENSIONS = {
    "cells": (*_DATA, *PICTURES),
    "regions": _DATA,
    "events": _DATA,
    "table": (*_DATA, ".xlsx"),
    "summary": (*_DATA, ".xlsx", ".html"),
    "review list": _DATA,
    "pairs": (".csv", ".xlsx", ".parquet"),
    "report": (".html",),
    "model": (),
}
_SYNONYMS = {".json": ".geojson", ".geoparquet": ".parquet", ".htm": ".html"}


def format_of(path: File) -> str:
    """The usual extension of the format that a name asks for.

    >>> format_of("Map.JSON")
    '.geojson'
    """
    extension = "" if names_database(path) else Path(path).suffix.lower()
    return _SYNONYMS.get(extension, extension)


def shown(path: File) -> str:
    """An output as a message may name it: a database's URL may hold a password."""
    return str(PostgisTable.parse(path) if names_database(path) else path)


def check_outputs(outputs: Iterable[tuple[File | None, str]], inputs: Iterable[File] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    wanted = [(path, what) for path, what in outputs if path is not None]
    for path, what in wanted:
        check_output(path, what)
    tables = [shown(path) for path, _ in wanted if names_database(path)]
    if twice := [table for table in tables if tables.count(table) > 1]:
        raise InputError(f"{twice[0]} is named for two outputs; give each its own table")
    paths = [Path(path) for path, _ in wanted if not names_database(path)]
    for one, other in itertools.combinations(paths, 2):
        # Two spellings may be one file on Windows and macOS.
        if str(_target(one)).casefold() == str(_target(other)).casefold():
            raise InputError(f"{other} is named for two outputs; give each its own name")
    for path, source in itertools.product(filter(Path.exists, paths), _files_of(inputs)):
        if path.samefile(source):
            raise InputError(f"{path} is an input too; give the output another name")


def _files_of(inputs: Iterable[File]) -> Iterator[Path]:
    for path in map(Path, inputs):
        with suppress(OSError):  # such as a URL that is too long for a file's name
            yield from folder_files(path) if path.is_dir() else [path] * path.is_file()


def check_output(path: File, what: str) -> None:
    """Refuse a path that cannot take `what`, a key of `EXTENSIONS`."""
    if names_database(path):
        if ".gpkg" not in EXTENSIONS[what]:
            raise InputError(f"cannot write the {what} to a database; name a file")
        PostgisTable.parse(path).check()
    elif problem := _problem(Path(path), EXTENSIONS[what]):
        raise InputError(f"cannot write the {what} to {path}: {problem}")


def _problem(path: Path, extensions: tuple[str, ...]) -> str | None:
    if extensions and format_of(path) not in extensions:
        return "end its name with " + " or ".join(", ".join(extensions).rsplit(", ", 1))
    target = _target(path)
    try:
        if not target.parent.is_dir():
            return f"there is no folder {target.parent}"
        if target.exists() and not target.is_file():
            return "it is a folder" if target.is_dir() else "it is not an ordinary file"
        if target.exists() and not os.access(target, os.W_OK):
            return "it is read-only"
        # SQLite would replay the old file's log into the new one.
        if format_of(path) == ".gpkg" and Path(f"{target}-wal").exists():
            return f"another program has it open; close it there, or remove {target.name}-wal"
        with _scratch(target) as folder:
            Path(folder, target.name).touch()
    except OSError as error:
        return error.strerror
    return None


@contextmanager
def atomically(path: File) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block succeeds."""
    target = _target(Path(path))
    try:
        with _scratch(target) as folder:
            draft = Path(folder, f"draft{format_of(path)}")
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise LandpulseError(f"cannot write {path}: {error.strerror or error}") from None


def _target(path: Path) -> Path:
    """A link stays a link, and the file behind it is replaced."""
    return Path(os.path.realpath(path))


def _scratch(target: Path) -> tempfile.TemporaryDirectory[str]:
    # A folder, so that the draft has ordinary permissions and SQLite's journals go with it.
    return tempfile.TemporaryDirectory(prefix=".landpulse-", dir=target.parent)
