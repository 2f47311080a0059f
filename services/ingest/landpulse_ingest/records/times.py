"""Times as files spell them, in microseconds since 1970."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from statistics import mode

import polars as pl

from landpulse_ingest.records.options import DateOrder
from landpulse_ingest.records.values import texts
from landpulse_shared.errors import InputError

__all__ = ["parse_times", "settle_date_order", "with_dates"]

_DAY = 86_400_000_000
_LATEST = 47_482 * _DAY  # 2100
_SPREADSHEET_1970 = 25_569  # in a spreadsheet's count of days

# The spellings that programs write, which Polars reads fastest: a shape, a format and a zone.
_FIXED = [
    (
        re.compile(rf"\d{{4}}-\d\d-\d\d{gap}\d\d:\d\d:\d\d{fraction}{zone}"),
        f"%Y-%m-%d{gap}%H:%M:%S{part}{mark}",
        bool(zone),
    )
    for gap in "T "
    for fraction, part in (("", ""), (r"\.\d+", "%.f"))
    for zone, mark in (("Z", "Z"), (r"\+00:00", "+00:00"), ("", ""), (r"[+-]\d\d:\d\d", "%:z"))
]
_STUDY = re.compile(
    r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d \+0000 \d{4}"
)  # Tue Apr 03 18:00:00 +0000 2012
_STUDY_FORM = "%b %d %H:%M:%S +0000 %Y"  # after the day of the week

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TIME_OF_DAY = (
    r"(?:,? (?:at )?|t|_)(?<hour>\d{1,2})(?:[:.h](?<minute>\d\d)(?:[:.](?<second>\d\d)"
    r"(?:[.,](?<fraction>\d+))?)?)? ?(?:(?<half>[ap])\.?m\.?)? ?"
    r"(?<zone>(?:z|utc|gmt)?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?)(?: utc|\[.*\])?"
)
_SPELLED = (
    r"^(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    rf"[-/., ]+(?<c>\d{{4}}|\d\d?)(?:{_TIME_OF_DAY})?$"
).replace(r"\d", "[0-9]")
_TWO_WAYS = r"^(?:[A-Za-z]+,? +)?(\d\d?)[-/. ]+(\d\d?)[-/. ]+(?:\d{4}|\d\d)(?:\D|$)"

_TIDY = (
    pl.first()
    .str.to_lowercase()
    .str.replace(r"^(\d{4})年(\d\d?)月(\d\d?)日 ?(\d)?", "$1-$2-$3 $4")
    .str.strip_chars_end()
    .str.replace_all(r"\s+", " ")
    .str.replace(r"^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?", "")
    .str.replace(r"^([a-z]{3} \d\d?) (\d\d:.*) (\d{4})$", "$1 $3 $2")
    .str.replace(r"^(\d{4})(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d)?(z|[+-].*)?$", "$1-$2-$3 $4:$5:$6$7")
    .str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    .str.replace(r":(z|[+-].*)?$", "$1")
)


def parse_times(column: pl.Series, order: Callable[[], DateOrder | None]) -> pl.DataFrame:
    """Each value's `time`, null if unreadable, and whether it is `local` because it had no zone.

    `order` is asked only if a date such as 03/04/2012 turns up.

    >>> parse_times(pl.Series(["1970-01-02T00:00:00Z", "2 Jan 1970 1:00 AM"]), lambda: None).rows()
    [(86400000000, False), (90000000000, True)]
    """
    if column.dtype in (pl.Datetime, pl.Date):
        found = _stamped(column.dt.epoch("us"), getattr(column.dtype, "time_zone", None) is None)
    else:
        text = column.cast(pl.String, strict=False)
        found = _fixed(text)
        if found["time"].null_count() > text.null_count():
            rest = (found["time"].is_null() & text.is_not_null()).arg_true()
            others = _spelled(text.gather(rest), order)
            found = pl.DataFrame([part.scatter(rest, others[part.name]) for part in found])
    time = found["time"]
    if 0 <= (time.min() or 0) <= (time.max() or 0) <= _LATEST:  # type: ignore[operator]
        return found
    return found.with_columns(time.set((time < 0) | (time > _LATEST), None))


def _stamped(time: pl.Series, local: bool) -> pl.DataFrame:
    return pl.DataFrame({"time": time, "local": pl.Series([local]).new_from_index(0, len(time))})


def _form(text: str) -> tuple[str, bool]:
    """The format of a fixed spelling, and whether it has a zone."""
    if _STUDY.fullmatch(text):
        return _STUDY_FORM, True
    return next(
        ((form, zoned) for shape, form, zoned in _FIXED if shape.fullmatch(text)), ("", True)
    )


def _fixed(text: pl.Series) -> pl.DataFrame:
    """The values that are spelled like most of a few, so that no stray slows the others."""
    said = text.drop_nulls() if text.has_nulls() else text
    sample = [said[len(said) * n // 5] for n in range(5)] if len(said) else [""]
    form, zoned = mode(map(_form, sample))
    if form == _STUDY_FORM:
        text = text.str.slice(4)
    if not form:
        return text.to_frame().select(**_count())
    return text.to_frame().select(_reading(form, zoned))


@cache
def _reading(form: str, zoned: bool) -> list[pl.Expr]:
    time = pl.first().str.to_datetime(form, time_unit="us", strict=False, cache=False)
    return [time.to_physical().alias("time"), pl.lit(not zoned).alias("local")]


@cache
def _count() -> dict[str, pl.Expr]:
    """Epoch seconds to nanoseconds, and a spreadsheet's days, told apart by their size."""
    number = pl.first().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # A spreadsheet that shows 1.33348E+12 has rounded the hour away.
    number = pl.when(~pl.first().str.contains(r"^\d[.,]\d{1,6}E\+")).then(number)
    exact = pl.first().cast(pl.Int64, strict=False)
    days = number.is_between(_SPREADSHEET_1970, _SPREADSHEET_1970 + _LATEST // _DAY)
    time = (
        pl.when(days)
        .then(((number - _SPREADSHEET_1970) * 86_400).round() * 1e6)
        .when(number.is_between(1e8, 1e10))
        .then((number * 1e6).round())
        .when(number.is_between(3e11, 1e13))  # below that is 201204031800
        .then((number * 1e3).round())
        .when(number.is_between(1e14, 1e16))
        .then(number)
        .cast(pl.Int64, strict=False)
    )
    nanoseconds = pl.when(exact >= 10**17).then(exact // 1000)
    return {"time": time.fill_null(nanoseconds), "local": days.fill_null(False)}


def _spelled(text: pl.Series, order: Callable[[], DateOrder | None]) -> pl.DataFrame:
    """Any mix of spellings, taken apart by a regular expression."""
    tidy = text.to_frame().select(_TIDY).to_series()
    parts = tidy.str.extract_groups(_SPELLED).struct.unnest()
    found = parts.select(**_assembly(order() if tidy.str.contains(_TWO_WAYS).any() else None))
    if not parts["a"].has_nulls():
        return found
    counted, unspelled = text.to_frame().select(**_count()), parts["a"].is_null()
    return pl.DataFrame([part.zip_with(unspelled, found[part.name]) for part in counted])


@cache
def _assembly(order: DateOrder | None) -> dict[str, pl.Expr]:
    """A time from the groups of `_SPELLED`, in which a, b and c are the date's three parts."""
    a, b, c, hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Int64, strict=False)
        for name in ("a", "b", "c", "hour", "minute", "second", "hours", "minutes")
    )
    named_a, named_b = (
        pl.col(name).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
        for name in "ab"
    )
    year_first = a.is_not_null() & (pl.col("a").str.len_bytes() > 2)
    day_first = b.is_null() | (a.is_not_null() & ((order == "dmy") | (a == b)))
    month_first = a.is_null() | (order == "mdy")
    century = pl.when(c < 70).then(2000).when(c < 100).then(1900).otherwise(0)
    year = pl.when(year_first).then(a).otherwise(c + century)
    month = (
        pl.when(year_first | day_first)
        .then(b.fill_null(named_b))
        .when(month_first)
        .then(a.fill_null(named_a))
    )
    day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)

    half = pl.col("half")
    hour24 = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset = sign * (hours.fill_null(0) * 60 + minutes.fill_null(0))
    seconds = (hour24.fill_null(0) * 60 + minute.fill_null(0) - offset) * 60 + second.fill_null(0)
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    absurd = (
        (hour > 23) | (minute > 59) | (second > 60) | (hours > 14) | ((hour > 12) & (half == "a"))
    )
    time = date.cast(pl.Int64) * _DAY + seconds * 1_000_000 + micros.fill_null(0)
    return {
        "time": pl.when(~absurd.fill_null(False)).then(time),
        "local": pl.col("zone").fill_null("") == "",
    }


