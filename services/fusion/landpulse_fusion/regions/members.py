"""The places that a function's regions are made of, with what the scorer said of each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_shared.categories import fold
from landpulse_shared.grid import Cells, Floats, Grid
from landpulse_shared.results.scores import AMOUNT_UNIT, JOINS

__all__ = ["Indices", "Mask", "Members", "Shapes", "best_cells", "numbered", "read_members"]

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Shapes = NDArray[np.object_]

_DETAIL = 3.0  # metres that a footprint may move when it is simplified


@dataclass(frozen=True)
class Members:
    """Places sorted by key, with `needed`, `amount` and `room` as in `Score.MEMBERS`."""

    rows: pl.DataFrame

    def only(self, rows: Indices) -> "Members":
        """Some of them, with the shapes that have been made so far."""
        some = Members(self.rows[rows])
        for name in vars(self).keys() & {"footprints", "shapes"}:
            vars(some)[name] = getattr(self, name)[rows]
        return some

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> NDArray:
        return self.rows[column].to_numpy()

    @cached_property
    def points(self) -> Floats:
        return np.column_stack([self["x"], self["y"]])

    @cached_property
    def footprints(self) -> Shapes:
        """None for a place that covers no ground."""
        found = shapely.simplify(shapely.from_wkb(self["footprint"]), _DETAIL)
        found[~(shapely.area(found) > 0)] = None
        return found

    @cached_property
    def shapes(self) -> Shapes:
        """Each place's footprint, or else its point."""
        shapes, plain = self.footprints.copy(), shapely.is_missing(self.footprints)
        shapes[plain] = shapely.points(self.points[plain])
        return shapes

    @cached_property
    def shares(self) -> Floats:
        """Each place's share of the least that makes a region."""
        return (self["needed"] > JOINS) / self["needed"].clip(min=1)

    @cached_property
    def landmarks(self) -> Indices:
        """A number for each name of a place that is a region by itself, and -1 for the others."""
        return numbered(self.rows["name"].set(self.rows["needed"] != 1, None))


def numbered(names: pl.Series) -> Indices:
    """A number for each name, whatever its case, and -1 for none."""
    spellings = names.drop_nulls().unique()
    folded = names.replace(
        spellings, pl.Series([fold(name) for name in spellings], dtype=pl.String)
    )
    return folded.rank("dense").fill_null(0).cast(pl.Int64).to_numpy() - 1


def read_members(lists: pl.Series, places: pl.DataFrame) -> Members:
    """The members in an `F_members` column that are still among the `places`."""
    numbers = lists.cast(pl.List(pl.Int64)).explode().drop_nulls().to_numpy().reshape(-1, 4)
    keys, needed, amounts, room = np.ascontiguousarray(numbers.T)
    said = {"needed": needed, "amount": amounts / AMOUNT_UNIT, "room": room}
    rows = pl.DataFrame({"key": keys.view(np.uint64), **said}).unique("key", keep="first")
    return Members(rows.join(places, "key").sort("key"))


def best_cells(members: Members, grid: Grid, cells: Cells, merit: Floats) -> list[Indices]:
    """For each member, the rows of the sorted `cells` that it lies in, the best first."""
    own = np.searchsorted(cells, members["cell"]).clip(max=len(cells) - 1)
    found = list(own[:, None])
    for i in np.flatnonzero(shapely.area(members.footprints) > grid.size**2):
        rows = grid.rows_near(cells, members.footprints[i].bounds)
        covered = shapely.intersects_xy(members.footprints[i], *grid.centres(cells[rows]))
        rows = np.append(own[i], rows[covered])
        found[i] = rows[np.argsort(-merit[rows], kind="stable")]
    return found
