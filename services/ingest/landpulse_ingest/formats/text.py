"""A file as text, in blocks of whole lines."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import charset_normalizer

from landpulse_ingest.formats.sources import Source
from landpulse_ingest.records.limits import BATCH_ROWS, MAX_RECORD_CHARS
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["blocks", "encoding_of", "opened", "pieces"]

# With more candidates, a table that has few accents is often taken for Chinese or Russian.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 8 << 20
_NAME_IT = "save it as UTF-8, or name its encoding with --encoding"


def encoding_of(source: Source, start: int = 0) -> str:
    sample = source.head(start + _SAMPLE_BYTES)[start:]
    if len(sample) == _SAMPLE_BYTES and b"\0" not in sample:
        sample = sample.rstrip(bytes(range(128, 256)))  # the sample may end inside a character
    found = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS)
    if not found:
        raise InputError(f"the text is not UTF-8, UTF-16 or Windows-1252; {_NAME_IT}")
    # Accents hardly ever pass for UTF-8 by chance, whichever reading looks tidier.
    unicode = any(match.encoding == "utf_8" and match.multi_byte_usage for match in found)
    return "utf_8_sig" if unicode else found[0].encoding.replace("utf_8", "utf_8_sig")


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
