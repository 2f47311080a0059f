"""Times as files spell them, in microseconds since 1970."""

import re
from collections.abc import Callable, Iterable

import polars as pl

from landpulse.errors import InputError
from landpulse_ingest.options import DateOrder

__all__ = ["parse_times", "settle_date_order", "with_dates"]

_EARLIEST, _LATEST = 0, 4_102_444_800_000_000  # 1970 to 2100
_DAY = 86_400_000_000

# The spellings that programs write, which Polars reads fastest: (shape, format, has a zone).
_ISO = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d:\d\d"
_FIXED = [
    *(
        (
            re.compile(f"{_ISO}{gap}{_CLOCK}{shape}{re.escape(zone)}"),
            f"%Y-%m-%d{gap}%H:%M:%S{form}{zone}",
            bool(zone),
        )
        for gap in "T "
        for shape, form in (("", ""), (r"\.\d+", "%.f"))
        for zone in ("Z", "+00:00", "")
    ),
    (re.compile(rf"{_ISO}T{_CLOCK}(\.\d+)?[+-]\d\d:\d\d"), "%Y-%m-%dT%H:%M:%S%.f%:z", True),
    (re.compile(rf"\w{{3}} \w{{3}} \d\d {_CLOCK} \+0000 \d{{4}}"), "%b %d %H:%M:%S +0000 %Y", True),
]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
_TIME_OF_DAY = (
    r"(?:,? +(?:at +)?|t|_)(?<hour>\d{1,2})(?:[:.h](?<minute>\d\d)(?:[:.](?<second>\d\d)"
    r"(?:[.,](?<fraction>\d+))?)?)? *(?:(?<half>[ap])\.?m\.?)? *"
    r"(?<zone>(?:z|utc|gmt)?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?)(?: utc|\[.*\])?"
)
_SPELLED = (
    r"^(?<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. ]+(?<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    rf"[-/., ]+(?<c>\d{{1,4}})(?:{_TIME_OF_DAY})?$"
)
_TWO_WAYS = r"^(?:[A-Za-z]+,? +)?(\d\d?)[-/. ]+(\d\d?)[-/. ]+(?:\d{4}|\d\d)(?:\D|$)"


def parse_times(column: pl.Series, order: Callable[[], DateOrder | None]) -> pl.DataFrame:
    """Each value's `time`, null if unreadable, and whether it is `local` because it had no zone.

    `order` is asked only if a date such as 03/04/2012 turns up.

    >>> parse_times(pl.Series(["1970-01-02T00:00:00Z", "2 Jan 1970 1:00 AM"]), lambda: None).rows()
    [(86400000000, False), (90000000000, True)]
    """
    if column.dtype in (pl.Datetime, pl.Date):
        local = getattr(column.dtype, "time_zone", None) is None
        found = pl.select(time=column.dt.epoch("us"), local=local)
    else:
        text = column.cast(pl.String)
        found = _fixed(text)
        rest = (found["time"].is_null() & text.is_not_null()).arg_true()
        if len(rest):
            others = _spelled(text.gather(rest), order)
            found = pl.DataFrame([part.scatter(rest, others[part.name]) for part in found])
    time = pl.col("time")
    return found.with_columns(pl.when(time.is_between(_EARLIEST, _LATEST)).then(time))


def _fixed(text: pl.Series) -> pl.DataFrame:
    """The values that are spelled like the first."""
    first = text.drop_nulls().first()
    for shape, form, zoned in _FIXED:
        if isinstance(first, str) and shape.fullmatch(first):
            dated = text.str.slice(4) if form.startswith("%b") else text
            times = dated.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            return pl.select(time=times.to_physical(), local=pl.repeat(not zoned, len(text)))
    return _counted(text)


