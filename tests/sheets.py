"""Small flat maps, for testing what is written from them."""

import numpy as np
import polars as pl

from landpulse_fusion.regions.finding import Region
from landpulse_shared.grid import cell_names
from landpulse_shared.grid.packing import pack, unpack

CREDIT = ["© OpenStreetMap contributors, ODbL", "Places © Foursquare"]


def flat_block(grid, across, up):
    """Cells north-east of the grid's origin, column by column."""
    left, bottom = unpack(grid.cells_at(*grid.project(grid.lon, grid.lat)))
    count = across * up
    columns, rows = np.divmod(np.arange(count), up)
    cells = pack(left + columns, bottom + rows)
    return pl.DataFrame(
        {
            "cell": cells,
            "cell_id": cell_names(cells),
            "places": np.arange(count),
            "land_use": pl.Series([None] * count, dtype=pl.String),
            "plaza_topic": pl.Series([None] * count, dtype=pl.Float64),
            "plaza_disagreement": np.linspace(-1, 1, count).round(4),
        }
    )


def region(grid, cell):
    square = grid.squares(np.array([cell]))[0]
    core, area = square.buffer(-50).wkb, square.wkb
    return Region("plaza-1", "plaza", 0.75, 1, ["shop", "eat"], 9, core, area, "").to_feature(grid)
