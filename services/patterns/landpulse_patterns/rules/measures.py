"""What the rules measure in each window, compiled.

Each function takes the windows to look at (`which`) and its components as masks over the shapes.
Where a rule only needs to know which side of a bound a measure lies, the search stops early.
Nothing is ever paired with itself. A member counts as many times as `weights` says.
"""

import math

import numpy as np
from numba import njit

from landpulse_patterns.windows.geometry import Indices, Mask, Shapes, distance, point_distance
from landpulse_patterns.windows.nearby import Windows
from landpulse_shared.grid import Floats

__all__ = ["contained", "count", "largest_chain", "nearest", "neighboured"]


@njit(cache=True, nogil=True)
def count(windows: Windows, which: Indices, a: Mask) -> Floats:
    starts, members = windows
    counts = np.empty(len(which))
    for i, window in enumerate(which):
        total = 0
        for at in range(starts[window], starts[window + 1]):
            total += a[members[at]]
        counts[i] = total
    return counts


@njit(cache=True, nogil=True)
def _members(windows: Windows, window: int, mask: Mask) -> Indices:
    inside = windows.members[windows.starts[window] : windows.starts[window + 1]]
    chosen, found = np.empty(len(inside), np.int64), 0
    for member in inside:
        chosen[found] = member
        found += mask[member]
    return chosen[:found]


@njit(cache=True, nogil=True, inline="always")
def _boxes_within(boxes: Floats, a: int, b: int, metres: float) -> bool:
    across = max(boxes[a, 0] - boxes[b, 2], boxes[b, 0] - boxes[a, 2], 0.0)
    up = max(boxes[a, 1] - boxes[b, 3], boxes[b, 1] - boxes[a, 3], 0.0)
    return across * across + up * up <= metres * metres


@njit(cache=True, nogil=True)
def _closest(shapes: Shapes, one: int, others: Indices, enough: float, limit: float) -> float:
    """The distance to the closest of `others`, any below `enough`, or infinity past `limit`."""
    boxes, best = shapes.boxes, math.inf
    for other in others:
        if _boxes_within(boxes, one, other, min(best, limit)) and other != one:
            best = min(best, distance(shapes, one, other))
            if best < enough:
                break
    return best if best <= limit else math.inf


@njit(cache=True, nogil=True)
def nearest(
    windows: Windows, which: Indices, shapes: Shapes, a: Mask, b: Mask, enough: float, limit: float
) -> Floats:
    """The distance of the closest pair, any below `enough`, or infinity past `limit`."""
    best = np.full(len(which), math.inf)
    for i, window in enumerate(which):
        some, others = _members(windows, window, a), _members(windows, window, b)
        if len(some) > len(others):
            some, others = others, some
        for one in some:
            best[i] = min(best[i], _closest(shapes, one, others, enough, min(best[i], limit)))
            if best[i] < enough:
                break
    return best


@njit(cache=True, nogil=True)
def neighboured(
    windows: Windows,
    which: Indices,
    shapes: Shapes,
    a: Mask,
    b: Mask,
    metres: float,
    weights: Floats,
) -> Floats:
    """The share of A that has a B within `metres`; NaN with no A."""
    shares = np.full(len(which), math.nan)
    for i, window in enumerate(which):
        some, others, near = _members(windows, window, a), _members(windows, window, b), 0.0
        first, total = 0, 0.0
        for one in some:
            total += weights[one]
            # Members come cell by cell, so the last one's neighbour is likely to serve again.
            for turn in range(first, first + len(others)):
                at = turn if turn < len(others) else turn - len(others)
                close = _boxes_within(shapes.boxes, one, others[at], metres) and others[at] != one
                if close and distance(shapes, one, others[at]) <= metres:
                    near, first = near + weights[one], at
                    break
        if len(some):
            shares[i] = near / total
    return shares


@njit(cache=True, nogil=True)
def largest_chain(
    windows: Windows,
    which: Indices,
    shapes: Shapes,
    a: Mask,
    metres: float,
    enough: float,
    weights: Floats,
) -> Floats:
    """The size of the largest group linked by steps within `metres`, or any size above `enough`."""
    sizes = np.zeros(len(which))
    for i, window in enumerate(which):
        queue = _members(windows, window, a)
        size, reached = 0.0, 0  # the group being grown ends at queue[reached]
        for at in range(len(queue)):
            if at == reached:
                size, reached = weights[queue[at]], at + 1
            for rest in range(reached, len(queue)):
                one, other = queue[at], queue[rest]
                if size > enough:
                    break
                close = _boxes_within(shapes.boxes, one, other, metres)
                if close and distance(shapes, one, other) <= metres:
                    queue[rest], queue[reached] = queue[reached], other
                    size, reached = size + weights[other], reached + 1
            sizes[i] = max(sizes[i], size)
            if sizes[i] > enough:
                break
    return sizes


@njit(cache=True, nogil=True)
def contained(
    windows: Windows,
    which: Indices,
    shapes: Shapes,
    a: Mask,
    b: Mask,
    metres: float,
    weights: Floats,
) -> Floats:
    """How many B have every corner within `metres` of one A."""
    counts = np.zeros(len(which))
    for i, window in enumerate(which):
        containers = _members(windows, window, a)
        for inner in _members(windows, window, b):
            for outer in containers:
                close = _boxes_within(shapes.boxes, outer, inner, metres) and outer != inner
                if close and _holds_corners(shapes, outer, inner, metres):
                    counts[i] += weights[inner]
                    break
    return counts


@njit(cache=True, nogil=True)
def _holds_corners(shapes: Shapes, outer: int, inner: int, metres: float) -> bool:
    starts, edges, _, filled = shapes
    for e in range(starts[inner], starts[inner + 1]):
        for end in (0, 2):
            x, y = edges[e, end], edges[e, end + 1]
            if (
                point_distance(edges, starts[outer], starts[outer + 1], filled[outer], x, y)
                > metres
            ):
                return False
    return True
