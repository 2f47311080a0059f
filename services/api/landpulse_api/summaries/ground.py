"""The ground that a polygon, a line or a site stands for."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from landpulse_api.queries.boxes import Box, outline_of
from landpulse_api.summaries.walks import DEFAULT_RADIUS
from landpulse_shared.grid import Grid

__all__ = ["Shapes", "projected", "widened"]

Shapes = NDArray[np.object_]


def projected(grid: Grid, shapes: Shapes) -> Shapes:
    """Shapes in grid metres, and valid; None if no part of one is on the map."""
    shapes = _mended(shapes)
    reach = grid.unproject_shapes(outline_of(grid, Box(-180, -90, 180, 90)))
    if reach is not None and reach.is_valid:  # far from the map, its projection means nothing
        shapely.prepare(reach)
        outside = ~shapely.contains(reach, shapes)
        shapes[outside] = shapely.intersection(shapes[outside], reach)
    long = shapely.length(shapes) > 0.1  # straight in degrees is curved in metres
    shapes[long] = shapely.segmentize(shapes[long], shapely.length(shapes[long]) / 200)
    shapes = grid.project_shapes(shapes)
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    return _mended(shapes)


def widened(shapes: Shapes, radii: Any) -> Shapes:
    """Each with its radius. Only a polygon may go without: None is left where there is no area."""
    radii = np.where((radii == 0) & (shapely.get_dimensions(shapes) < 2), DEFAULT_RADIUS, radii)
    shapes = shapes.copy()
    shapes[radii > 0] = shapely.buffer(shapes[radii > 0], radii[radii > 0], quad_segs=32)
    shapes[~(shapely.area(shapes) > 0)] = None
    return shapes


def _mended(shapes: Shapes) -> Shapes:
    shapes, broken = shapes.copy(), ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure")
    return shapes
