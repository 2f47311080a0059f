"""Summaries and their ranking as columns for a user's table, those to read first on the left."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from landpulse.notes import notes
from landpulse_api.summaries.criteria import Counted, Criteria, Criterion, Summary, top_brands
from landpulse_api.summaries.ranking import Ranking
from landpulse_shared.results.columns import SHARE, column_word, distinct
from landpulse_shared.week import FIGURES

__all__ = ["asked_counts", "named_apart", "summary_columns"]

_MOST_CATEGORIES, _MOST_BRANDS, _TOP_BRANDS = 100, 20, 5
_WHOLE = ("area_m2", "places", "checkins", "rank", *FIGURES)
_WORDS = ("land_use", "rhythm", "note", "lifts", "lowers", "most_like")
_LEADING = ("coverage", "note", "places", "checkins", "land_use", "rhythm")


def asked_counts(
    known: Criteria, categories: Iterable[str], brands: Iterable[str]
) -> list[Criterion]:
    asked: dict[Counted, Iterable[str]] = {"categories": categories, "brands": brands}
    found = []
    for kind, wishes in asked.items():
        for wish in wishes:
            if not (names := known.matching(kind, wish)) and known.totals["categories"]:
                notes.warning(f"No place in these areas is {wish!r}, so its count is 0.")
            found.append(known.count(kind, wish, names))
    return found


def summary_columns(
    summaries: Sequence[Summary], asked: Sequence[Criterion], ranking: Ranking | None, every: bool
) -> list[pl.Series]:
    """With a ranking, only what explains it and the leading figures, unless `every`."""
    columns = [*(_ranking_columns(ranking, every) if ranking else ())]
    columns += [_column(name, summaries) for name in _LEADING]
    columns.append(
        pl.Series("top_brands", [top_brands(s, _TOP_BRANDS) for s in summaries], pl.String)
    )
    columns += map(_criterion_column, asked)
    if every or not ranking:
        known, names = Criteria(summaries), dict.fromkeys(n for one in summaries for n in one)
        rest = [
            name for name in names if name not in (*_LEADING, "covered", "categories", "brands")
        ]
        scores = [name for name in rest if name.endswith("_score")]
        shares = [name for name in rest if name.startswith(SHARE)]
        columns += _counts(known, "categories", _MOST_CATEGORIES)
        columns += [_column(name, summaries) for name in dict.fromkeys(scores + shares + rest)]
        columns += _counts(known, "brands", _MOST_BRANDS)
    # A figure that is ranked by or asked for stands once, where it comes first.
    first: dict[str, pl.Series] = {}
    for column in columns:
        first.setdefault(column.name, column)
    return list(first.values())


def named_apart(columns: Sequence[pl.Series], taken: Sequence[str]) -> pl.DataFrame:
    """Our columns, named apart from the user's own, which are `taken`."""
    own = {name.casefold() for name in taken}
    wanted = (f"landpulse_{c.name}" if c.name in own else c.name for c in columns)
    renamed = zip(columns, distinct(wanted, taken=taken), strict=True)
    return pl.DataFrame([column.alias(name) for column, name in renamed])


def _ranking_columns(ranking: Ranking, every: bool) -> Iterator[pl.Series]:
    for name in ("rank", "score", *["most_like"] * ranking.like, "lifts", "lowers"):
        yield _column(name, ranking.rows)
    for criterion in ranking.criteria if ranking.chosen or every else ():
        if criterion.kind != "own":
            yield _criterion_column(criterion)
        points = [(row["points"] or {}).get(criterion.column) for row in ranking.rows]
        yield pl.Series(f"points_{column_word(criterion.column)}", points, pl.Float64)


def _column(name: str, rows: Sequence[Summary]) -> pl.Series:
    kind = pl.Int64 if name in _WHOLE else pl.String if name in _WORDS else pl.Float64
    return pl.Series(column_word(name), [row.get(name) for row in rows], kind)


def _criterion_column(criterion: Criterion) -> pl.Series:
    column = pl.Series(criterion.column, criterion.values, nan_to_null=True)
    return column.cast(pl.Int64) if criterion.kind == "count" else column


def _counts(known: Criteria, kind: Counted, most: int) -> Iterator[pl.Series]:
    """The commonest brands or top-level categories. Spellings such as Aldi and ALDI are one."""
    spellings: dict[str, list[str]] = {}
    for name in known.commonest(kind):
        spellings.setdefault(column_word(name), []).append(name)
    for word, names in list(spellings.items())[:most]:
        yield _criterion_column(known.count(kind, word, names))
