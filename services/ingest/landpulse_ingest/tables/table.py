"""What every format is opened as: named columns, read a chunk at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from landpulse_ingest.records.limits import MAX_COLUMNS
from landpulse_ingest.tables.columns import says
from landpulse_shared.categories import LIST_SEPARATOR, SEPARATOR
from landpulse_shared.errors import TooLarge

__all__ = [
    "LINE",
    "PROBLEM",
    "SAMPLE_ROWS",
    "Chunks",
    "Table",
    "distinct_names",
    "flattened",
    "holds",
    "list_mark",
]

# Every chunk has these two columns besides the file's own, whose names never start with a space.
LINE = " line"
PROBLEM = " problem"  # why the row could not be parsed

SAMPLE_ROWS = 1000  # on which a table's columns are judged
_FAR_MS = 2**47  # Polars panics on writing out a time much further from 1970

Chunks = Callable[[Collection[str] | None], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class Table:
    columns: list[str]  # nested fields are spelled `names.primary`
    chunks: Chunks  # of the columns asked for, or of all as they are stored; can be called again
    crs: str | None = None
    geometry: str | None = None  # the column that the format itself marks as holding WKB
    layer: str | None = None
    as_of: str | None = None  # the snapshot time that the file states
    encoding: str | None = None
    head: Chunks | None = None  # starts like `chunks`, but reads little more than a sample
    # For a format of lines: parses further text, given its first line's number and the columns.
    more: Callable[[str, int, Collection[str]], Iterator[pl.DataFrame]] | None = None


def distinct_names(header: Iterable[str | None]) -> list[str]:
    """Column names, with the blank ones numbered and the repeated ones told apart."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        if number > MAX_COLUMNS:
            raise TooLarge(f"the table has more than {MAX_COLUMNS:,} columns")
        name = (cell or "").strip() or f"column {number}"
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)


@lru_cache(maxsize=4096)
def list_mark(column: str) -> str | None:
    """What joins the items of a column's lists; none if only the first item matters."""
    marks = {"path": SEPARATOR, "pair": ",", "listed": LIST_SEPARATOR}
    return next((mark for meaning, mark in marks.items() if says(column, meaning)), None)


def holds(column: str, wanted: Collection[str] | None) -> bool:
    """Whether a column is one of the wanted fields, or has one nested in it."""
    return wanted is None or any(f"{path}.".startswith(f"{column}.") for path in wanted)


def flattened(column: pl.Series, wanted: Collection[str] | None = None) -> Iterator[pl.Series]:
    """A nested column as plain ones. A map, as of OSM tags, becomes JSON text."""
    if not holds(column.name, wanted):
        return
    if isinstance(column.dtype, pl.Map):
        column = column.map.entries()
    inner = column.dtype.inner if isinstance(column.dtype, pl.List) else None
    if isinstance(column.dtype, pl.Struct):
        for part in column.struct.unnest():
            yield from flattened(part.alias(f"{column.name}.{part.name}"), wanted)
    elif isinstance(inner, pl.Struct) and list(inner.to_schema()) == ["key", "value"]:
        yield column.list.eval(pl.element().struct.json_encode()).list.join(",")
    elif inner in (pl.String, pl.Float64) and (mark := list_mark(column.name)):
        yield column.cast(pl.List(pl.String)).list.join(mark)
    elif isinstance(column.dtype, pl.List):
        yield from flattened(column.list.first(), wanted)
    elif isinstance(column.dtype, pl.Array):
        yield from flattened(column.arr.to_list(), wanted)
    elif column.dtype == pl.Duration:  # since midnight
        yield column.dt.total_nanoseconds().cast(pl.Time, strict=False)
    elif column.dtype in (pl.Datetime, pl.Date):
        yield column.set(column.cast(pl.Datetime("ms")).to_physical().abs() > _FAR_MS, None)
    else:
        yield column
