"""A list of visitors: one id a line, or a table with a column of them."""

import csv
import re
from collections.abc import Iterator

from landpulse_ingest.formats.detection import files_in, tables
from landpulse_ingest.formats.sources import Input, Source, naming, sources
from landpulse_ingest.formats.text import blocks, encoding_of
from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.values import texts
from landpulse_ingest.tables.columns import Names, listed
from landpulse_shared.errors import InputError

__all__ = ["read_user_ids"]

# A bar parts columns only in a header, since ids such as auth0|17 have one.
_COLUMNS = re.compile(r"[,;\t]|user_id\||\|user_id")


def read_user_ids(name: Input) -> set[str]:
    """A file that might be misread is refused, because a missed id would go unnoticed."""
    ids: set[str] = set()
    for source in sources([name]):
        with naming(source.name):
            for file, form in files_in(source):
                text = "".join(blocks(file, encoding_of(file))) if form == "delimited" else None
                plain = text is not None and not _COLUMNS.search(text)
                ids.update(_lines(text or "") if plain else _column(file, form))
    return ids


def _lines(text: str) -> list[str]:
    cells = (cell.strip() for line in text.split("\n") for cell in next(csv.reader([line])))
    ids = list(filter(None, cells))
    return ids[1:] if Names(ids[:1]).usual("user_id") else ids


def _column(file: Source, form: str) -> Iterator[str]:
    for table in tables(file, form, ReadOptions()):
        if not (found := Names(table.columns).usual("user_id")):
            raise InputError(
                f"name the column with the ids user_id; the columns are {listed(table.columns)}"
            )
        for chunk in table.chunks(found[:1]):
            yield from texts(chunk[found[0]], markers=False).drop_nulls()
