"""The area that a polygon has in each cell, from its outline alone."""

import numpy as np
import shapely

from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["overlaps"]


def overlaps(grid: Grid, shape: shapely.Geometry, cells: Cells) -> Floats:
    """Square metres in each of sorted `cells`, for a valid polygon in grid metres.

    The outline is cut at the cells' edges. Each piece adds or takes away the strip beneath it, as
    it runs west or east, and the strips of a column cancel below the polygon.
    """
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    drawn, whole = ring[1:] == ring[:-1], np.arange(len(points))
    stops = np.sort(np.concatenate([whole, *(_crossings(v / grid.size, drawn) for v in points.T)]))
    x, y = (np.interp(stops, whole, values) for values in points.T)
    widths = (x[:-1] - x[1:]) * drawn[stops[:-1].astype(np.int64).clip(max=len(drawn) - 1)]
    x, y = (x[:-1] + x[1:]) / 2, (y[:-1] + y[1:]) / 2
    holders = grid.cells_at(x, y)
    order, heights = holders.argsort(), y - np.floor(y / grid.size) * grid.size
    start, stop = (holders[order].searchsorted(cells, side) for side in ("left", "right"))
    strips, across = (np.append(0, v[order].cumsum()) for v in (widths * heights, widths))
    areas = strips[stop] - strips[start] - across[stop] * grid.size
    return np.where(areas > 1e-3, areas, 0)


def _crossings(values: Floats, drawn: Floats) -> Floats:
    """Where a line passes whole numbers, as a point's position plus the share of the next step."""
    floors = np.floor(values)
    counts = (np.abs(np.diff(floors)) * drawn).astype(np.int64)
    step = np.repeat(np.arange(len(counts)), counts)
    nth = np.arange(len(step)) - (counts.cumsum() - counts)[step]
    passed = np.minimum(floors[step], floors[step + 1]) + 1 + nth
    return step + (passed - values[step]) / (values[step + 1] - values[step])
