"""Looking cells up in a table of results."""

import numpy as np
import polars as pl

from landpulse_shared.grid import Cells

__all__ = ["rows_for"]


def rows_for(cells: Cells, rows: pl.DataFrame) -> pl.DataFrame:
    """A left join on to `rows` that are sorted by `cell`, in a time that does not grow with them.

    >>> rows_for(np.array([7, 3]), pl.DataFrame({"cell": [3, 5], "places": [1, 2]})).rows()
    [(None, None), (3, 1)]
    """
    if rows.is_empty():
        return rows.clear(len(cells))
    known = rows["cell"].to_numpy()
    at = known.searchsorted(cells).clip(max=len(known) - 1)
    return rows[pl.Series(at, dtype=pl.UInt32).scatter(np.flatnonzero(known[at] != cells), None)]
