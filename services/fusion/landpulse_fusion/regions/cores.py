"""A region's shapes: the yolk of section 4.2 around its places, and the egg around that."""

import numpy as np
import shapely

from landpulse_fusion.regions.links import links_among, shortest
from landpulse_fusion.regions.members import Shapes
from landpulse_shared.grid import Floats

__all__ = ["egg", "outline"]

# In metres.
_NARROW = 110.0  # gaps up to this are filled
_MARGIN = 10.0


def outline(shapes: Shapes, points: Floats, room: Floats) -> shapely.Geometry:
    """One polygon around some shapes: the shortest ways between them, narrow gaps and a margin."""
    # Places in one spot draw as one.
    spots = np.column_stack([shapely.bounds(shapes), room]) // 2
    rows = np.sort(np.unique(spots, axis=0, return_index=True)[1])
    shapes, points, room = shapes[rows], points[rows], room[rows]
    links = shortest(links_among(shapes, points, room), len(shapes))
    links = links.where(links.gaps > 0)
    ways = shapely.shortest_line(shapes[links.a], shapes[links.b])
    ways = shapely.get_parts(shapely.line_merge(shapely.GeometryCollection(list(ways))))
    # A point lies on a way or in an area, unless all are in one spot.
    bones = np.append(ways, shapes[(shapely.get_dimensions(shapes) > 0) | (not len(ways))])
    discs = shapely.buffer(shapes[room > 0], room[room > 0] * 0.7, quad_segs=3)
    grown = shapely.union_all(shapely.buffer(np.append(bones, discs), _NARROW / 2, quad_segs=4))
    return grown.buffer(_MARGIN - _NARROW / 2, quad_segs=4).simplify(1)


def egg(core: shapely.Geometry, squares: Shapes) -> shapely.Geometry:
    """A core, with the squares that join on to it."""
    pieces = shapely.get_parts(shapely.union(shapely.coverage_union_all(squares), core))
    return shapely.union_all(pieces[shapely.intersects(pieces, core)]).simplify(0)
