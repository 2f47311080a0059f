"""Ranks sites by the user's weights, or by their likeness to sites that do well."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from landpulse_api.summaries.criteria import Criteria, Criterion, Summary
from landpulse_shared.errors import InputError, TooLarge
from landpulse_shared.grid import Floats
from landpulse_shared.results.columns import column_word

__all__ = ["Ranking", "check_ranking", "name_column", "parse_weights", "ranked"]

MAX_WEIGHTS, MAX_LIKE = 50, 1000
_CATEGORIES = 10  # that likeness goes by, unless there are weights
_REASONS = 3
_SMALL = {"count": 1, "share": 0.1, "score": 0.1, "own": 1e-9}  # so that 0 is not unlike 1


@dataclass(frozen=True)
class Ranking:
    rows: list[dict[str, Any]]  # rank, score, lifts, lowers, points and perhaps most_like
    reasons: dict[int, list[tuple[str, float]]]  # by row, each with its points
    criteria: list[Criterion]
    weights: list[float]
    chosen: bool  # the criteria are the user's
    like: bool

    def order(self) -> list[int]:
        """The best first, and last the rows that have no rank."""
        return sorted(range(len(self.rows)), key=lambda row: self.rows[row]["rank"] or math.inf)


def parse_weights(pairs: Iterable[str]) -> dict[str, float]:
    """
    >>> parse_weights(["Cafe=-1", "checkins"])
    {'Cafe': -1.0, 'checkins': 1.0}
    """
    weights = {}
    for pair in pairs:
        name, _, number = pair.rpartition("=") if "=" in pair else (pair, "", "1")
        try:
            weights[name.strip()] = float(number)
        except ValueError:
            raise InputError(f"write a weight as NAME=NUMBER, not {pair[:80]!r}") from None
    return weights


def check_ranking(weights: Mapping[str, float], like: int) -> None:
    """Refuses what can be refused before any site is summarised."""
    if len(weights) > MAX_WEIGHTS or like > MAX_LIKE:
        raise TooLarge(f"give up to {MAX_WEIGHTS} weights and {MAX_LIKE:,} sites that do well")
    if not all(math.isfinite(weight) and abs(weight) < 1e12 for weight in weights.values()):
        raise InputError("a weight is a plain number, such as 2 or -1")
    if weights and not any(weights.values()):
        raise InputError("every weight is 0, so there is nothing to rank by")
    if like and any(weight < 0 for weight in weights.values()):
        raise InputError("in a ranking by likeness a weight says what matters, and is not negative")


def name_column(columns: Iterable[str]) -> str | None:
    """The column that most plainly names a site.

    >>> name_column(["lat", "ID", "Store name"])
    'Store name'
    """
    usual = "name", "site", "store", "title", "label", "location", "address", "id", "h3"
    words = {column: column_word(column).split("_") for column in columns}
    exact = (c for word in usual for c, own in words.items() if word in (own[-1], *own[:1]))
    return next(exact, None)


def ranked(
    summaries: Sequence[Summary],
    own: Mapping[str, Sequence[float | None]],
    weights: Mapping[str, float],
    like: Sequence[str] = (),
) -> Ranking:
    """The last of `summaries`, and of `own` numbers, are of the sites that do well, named `like`.

    Each criterion gives a site a merit from 0 to 1, or 0 if it is not known there. The score is
    their weighted mean, out of 100. Points are its parts, above or below the average site's.
    """
    count, known = len(summaries) - len(like), np.array([s["covered"] for s in summaries], bool)
    rows, models = np.flatnonzero(known[:count]), count + np.flatnonzero(known[count:])
    names = ["rank", "score", "lifts", "lowers", "points", *["most_like"] * bool(like)]
    found: list[dict[str, Any]] = [dict.fromkeys(names) for _ in range(count)]
    if like and not len(models):
        raise InputError("none of the sites that do well lies within the map's data")
    if not len(rows):
        return Ranking(found, {}, [], [], bool(weights), bool(like))
    criteria, signed = _weighted(Criteria(summaries, own), weights)
    values = np.column_stack([criterion.values for criterion in criteria])
    shares = np.abs(signed) / np.abs(signed).sum()
    if like:
        merits, nearest = _likeness(criteria, values[rows], values[models], shares)
    else:
        merits = _merits(criteria, values[rows], np.array(signed))
    scores = (100 * merits @ shares).round(1)
    points = (100 * (merits - merits.mean(axis=0)) * shares).round(1) + 0.0
    ranks = 1 + np.sort(-scores).searchsorted(-scores)
    reasons = {}
    for n, row in enumerate(rows.tolist()):
        beside = values[models[nearest[n]]] if like else None
        reasons[row] = _reasons(criteria, values[row], beside, points[n])
        found[row] |= {
            "rank": int(ranks[n]),
            "score": float(scores[n]),
            "lifts": _joined(reasons[row], 1),
            "lowers": _joined(reasons[row], -1),
            "points": dict(zip((c.column for c in criteria), points[n].tolist(), strict=True)),
        }
        if like:
            found[row]["most_like"] = like[models[nearest[n]] - count]
    criteria = [criterion.of(slice(count)) for criterion in criteria]
    return Ranking(found, reasons, criteria, signed, bool(weights), bool(like))


def _weighted(known: Criteria, weights: Mapping[str, float]) -> tuple[list[Criterion], list[float]]:
    if not weights:
        criteria = known.usual(_CATEGORIES) or [known.named("places")]
        return criteria, [1.0] * len(criteria)
    weights = {name: weight for name, weight in weights.items() if weight}
    criteria = [known.named(name) for name in weights]
    columns = [criterion.column for criterion in criteria]
    if twice := [column for column in columns if columns.count(column) > 1]:
        raise InputError(f"{twice[0]} has two weights; give it one")
    return criteria, list(weights.values())


def _merits(criteria: Sequence[Criterion], values: Floats, weights: Floats) -> Floats:
    """From the worst site to the best. Counts go by their logarithm: one busy site would
    otherwise make all the others look alike."""
    counts = np.array([criterion.kind == "count" for criterion in criteria])
    values = values.copy()
    values[:, counts] = np.log1p(values[:, counts])
    values *= np.sign(weights)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    spread = np.where(high > low, high - low, 1)
    return np.nan_to_num((values - low) / spread + 0.5 * (high == low))


def _likeness(
    criteria: Sequence[Criterion], values: Floats, models: Floats, shares: Floats
) -> tuple[Floats, Any]:
    """Each site's merits beside the model that it is most like, and which model that is.

    A merit is the smaller figure over the larger, so it does not depend on the other sites.
    """
    small = np.array([_SMALL[criterion.kind] for criterion in criteria])
    best, nearest = np.full(values.shape, -1.0), np.zeros(len(values), int)
    for number, model in enumerate(models):
        apart = np.abs(values - model) / (np.maximum(np.abs(values), np.abs(model)) + small)
        merits = np.nan_to_num((1 - apart).clip(0)) + (np.isnan(values) & np.isnan(model))
        better = merits @ shares > best @ shares
        best[better], nearest[better] = merits[better], number
    return best, nearest


def _reasons(
    criteria: Sequence[Criterion], values: Floats, beside: Floats | None, points: Floats
) -> list[tuple[str, float]]:
    """What lifts a site most, and then what lowers it most."""

    def reason(n: int) -> tuple[str, float]:
        text = criteria[n].text
        against = "" if beside is None else f" against {text(beside[n])}"
        return f"{criteria[n].title} {text(values[n])}{against}", float(points[n])

    return [
        reason(n)
        for sign in (1, -1)
        for n in np.argsort(-sign * points, kind="stable")[:_REASONS].tolist()
        if sign * points[n] > 0
    ]


def _joined(reasons: list[tuple[str, float]], sign: int) -> str | None:
    return "; ".join(f"{text} ({n:+.1f})" for text, n in reasons if sign * n > 0) or None
