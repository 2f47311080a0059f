"""When a place is alive: its check-ins and visitors by part of the week, and its rhythm."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_shared.grid import Cells, Floats

__all__ = ["ENOUGH", "FIGURES", "PARTS", "RHYTHMS", "WEEK", "figures", "rhythm_of", "votes"]

PARTS = "morning", "working_hours", "evening", "night", "weekend"  # `activity.DAYPARTS`
FIGURES = [f"{what}_{part}" for what in ("checkins", "visitors") for part in PARTS]
WEEK = pl.Schema(
    {**dict.fromkeys(FIGURES, pl.Int64()), "rhythm": pl.String(), "rhythm_basis": pl.String()}
)
ENOUGH = 15  # visitors, for a rhythm
# How each rhythm spreads its people over the parts.
RHYTHMS = {
    "all day": (0.15, 0.28, 0.24, 0.12, 0.21),
    "office hours": (0.25, 0.55, 0.12, 0.02, 0.06),
    "rush hours": (0.38, 0.17, 0.30, 0.06, 0.09),
    "mornings": (0.62, 0.15, 0.07, 0.04, 0.12),
    "daytime": (0.07, 0.45, 0.15, 0.03, 0.30),
    "evenings": (0.03, 0.14, 0.50, 0.12, 0.21),
    "nightlife": (0.03, 0.08, 0.27, 0.47, 0.15),
    "weekend": (0.06, 0.16, 0.14, 0.08, 0.56),
}
_PLAINEST = 1.0  # in log-likelihood: the head start of "all day", so that chance names no rhythm


def figures(visits: pl.DataFrame, groups: Cells) -> tuple[Floats, Floats]:
    """For sorted `groups`: the `FIGURES` and the `votes`, from rows of `hours.public_parts` with
    a `group`. A row counts as far as its `weight`, and a visitor once in a group."""
    people = visits.group_by("group", "part", "visitor").agg(
        (pl.col("checkins") * pl.col("weight")).sum(), pl.col("weight").max()
    )
    named = people["visitor"] != 0  # check-ins that came with no user are nobody's
    counts = (
        _table(people, values, groups) for values in (people["checkins"], people["weight"] * named)
    )
    return np.hstack(list(counts)).round(), votes(people.filter(named), groups)


def votes(people: pl.DataFrame, groups: Cells) -> Floats:
    """By group and part. A visitor has one vote, split as their check-ins are, so that a regular
    sets no rhythm."""
    person = "group", "visitor"
    share = pl.col("checkins") / pl.col("checkins").sum().over(person)
    cast = people.select(share * pl.col("weight").max().over(person)).to_series()
    # In whole parts of a vote, whose sum is the same in any order.
    return _table(people, (cast * 4096).round(), groups) / 4096


def _table(rows: pl.DataFrame, values: pl.Series, groups: Cells) -> Floats:
    slots = groups.searchsorted(rows["group"].to_numpy()) * len(PARTS) + rows["part"].to_numpy()
    sums = np.bincount(slots, values.to_numpy(), len(groups) * len(PARTS))
    return sums.astype(float).reshape(-1, len(PARTS))


def rhythm_of(votes: Floats) -> NDArray[np.object_]:
    """The likeliest rhythm for each row of votes, or None if they are too few.

    >>> rhythm_of(np.array([[0, 1, 6, 12, 2], [5, 14, 2, 0, 0], [0, 0, 1, 3, 0]])).tolist()
    ['nightlife', 'office hours', None]
    """
    fit = votes @ np.log(list(RHYTHMS.values())).T
    fit[:, 0] += _PLAINEST
    names = np.array(list(RHYTHMS), object)[fit.argmax(axis=1)]
    names[votes.sum(axis=1).round() < ENOUGH] = None
    return names
