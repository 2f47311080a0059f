"""Areas compared by their topic mixtures: the most alike, and zones (section 2.2.1)."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from landpulse_shared.errors import InputError
from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["MAX_ZONES", "apart", "most_like", "zones", "zones_at"]

MAX_ZONES = 1000
Method = Literal["kmeans", "delaunay"]


def most_like(
    x: Floats, y: Floats, mixtures: ArrayLike, row: int, radius: float, limit: int
) -> tuple[Cells, Floats]:
    """The rows most like `row`, best first, and one minus their Hellinger distance.

    Windows that overlap are alike because they share places, so no two of these do, `row` included.
    """
    roots = _roots(mixtures)
    similarity = (1 - np.linalg.norm(roots - roots[row], axis=1) / np.sqrt(2)).clip(0, 1).round(4)
    order = np.append(row, np.argsort(-similarity, kind="stable"))
    best = order[list(islice(apart(x[order], y[order], radius), 1, limit + 1))]
    return best, similarity[best]


def apart(x: Floats, y: Floats, radius: float) -> Iterator[int]:
    """The position of each window in turn that overlaps none of those given before it."""
    gap = 2 * radius
    given_near: dict[tuple[float, float], list[complex]] = defaultdict(list)
    for position, centre in enumerate(map(complex, x, y)):
        column, row = centre.real // gap, centre.imag // gap
        if all(abs(centre - other) >= gap for other in given_near[column, row]):
            yield position
            for square in product((column - 1, column, column + 1), (row - 1, row, row + 1)):
                given_near[square].append(centre)


def zones(
    grid: Grid, cells: Cells, mixtures: ArrayLike, count: int, method: Method = "kmeans"
) -> Cells:
    """A zone for each cell, numbered from the largest. The order of cells does not matter."""
    return zones_at(*grid.centres(np.asarray(cells, dtype=np.int64)), mixtures, count, method)


def zones_at(x: Floats, y: Floats, mixtures: ArrayLike, count: int, method: Method) -> Cells:
    """Zones of areas at any centres.

    `kmeans` groups alike areas wherever they lie. `delaunay` merges, by Ward's criterion, only
    areas that an edge of the centres' Delaunay triangulation joins, so each zone is in one piece.
    """
    from sklearn.cluster import AgglomerativeClustering, KMeans  # a second to import

    if method not in ("kmeans", "delaunay"):
        raise InputError("zones are made by 'kmeans' or 'delaunay'")
    if not 1 <= count <= min(len(x), MAX_ZONES):
        raise InputError(f"{len(x):,} areas can make 1 to {min(len(x), MAX_ZONES):,} zones")
    if count == 1:
        return np.zeros(len(x), dtype=np.int64)
    order = np.lexsort((y, x))
    roots = _roots(mixtures)[order]
    if method == "kmeans":
        count = min(count, len(np.unique(roots, axis=0)))
        found = KMeans(count, n_init=3, random_state=0).fit_predict(roots)
    else:
        edges = _delaunay_edges(x[order], y[order])
        found = AgglomerativeClustering(count, connectivity=edges).fit_predict(roots)
    labels = np.empty(len(x), dtype=np.int64)
    labels[order] = np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
    return labels


def _roots(mixtures: ArrayLike) -> Floats:
    """Between square roots of mixtures, Euclidean distance is Hellinger's."""
    return np.sqrt(np.asarray(mixtures, dtype=float))


def _delaunay_edges(x: Floats, y: Floats) -> object:
    """The triangulation's edges, less each that a third centre lies between the ends of.

    Those are the long ones across gaps and along the rim. What is left is still connected.
    """
    from scipy.sparse import coo_matrix
    from scipy.spatial import Delaunay

    points, count = np.column_stack([x - x[0], y - y[0]]), len(x)
    if count > 3:
        # Joggling lets Qhull triangulate a grid, repeated centres, and centres in one line.
        triangles = Delaunay(points, qhull_options="QJ Qbb").simplices.astype(np.int64)
    else:
        triangles = np.array([[0, 1, count - 1]])
    a, b, third = (np.roll(triangles, turn, axis=1).ravel() for turn in range(3))
    between = ((points[a] - points[third]) * (points[b] - points[third])).sum(axis=1) < -1e-6
    edges = np.minimum(a, b) * count + np.maximum(a, b)
    ends = np.divmod(np.setdiff1d(edges, edges[between]), count)
    return coo_matrix((np.ones(len(ends[0])), ends), shape=(count, count)).tocsr()
