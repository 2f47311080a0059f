"""A region's shapes: the yolk of section 4.2 around its places, and the egg around that."""

import numpy as np
import shapely

from landpulse_fusion.regions.links import distinct_rows, links_among, shortest
from landpulse_fusion.regions.members import Indices, Shapes
from landpulse_shared.grid import Floats
from landpulse_shared.workers.urgency import yielding

__all__ = ["egg", "outlines"]

# In metres.
_NARROW = 110.0  # gaps up to this are filled
_MARGIN = 10.0


def outlines(shapes: Shapes, points: Floats, room: Floats, regions: Indices) -> Shapes:
    """For each of some `regions`, which are numbered from 0 in order: one polygon around its
    shapes, with the shortest ways between them, narrow gaps and a margin."""
    # Places in one spot draw as one.
    spots = np.column_stack([shapely.bounds(shapes) // 2, room // 2, regions])
    rows = np.sort(distinct_rows(spots)[0])
    shapes, points, room, regions = shapes[rows], points[rows], room[rows], regions[rows]
    links = shortest(links_among(shapes, points, room, regions), len(shapes))
    links = links.where(links.gaps > 0)
    links = links.where(np.argsort(regions[links.a], kind="stable"))
    linked, numbers = np.unique(regions[links.a], return_inverse=True)
    ways = shapely.shortest_line(shapes[links.a], shapes[links.b])
    ways = (
        shapely.line_merge(shapely.multilinestrings(ways, indices=numbers)) if len(ways) else ways
    )
    ways, of_way = shapely.get_parts(ways, return_index=True)
    # A point lies on a way or in an area, unless all are in one spot.
    whole = (shapely.get_dimensions(shapes) > 0) | ~np.isin(regions, linked[of_way])
    discs = shapely.buffer(shapes[room > 0], room[room > 0] * 0.7, quad_segs=3)
    bones = np.concatenate([ways, shapes[whole], discs])
    owners = np.concatenate([linked[of_way], regions[whole], regions[room > 0]])
    grown = shapely.buffer(bones[np.argsort(owners, kind="stable")], _NARROW / 2, quad_segs=4)
    parts = np.split(grown, np.bincount(owners).cumsum()[:-1])
    joined = np.array([shapely.union_all(part) for part in yielding(parts)])
    return shapely.simplify(shapely.buffer(joined, _MARGIN - _NARROW / 2, quad_segs=4), 1)


def egg(core: shapely.Geometry, squares: Shapes) -> shapely.Geometry:
    """A core, with the squares that join on to it."""
    pieces = shapely.get_parts(shapely.union(shapely.coverage_union_all(squares), core))
    return shapely.union_all(pieces[shapely.intersects(pieces, core)]).simplify(0)