def with_dates(dates: pl.Series, times: pl.Series) -> pl.Series:
    """Times of day joined to the dates in another column; full times stay as they are."""
    if times.dtype == pl.Datetime:
        return times
    day = dates.cast(pl.String).str.replace(r"[ T]00:00:00(\.0+)?$", "")
    clock = times.cast(pl.String).str.replace(r"^1899-12-3\d ", "")  # a workbook's day zero
    alone = clock.str.contains(r"^\d\d?(:|\s*[AaPp]\.?[Mm]|$)").fill_null(False)
    return (day + " " + clock).zip_with(alone, clock)


def settle_date_order(column: Iterable[tuple[pl.Series, pl.Series]]) -> DateOrder:
    """Day first or month first, from a whole column given as (lines, values) in parts."""
    seen: dict[str, str] = {}
    for lines, values in column:
        text = texts(values)
        a, b = (text.str.extract(_TWO_WAYS, i).cast(pl.Int64, strict=False) for i in (1, 2))
        for name, shown in (
            ("dmy", a.is_between(13, 31) & (b <= 12)),
            ("mdy", b.is_between(13, 31) & (a <= 12)),
            ("either", a != b),
        ):
            for row in shown.arg_true()[:1]:
                seen.setdefault(name, f"{text[row]!r} on line {lines[row]}")
    advice = "give --date-order dmy or --date-order mdy"
    if "dmy" in seen and "mdy" in seen:
        raise InputError(
            f"the day comes first in {seen['dmy']} but second in {seen['mdy']}; "
            f"correct the file, or {advice} to reject the others"
        )
    if seen.keys() == {"either"}:
        raise InputError(f"{seen['either']} is ambiguous: the day may be first or second; {advice}")
    return "mdy" if "mdy" in seen else "dmy"
