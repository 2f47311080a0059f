import polars as pl
import pytest

from landpulse_shared.grid import Grid
from tests.sheets import flat_block, region


@pytest.fixture
def grid():
    return Grid("EPSG:32618", 200.0, -74.0, 40.7)


@pytest.fixture
def cells(grid):
    """Twelve cells: one has no land use, and no cell has a topic score."""
    return flat_block(grid, 4, 3).with_columns(
        land_use=pl.Series(["Residential"] * 8 + ["Commercial"] * 3 + [None])
    )


@pytest.fixture
def regions(grid, cells):
    return [region(grid, cells["cell"][4])]
