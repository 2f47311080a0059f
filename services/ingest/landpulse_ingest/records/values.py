"""The values of a column as people write them: text, numbers and yes or no."""

import math
import re

import polars as pl

from landpulse_ingest.records.limits import MAX_TEXT_CHARS
from landpulse_shared.categories import LIST_SEPARATOR

__all__ = [
    "flags",
    "identifiers",
    "numbers",
    "pairs",
    "quantities",
    "street_address",
    "texts",
    "unwrapped",
]

_DEGREES = r"([-+]?\d+\.?\d*(?:°? ?[NSEW])?)°?"
# Alone, or in brackets or on a line of their own after an address.
_PAIR = rf"(?:^|[(\[\n])\s*{_DEGREES}\s*[,，; ]\s*{_DEGREES}\s*[)\]]?\s*$"
_QUOTED = r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"""
_MISSING = ["", "NULL", "null", "NaN", "nan", "None", "N/A", "n/a", "NA", "#N/A", "\\N", "<NA>"]
_YES = r"^(true|t|yes|y|1|1\.0|x|closed|wahr|vrai|verdadero|ja|oui|是)$"
_NO = r"^(false|f|no|n|0|0\.0|open|falsch|faux|falso|nein|non|否)$"
_ANGLE = (
    r"^(?<before>[NSEW-]?)(?<degrees>\d+(?:\.\d+)?)[°º]?(?:(?<minutes>\d+(?:\.\d+)?)['′’])?"
    r"""(?:(?<seconds>\d+(?:\.\d+)?)(?:["″”]|''))?(?<after>[NSEW]?)$"""
)
# Made once, since making them takes longer than a small batch does.
_TRIMMED, _EMPTY = pl.first().str.strip_chars(), pl.Series([""])


def texts(column: pl.Series, markers: bool = True) -> pl.Series:
    """Trimmed text, with null for blanks and, if `markers`, for the likes of `N/A`."""
    if column.dtype.is_float():
        # A spreadsheet stores the id 12 as 12.0.
        whole = column.cast(pl.Int64, strict=False)
        exact = (whole == column).fill_null(False)
        return whole.cast(pl.String).zip_with(exact, column.fill_nan(None).cast(pl.String))
    if column.dtype.is_nested():
        return pl.repeat(None, len(column), dtype=pl.String, eager=True)
    if column.dtype == pl.Binary:
        try:  # older Parquet writers do not mark text as text
            column = column.cast(pl.String)
        except pl.exceptions.ComputeError:
            return column.bin.encode("hex")
    column = column.cast(pl.String).to_frame().select(_TRIMMED).to_series()
    if markers:
        short = column.filter(column.str.len_bytes() <= 4)  # as every marker is
        if not short.is_in(_MISSING).any():
            return column
    missing = column.is_in(_MISSING) if markers else column == _EMPTY
    return column.set(missing, None) if missing.any() else column


def numbers(column: pl.Series) -> pl.Series:
    """Small numbers such as degrees, in which a comma is a decimal mark; null for what is not one.

    >>> numbers(pl.Series(["40,5", "−74", "40°30'S", "soon"])).to_list()
    [40.5, -74.0, -40.5, None]
    """
    values = column.cast(pl.Float64, strict=False)
    if column.dtype == pl.String and values.null_count() > column.null_count():
        text = _digits(column).str.replace(",", ".", literal=True)
        values = text.cast(pl.Float64, strict=False).fill_null(_angles(text))
    return values.fill_nan(None)


def quantities(column: pl.Series, fractions_below: float = math.inf) -> pl.Series:
    """Numbers that may have their thousands grouped, in the way that the whole column shows.

    If every value is like 123.456 and one exceeds `fractions_below`, the points group thousands.

    >>> quantities(pl.Series(["979,071", "1,002,000.5"])).to_list()
    [979071.0, 1002000.5]
    >>> quantities(pl.Series(["1.250", "300", "12,5"])).to_list()
    [1250.0, 300.0, 12.5]
    """
    if column.dtype != pl.String:
        return numbers(column)
    text = _digits(column).str.replace_all("['’]", "")
    written = text.filter(text.str.contains(r"^-?[\d.,]+$"))
    for mark, point in (",.", ".,"):
        grouped = rf"^-?(0|[1-9]\d{{0,2}}(\{mark}\d{{3}})*)(\{point}\d+)?$".replace("\\,", ",")
        if written.str.contains(mark, literal=True).any() and written.str.contains(grouped).all():
            unclear = mark == "." and written.str.contains(r"^-?\d+\.\d{3}$").all()
            if not unclear or (numbers(written).abs() > fractions_below).any():
                text = text.str.replace_all(mark, "", literal=True)
            break
    return numbers(text)


def pairs(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The two numbers of each position that is written in one cell.

    >>> [list(part) for part in pairs(pl.Series(["40 42 Oak St (41.5, -86.2)", "40 42 Oak St"]))]
    [[41.5, None], [-86.2, None]]
    """
    found = texts(column).str.extract_groups(_PAIR)
    return numbers(found.struct[0]), numbers(found.struct[1])


def _digits(column: pl.Series) -> pl.Series:
    """Without spaces or a spreadsheet's leading apostrophe, and with plain digits and signs."""
    wide = [chr(code) for code in range(ord("０"), ord("９") + 1)]
    plain = column.str.replace_many([*wide, *"．－−–"], [*"0123456789", *".---"])
    return plain.str.replace_all(r"\s|^'", "")


def identifiers(column: pl.Series) -> pl.Series:
    """Ids as they are, unless all are like 12.0, as pandas writes whole numbers beside a gap."""
    pointed = str(column.drop_nulls().first()).endswith(".0")
    if pointed and column.str.contains(r"^\d+\.0$").all():
        return column.str.strip_suffix(".0")
    return column


def _angles(text: pl.Series) -> pl.Series:
    degrees, minutes, seconds = (
        pl.col(name).cast(pl.Float64, strict=False) for name in ("degrees", "minutes", "seconds")
    )
    size = degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
    negative = (pl.col("before") + pl.col("after")).str.contains("[SW-]")
    parts = text.str.extract_groups(_ANGLE).struct.unnest()
    return parts.select(pl.when(negative).then(-size).otherwise(size)).to_series()


def flags(column: pl.Series) -> pl.Series:
    """True or false, with null for what is neither."""
    if column.dtype == pl.Boolean:
        return column
    words = texts(column).str.to_lowercase()
    yes = words.str.contains(_YES)
    return yes.set(~(yes | words.str.contains(_NO)), None)


def street_address(*parts: pl.Expr) -> pl.Expr:
    """A house number and a street as one text. It only helps matching, so a long one is cut."""
    joined = pl.concat_str(parts, separator=" ", ignore_nulls=True)
    return joined.str.head(MAX_TEXT_CHARS).replace("", None)


def unwrapped(column: pl.Series, whole_lists: bool = False) -> pl.Series:
    """The category or name in a list or object that was saved as text.

    >>> unwrapped(pl.Series(["['A > B', 'C']", '{"primary": "cafe"}', "Bar"])).to_list()
    ['A > B', 'cafe', 'Bar']
    """
    candidates = column.filter(column.str.ends_with("]") | column.str.ends_with("}")).unique()
    wrapped = candidates.filter(candidates.str.contains(r"^[\[{]"))
    if wrapped.is_empty():
        return column
    return column.replace(
        wrapped, pl.Series([_inner(text, whole_lists) for text in wrapped], dtype=pl.String)
    )


def _inner(text: str, whole_lists: bool) -> str | None:
    text = text[:4000]
    if whole_lists and re.match(r"""\[\s*["']""", text):
        return LIST_SEPARATOR.join(filter(None, map("".join, re.findall(_QUOTED, text)))) or None
    if path := re.search(r"""hierarchy["']?: ?(?:array\()?\[([^\]]+)\]""", text):
        return " > ".join(re.findall(r"\w+", path[1]))
    start = re.search(r"""\b(?:primary|main|name|text|title)["']?: ?""", text) or re.match(
        r"\[\s*", text
    )
    if start is None:
        return None
    item = re.match(_QUOTED + r"|([^,\]}]*)", text[start.end() :])
    value = item[item.lastindex or 0].strip() if item else ""
    value = re.sub(r"\\u(?!d[89a-f])([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), value)
    return None if value in _MISSING else value.replace("\\", "")
