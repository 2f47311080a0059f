"""Whether places have closed, by their flags, statuses and end dates."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import polars as pl

from landpulse_ingest.records.options import ReadOptions
from landpulse_ingest.records.times import parse_times
from landpulse_ingest.records.values import flags, texts
from landpulse_ingest.tables.columns import says, words

__all__ = ["CLOSING", "closed_rows", "flagged", "is_closed"]

CLOSING = ("closed", "open", "status", "date_closed", "expires", "flags")
_DAY = 86_400_000_000


def is_closed(status: str) -> bool | None:
    """
    >>> [is_closed(status) for status in ("Revoked", "CLOSED_TEMPORARILY", "Issued", "Pending")]
    [True, False, False, None]
    """
    meaning = next((m for m in ("paused", "closed", "open") if says(status, m)), None)
    return None if meaning is None else meaning == "closed"


def flagged(column: pl.Series, meaning: str) -> pl.Series:
    return _each(texts(column), lambda value: says(value, meaning)).fill_null(False)


def closed_rows(
    given: dict[str, pl.Series], columns: dict[str, str], options: ReadOptions
) -> pl.Series:
    """A row is closed if any column says so. What is not understood stays open, and is logged."""
    closed = stated = pl.repeat(False, len(given["line"]), eager=True)
    unclear = []
    for key in (key for field in CLOSING for key in given if key.split()[0] == field):
        field, name, values = key.split()[0], columns[key], texts(given[key])
        verdict = _verdict(field, given[key], options)
        if field in ("open", "status"):
            stated = stated | verdict.is_not_null()
        elif field == "expires" and field not in options.columns:
            verdict &= ~stated  # a licence that was current when the file was made
        first = verdict.fill_null(False) & ~closed
        if field in ("date_closed", "expires"):
            options.log.closures += Counter({f"{name} has passed": int(first.sum())})
        else:
            options.log.closures.update({f"{name} {v}": n for v, n in _counted(values, first)})
        closed = closed | first
        unclear.append((field, name, values, verdict.is_null() & values.is_not_null()))
    for field, name, values, rows in unclear:
        if counts := _counted(values, rows & ~closed):
            mend = "--status-map VALUE=closed, VALUE=open or " * (field in ("open", "status"))
            options.log.doubt(
                f"{name} is not understood, so these count as open: {{}}. "
                f"Give {mend}--column {field}= to ignore it.",
                counts,
            )
    return closed


def _verdict(field: str, column: pl.Series, options: ReadOptions) -> pl.Series:
    if field == "closed":  # an unreadable one rejects its row
        return flags(column).fill_null(False)
    if field == "flags":
        return flagged(column, "gone")
    if field in ("date_closed", "expires"):
        return _has_passed(column, options)
    told = {words(value): state == "closed" for value, state in options.status_map.items()}
    said = _each(texts(column), lambda value: told.get(words(value), is_closed(value)))
    return said.fill_null(~flags(column)) if field == "open" else said


def _has_passed(dates: pl.Series, options: ReadOptions) -> pl.Series:
    """Dates such as 9999-12-31, 1900-01-01 and 1970-01-01 stand for none."""
    orders: Any = [options.date_order] if options.date_order else ["dmy", "mdy"]
    readings = [parse_times(dates, lambda order=order: order)["time"] for order in orders]  # type: ignore[misc]
    best = min(reading.null_count() for reading in readings)
    likely = [reading for reading in readings if reading.null_count() == best]
    # Where the column leaves the order open, the place has closed once both readings have passed.
    when = pl.select(pl.coalesce(pl.max_horizontal(likely), *readings)).to_series()
    year = texts(dates).str.extract(r"(?:^|\D)(\d{4})(?:\D|\d{4}$|$)").cast(pl.Int64, strict=False)
    passed = when.is_between(_DAY, time.time_ns() // 1000)
    return passed.fill_null(year.is_between(1901, time.gmtime().tm_year, "left"))


def _each(values: pl.Series, verdict: Callable[[str], bool | None]) -> pl.Series:
    found = {value: verdict(value) for value in values.drop_nulls().unique()}
    return values.replace_strict(found, default=None, return_dtype=pl.Boolean)


def _counted(values: pl.Series, rows: pl.Series) -> list[tuple[Any, ...]]:
    return values.filter(rows).str.head(40).alias("value").value_counts(sort=True).head(50).rows()
