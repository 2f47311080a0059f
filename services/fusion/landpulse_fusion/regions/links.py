"""Which places neighbour which. The work grows with the places, however they are crowded."""

from functools import cache
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import Delaunay, KDTree

from landpulse_fusion.regions.members import Indices, Mask, Shapes
from landpulse_shared.city import unlike
from landpulse_shared.grid import Floats
from landpulse_shared.workers.urgency import yielding

__all__ = [
    "Links",
    "components",
    "distinct_rows",
    "links_among",
    "links_within",
    "nearest",
    "shortest",
    "sites_of",
]

_EDGE_STEP = 25.0  # metres between the points that stand for a footprint's edge
_FEW = 24  # sites, up to which trying every pair is quicker than a triangulation


class Links(NamedTuple):
    """Pairs of places, and the metres between them."""

    a: Indices
    b: Indices
    gaps: Floats

    def where(self, chosen: Mask | Indices) -> "Links":
        return Links(self.a[chosen], self.b[chosen], self.gaps[chosen])


def sites_of(shapes: Shapes) -> tuple[Floats, Indices]:
    """Points as they are and footprints as points along their edges, each with its shape."""
    edged, shapes = shapely.get_dimensions(shapes) > 0, shapes.copy()
    shapes[edged] = shapely.segmentize(shapes[edged], _EDGE_STEP)
    return shapely.get_coordinates(shapes, return_index=True)


def links_among(
    shapes: Shapes, points: Floats, room: Floats, groups: Indices | None = None
) -> Links:
    """Enough links to hold the shortest way from any shape to any other, or any in its group.

    A footprint is linked to the points on it, and `room` shortens a point's links.
    """
    groups = np.zeros(len(shapes), np.int64) if groups is None else groups
    sites, owners = sites_of(shapes)
    firsts, twins = distinct_rows(np.column_stack([sites.round(), groups[owners]]))
    apart = np.split(firsts, np.flatnonzero(np.diff(groups[owners[firsts]])) + 1)
    one, two = np.hstack([some[_triangulation(sites[some])] for some in yielding(apart)])
    one, two = np.append(one, twins), np.append(two, np.arange(len(sites)))
    a, b = owners[one], owners[two]
    gaps = (np.hypot(*(sites[one] - sites[two]).T) - room[a] - room[b]).clip(min=1)
    outer, inner = _containing(shapes, points)
    found = Links(np.append(a, outer), np.append(b, inner), np.append(gaps, np.zeros(len(outer))))
    return found.where((found.a != found.b) & (groups[found.a] == groups[found.b]))


def links_within(points: Floats, labels: Indices, metres: float) -> Links:
    """Links of up to about `metres` between points that have the same label, other than -1."""
    rows = np.flatnonzero(labels >= 0)
    spots = np.column_stack([(points[rows] / 20).round() * 20, labels[rows] * 2 * metres])
    firsts, twins = distinct_rows(spots)
    one, two = firsts[KDTree(spots[firsts]).query_pairs(metres, output_type="ndarray").T]
    a, b = rows[np.append(one, twins)], np.append(rows[two], rows)
    return Links(a, b, np.hypot(*(points[a] - points[b]).T))


def nearest(shapes: Shapes, others: Shapes) -> tuple[Indices, Floats]:
    """For each of the `others`, the nearest of `shapes` and how far it is: 0 on a footprint."""
    (sites, owners), (asked, askers) = sites_of(shapes), sites_of(others)
    firsts, _ = distinct_rows(sites.round())
    metres, found = KDTree(sites[firsts]).query(asked)
    found = owners[firsts[found]]
    outer, inner = _containing(shapes, asked)
    # The smallest footprint comes last, and so stands.
    order = np.argsort(-shapely.area(shapes[outer]), kind="stable")
    found[inner[order]], metres[inner] = outer[order], 0
    best = np.lexsort((metres, askers))[np.searchsorted(askers, np.arange(len(others)))]
    return found[best], metres[best]


def components(links: Links, count: int) -> Indices:
    graph = coo_matrix((np.ones(len(links.a)), (links.a, links.b)), (count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def shortest(links: Links, count: int) -> Links:
    """The fewest and shortest links that join what `links` do, the shortest first."""
    low, high = np.minimum(links.a, links.b), np.maximum(links.a, links.b)
    order = np.lexsort((high, low, links.gaps.round(2)))
    order = order[np.sort(np.unique((low * count + high)[order], return_index=True)[1])]
    # Ranks stand in for lengths, so that no two are equal and none is zero.
    graph = coo_matrix((np.arange(len(order)) + 1.0, (low[order], high[order])), (count, count))
    return links.where(order[np.sort(minimum_spanning_tree(graph).data).astype(np.int64) - 1])


def distinct_rows(rows: Floats) -> tuple[Indices, Indices]:
    """The first of each distinct row, and for every row the first that is like it."""
    order = np.lexsort(rows.T)
    new = np.append(True, (np.diff(rows[order], axis=0) != 0).any(axis=1))[: len(rows)]
    twins = np.empty(len(rows), np.int64)
    twins[order] = order[new][np.cumsum(new) - 1]
    return order[new], twins


def _triangulation(sites: Floats) -> Indices:
    if len(sites) <= _FEW:
        return _pairs_of(len(sites))
    # Joggling lets Qhull triangulate sites that lie in one line.
    corners = Delaunay(sites - sites[0], qhull_options="QJ Qbb").simplices
    return np.array([corners.ravel(), np.roll(corners, 1, axis=1).ravel()])


@cache
def _pairs_of(count: int) -> Indices:
    return np.array(np.triu_indices(count, 1))


def _containing(shapes: Shapes, points: Floats) -> tuple[Indices, Indices]:
    """Pairs of a footprint and a point on it. Of footprints that are much the same, one does."""
    areas = np.flatnonzero(shapely.get_dimensions(shapes) == 2)
    if not len(areas):
        return areas, areas
    areas = areas[unlike(shapes[areas])]
    outer, inner = shapely.STRtree(shapely.points(points)).query(shapes[areas], "contains")
    return areas[outer], inner
