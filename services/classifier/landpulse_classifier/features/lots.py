"""Large lots that are given as points, spread over the ground that other lots leave free."""

import heapq
import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from landpulse_shared.errors import TooLarge

__all__ = ["spread"]

_SIDE = 100.0  # metres, of the squares that a lot takes
_TAKEN = 0.3  # of a square: what smaller lots must hold for it not to be free
_LARGEST, _MOST = 2_500, 1_000_000  # squares, for one lot and for all
_SIDES = (1, 0), (0, 1), (-1, 0), (0, -1)
_Square = tuple[int, int]


def spread(lots: pl.DataFrame, cell_size: float) -> pl.DataFrame:
    """`lots`, which have `x`, `y` and `area`, with each large one as many small ones.

    The smaller go first, so that the largest take what is left between them.
    """
    is_large = pl.col("area") > max(_SIDE**2, cell_size**2 / 2)
    small, large = lots.filter(~is_large), lots.filter(is_large).sort("area", "x", "y", "land_use")
    if large.is_empty():
        return lots
    counts = (large["area"] / _SIDE**2).round().clip(1, _LARGEST).cast(pl.Int64)
    if counts.sum() > _MOST:
        raise TooLarge(
            f"the large lots add up to over {_MOST * _SIDE**2 / 1e6:,.0f} km²; "
            "check that their areas are in square metres, or use --boundary"
        )
    held = small.group_by((pl.col("x", "y") // _SIDE).cast(pl.Int64)).agg(pl.col("area").sum())
    taken = set(held.filter(pl.col("area") >= _TAKEN * _SIDE**2).select("x", "y").iter_rows())
    squares = [
        (number, *square)
        for number, (x, y, count) in enumerate(zip(large["x"], large["y"], counts, strict=True))
        for square in _grown(x / _SIDE, y / _SIDE, count, taken)
    ]
    owners, columns, rows = np.array(squares).T
    side = max(4, math.ceil(_SIDE / cell_size))  # points along a square, so that no cell is missed
    across, up = (np.array(np.divmod(np.arange(side**2), side)) + 0.5) / side
    pieces = large[owners.repeat(side**2)].with_columns(
        x=((columns[:, None] + across) * _SIDE).ravel(),
        y=((rows[:, None] + up) * _SIDE).ravel(),
        area=pl.col("area") / (np.bincount(owners)[owners] * side**2).repeat(side**2),
    )
    return pl.concat([small, pieces])


def _grown(x: float, y: float, count: int, taken: set[_Square]) -> Iterator[_Square]:
    """Takes the point's square, then the nearest free ones that adjoin what it has."""
    first = math.floor(x), math.floor(y)
    waiting, seen = [(0.0, first)], {first}
    for _ in range(count):
        if not waiting:
            return
        column, row = square = heapq.heappop(waiting)[1]
        taken.add(square)
        yield square
        for across, up in _SIDES:
            if (beside := (column + across, row + up)) not in taken and beside not in seen:
                seen.add(beside)
                distance = math.hypot(beside[0] + 0.5 - x, beside[1] + 0.5 - y)
                heapq.heappush(waiting, (distance, beside))
