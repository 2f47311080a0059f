"""The ground that a polygon, a line or a site stands for."""

from typing import Any

import numpy as np
import shapely

from landpulse_api.queries.boxes import Box, outline_of
from landpulse_api.summaries.overlay import Shapes
from landpulse_shared.grid import Grid

__all__ = ["ground_of"]

_DEFAULT_RADIUS = 500  # metres around a site that is given none


def ground_of(grid: Grid, shapes: Shapes, radii: Any) -> Shapes:
    """The ground that each shape stands for, in grid metres; None if none of it is on the map."""
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure")
    reach = grid.unproject_shapes(outline_of(grid, Box(-180, -90, 180, 90)))
    if reach is not None and reach.is_valid:  # far from the map, its projection means nothing
        shapely.prepare(reach)
        outside = ~shapely.contains(reach, shapes)
        shapes[outside] = shapely.intersection(shapes[outside], reach)
    radii = np.where((radii == 0) & (shapely.get_dimensions(shapes) < 2), _DEFAULT_RADIUS, radii)
    long = shapely.length(shapes) > 0.1  # straight in degrees is curved in metres
    shapes[long] = shapely.segmentize(shapes[long], shapely.length(shapes[long]) / 200)
    shapes = grid.project_shapes(shapes)
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    shapes[radii > 0] = shapely.buffer(shapes[radii > 0], radii[radii > 0], quad_segs=32)
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    shapes[~(shapely.area(shapes) > 0)] = None
    return shapes
