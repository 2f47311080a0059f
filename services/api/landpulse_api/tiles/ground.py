"""What a tile shows of mapped water and green."""

import numpy as np
import shapely

from landpulse_api.queries.boxes import outline_of
from landpulse_api.tiles.drawing import Tile, pixel_at
from landpulse_api.tiles.mvt import POLYGONS, encode_layer
from landpulse_shared.city import Layer
from landpulse_shared.grid import Grid

__all__ = ["Ground"]

_DRAWN = "Park", "Rural", "Water"
_MOST_AREAS = 20_000


class Ground:
    """The layer `ground`, with the smallest areas on top."""

    def __init__(self, areas: Layer) -> None:
        self.layer = areas.where(areas.rows["ground"].is_in(_DRAWN).to_numpy())
        self._areas = shapely.area(self.layer.shapes)

    def tile(self, grid: Grid, tile: Tile) -> bytes:
        if (outline := outline_of(grid, tile.box(margin=1 / 64))) is None:
            return b""
        pixel, found = pixel_at(grid, tile.z), self.layer.index.query(outline)
        found = found[self._areas[found] > 4 * pixel**2]
        found = found[np.lexsort((found, -self._areas[found]))[:_MOST_AREAS]]
        shapes = shapely.simplify(self.layer.shapes[found], pixel / 4)
        shapes = shapely.intersection(shapely.make_valid(shapes), shapely.envelope(outline))
        rings, owners = _without_holes(shapes)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        if not len(points):
            return b""
        unclosed = np.diff(ring, append=-1) == 0
        starts = np.searchsorted(ring[unclosed], np.arange(len(rings) + 1))
        rows = self.layer.rows.select(kind="ground")[found[owners]]
        return encode_layer("ground", POLYGONS, tile.place(grid, *points[unclosed].T), starts, rows)


def _without_holes(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clockwise rings, and the shape of each. A polygon with holes becomes triangles."""
    parts, owners = shapely.get_parts(shapes, return_index=True)
    kept = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    parts, owners = parts[kept], owners[kept]
    holed = shapely.get_num_interior_rings(parts) > 0
    parts[holed] = shapely.constrained_delaunay_triangles(parts[holed])
    pieces, part = shapely.get_parts(parts, return_index=True)
    return shapely.get_exterior_ring(shapely.orient_polygons(pieces, exterior_cw=True)), owners[
        part
    ]
