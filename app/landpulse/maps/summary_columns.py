"""The answers of `/v1/summarize`, as columns for a user's table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from landpulse.notes import notes
from landpulse_shared.categories import SEPARATOR, fold, split_path
from landpulse_shared.results.columns import COUNT, column_word, distinct
from landpulse_shared.week import FIGURES

__all__ = ["Summary", "summary_columns"]

Summary = dict[str, Any]

_MOST_CATEGORIES, _MOST_BRANDS, _TOP_BRANDS = 100, 20, 5
_WHOLE = ("area_m2", "places", "checkins", *FIGURES)
_WORDS = ("land_use", "rhythm")


def summary_columns(
    taken: Sequence[str], summaries: list[Summary], categories: Sequence[str], brands: Sequence[str]
) -> pl.DataFrame:
    """Our columns, named apart from the user's own, which are `taken`."""
    names = dict.fromkeys(name for summary in summaries for name in summary)
    ours = []
    for name in (name for name in names if name not in ("radius", "categories", "brands")):
        kind = pl.Int64 if name in _WHOLE else pl.String if name in _WORDS else pl.Float64
        ours.append(
            pl.Series(column_word(name), [summary.get(name) for summary in summaries], kind)
        )
    by_category, by_brand = ([s[key] for s in summaries] for key in ("categories", "brands"))
    ours += _count_columns(COUNT, by_category, categories, _MOST_CATEGORIES)
    ours += _count_columns("brand_", by_brand, brands, _MOST_BRANDS)
    ours.append(pl.Series("top_brands", [_top(counts or {}) for counts in by_brand], pl.String))
    own = {name.casefold() for name in taken}
    wanted = (f"landpulse_{c.name}" if c.name in own else c.name for c in ours)
    renamed = zip(ours, distinct(wanted, taken=taken), strict=True)
    return pl.DataFrame([column.alias(name) for column, name in renamed])


def _count_columns(
    prefix: str, counts: list[dict[str, int] | None], asked: Sequence[str], most: int
) -> Iterator[pl.Series]:
    """Counts of the commonest top-level names, and of those asked for. Off the map is null."""
    totals: Counter[str] = Counter()
    for found in counts:
        totals.update(found)
    tops = sorted((name for name in totals if SEPARATOR not in name), key=lambda n: (-totals[n], n))
    chosen = {column_word(name): [name] for name in tops[:most]}
    if len(chosen) < len(tops[:most]):  # spellings of one name, such as Aldi and ALDI
        chosen = {word: [name for name in tops if column_word(name) == word] for word in chosen}
    for wish in asked:
        named = [n for n in totals if fold(wish) in (fold(n), fold(split_path(n)[-1]))]
        if not named:
            notes.warning(f"No place in these areas is {wish!r}, so its count is 0 everywhere.")
        # A category's count includes any namesake under it.
        chosen[column_word(wish)] = [
            name for name in named if not any(name.startswith(up + SEPARATOR) for up in named)
        ]
    for word, names in chosen.items():
        values = [None if c is None else sum(c.get(name, 0) for name in names) for c in counts]
        yield pl.Series(prefix + word, values, pl.Int64)


def _top(brands: dict[str, int]) -> str | None:
    return "; ".join(f"{name} ({n})" for name, n in list(brands.items())[:_TOP_BRANDS]) or None
