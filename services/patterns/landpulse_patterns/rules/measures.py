"""What the rules measure in each window, compiled.

Each function takes the windows to look at (`which`) and its components as masks over the shapes.
Where a rule only needs to know which side of a bound a measure lies, the search stops early.
Nothing is ever paired with itself. A member counts as many times as `weights` says.
"""

import math

import numpy as np

from landpulse_patterns.windows.geometry import Indices, Mask, Shapes, distance, point_distance
from landpulse_patterns.windows.nearby import Windows
from landpulse_shared.compiled import inlined, kernel, subroutine
from landpulse_shared.grid import Floats

__all__ = ["between", "count"]

_NEAREST, _CHAIN, _NEIGHBOURED, _CONTAINED = range(4)
_MEASURES = {"distance": _NEAREST, "linked": _CHAIN, "share": _NEIGHBOURED}


def count(windows: Windows, which: Indices, a: Mask) -> Floats:
    _count(counts := np.empty(len(which)), windows, which, a)
    return counts


def between(
    measure: str,
    windows: Windows,
    which: Indices,
    shapes: Shapes,
    operands: tuple[Mask, Floats, Mask, Floats],
    metres: float,
    enough: float,
) -> Floats:
    """A measure of pairs. The operands are A and B, each followed by its weights."""
    found = np.empty(len(which))
    room = np.empty((2, np.diff(windows.starts).max(initial=0)), np.int64)
    number, bounds = _MEASURES.get(measure, _CONTAINED), (float(metres), float(enough))
    _between(found, number, windows, which, shapes, operands, bounds, room)
    return found


@kernel
def _count(counts: Floats, windows: Windows, which: Indices, a: Mask) -> None:
    starts, members = windows
    for i in range(len(which)):
        total = 0
        for at in range(starts[which[i]], starts[which[i] + 1]):
            total += a[members[at]]
        counts[i] = total


@kernel
def _between(found, measure, windows, which, shapes, operands, bounds, room):  # type: ignore[no-untyped-def]
    """One kernel serves every measure, so that the geometry is compiled once."""
    (a, of_a, b, of_b), (metres, enough) = operands, bounds
    for i in range(len(which)):
        inside = windows.members[windows.starts[which[i]] : windows.starts[which[i] + 1]]
        some, others = room[0], room[1]
        some, others = some[: _choose(some, inside, a)], others[: _choose(others, inside, b)]
        if measure == _NEAREST:
            found[i] = _nearest(shapes, some, others, enough, metres)
        elif measure == _CHAIN:
            found[i] = _largest_chain(shapes, some, metres, enough, of_a)
        elif measure == _NEIGHBOURED:
            found[i] = _neighboured(shapes, some, others, metres, of_a)
        else:
            found[i] = _contained(shapes, some, others, metres, of_b)


@subroutine
def _choose(chosen: Indices, members: Indices, mask: Mask) -> int:
    found = 0
    for member in members:
        chosen[found] = member
        found += mask[member]
    return found


@subroutine
def _may_meet(boxes: Floats, a: int, b: int, metres: float) -> bool:
    """Whether two different shapes have boxes within `metres`."""
    across = max(boxes[a, 0] - boxes[b, 2], boxes[b, 0] - boxes[a, 2], 0.0)
    up = max(boxes[a, 1] - boxes[b, 3], boxes[b, 1] - boxes[a, 3], 0.0)
    return across * across + up * up <= metres * metres and a != b


@inlined
def _nearest(shapes: Shapes, some: Indices, others: Indices, enough: float, limit: float) -> float:
    """The distance of the closest pair, any below `enough`, or infinity past `limit`."""
    best = math.inf
    for one in some if len(some) <= len(others) else others:
        for other in others if len(some) <= len(others) else some:
            if _may_meet(shapes.boxes, one, other, min(best, limit)):
                best = min(best, distance(shapes, one, other))
                if best < enough and best <= limit:
                    return best
    return best if best <= limit else math.inf


@inlined
def _neighboured(
    shapes: Shapes, some: Indices, others: Indices, metres: float, weights: Floats
) -> float:
    """The share of A that has a B within `metres`; NaN with no A."""
    first, near, total = 0, 0.0, 0.0
    for one in some:
        total += weights[one]
        # Members come cell by cell, so the last one's neighbour is likely to serve again.
        for turn in range(first, first + len(others)):
            at = turn if turn < len(others) else turn - len(others)
            close = _may_meet(shapes.boxes, one, others[at], metres)
            if close and distance(shapes, one, others[at]) <= metres:
                near, first = near + weights[one], at
                break
    return near / total


@inlined
def _largest_chain(
    shapes: Shapes, queue: Indices, metres: float, enough: float, weights: Floats
) -> float:
    """The size of the largest group linked by steps within `metres`, or any size above `enough`."""
    largest, size, reached = 0.0, 0.0, 0  # the group being grown ends at queue[reached]
    for at in range(len(queue)):
        if at == reached:
            size, reached = weights[queue[at]], at + 1
        for rest in range(reached, len(queue)):
            one, other = queue[at], queue[rest]
            if size > enough:
                return size
            if (
                _may_meet(shapes.boxes, one, other, metres)
                and distance(shapes, one, other) <= metres
            ):
                queue[rest], queue[reached] = queue[reached], other
                size, reached = size + weights[other], reached + 1
        largest = max(largest, size)
    return largest


@inlined
def _contained(
    shapes: Shapes, outers: Indices, inners: Indices, metres: float, weights: Floats
) -> float:
    """How many B have every corner within `metres` of one A."""
    total = 0.0
    for inner in inners:
        for outer in outers:
            close = _may_meet(shapes.boxes, outer, inner, metres)
            if close and _holds_corners(shapes, outer, inner, metres):
                total += weights[inner]
                break
    return total


@inlined
def _holds_corners(shapes: Shapes, outer: int, inner: int, metres: float) -> bool:
    for e in range(shapes.starts[inner], shapes.starts[inner + 1]):
        for end in range(0, 4, 2):
            if (
                point_distance(shapes, outer, shapes.edges[e, end], shapes.edges[e, end + 1])
                > metres
            ):
                return False
    return True
