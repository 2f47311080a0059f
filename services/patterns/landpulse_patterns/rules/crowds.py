"""Crowded windows, such as a failed geocoder gives. Trying every pair there would take hours."""

import numpy as np

from landpulse_patterns.windows.geometry import Indices, Mask, Shapes
from landpulse_shared.grid import Floats

__all__ = ["CROWD", "thinned"]

CROWD = 3000  # members of a window, or of one component in it
_KEPT = 1000


def thinned(shapes: Shapes, members: Indices, component: Mask) -> tuple[Mask, Floats]:
    """A component's members in one window, and how many each stands for.

    Of a crowd, two are kept for all whose bounds are the same to the metre, or to as many metres
    as it takes. With two, a member still has a neighbour that is not itself.
    """
    rows, weights = members[component[members]], np.zeros(len(component))
    weights[rows] = 1
    metres, limit = 1.0, CROWD
    while len(rows) > limit:
        boxes = shapes.boxes[rows]
        squares = boxes // metres
        order = np.lexsort((*boxes.T, *squares.T))
        rows, squares = rows[order], squares[order]
        starts = np.flatnonzero(np.append(True, (squares[1:] != squares[:-1]).any(axis=1)))
        seconds = starts[np.diff(starts, append=len(rows)) > 1] + 1
        totals = np.add.reduceat(weights[rows], starts)
        weights[rows] = 0
        weights[rows[starts]] = totals
        weights[rows[seconds - 1]] -= 1
        weights[rows[seconds]] = 1
        rows, metres, limit = rows[weights[rows] > 0], 2 * metres, _KEPT
    return weights > 0, weights
