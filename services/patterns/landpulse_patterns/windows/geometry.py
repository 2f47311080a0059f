"""Shapely geometries laid out as arrays, so that compiled code can measure between them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from landpulse_shared.compiled import inlined, kernel, subroutine
from landpulse_shared.grid import Floats

__all__ = ["Indices", "Mask", "Shapes", "distance", "distances_to", "lay_out", "point_distance"]

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Shapes(NamedTuple):
    """Shape `i` is `edges[starts[i]:starts[i + 1]]`; a point is one edge of no length.

    A row of `edges` or `boxes` is x0, y0, x1, y1. A `filled` shape includes what its edges enclose.
    """

    starts: Indices
    edges: Floats
    boxes: Floats
    filled: NDArray[np.bool_]


def lay_out(
    count: int, x: Floats, y: Floats, owners: Indices, geometries: Sequence[object] | NDArray
) -> Shapes:
    """`count` shapes: `geometries` at the rising positions `owners`, and else points `x`, `y`."""
    parts = np.asarray(geometries, dtype=object)
    while (several := shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():
        pieces, origin = shapely.get_parts(parts[several], return_index=True)
        owners = np.concatenate([owners[~several], owners[several][origin]])
        order = np.argsort(owners, kind="stable")
        parts, owners = np.concatenate([parts[~several], pieces])[order], owners[order]
    corners, part_of = shapely.get_coordinates(parts, return_index=True)
    filled = shapely.get_dimensions(parts) == 2
    edges = np.empty((count + len(corners), 4))
    shapes = Shapes(
        np.zeros(count + 1, np.int64), edges, np.empty((count, 4)), np.zeros(count, bool)
    )
    points = np.full((count, 2), np.nan)
    points[: len(x), 0], points[: len(x), 1] = x, y
    _lay_out(shapes, points, corners, part_of, owners, filled)
    return shapes


@kernel
def _lay_out(
    shapes: Shapes,
    points: Floats,
    corners: Floats,
    part_of: Indices,
    owners: Indices,
    part_filled: Mask,
) -> None:
    starts, edges, boxes, filled = shapes
    made = at = starts[0]
    for shape in range(len(boxes)):
        while at < len(corners) and owners[part_of[at]] == shape:
            first, part = at, part_of[at]
            filled[shape] |= part_filled[part]
            at += 1
            while at < len(corners) and part_of[at] == part:
                made, at = _put(edges, made, corners, at - 1, at), at + 1
                back = (
                    corners[at - 1, 0] == corners[first, 0]
                    and corners[at - 1, 1] == corners[first, 1]
                )
                if part_filled[part] and back and at - first > 3:
                    break  # a ring has closed, and the next corner starts a hole
            if at - first == 1:
                made = _put(edges, made, corners, first, first)
        if made == starts[shape]:
            made = _put(edges, made, points, shape, shape)
        for axis in range(2):
            low, high = math.inf, -math.inf
            for e in range(starts[shape], made):
                low = min(low, edges[e, axis], edges[e, axis + 2])
                high = max(high, edges[e, axis], edges[e, axis + 2])
            boxes[shape, axis], boxes[shape, axis + 2] = low, high
        starts[shape + 1] = made


@subroutine
def _put(edges: Floats, made: int, points: Floats, start: int, end: int) -> int:
    for axis in range(2):
        edges[made, axis], edges[made, axis + 2] = points[start, axis], points[end, axis]
    return made + 1


@subroutine
def _squared_to_edge(x: float, y: float, x0: float, y0: float, x1: float, y1: float) -> float:
    dx, dy, px, py = x1 - x0, y1 - y0, x - x0, y - y0
    along, length = px * dx + py * dy, dx * dx + dy * dy
    if along <= 0:
        return px * px + py * py
    if along >= length:
        return (x - x1) * (x - x1) + (y - y1) * (y - y1)
    return (px * dy - py * dx) * (px * dy - py * dx) / length


@subroutine
def point_distance(shapes: Shapes, shape: int, x: float, y: float) -> float:
    edges, filled, best, inside = shapes.edges, shapes.filled[shape], math.inf, False
    for e in range(shapes.starts[shape], shapes.starts[shape + 1]):
        x0, y0, x1, y1 = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
        best = min(best, _squared_to_edge(x, y, x0, y0, x1, y1))
        if filled and (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return 0.0 if inside else math.sqrt(best)


@subroutine
def distance(shapes: Shapes, a: int, b: int) -> float:
    """The least distance between two shapes, as Shapely gives it."""
    starts, edges, _, filled = shapes
    a0, a1, b0, b1 = starts[a], starts[a + 1], starts[b], starts[b + 1]
    for inner, outer in (b, a), (a, b):
        if filled[outer] and _has_piece_inside(shapes, inner, outer):
            return 0.0
    best = math.inf
    for e in range(a0, a1):
        ax, ay, bx, by = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
        for f in range(b0, b1):
            cx, cy, dx, dy = edges[f, 0], edges[f, 1], edges[f, 2], edges[f, 3]
            across = max(min(cx, dx) - max(ax, bx), min(ax, bx) - max(cx, dx), 0.0)
            up = max(min(cy, dy) - max(ay, by), min(ay, by) - max(cy, dy), 0.0)
            if across * across + up * up >= best:
                continue
            if _separates(ax, ay, bx, by, cx, cy, dx, dy) and _separates(
                cx, cy, dx, dy, ax, ay, bx, by
            ):
                return 0.0
            best = min(
                best,
                _squared_to_edge(ax, ay, cx, cy, dx, dy),
                _squared_to_edge(bx, by, cx, cy, dx, dy),
                _squared_to_edge(cx, cy, ax, ay, bx, by),
                _squared_to_edge(dx, dy, ax, ay, bx, by),
            )
    return math.sqrt(best)


@inlined
def _has_piece_inside(shapes: Shapes, inner: int, outer: int) -> bool:
    """Unless edges cross, a piece of a shape lies inside another if its first corner does."""
    edges, first, last = shapes.edges, shapes.starts[inner], shapes.starts[inner + 1]
    for e in range(first, last):
        x, y = edges[e, 0], edges[e, 1]
        begins = e == first or x != edges[e - 1, 2] or y != edges[e - 1, 3]
        if begins and point_distance(shapes, outer, x, y) == 0:
            return True
    return False


@subroutine
def _separates(
    ax: float, ay: float, bx: float, by: float, cx: float, cy: float, dx: float, dy: float
) -> bool:
    """Whether c and d lie on opposite sides of the line through a and b."""
    ux, uy = bx - ax, by - ay
    return (ux * (cy - ay) - uy * (cx - ax)) * (ux * (dy - ay) - uy * (dx - ax)) < 0


def distances_to(shapes: Shapes, which: Indices, x: Floats, y: Floats) -> Floats:
    """From each point to the shape beside it in `which`."""
    _distances_to(found := np.empty(len(which)), shapes, which, x, y)
    return found


@kernel
def _distances_to(found: Floats, shapes: Shapes, which: Indices, x: Floats, y: Floats) -> None:
    for i in range(len(which)):
        found[i] = point_distance(shapes, which[i], x[i], y[i])
