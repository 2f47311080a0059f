"""The values of a column as people write them: text, numbers and yes or no."""

import re

import polars as pl

__all__ = ["flags", "numbers", "texts", "unwrapped"]

_MISSING = ["", "NULL", "null", "NaN", "nan", "None", "N/A", "n/a", "NA", "#N/A", "\\N", "<NA>"]
_YES = [
    "true",
    "t",
    "yes",
    "y",
    "1",
    "1.0",
    "x",
    "closed",
    "wahr",
    "vrai",
    "verdadero",
    "ja",
    "oui",
]
_NO = ["false", "f", "no", "n", "0", "0.0", "open", "falsch", "faux", "falso", "nein", "non"]
_ANGLE = (
    r"^(?<before>[NSEW-]?)(?<degrees>\d+(?:\.\d+)?)[°º]?(?:(?<minutes>\d+(?:\.\d+)?)['′’])?"
    r"""(?:(?<seconds>\d+(?:\.\d+)?)(?:["″”]|''))?(?<after>[NSEW]?)$"""
)


def texts(column: pl.Series, markers: bool = True) -> pl.Series:
    """Trimmed text, with null for blanks and, if `markers`, for the likes of `N/A`."""
    if column.dtype.is_float():
        # A spreadsheet stores the id 12 as 12.0.
        whole = column.cast(pl.Int64, strict=False)
        exact = (whole == column).fill_null(False)
        return whole.cast(pl.String).zip_with(exact, column.fill_nan(None).cast(pl.String))
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    column = column.cast(pl.String).str.strip_chars()
    missing = column.is_in(_MISSING) if markers else column == ""
    return column.set(missing, None) if missing.any() else column


def numbers(column: pl.Series, large: bool = False) -> pl.Series:
    """Numbers, with null for what is not one.

    A comma is a decimal mark. In a column of `large` quantities it may instead group thousands,
    which the whole column decides.

    >>> numbers(pl.Series(["40,5", "−74", "40°30'S", "soon"])).to_list()
    [40.5, -74.0, -40.5, None]
    >>> numbers(pl.Series(["979,071", "1,002,000"]), large=True).to_list()
    [979071.0, 1002000.0]
    """
    values = column.cast(pl.Float64, strict=False)
    if column.dtype != pl.String or values.null_count() == column.null_count():
        return values.fill_nan(None)
    text = column.str.replace_all(r"\s|^'", "").str.replace("[−–]", "-")
    if large:
        text = text.str.replace_all("['’]", "")
        commas = text.filter(text.str.contains(",", literal=True))
        if len(commas) and commas.str.contains(r"^-?\d{1,3}(,\d{3})+(\.\d+)?$").all():
            text = text.str.replace_all(",", "", literal=True)
        elif text.str.contains(r"^-?\d{1,3}\.\d{3}[.,]\d").any():
            text = text.str.replace_all(".", "", literal=True)
    text = text.str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() > column.null_count() and not large:
        values = values.fill_null(_angles(text))
    return values.fill_nan(None)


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
    yes = words.is_in(_YES)
    return yes.set(~(yes | words.is_in(_NO)), None)


def unwrapped(column: pl.Series) -> pl.Series:
    """The category or name in a list or object that was saved as text.

    >>> unwrapped(pl.Series(["['A > B', 'C']", '{"primary": "cafe"}', "Bar"])).to_list()
    ['A > B', 'cafe', 'Bar']
    """
    wrapped = column.filter(column.str.contains(r"(?s)^[\[{].*[\]}]$")).unique()
    if wrapped.is_empty():
        return column
    return column.replace(wrapped, pl.Series([_inner(text) for text in wrapped], dtype=pl.String))


def _inner(text: str) -> str | None:
    text = text[:4000]
    if path := re.search(r"""hierarchy["']?: ?(?:array\()?\[([^\]]+)\]""", text):
        return " > ".join(re.findall(r"\w+", path[1]))
    start = re.search(r"""\b(?:primary|main|name)["']?: ?""", text) or re.match(r"\[\s*", text)
    if start is None:
        return None
    item = re.match(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^,\]}]*)""", text[start.end() :])
    value = item[item.lastindex or 0].strip() if item else ""
    value = re.sub(r"\\u(?!d[89a-f])([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), value)
    return None if value in _MISSING else value.replace("\\", "")
