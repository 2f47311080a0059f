"""Whether places have closed, by their flags, statuses and end dates."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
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
    closed = pl.repeat(False, len(given["line"]), eager=True)
    for field, verdict in _verdicts(given, options):
        name, values = columns[field], texts(given[field])
        first = verdict.fill_null(False) & ~closed
        if field in ("date_closed", "expires"):
            options.log.closures += Counter({f"{name} has passed": int(first.sum())})
        else:
            options.log.closures.update({f"{name} {v}": n for v, n in _counted(values, first)})
        closed |= first
        if unclear := _counted(values, verdict.is_null() & values.is_not_null()):
            mend = "--status-map VALUE=closed, VALUE=open or " * (field in ("open", "status"))
            options.log.doubt(
                f"{name} is not understood, so these count as open: {{}}. "
                f"Give {mend}--column {field}= to ignore it.",
                unclear,
            )
    return closed


def _verdicts(given: dict[str, pl.Series], options: ReadOptions) -> Iterator[tuple[str, pl.Series]]:
    told = {words(value): state == "closed" for value, state in options.status_map.items()}

    def by_word(column: pl.Series) -> pl.Series:
        return _each(texts(column), lambda value: told.get(words(value), is_closed(value)))

    for field in (field for field in CLOSING if field in given):
        column = given[field]
        if field == "closed":  # an unreadable one rejects its row
            yield field, flags(column).fill_null(False)
        elif field == "open":
            yield field, by_word(column).fill_null(~flags(column))
        elif field == "status":
            yield field, by_word(column)
        elif field == "flags":
            yield field, flagged(column, "gone")
        else:
            yield field, _has_passed(column, options)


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
