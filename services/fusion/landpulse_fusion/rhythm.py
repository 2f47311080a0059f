"""Each cell's week. One with few visitors borrows a rhythm from what is around and in it."""

from functools import lru_cache

import numpy as np
import polars as pl

from landpulse_shared.categories import lineage
from landpulse_shared.grid import Cells, Floats, Grid
from landpulse_shared.tree import own_path
from landpulse_shared.week import ENOUGH, FIGURES, PARTS, RHYTHMS, WEEK, figures, rhythm_of

__all__ = ["cell_weeks", "neighbours"]

# The rhythm that a kind of place usually has.
_CUSTOMARY = {
    "Nightlife": "nightlife",
    "Office": "office hours",
    "Industry": "office hours",
    "Education": "office hours",
    "Health > Practice": "office hours",
    "Civic > Government": "office hours",
    "Shop": "daytime",
    "Services": "daytime",
    "Food and Drink > Restaurant": "evenings",
    "Food and Drink > Fast Food": "all day",
    "Food and Drink > Cafe": "daytime",
    "Nature": "weekend",
}


def neighbours(grid: Grid, cells: Cells) -> Cells:
    """The cells, and the eight around each."""
    return grid.within_reach(cells, grid.size)


def cell_weeks(grid: Grid, cells: Cells, visits: pl.DataFrame, trees: pl.DataFrame) -> pl.DataFrame:
    """`WEEK` for those sorted `cells` of which any is known.

    `visits` are the `public_parts` of their `neighbours`, and `trees` their places by category.
    """
    around = neighbours(grid, cells)
    counts, votes = figures(visits.rename({"cell": "group"}).with_columns(weight=1.0), around)
    rows = around.searchsorted(cells)
    counts, own = counts[rows], votes[rows]
    x, y = grid.centres(cells)
    steps = -grid.size, 0, grid.size
    beside = [grid.cells_at(x + across, y + up) for across in steps for up in steps]
    near = votes[around.searchsorted(beside)].sum(axis=0)
    lent = _shares(_shares(near - own) + _shares(_customary(cells, trees)))
    lacking = (ENOUGH - own.sum(axis=1, keepdims=True)).clip(min=0)
    rhythm = rhythm_of(own + lacking * lent)
    rhythm[near.sum(axis=1).round() < ENOUGH] = None
    basis = np.where(own.sum(axis=1).round() >= ENOUGH, "own", "borrowed")
    found = pl.DataFrame(counts, FIGURES, orient="row").with_columns(
        cell=cells, rhythm=pl.Series(rhythm.tolist(), dtype=pl.String), rhythm_basis=basis
    )
    shown, named = pl.sum_horizontal(FIGURES) > 0, pl.col("rhythm").is_not_null()
    found = found.filter(shown | named).with_columns(
        pl.when(shown).then(pl.col(FIGURES)), pl.when(named).then("rhythm_basis")
    )
    return found.select("cell", *WEEK).cast(WEEK)


def _shares(votes: Floats) -> Floats:
    return votes / votes.sum(axis=1, keepdims=True).clip(min=1e-9)


def _customary(cells: Cells, trees: pl.DataFrame) -> Floats:
    trees = trees.filter(np.isin(trees["cell"].to_numpy(), cells))
    places = trees.group_by("cell", "category").sum().sort("cell", "category")
    profiles = np.array([_profile(path) for path in places["category"]]).reshape(-1, len(PARTS))
    votes = np.zeros((len(cells), len(PARTS)))
    rows = cells.searchsorted(places["cell"].to_numpy())
    np.add.at(votes, rows, profiles * places["places"].to_numpy()[:, None])
    return votes


@lru_cache(4096)
def _profile(category: str) -> tuple[float, ...]:
    known = [_CUSTOMARY[node] for node in lineage(own_path(category)) if node in _CUSTOMARY]
    return RHYTHMS[known[-1]] if known else (0,) * len(PARTS)
