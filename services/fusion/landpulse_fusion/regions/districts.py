"""Districts: the squares in which regions are drawn, each apart from the others.

The first is centred on the map's home, so that most cities have no border through them. A district
is known by its middle cell.
"""

from itertools import product

import numpy as np

from landpulse_fusion.regions.members import Mask
from landpulse_shared.grid import Cells, Floats, Grid, distinct

__all__ = ["belongs_to", "districts_near", "surroundings"]

_SIDE = 50_000.0  # metres
_MARGIN = 4000.0  # that is drawn beyond a border, so that both sides find the same regions on it


def districts_near(grid: Grid, cells: Cells) -> Cells:
    """Those whose `surroundings` hold any of `cells`."""
    x, y = grid.centres(cells)
    corners = product((-_MARGIN, _MARGIN), repeat=2)
    return distinct(*(distinct(_at(grid, x + east, y + north)) for east, north in corners))


def surroundings(grid: Grid, district: int) -> tuple[float, float, float, float]:
    """The bounds of a district with its margin."""
    x, y = _middle(grid, *grid.centres(np.array([district])))
    reach = _SIDE / 2 + _MARGIN
    return x[0] - reach, y[0] - reach, x[0] + reach, y[0] + reach


def belongs_to(grid: Grid, district: int, x: Floats, y: Floats) -> Mask:
    return _at(grid, x, y) == district


def _at(grid: Grid, x: Floats, y: Floats) -> Cells:
    return grid.cells_at(*_middle(grid, x, y))


def _middle(grid: Grid, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    east, north = grid.project(grid.lon, grid.lat)
    return east + np.rint((x - east) / _SIDE) * _SIDE, north + np.rint((y - north) / _SIDE) * _SIDE
