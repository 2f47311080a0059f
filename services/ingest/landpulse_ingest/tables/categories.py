"""A row's category as one text: a path parted by ` > `, or a list of choices parted by ` | `."""

import polars as pl

from landpulse_ingest.records.values import texts, unwrapped
from landpulse_ingest.tables.columns import LEVELS, says
from landpulse_ingest.tables.layout import Layout
from landpulse_shared.categories import LIST_SEPARATOR, SEPARATOR

__all__ = ["categories", "level_mark"]


def level_mark(column: str, values: pl.Series) -> str | None:
    """The mark that parts levels: one under which the values form a tree, and not just lists.

    >>> level_mark("type", pl.Series(["Food;Cafe", "Food;Bar", "Shop"]))
    ';'
    >>> level_mark("type", pl.Series(["Cafe;Bar", "Bar;Pub", "Pub;Cafe"]))
    """
    values = unwrapped(texts(values).drop_nulls())
    if values.str.contains(">", literal=True).any():
        return None
    for mark in ";；:" if says(column, "listed") else ";；:|":
        if 4 * values.str.contains(mark, literal=True).sum() < max(len(values), 1):
            continue
        first = values if mark == "|" else values.str.split("|").list.first()
        paths = [[name.strip() for name in path.split(mark)] for path in first.unique()]
        tops = {path[0] for path in paths}
        lower = {name for path in paths for name in path[1:] if name != path[0]}
        if 4 * len(tops & lower) < len(tops):
            return mark
    return None


def categories(given: dict[str, pl.Series], layout: Layout) -> pl.Series:
    """From the columns of each level, and the column that stands in where those are blank."""
    top, *lower = (_tidied(given[f], f, layout) for f in LEVELS if f in given)
    for level in lower:
        # A path or a list already says all that it can, and some providers repeat the level above.
        above = top.str.split(SEPARATOR).list.last()
        adds = (above != level) & ~top.str.contains("|", literal=True)
        whole = level.str.contains(SEPARATOR, literal=True) | top.is_null()
        joined = pl.when(whole).then(level).when(adds).then(top + SEPARATOR + level).otherwise(top)
        top = pl.select(joined).to_series()
    if "other_category" in given:
        top = top.fill_null(_tidied(given["other_category"], "other_category", layout))
    return top


def _tidied(column: pl.Series, field: str, layout: Layout) -> pl.Series:
    column = column if column.dtype == pl.String else texts(column)
    distinct = column.unique()
    odd = distinct.filter(distinct.str.contains(r"[;；:|\]}]"))
    if odd.is_empty():
        return column
    tidy = unwrapped(odd, says(layout.fields[field], "listed"))
    if mark := layout.level_mark if field == "category" else None:
        tidy = tidy.str.strip_chars(f"{mark} ").str.replace_all(rf"\s*[{mark}]\s*", SEPARATOR)
    # The semicolon of &amp; parts nothing.
    tidy = tidy.str.replace_all("&amp;", "&").str.strip_chars(";| ")
    return column.replace(odd, tidy.str.replace_all(r"\s*[;；|]\s*", LIST_SEPARATOR))
