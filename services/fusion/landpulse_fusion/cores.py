"""A region's core, the yolk of section 4.2: an outline around the components themselves."""

from typing import NamedTuple

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from landpulse.grid import Cells, Floats, Grid

__all__ = ["LINK", "Parts", "clusters", "outline", "read_parts"]

LINK = 100.0  # metres between components that belong together
MARGIN = 15.0  # metres of ground around them
Indices = NDArray[np.int64]


class Parts(NamedTuple):
    """Components: the row that each came in, its share of a region's minimum, and its shape."""

    rows: Indices
    shares: Floats
    shapes: NDArray[np.object_]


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


def clusters(shapes: NDArray[np.object_], passing: NDArray[np.bool_]) -> list[Indices]:
    """The shapes in `passing`, each with its neighbours, grouped wherever they are neighbours."""
    is_point = shapely.get_type_id(shapes) == shapely.GeometryType.POINT
    points, areas = np.flatnonzero(is_point), np.flatnonzero(~is_point)
    near = KDTree(shapely.get_coordinates(shapes[points])).query_pairs(LINK, output_type="ndarray")
    area, other = shapely.STRtree(shapes).query(shapes[areas], "dwithin", LINK)
    a, b = np.append(points[near[:, 0]], areas[area]), np.append(points[near[:, 1]], other)
    linked = passing[a] | passing[b]
    graph = coo_matrix((np.ones(linked.sum()), (a[linked], b[linked])), (len(shapes),) * 2)
    labels = connected_components(graph, directed=False)[1]
    kept = np.flatnonzero(np.isin(labels, labels[passing]))
    kept = kept[np.argsort(labels[kept], kind="stable")]
    return np.split(kept, np.flatnonzero(np.diff(labels[kept])) + 1) if len(kept) else []


def outline(shapes: NDArray[np.object_]) -> shapely.Geometry:
    """Some neighbouring shapes with the gaps between them filled, and a margin."""
    grown = shapely.union_all(shapely.buffer(shapes, LINK / 2, quad_segs=3))
    return grown.buffer(MARGIN - LINK / 2, quad_segs=3).simplify(1)
