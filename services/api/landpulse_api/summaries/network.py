"""The streets that a walk can follow, as a graph."""

from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from landpulse_api.summaries.ground import Shapes
from landpulse_api.summaries.paths import nearest_segments
from landpulse_shared.city import Layer
from landpulse_shared.errors import TooLittleData
from landpulse_shared.grid import Cells, Floats

__all__ = ["MAX_GAP", "PIXEL", "TILE", "Network"]

PIXEL = 10.0  # metres
TILE, _BLOCK, _CLOSE = 64, 4, 1.5  # pixels
MAX_GAP = 250.0  # metres from a street to a site, or to a place in a large building
_OFF_STREET = 100.0  # metres to any other ground
_LARGE = 10_000  # square metres of a building, such as a mall, that is walked through
_TOUCHING = 0.5  # metres within which a street's loose end joins another street
_FRAGMENT = 2000.0  # metres of street, below which a part that joins nothing is left out


class Network:
    """Streets join where they share a point, so a bridge or tunnel does not join what it crosses.

    A segment runs from one point of a street to the next.
    """

    def __init__(self, streets: Layer, buildings: Shapes) -> None:
        self.large_buildings = shapely.STRtree(buildings[shapely.area(buildings) >= _LARGE])
        passable = streets.rows.select(pl.coalesce("passable", "walkable", True)).to_series()
        points, line = _vertices(streets.shapes[passable.to_numpy()])
        if not len(points):
            raise TooLittleData(
                "the map has no streets to walk along; add an OpenStreetMap file or a file of "
                "streets, or use a radius"
            )
        points, line = _without_fragments(*_ends_joined(points, line))
        self._lines = _Lines(points, line)
        node, self.points = _nodes(points)
        starts = self._lines.starts
        self.nodes = np.column_stack([node[starts], node[starts + 1]])
        self.lengths = self._lines.lengths
        order = np.argsort(self.nodes.ravel(), kind="stable")
        self.degrees = np.bincount(self.nodes.ravel())
        # Each node's links: where they start, where each leads, and how long it is.
        self.links = (
            np.append(0, self.degrees.cumsum()),
            self.nodes[:, ::-1].ravel()[order],
            self.lengths[order // 2],
        )
        self.tile = lru_cache(1024)(self._tile)  # 420 km², in 84 MB

    def entries(self, points: Shapes, reach: float) -> tuple[Cells, Floats]:
        """The points within `reach` of a street, and for each its nearest segment, the metres
        along that, and the gap."""
        index = self._lines.index
        (found, line), gaps = index.query_nearest(points, reach, True, all_matches=False)
        return found, np.column_stack([*self._lines.locate(points[found], line), gaps])

    def _tile(self, column: int, row: int) -> tuple[Cells, NDArray[np.float32]]:
        """Each pixel's nearest segment or -1, and `places` as `fill_slack` takes them."""
        corner = np.array([column, row]) * TILE * PIXEL
        allowed = np.where(self._indoors(corner), MAX_GAP, _OFF_STREET)
        reach = allowed.max() + 2 * PIXEL
        box = shapely.box(*corner - reach, *corner + TILE * PIXEL + reach)
        segments = self._lines.segments_of(np.sort(self._lines.index.query(box)))
        ends = ((self.points[self.nodes[segments]] - corner) / PIXEL).reshape(-1, 4)
        nearest = np.full((TILE, TILE), -1)
        places = np.empty((TILE, TILE, 3), np.float32)
        places[..., 0], places[..., 1] = 0, (allowed / PIXEL + 2) ** 2
        # Most pixels have a street close by. Only the blocks that have another look further.
        blocks = TILE // _BLOCK
        nearest_segments(
            segments, ends, _CLOSE, np.full((blocks, blocks), _CLOSE**2), nearest, places
        )
        worst = places[..., 1].reshape(blocks, _BLOCK, blocks, _BLOCK).max(axis=1).max(axis=2)
        wanted = np.where(worst > _CLOSE**2, worst, 0).astype(float)
        nearest_segments(segments, ends, float(wanted.max()) ** 0.5, wanted, nearest, places)
        places[..., 0] *= self.lengths[nearest]
        # Half a pixel is free, as a street itself runs between pixels.
        places[..., 1] = np.maximum(np.sqrt(places[..., 1]) - 0.5, 0) * PIXEL
        places[..., 2] = allowed
        return nearest, places

    def _indoors(self, corner: Floats) -> NDArray[np.bool_]:
        """Whether each pixel of a tile is in a large building."""
        y, x = np.mgrid[:TILE, :TILE] * PIXEL + corner[::-1, None, None]
        index, indoors = self.large_buildings, np.zeros((TILE, TILE), bool)
        for building in index.geometries[index.query(shapely.box(*corner, *corner + TILE * PIXEL))]:
            west, south, east, north = building.bounds
            near = (x >= west) & (x <= east) & (y >= south) & (y <= north)
            # A copy, as this prepares it, and other threads have the original.
            indoors[near] |= shapely.contains_xy(copy(building), x[near], y[near])
        return indoors


class _Lines:
    """Lines numbered from 0, and their segments."""

    def __init__(self, points: Floats, line: Cells) -> None:
        self.index = shapely.STRtree(shapely.linestrings(points, indices=line))
        self.starts = np.flatnonzero(line[1:] == line[:-1])  # each segment's first point
        self.lengths = np.hypot(*(points[self.starts + 1] - points[self.starts]).T)
        self._before = np.append(0, self.lengths.cumsum())
        self._first = line[self.starts].searchsorted(np.arange(line[-1] + 2))

    def segments_of(self, lines: Cells) -> Cells:
        counts = self._first[lines + 1] - self._first[lines]
        return np.repeat(self._first[lines + 1] - counts.cumsum(), counts) + np.arange(counts.sum())

    def locate(self, points: Shapes, lines: Cells) -> tuple[Cells, Floats]:
        """The segment of each point's line that is nearest to it, and the metres along that."""
        first, last = self._first[lines], self._first[lines + 1] - 1
        along = self._before[first] + shapely.line_locate_point(
            self.index.geometries[lines], points
        )
        segments = (self._before.searchsorted(along) - 1).clip(first, last)
        return segments, along - self._before[segments]


def _vertices(shapes: Shapes) -> tuple[Floats, Cells]:
    """The points of lines, to the centimetre, and whose each is. A square is walked around."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    lines = np.append(parts[shapely.get_dimensions(parts) == 1], shapely.get_rings(parts))
    points, line = shapely.get_coordinates(lines, return_index=True)
    return _tidied(points.round(2), line)


def _tidied(points: Floats, line: Cells) -> tuple[Floats, Cells]:
    """With no point repeated and no line of one point, and the lines numbered from 0 again."""
    new = np.diff(line, prepend=-1) != 0
    new[1:] |= (points[1:] != points[:-1]).any(axis=1)
    new &= np.bincount(line, new)[line] > 1
    return points[new], np.cumsum(np.diff(line[new], prepend=-1) != 0) - 1


def _nodes(points: Floats) -> tuple[Cells, Floats]:
    """Each point's node, and each node's position."""
    x, y = ((points - points.min(axis=0)) * 100).round().astype(np.int64).T
    _, first, node = np.unique((x << 31) + y, return_index=True, return_inverse=True)
    return node, points[first]


def _ends_joined(points: Floats, line: Cells) -> tuple[Floats, Cells]:
    """A street that ends against another gives it a point there, as files drawn by hand may not."""
    node, lines = _nodes(points)[0], _Lines(points, line)
    ends = (np.diff(line, prepend=-1) != 0) | (np.diff(line, append=-1) != 0)
    loose = np.flatnonzero(ends & (np.bincount(node)[node] == 1))
    tips: Any = shapely.points(points[loose])
    tip, other = lines.index.query(tips, "dwithin", _TOUCHING)
    tip, other = (each[other != line[loose[tip]]] for each in (tip, other))
    segments, along = lines.locate(tips[tip], other)
    order = np.lexsort([along, segments])
    slots = lines.starts[segments[order]] + 1
    joined = np.insert(points, slots, points[loose[tip[order]]], axis=0)
    return _tidied(joined, np.insert(line, slots, other[order]))


def _without_fragments(points: Floats, line: Cells) -> tuple[Floats, Cells]:
    """A mall's corridors or a platform may join no street, and would trap a site beside them."""
    node, positions = _nodes(points)
    starts = np.flatnonzero(line[1:] == line[:-1])
    lengths = np.hypot(*(points[starts + 1] - points[starts]).T)
    graph = coo_array((lengths, (node[starts], node[starts + 1])), shape=(len(positions),) * 2)
    part = connected_components(graph, directed=False)[1][node]
    sizes = np.bincount(part[starts], lengths)
    kept = sizes[part] >= min(_FRAGMENT, sizes.max() / 10)
    return _tidied(points[kept], line[kept])
