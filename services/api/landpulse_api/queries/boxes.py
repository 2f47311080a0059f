"""From a box in degrees to the cells that it touches."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
import shapely
from fastapi import Depends, Query

from landpulse_shared.errors import InputError
from landpulse_shared.grid import MAX_DISTANCE, Cells, Grid

__all__ = ["Box", "BoxQuery", "outline_of", "rows_touching", "touching"]

_NUMBER = r" *[-+]?([0-9]{1,3}(\.[0-9]*)?|\.[0-9]+)([eE]-[0-9]{1,3})? *"
_REACH = 1.1 * MAX_DISTANCE / 111_000  # degrees of latitude in which a map can have cells
_STEP = 0.02  # degrees; over this much, a parallel strays from its chord by under a metre


class Box(NamedTuple):
    west: float
    south: float
    east: float
    north: float


async def _box(
    bbox: Annotated[
        str | None,
        Query(
            max_length=200,
            description="West, south, east and north, in degrees.",
            examples=["24.93,60.16,24.96,60.18"],
            json_schema_extra={"pattern": f"^{_NUMBER}(,{_NUMBER}){{3}}$"},
        ),
    ] = None,
) -> Box | None:
    if bbox is None:
        return None
    try:
        box = Box(*map(float, bbox.split(",")))
    except (ValueError, TypeError):
        raise InputError("bbox is four numbers, as in -74.03,40.68,-73.90,40.88") from None
    if not (-180 <= box.west <= box.east <= 180 and -90 <= box.south <= box.north <= 90):
        raise InputError("the order of bbox is west,south,east,north, in degrees")
    return box


BoxQuery = Annotated[Box | None, Depends(_box)]


def outline_of(grid: Grid, box: Box) -> shapely.Geometry | None:
    """The part of a box that is near the map, in grid metres. Far off, no projection holds."""
    south, north = max(box.south, grid.lat - _REACH), min(box.north, grid.lat + _REACH)
    across = min(_REACH / math.cos(math.radians(min(abs(grid.lat) + _REACH, 89))), 60)
    parts = []
    for turn in (0, -360, 360):  # a map may lie across the antimeridian
        west = max(box.west + turn, grid.lon - across)
        east = min(box.east + turn, grid.lon + across)
        if west <= east and south <= north:
            part = shapely.box(west, south, max(east, west + 1e-9), max(north, south + 1e-9))
            parts.append(grid.project_shapes(shapely.segmentize(part, _STEP)))
    parts = [part for part in parts if np.isfinite(part.bounds).all()]
    return shapely.multipolygons(parts) if parts else None


def rows_touching(grid: Grid, cells: Cells, box: Box) -> Cells:
    """Positions in sorted `cells` of those that meet a box."""
    if (outline := outline_of(grid, box)) is None:
        return np.empty(0, np.int64)
    rows = grid.rows_near(cells, outline.bounds)
    x, y = grid.centres(cells[rows])
    # Only a cell whose centre is just outside needs its square drawn.
    wider = outline.buffer(grid.size, quad_segs=2)
    shapely.prepare([outline, wider])
    touching = shapely.intersects_xy(outline, x, y)
    edge = np.flatnonzero(~touching)
    edge = edge[shapely.intersects_xy(wider, x[edge], y[edge])]
    touching[edge] = shapely.intersects(outline, grid.squares(cells[rows[edge]]))
    return rows[touching]


def touching(features: list[dict[str, Any]], box: Box) -> list[dict[str, Any]]:
    """The GeoJSON Features that meet a box."""
    wanted = shapely.box(*box)
    return [one for one in features if wanted.intersects(shapely.geometry.shape(one["geometry"]))]
