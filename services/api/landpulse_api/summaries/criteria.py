"""The figures of summaries, by the names that users give them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np

from landpulse_shared.categories import SEPARATOR, fold, split_path
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Floats
from landpulse_shared.results.columns import COUNT, SHARE, column_word
from landpulse_shared.tree import has_property
from landpulse_shared.week import FIGURES

__all__ = ["Counted", "Criteria", "Criterion", "Summary", "top_brands"]

Summary = dict[str, Any]
Counted = Literal["categories", "brands"]

_BRAND = "brand_"
_COUNTS = ("area_m2", "places", "checkins", *FIGURES)
_PREFIXES: dict[Counted, str] = {"categories": COUNT, "brands": _BRAND}


def top_brands(summary: Summary, most: int) -> str | None:
    counts = list((summary["brands"] or {}).items())[:most]
    return "; ".join(f"{name} ({n})" for name, n in counts) or None


@dataclass(frozen=True)
class Criterion:
    title: str
    column: str  # of a table of summaries
    kind: Literal["count", "share", "score", "own"]
    values: Floats  # NaN where not known

    def of(self, rows: Any) -> "Criterion":
        return replace(self, values=self.values[rows])

    def text(self, value: float) -> str:
        if np.isnan(value):
            return "not known"
        forms = {"count": ",.0f", "share": ".0%", "score": ".2f", "own": ",.10g"}
        return format(value, forms[self.kind])


class Criteria:
    """`own` has the numbers of the user's own columns, which come before our figures."""

    def __init__(
        self, summaries: Sequence[Summary], own: Mapping[str, Sequence[float | None]] | None = None
    ) -> None:
        self._summaries = summaries
        self._own = {column_word(name): (name, values) for name, values in (own or {}).items()}
        numbers = (n for s in summaries for n, v in s.items() if type(v) in (int, float))
        self._figures = {column_word(name): name for name in dict.fromkeys(numbers)}
        self.totals: dict[Counted, Counter[str]] = {kind: Counter() for kind in _PREFIXES}
        for kind, totals in self.totals.items():
            for summary in summaries:
                totals.update(summary[kind])

    def named(self, name: str) -> Criterion:
        """One of the user's columns, one of ours, a function, a category or a brand."""
        if (word := column_word(name)) in self._own:
            title, values = self._own[word]
            return Criterion(title, title, "own", np.array(values, float))
        word = word.removeprefix("landpulse_")
        for figure in (word, f"{word}_score", word.replace("check_ins", "checkins")):
            if figure in self._figures:
                return self._figure(figure)
        for kind, prefix in _PREFIXES.items():
            if word.startswith(prefix):
                return self.count(kind, word.removeprefix(prefix))
        for kind in _PREFIXES:
            if self.matching(kind, name):
                return self.count(kind, name)
        known = [*self._own, *self._figures, *(n for t in self.totals.values() for n in t)]
        close = get_close_matches(word, {column_word(split_path(n)[-1]) for n in known}, 3)
        raise InputError(
            f"nothing in these areas is called {name[:80]!r}"
            + (f"; did you mean {' or '.join(close)}?" if close else ".")
            + f" For a category or brand that may be absent, write {COUNT}NAME or {_BRAND}NAME"
        )

    def usual(self, categories: int) -> list[Criterion]:
        """What describes an area: its visits, commonest kinds of place, functions and land use."""
        public = (
            name
            for name in self.commonest("categories")
            if not (has_property(name, "private") or has_property(name, "furniture"))
        )
        counts = [self.count("categories", name, [name]) for name in list(public)[:categories]]
        scores = [self._figure(name) for name in self._figures if name.endswith("_score")]
        shares = [self._figure(name) for name in self._figures if name.startswith(SHARE)]
        visits = [self._figure("checkins")] if "checkins" in self._figures else []
        return [one for one in (*visits, *counts, *scores, *shares) if (one.values >= 0.1).any()]

    def commonest(self, kind: Counted) -> list[str]:
        """Brands, or top-level categories."""
        totals = self.totals[kind]
        return sorted((n for n in totals if SEPARATOR not in n), key=lambda n: (-totals[n], n))

    def matching(self, kind: Counted, wish: str) -> list[str]:
        """The categories or brands of a name. A category's count includes any namesake under it."""
        word = column_word(fold(wish)) or wish

        def spellings(name: str) -> Iterable[str]:
            forms = name, fold(name), split_path(name)[-1], fold(split_path(name)[-1])
            return (column_word(form) or form for form in forms)

        named = [name for name in self.totals[kind] if word in spellings(name)]
        return [name for name in named if not any(name.startswith(up + SEPARATOR) for up in named)]

    def count(self, kind: Counted, wish: str, names: Sequence[str] | None = None) -> Criterion:
        """The places of `names`, or else of those `matching`."""
        names = self.matching(kind, wish) if names is None else names
        values = np.full(len(self._summaries), np.nan)
        for row, summary in enumerate(self._summaries):
            if (counts := summary[kind]) is not None:
                total = sum(counts.get(name, 0) for name in names)
                values[row] = total if total or summary["covered"] else np.nan
        title = split_path(names[0])[-1] if names else wish
        return Criterion(title, _PREFIXES[kind] + column_word(wish), "count", values)

    def _figure(self, word: str) -> Criterion:
        name = self._figures[word]
        values = np.array([summary.get(name) for summary in self._summaries], float)
        if name.startswith(SHARE):
            return Criterion(f"{name.removeprefix(SHARE)} land", word, "share", values)
        title = word.replace("checkins", "check-ins").replace("_", " ").capitalize()
        return Criterion(title, word, "count" if name in _COUNTS else "score", values)
