"""The H3 cells that lie over a map."""

import math
from importlib.util import find_spec

import numpy as np
import polars as pl
import shapely

from landpulse.maps.summaries.areas import Areas
from landpulse.outputs.geometry import cut_at_antimeridian
from landpulse_shared.errors import InputError, TooLarge
from landpulse_shared.grid import Cells, Grid

__all__ = ["check_resolution", "hexagons"]

_RESOLUTIONS = range(5, 13)
_MOST = 200_000


def check_resolution(resolution: int) -> None:
    if not find_spec("h3"):
        raise InputError("H3 cells need an extra: pip install 'landpulse[h3]'")
    if resolution not in _RESOLUTIONS:
        raise InputError(f"an H3 resolution here is {_RESOLUTIONS[0]} to {_RESOLUTIONS[-1]}")


def hexagons(grid: Grid, cells: Cells, resolution: int) -> Areas:
    """Every H3 cell that meets one of `cells`, with its index in the column `h3`."""
    import h3

    count = len(cells) * grid.size**2 / h3.average_hexagon_area(resolution, "m^2")
    if count > _MOST:
        raise TooLarge(
            f"the map takes about {count:,.0f} H3 cells at resolution {resolution}, and the limit "
            f"is {_MOST:,}; choose a lower one"
        )
    # Points an edge apart leave no hexagon further than a neighbour from one that is hit.
    across = math.ceil(grid.size / h3.average_hexagon_edge_length(resolution, "m"))
    shifts = (np.mgrid[:across, :across].reshape(2, -1) + 0.5) / across - 0.5
    x, y = np.add(np.array(grid.centres(cells))[..., None], shifts[:, None] * grid.size)
    lon, lat = (values.tolist() for values in grid.unproject(x.ravel(), y.ravel()))
    hit = {h3.latlng_to_cell(*point, resolution) for point in zip(lat, lon, strict=True)}
    near = sorted({index for middle in hit for index in h3.grid_disk(middle, 1)})
    shapes = np.array([_outline(h3.cell_to_boundary(index)) for index in near], object)
    meeting = shapely.STRtree(grid.squares(cells)).query(grid.project_shapes(shapes), "intersects")
    kept = np.unique(meeting[0])
    return Areas(pl.DataFrame({"h3": near}, {"h3": pl.String})[kept], shapes[kept])


def _outline(boundary: tuple[tuple[float, float], ...]) -> shapely.Geometry:
    return cut_at_antimeridian(np.array([boundary])[..., ::-1])[0]