def _counted(text: pl.Series) -> pl.DataFrame:
    """Epoch seconds to nanoseconds, and a spreadsheet's count of days, told apart by their size."""
    exact, number = pl.col("exact"), pl.col("number")
    days = number.is_between(25_569, 73_051)
    compact = exact.is_between(1970 * 10**10, 2100 * 10**10)  # 20120403180000 is not a count
    time = (
        pl.when(days)
        .then(((number - 25_569) * 86_400).round() * 1e6)
        .when(number.is_between(1e8, 1e10))
        .then((number * 1e6).round())
        .when(
            number.is_between(1e11, 1e13)
            & ~exact.is_between(1970 * 10**8, 2100 * 10**8).fill_null(False)
        )
        .then((number * 1e3).round())
        .when(number.is_between(1e14, 1e16) & ~compact.fill_null(False))
        .then(number)
        .cast(pl.Int64)
        .fill_null(pl.when(exact >= 10**17).then(exact // 1000))
    )
    values = {
        "exact": text.cast(pl.Int64, strict=False),
        "number": text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False),
    }
    return pl.DataFrame(values).select(time=time, local=days.fill_null(False))


def _spelled(text: pl.Series, order: Callable[[], DateOrder | None]) -> pl.DataFrame:
    """Any mix of spellings, taken apart by a regular expression."""
    tidy = (
        text.str.to_lowercase()
        .str.replace_all(r"\s+", " ")
        .str.replace(_WEEKDAY, "")
        .str.replace(r"^([a-z]{3} \d\d?) (\d\d:.*) (\d{4})$", "$1 $3 $2")
        .str.replace(
            r"^(\d{4})(\d\d)(\d\d)t?(\d\d)(\d\d)(\d\d)?(z|[+-].*)?$", "$1-$2-$3 $4:$5:$6$7"
        )
        .str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
        .str.replace(r":(z|[+-].*)?$", "$1")
    )
    a, b, c, hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Int64, strict=False)
        for name in ("a", "b", "c", "hour", "minute", "second", "hours", "minutes")
    )
    named_a, named_b = (
        pl.col(name).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
        for name in "ab"
    )
    year_first = (pl.col("a").str.len_bytes() == 4) & a.is_not_null()
    chosen = order() if tidy.str.contains(_TWO_WAYS).any() else None
    day_first = named_b.is_not_null() | (a.is_not_null() & ((chosen == "dmy") | (a == b)))
    month_first = named_a.is_not_null() | (chosen == "mdy")
    century = pl.when(c < 70).then(2000).when(c < 100).then(1900).otherwise(0)
    year = pl.when(year_first).then(a).otherwise(c + century)
    month = (
        pl.when(year_first | day_first)
        .then(pl.coalesce(b, named_b))
        .when(month_first)
        .then(pl.coalesce(a, named_a))
    )
    day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    half = pl.col("half")
    hour24 = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    offset = (hours * 60 + minutes.fill_null(0)) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    seconds = (
        hour24.fill_null(0) * 60 + minute.fill_null(0) - offset.fill_null(0)
    ) * 60 + second.fill_null(0)
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    absurd = (
        (hour > 23) | (minute > 59) | (second > 60) | (hours > 14) | ((hour > 12) & (half == "a"))
    )
    time = date.cast(pl.Int64) * _DAY + seconds * 1_000_000 + micros.fill_null(0)
    parts = tidy.str.extract_groups(_SPELLED).struct.unnest()
    counted = _counted(text)
    return parts.select(
        time=pl.when(~absurd.fill_null(False)).then(time).fill_null(counted["time"]),
        local=pl.when(pl.col("a").is_null())
        .then(counted["local"])
        .otherwise(pl.col("zone").fill_null("") == ""),
    )


def with_dates(dates: pl.Series, times: pl.Series) -> pl.Series:
    """Times of day joined to the dates in another column; full times stay as they are."""
    if times.dtype == pl.Datetime:
        return times
    day = dates.cast(pl.String).str.replace(r"[ T]00:00:00(\.0+)?$", "")
    clock = times.cast(pl.String).str.replace(r"^1899-12-3\d ", "")  # a workbook's day zero
    alone = clock.str.contains(r"^\d\d?(:|\s*[AaPp]\.?[Mm])").fill_null(False)
    return (day + " " + clock).zip_with(alone, clock)


def settle_date_order(column: Iterable[tuple[pl.Series, pl.Series]]) -> DateOrder:
    """Day first or month first, from a whole column given as (lines, values) in parts."""
    seen: dict[str, str] = {}
    for lines, values in column:
        text = values.cast(pl.String).str.strip_chars()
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
