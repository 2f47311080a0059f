"""What earlier weeks, the hour of the week and the rest of the city predict for a square."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from landpulse_fusion.unusual.counts import Counts, Squares
from landpulse_shared.activity import HOURS
from landpulse_shared.grid import Cells

__all__ = ["PAST_WEEKS", "Baseline", "Table"]

Table = NDArray[np.floating]

PAST_WEEKS = 12
_PRIOR = 12.0  # people: how much a broader estimate of a square's share counts in a narrower one
_STRAY = 1.0  # people that are taken to have come besides, so that no square or hour expects nobody


@dataclass(frozen=True)
class Baseline:
    """Tables with a row for each square and a column for each hour of one week."""

    observed: Table
    usual: Table  # if the city were as busy as it usually is then
    scaled: Table  # as busy as the rest of the city is now
    past: Table  # the people that the square's share rests on
    rest: Table  # the people elsewhere now
    judged: NDArray[np.bool_]  # whether there is a past to go by

    @classmethod
    def of(cls, squares: Cells, week: Counts, earlier: Sequence[Counts], quiet: bool) -> Self:
        """If `quiet`, each square goes without its busiest quarter of the weeks."""
        lattice = Squares.lattice_of(squares)
        cities = np.array([counts.city for counts in earlier])
        used = np.ones((len(earlier), len(squares)), bool)
        if quiet:
            weekly = np.array([counts.totals_of(squares) for counts in earlier])
            order = np.argsort(weekly / cities.sum(axis=2)[:, lattice], axis=0, kind="stable")
            np.put_along_axis(used, order[len(earlier) * 3 // 4 :], False, axis=0)
        observed, past, city = np.zeros((3, len(squares), HOURS), np.float32)
        week.add_to(observed, squares, np.True_)
        for counts, wanted in zip(earlier, used, strict=True):
            counts.add_to(past, squares, wanted)
        for number in np.unique(lattice):
            city[lattice == number] = used.T[lattice == number] @ cities[:, number]
        # A day with no check-in anywhere is a gap in the feed, and not a quiet day.
        fed = cities[:, 0].reshape(-1, 7, 24).any(axis=2).astype(np.float32)
        days = (used.T @ fed).repeat(24, axis=1)

        city_alike, days_alike = _alike(city), _alike(days)
        overall = (past.sum(axis=1) + _STRAY) / (city.sum(axis=1) + _STRAY)
        share = _narrowed(_narrowed(overall[:, None], _alike(past), city_alike), past, city)
        level = (city + city_alike / days_alike.clip(min=1)).clip(min=_STRAY) / (days + 1)
        rest = week.city.astype(np.float32)[lattice] - observed
        # Most of a city has too little beside it to tell a crowd from a fuller feed.
        judged = (days_alike > 0) & ((overall < 0.5) | (lattice == 0))[:, None]
        odds = share / (1 - share).clip(min=1e-6)
        return cls(observed, share * level, odds * rest, past, rest, judged)


def _narrowed(broader: Table, own: Table, city: Table) -> Table:
    """A square's share of the city in some hours. It leans on a `broader` estimate, but is never
    below what its own count proves, so that a weekly market soon becomes usual."""
    proven = (own - 2 * np.sqrt(own)) / city.clip(min=1)
    return np.maximum((own + _PRIOR) / (city + _PRIOR / broader), proven)


def _alike(table: Table) -> Table:
    """Sums over the same hour, and the two beside it, of all working days or all weekend days."""
    days = table.reshape(-1, 7, 24)
    kinds = np.stack([days[:, :5].sum(axis=1), days[:, 5:].sum(axis=1)], axis=1)
    near = kinds + np.roll(kinds, 1, axis=2) + np.roll(kinds, -1, axis=2)
    return near.repeat([5, 2], axis=1).reshape(-1, HOURS)
