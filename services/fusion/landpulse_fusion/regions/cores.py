"""A region's core, the yolk of section 4.2: an outline around the components themselves."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import KDTree

from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["LINK", "Cluster", "Parts", "clusters", "outline", "read_parts"]

# All in metres.
LINK = 110.0  # the longest step between components of one region
_SHORTEST_LINK = 30.0
_WIDEST = 1500.0  # a region that is any wider is split
_BESIDE = 40.0  # how close a place must be to a region to join it
_MARGIN = 10.0

Indices = NDArray[np.int64]
Shapes = NDArray[np.object_]


class Parts(NamedTuple):
    """Components: the row that each came in, its share of a region's minimum, and its shape."""

    rows: Indices
    shares: Floats
    shapes: Shapes


class Cluster(NamedTuple):
    """The parts of one region, and the longest step that links them."""

    members: Indices
    link: float


def read_parts(outlines: pl.Series, cells: Cells, grid: Grid) -> Parts:
    """The components in an `F_outline` column: `[n, x, y, ...]` each, from their cell's centre."""
    outlines = outlines.cast(pl.List(pl.List(pl.Int64)))
    rows = np.repeat(np.arange(len(cells)), outlines.list.len().fill_null(0).to_numpy())
    parts = outlines.explode().drop_nulls()
    sizes = parts.list.len().to_numpy().astype(int) // 2
    numbers, firsts = (
        parts.explode().drop_nulls().to_numpy(),
        np.cumsum(2 * sizes + 1) - 2 * sizes - 1,
    )
    part = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.column_stack(grid.centres(cells[rows]))
    corners = np.delete(numbers, firsts).reshape(-1, 2) + centres[part]
    shapes = shapely.points(corners[np.cumsum(sizes) - 1])
    if (ringed := sizes >= 4).any():
        numbered = (np.cumsum(ringed) - 1)[part[ringed[part]]]
        rings = shapely.linearrings(corners[ringed[part]], indices=numbered)
        shapes[ringed] = shapely.make_valid(shapely.polygons(rings))
    needed = numbers[firsts]
    return Parts(rows, (needed > 0) / np.maximum(needed, 1), shapes)


def clusters(parts: Parts, passing: NDArray[np.bool_]) -> Iterator[Cluster]:
    """The groups of neighbouring parts that are enough for a region, and hold a `passing` one.

    In a dense centre everything neighbours everything. A group too wide to walk across is linked
    again by shorter steps, until it falls apart where it is thinnest.
    """
    counting, joining = np.flatnonzero(parts.shares), np.flatnonzero(parts.shares == 0)
    a, b, gaps = _neighbours(parts.shapes[counting])
    a, b, bounds = counting[a], counting[b], shapely.bounds(parts.shapes)
    others, link = shapely.STRtree(parts.shapes[joining]), LINK
    while len(counting):
        linked = (gaps <= link) & (passing[a] | passing[b])
        a, b, gaps = a[linked], b[linked], gaps[linked]
        graph = coo_matrix((np.ones(len(a)), (a, b)), (len(passing),) * 2)
        labels = connected_components(graph, directed=False)[1][counting]
        enough = np.bincount(labels, parts.shares[counting]) > 1 - 1e-9
        kept = (enough & (np.bincount(labels, passing[counting]) > 0))[labels]
        order = np.argsort(labels[kept], kind="stable")
        groups = np.split(counting[kept][order], np.flatnonzero(np.diff(labels[kept][order])) + 1)
        too_wide = np.zeros(len(passing), dtype=bool)
        for members in filter(len, groups):
            middles = (bounds[members, :2] + bounds[members, 2:]) / 2
            if link > _SHORTEST_LINK and np.hypot(*np.ptp(middles, axis=0)) > _WIDEST:
                too_wide[members] = True
            else:
                beside = others.query(parts.shapes[members], "dwithin", _BESIDE)[1]
                yield Cluster(np.union1d(members, joining[beside]), link)
        counting, gaps, link = (
            np.flatnonzero(too_wide),
            np.where(too_wide[a], gaps, np.inf),
            0.8 * link,
        )


def _neighbours(shapes: Shapes) -> tuple[Indices, Indices, Floats]:
    """The pairs within `LINK`, and their distances."""
    is_point = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
    points, areas = np.flatnonzero(is_point), np.flatnonzero(~is_point)
    positions = shapely.get_coordinates(shapes[points])
    one, two = KDTree(positions).query_pairs(LINK, output_type="ndarray").T
    area, other = shapely.STRtree(shapes).query(shapes[areas], "dwithin", LINK)
    gaps = np.hypot(*(positions[one] - positions[two]).T)
    gaps = np.append(gaps, shapely.distance(shapes[areas[area]], shapes[other]))
    return np.append(points[one], areas[area]), np.append(points[two], other), gaps


def outline(shapes: Shapes, link: float) -> shapely.Geometry:
    """One polygon around some shapes: the shortest ways between them, narrow gaps and a margin."""
    a, b, gaps = _neighbours(shapes)
    tree = minimum_spanning_tree(coo_matrix((gaps + 1, (a, b)), (len(shapes),) * 2)).tocoo()
    ways = shapely.shortest_line(shapes[tree.row], shapes[tree.col])
    ways = shapely.get_parts(shapely.line_merge(shapely.GeometryCollection(list(ways))))
    # A point lies on a way or in an area, unless all are in one spot.
    bones = np.append(ways, shapes[(shapely.get_dimensions(shapes) > 0) | (not len(ways))])
    grown = shapely.union_all(shapely.buffer(bones, link / 2, quad_segs=4))
    return grown.buffer(_MARGIN - link / 2, quad_segs=4).simplify(1)
