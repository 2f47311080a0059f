"""What earlier weeks, the hour of the week and the rest of the city predict for a square."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landpulse_fusion.unusual.counts import Counts, Squares
from landpulse_shared.activity import HOURS
from landpulse_shared.compiled import kernel, subroutine
from landpulse_shared.grid import Cells

__all__ = ["PAST_WEEKS", "Baseline", "baseline"]

Table = NDArray[np.float32]

PAST_WEEKS = 12
_PRIOR = 12.0  # people: how much a broader estimate of a square's share counts in a narrower one
_STRAY = 1.0  # people that are taken to have come besides, so that no square or hour expects nobody


class Baseline(NamedTuple):
    """Tables with a row for each square and a column for each hour of one week. Where there is no
    past to go by, all are 0."""

    observed: Table
    usual: Table  # if the city were as busy as it usually is then
    scaled: Table  # as busy as the rest of the city is now
    past: Table  # the people that the square's share rests on
    rest: Table  # the people elsewhere now


def baseline(squares: Cells, week: Counts, earlier: Sequence[Counts], quiet: bool) -> Baseline:
    """If `quiet`, each square goes without its busiest quarter of the weeks."""
    lattice = Squares.lattice_of(squares)
    cities = np.array([counts.city for counts in earlier], np.float32)
    used = np.ones((len(earlier), len(squares)), bool)
    if quiet:
        weekly = np.array([counts.totals_of(squares) for counts in earlier])
        order = np.argsort(weekly / cities.sum(axis=2)[:, lattice], axis=0, kind="stable")
        np.put_along_axis(used, order[len(earlier) * 3 // 4 :], False, axis=0)
    found = Baseline(*np.zeros((5, len(squares), HOURS), np.float32))
    week.add_to(found.observed, squares, np.True_)
    for counts, wanted in zip(earlier, used, strict=True):
        counts.add_to(found.past, squares, wanted)
    # A day with no check-in anywhere is a gap in the feed, and not a quiet day.
    fed = cities[:, 0].reshape(-1, 7, 24).any(axis=2).repeat(24, axis=1).astype(np.float32)
    # Squares of one lattice that go by the same weeks have the same city behind them.
    kinds = (1 << np.arange(len(earlier))) @ used * len(week.city) + lattice
    _, firsts, kind = np.unique(kinds, return_index=True, return_inverse=True)
    city = np.einsum("wk,wkh->kh", used[:, firsts], cities[:, lattice[firsts]])
    days = used[:, firsts].T @ fed
    city_alike, days_alike = _alike(city), _alike(days)
    level = (city + city_alike / days_alike.clip(min=1)).clip(min=_STRAY) / (days + 1)
    overall = (found.past.sum(axis=1) + _STRAY) / (city.sum(axis=1)[kind] + _STRAY)
    # Most of a city has too little beside it to tell a crowd from a fuller feed.
    told = (overall < 0.5) | (lattice == 0)
    now = week.city[lattice[firsts]].astype(np.float32)
    behind = np.stack([city, city_alike, level, now, days_alike > 0], axis=1)
    _predict(found, _alike(found.past), overall, told, behind, kind)
    return found


@kernel
def _predict(
    found: Baseline,
    past_alike: Table,
    overall: Table,
    told: NDArray[np.bool_],
    behind: Table,
    kind: Cells,
) -> None:
    """Fill in the tables, of which `observed` and `past` have their counts."""
    observed, usual, scaled, past, rest = found
    for row in range(len(kind)):
        of = behind[kind[row]]
        city, city_alike, level, now, fed = of[0], of[1], of[2], of[3], of[4]
        for hour in range(HOURS):
            broader = _narrowed(overall[row], past_alike[row, hour], city_alike[hour])
            share = _narrowed(broader, past[row, hour], city[hour])
            judged = fed[hour] * told[row]
            rest[row, hour] = (now[hour] - observed[row, hour]) * judged
            scaled[row, hour] = share / max(1 - share, 1e-6) * rest[row, hour]
            usual[row, hour] = share * level[hour] * judged
            observed[row, hour] *= judged
            past[row, hour] *= judged


@subroutine
def _narrowed(broader: float, own: float, city: float) -> float:
    """A square's share of the city in some hours. It leans on a `broader` estimate, but is never
    below what its own count proves, so that a weekly market soon becomes usual."""
    leaning = (own + _PRIOR) * broader / (city * broader + _PRIOR)
    return leaning if own <= 4 else max(leaning, (own - 2 * math.sqrt(own)) / max(city, 1))


def _alike(table: Table) -> Table:
    """Sums over the same hour, and the two beside it, of all working days or all weekend days."""
    days = table.reshape(-1, 7, 24)
    kinds = np.stack([days[:, :5].sum(axis=1), days[:, 5:].sum(axis=1)], axis=1)
    near = kinds + np.roll(kinds, 1, axis=2) + np.roll(kinds, -1, axis=2)
    return near.repeat([5, 2], axis=1).reshape(-1, HOURS)
