"""Parts of the week and rhythms for areas that are not cells."""

from typing import Any

import numpy as np
import polars as pl
import shapely

from landpulse_api.summaries.ground import Shapes
from landpulse_shared.grid import distinct
from landpulse_shared.store import Store
from landpulse_shared.week import FIGURES, figures, rhythm_of

__all__ = ["weeks_in"]

_ROWS_AT_ONCE = 2_000_000


def weeks_in(store: Store, shapes: Shapes) -> list[dict[str, Any]]:
    """The `FIGURES` and `rhythm` of each shape in grid metres.

    They are made only of what its cells may show, so no difference of two areas reveals more.
    A cell counts by the share of its check-ins that are inside.
    """
    found = [dict.fromkeys([*FIGURES, "rhythm"]) for _ in shapes]
    if not (len(shapes) and store.features.visited()):
        return found
    weights = _weights(store, shapes)
    visits = store.features.parts(distinct(weights["cell"].to_numpy()))
    sizes = weights.join(visits.group_by("cell").len(), "cell").group_by("group").sum()
    turns = sizes.select("group", turn=pl.col("len").cast(pl.Int64).cum_sum() // _ROWS_AT_ONCE)
    for _, some in weights.join(turns, "group").group_by("turn"):
        groups = distinct(some["group"].to_numpy())
        counts, votes = figures(visits.join(some, "cell"), groups)
        for group, row, rhythm in zip(groups, counts.astype(int), rhythm_of(votes), strict=True):
            found[group] = dict(zip(FIGURES, row.tolist(), strict=True), rhythm=rhythm)
    return found


def _weights(store: Store, shapes: Shapes) -> pl.DataFrame:
    grid, tiles = store.grid, store.features.tiles()
    squares = grid.resized(grid.size * grid.tile_side).squares(tiles)
    places = store.features.read(
        "visits", tiles[distinct(shapely.STRtree(squares).query(shapes)[1])]
    )
    checkins = pl.col("checkins").cast(pl.Int64)
    places = places.filter(checkins > 0).with_columns(total=checkins.sum().over("cell"))
    points = shapely.points(places.select("x", "y").to_numpy())
    group, rows = shapely.STRtree(points).query(shapes, "intersects")
    inside = places[rows].with_columns(group=group.astype(np.int64)).group_by("group", "cell")
    return inside.agg(weight=checkins.sum() / pl.col("total").first())
