"""A file as text, in blocks of whole lines."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import chardet

from landpulse_ingest.formats.sources import Source
from landpulse_ingest.records.limits import BATCH_ROWS, MAX_RECORD_CHARS
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["blocks", "encoding_of", "opened", "pieces"]

_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 cp1252 cp1250 cp1251 gb18030 big5hkscs cp932 cp949"
_SAMPLE_BYTES = 8 << 20
_NAME_IT = "save it as UTF-8, or name its encoding with --encoding"


def encoding_of(source: Source, start: int = 0) -> str:
    sample = source.head(start + _SAMPLE_BYTES)[start:]
    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        include_encodings=_ENCODINGS.split(),
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")  # the rest may not be ASCII


@contextmanager
def opened(source: Source, encoding: str) -> Iterator[io.TextIOWrapper]:
    try:
        with source.open() as stream:
            yield io.TextIOWrapper(stream, encoding)
    except UnicodeError as error:
        raise InputError(f"{error}; {_NAME_IT}") from None


def pieces(
    source: Source, encoding: str, size: int = 1 << 20, whole_lines: bool = False
) -> Iterator[str]:
    """The text in parts, with line feeds for whatever line ends the file has."""
    unpacked = 0
    with opened(source, encoding) as text:
        while piece := text.read(size):
            if whole_lines and not piece.endswith("\n"):
                rest = text.readline(MAX_RECORD_CHARS)
                if len(rest) == MAX_RECORD_CHARS:
                    raise TooLarge(f"a line is longer than {MAX_RECORD_CHARS >> 20} MB")
                piece += rest
            unpacked += len(piece)
            source.check_expansion(unpacked)
            yield piece


def blocks(source: Source, encoding: str, size: int = 8 << 20) -> Iterator[str]:
    """The text in runs of whole lines."""
    return chain.from_iterable(map(_bounded, pieces(source, encoding, size, whole_lines=True)))


def _bounded(block: str) -> list[str]:
    """Short lines would make a block of too many rows."""
    if block.count("\n") <= 2.5 * BATCH_ROWS:
        return [block]
    middle = block.find("\n", len(block) // 2) + 1
    return (
        _bounded(block[:middle]) + _bounded(block[middle:]) if 0 < middle < len(block) else [block]
    )
