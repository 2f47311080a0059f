"""Shapely geometries laid out as arrays, so that compiled code can measure between them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numba import njit
from numpy.typing import NDArray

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
    return Shapes(*_lay_out(count, x, y, corners, part_of, owners, filled))


@njit(cache=True, nogil=True)
def _lay_out(
    count: int,
    x: Floats,
    y: Floats,
    corners: Floats,
    part_of: Indices,
    owners: Indices,
    part_filled: NDArray[np.bool_],
) -> tuple[Indices, Floats, Floats, NDArray[np.bool_]]:
    starts, edges = np.zeros(count + 1, np.int64), np.empty((count + len(corners), 4))
    boxes, filled = np.empty((count, 4)), np.zeros(count, np.bool_)
    made = at = 0
    for shape in range(count):
        while at < len(corners) and owners[part_of[at]] == shape:
            first, part = at, part_of[at]
            filled[shape] |= part_filled[part]
            at += 1
            while at < len(corners) and part_of[at] == part:
                edges[made] = corners[at - 1, 0], corners[at - 1, 1], corners[at, 0], corners[at, 1]
                made, at = made + 1, at + 1
                back = (
                    corners[at - 1, 0] == corners[first, 0]
                    and corners[at - 1, 1] == corners[first, 1]
                )
                if part_filled[part] and back and at - first > 3:
                    break  # a ring has closed, and the next corner starts a hole
            if at - first == 1:
                px, py = corners[first]
                edges[made], made = (px, py, px, py), made + 1
        if made == starts[shape]:
            px, py = (x[shape], y[shape]) if shape < len(x) else (math.nan, math.nan)
            edges[made], made = (px, py, px, py), made + 1
        west, south, east, north = math.inf, math.inf, -math.inf, -math.inf
        for e in range(starts[shape], made):
            west, east = min(west, edges[e, 0], edges[e, 2]), max(east, edges[e, 0], edges[e, 2])
            south = min(south, edges[e, 1], edges[e, 3])
            north = max(north, edges[e, 1], edges[e, 3])
        boxes[shape], starts[shape + 1] = (west, south, east, north), made
    return starts, edges, boxes, filled


@njit(cache=True, nogil=True, inline="always")
def _squared_to_edge(x: float, y: float, x0: float, y0: float, x1: float, y1: float) -> float:
    dx, dy, px, py = x1 - x0, y1 - y0, x - x0, y - y0
    along, length = px * dx + py * dy, dx * dx + dy * dy
    if along <= 0:
        return px * px + py * py
    if along >= length:
        return (x - x1) ** 2 + (y - y1) ** 2
    return (px * dy - py * dx) ** 2 / length


@njit(cache=True, nogil=True)
def point_distance(edges: Floats, first: int, last: int, filled: bool, x: float, y: float) -> float:
    """From a point to the shape that is made of `edges[first:last]`."""
    best, inside = math.inf, False
    for e in range(first, last):
        x0, y0, x1, y1 = edges[e, 0], edges[e, 1], edges[e, 2], edges[e, 3]
        best = min(best, _squared_to_edge(x, y, x0, y0, x1, y1))
        if filled and (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return 0.0 if inside else math.sqrt(best)


@njit(cache=True, nogil=True)
def distance(shapes: Shapes, a: int, b: int) -> float:
    """The least distance between two shapes, as Shapely gives it."""
    starts, edges, _, filled = shapes
    a0, a1, b0, b1 = starts[a], starts[a + 1], starts[b], starts[b + 1]
    if (filled[a] and _has_piece_inside(edges, b0, b1, a0, a1)) or (
        filled[b] and _has_piece_inside(edges, a0, a1, b0, b1)
    ):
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


@njit(cache=True, nogil=True)
def _has_piece_inside(edges: Floats, first: int, last: int, outer: int, outer_last: int) -> bool:
    """Unless edges cross, a piece of a shape lies inside another if its first corner does."""
    for e in range(first, last):
        x, y = edges[e, 0], edges[e, 1]
        begins = e == first or x != edges[e - 1, 2] or y != edges[e - 1, 3]
        if begins and point_distance(edges, outer, outer_last, True, x, y) == 0:
            return True
    return False


@njit(cache=True, nogil=True, inline="always")
def _separates(
    ax: float, ay: float, bx: float, by: float, cx: float, cy: float, dx: float, dy: float
) -> bool:
    """Whether c and d lie on opposite sides of the line through a and b."""
    ux, uy = bx - ax, by - ay
    return (ux * (cy - ay) - uy * (cx - ax)) * (ux * (dy - ay) - uy * (dx - ax)) < 0


@njit(cache=True, nogil=True)
def distances_to(shapes: Shapes, which: Indices, x: Floats, y: Floats) -> Floats:
    """From each point to the shape beside it in `which`."""
    starts, edges, _, filled = shapes
    found = np.empty(len(which))
    for i, shape in enumerate(which):
        found[i] = point_distance(
            edges, starts[shape], starts[shape + 1], filled[shape], x[i], y[i]
        )
    return found
