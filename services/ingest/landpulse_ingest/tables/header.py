"""Finds the header among a table's first rows: under titles, or missing from a known layout."""

import re
from collections.abc import Collection, Sequence

from landpulse_ingest.records.limits import MAX_COLUMNS
from landpulse_ingest.tables.columns import is_known, plain
from landpulse_ingest.tables.profiles import PROFILES
from landpulse_ingest.tables.table import distinct_names

__all__ = ["HEAD_ROWS", "find_header", "header_scores"]

HEAD_ROWS = 50

_NUMBER = r"-?\d+([.,]\d+)?"
_LAYOUTS = [profile.header for profile in PROFILES if profile.header]


def find_header(rows: Sequence[Sequence[str]], named: Collection[str]) -> tuple[list[str], int]:
    """The column names, and how many rows come before the data.

    `named` are the columns that the user mentioned, which mark a header as well as the usual ones.
    """
    rows = [_trimmed(row) for row in rows]
    scores = header_scores(rows, named)
    for number, row in enumerate(rows):
        if scores[number] > 1 and scores[number] >= max(scores[number:][:6]):
            return distinct_names(row), number + 1
        for layout in _LAYOUTS:
            if len(row) == len(layout) and all(map(re.fullmatch, layout.values(), row)):
                return list(layout), number
    width = max(map(len, rows), default=0)
    first = next((i for i, row in enumerate(rows) if sum(map(bool, row)) >= min(width, 2)), 0)
    if not rows or (not scores[first] and any(re.fullmatch(_NUMBER, cell) for cell in rows[first])):
        return distinct_names([None] * width), first
    return distinct_names(rows[first]), first + 1


def header_scores(rows: Sequence[Sequence[str]], named: Collection[str]) -> list[int]:
    """How many column names each row holds."""
    mentioned = {plain(name) for name in named if not name.isdecimal()}
    short = ({cell for cell in row[:MAX_COLUMNS] if 0 < len(cell) < 100} for row in rows)
    return [sum(is_known(cell) or plain(cell) in mentioned for cell in row) for row in short]


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
