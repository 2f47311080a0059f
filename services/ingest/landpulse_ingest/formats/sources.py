"""Where input comes from: paths, folders, archives, URLs and standard input."""

import bz2
import gzip
import hashlib
import lzma
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from landpulse_ingest.records.limits import MAX_ARCHIVE_FILES, MAX_EXPANSION
from landpulse_shared.errors import InputError, TooLarge

__all__ = [
    "Input",
    "Source",
    "folder_files",
    "naming",
    "public_url",
    "scratch_folder",
    "sources",
    "temporary_source",
    "user_agent",
]

_PACKINGS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_DATA = {
    *(".csv", ".tsv", ".tab", ".txt", ".json", ".ndjson", ".jsonl", ".geojson", ".geojsonl"),
    *(".geojsonseq", ".xlsx", ".xls", ".parquet", ".geoparquet", ".gpkg", ".shp", ".fgb"),
    *(".kml", ".kmz", ".zip", ".pbf", ".osm", ".osc", ".gz", ".bz2", ".xz"),
}
_NOT_DATA = (".", "_", "~", "readme", "license", "licence", "notice")


@dataclass(frozen=True)
class Source:
    """A local file or geodatabase, and the name that the user knows it by."""

    name: str
    path: Path

    def __str__(self) -> str:
        return self.name

    def digest(self) -> str:
        """A hash of the content, by which a file is known when it is sent again."""
        found = hashlib.sha256()
        for path in sorted(self.path.glob("*.gdbtable")) if self.path.is_dir() else [self.path]:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: found)
        return found.hexdigest()[:32]

    @property
    def packed(self) -> bool:
        return self._opener is not None

    @property
    def _opener(self) -> Callable[..., Any] | None:
        if self.path.is_dir():
            return None
        with self.path.open("rb") as file:
            start = file.read(8)
        return next((opens for magic, opens in _PACKINGS.items() if start.startswith(magic)), None)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, unpacked as it is read."""
        try:
            with (self._opener or open)(self.path, "rb") as stream:
                yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
            raise InputError(f"the file is truncated or damaged ({error})") from None

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def check_expansion(self, unpacked: int) -> None:
        if unpacked > max(64 << 20, MAX_EXPANSION * self.path.stat().st_size):
            raise TooLarge(f"it unpacks to over {MAX_EXPANSION} times its size; unpack it first")

    @contextmanager
    def unpacked(self, suffix: str) -> Iterator["Source"]:
        """The content as a plain file, for the libraries that need to seek in one."""
        if not self.packed:
            yield self
            return
        with scratch_folder() as folder:
            copy = folder / f"input{suffix}"
            with self.open() as stream, copy.open("wb") as file:
                while block := stream.read(1 << 20):
                    file.write(block)
                    self.check_expansion(file.tell())
            yield Source(self.name, copy)

    def members(self) -> Iterator["Source"]:
        """The data files in a zip archive, unpacked beside their sidecars."""
        with scratch_folder() as folder:
            with self.archive() as archive:
                self.check_expansion(sum(member.file_size for member in archive.infolist()))
                archive.extractall(folder)
            files = [path for path in folder_files(folder) if path.suffix.lower() != ".zip"]
            if not files:
                raise InputError("the archive holds no data file")
            for path in files:
                yield Source(f"{self.name}/{path.relative_to(folder)}", path)

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                if len(archive.infolist()) > MAX_ARCHIVE_FILES:
                    raise TooLarge(f"the archive holds more than {MAX_ARCHIVE_FILES:,} files")
                yield archive
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, UnicodeError) as error:
            raise InputError(f"the archive is truncated or damaged ({error})") from None


Input = str | os.PathLike[str] | Source  # a file, a folder, a URL, or - for standard input


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that only this user can read."""
    with tempfile.TemporaryDirectory(prefix="landpulse-") as folder:
        yield Path(folder)


def temporary_source(name: str) -> Source:
    """An empty source whose file lasts as long as it does."""
    folder = tempfile.mkdtemp(prefix="landpulse-")
    source = Source(name, Path(folder) / "input")
    weakref.finalize(source, shutil.rmtree, folder, ignore_errors=True)
    return source


def folder_files(folder: Path) -> list[Path]:
    """The data files under a folder, leaving out notes and hidden or unfinished files."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if (_is_geodatabase(path) or (path.suffix.lower() in _DATA and path.is_file()))
        and not any(part.lower().startswith(_NOT_DATA) for part in path.relative_to(folder).parts)
    ]


def _is_geodatabase(path: Path) -> bool:
    """A folder that is read as one file."""
    return path.suffix.lower() == ".gdb" and path.is_dir()


def public_url(url: str) -> str:
    """A URL without its password and query, which often hold a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def user_agent() -> dict[str, str]:
    """Public servers such as Overpass ask that a program name itself."""
    from importlib.metadata import version

    return {"User-Agent": f"landpulse/{version('landpulse')}"}


def sources(names: Iterable[Input]) -> Iterator[Source]:
    """A source for each file, URL or `-`, and for each data file in a folder."""
    for given in names:
        path = Path(name := str(given))
        if isinstance(given, Source):
            yield given
        elif name == "-":
            yield _spooled("standard input", sys.stdin.buffer)
        elif name.lower().startswith(("http://", "https://")):
            yield _downloaded(name)
        elif path.is_file() or _is_geodatabase(path):
            yield Source(name, path)
        elif path.is_dir():
            files = folder_files(path)
            if not files:
                raise InputError(f"{name}: the folder holds no data file")
            yield from (Source(str(file), file) for file in files)
        elif path.exists():
            with path.open("rb") as pipe:
                yield _spooled(name, pipe)
        else:
            raise InputError(f"{name}: no such file")


def _spooled(name: str, stream: IO[bytes]) -> Source:
    source = temporary_source(name)
    with source.path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return source


def _downloaded(url: str) -> Source:
    import httpx  # slow to import, and rarely needed

    name = public_url(url)
    source = temporary_source(name)
    try:
        options: dict[str, Any] = {"headers": user_agent(), "follow_redirects": True, "timeout": 60}
        with httpx.stream("GET", url, **options) as reply:
            if not reply.is_success:
                raise InputError(
                    f"{name}: the server said {reply.status_code} {reply.reason_phrase}"
                )
            with source.path.open("wb") as file:
                file.writelines(reply.iter_bytes())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"{name}: the download failed or was cut short ({error})") from None
    return source


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts a file's name before the message of any error in reading it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None
