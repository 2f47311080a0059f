"""Compiled shortest paths and nearest streets. They stand apart because Numba is slow to import."""

import math

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.compiled import kernel

__all__ = ["fill_slack", "nearest_segments", "settle"]

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


@kernel
def settle(
    first: Ints,
    neighbours: Ints,
    lengths: Floats,
    budget: float,
    walked: Floats,
    queue: Ints,
    keys: Floats,
    size: int,
    reached: Ints,
) -> int:
    """Dijkstra's search as far as `budget`, from the first `size` of `queue`, sorted by `keys`.

    `walked` is infinite on entry. Gives how many nodes it has put in `reached`.
    """
    count = 0
    while size > 0:
        node, metres = queue[0], keys[0]
        size, slot = size - 1, 0
        while 2 * slot + 1 < size:
            child = 2 * slot + 1
            if child + 1 < size and keys[child + 1] < keys[child]:
                child += 1
            if keys[child] >= keys[size]:
                break
            queue[slot], keys[slot], slot = queue[child], keys[child], child
        queue[slot], keys[slot] = queue[size], keys[size]
        if metres > budget or metres >= walked[node]:
            continue
        walked[node], reached[count] = metres, node
        count += 1
        for link in range(first[node], first[node + 1]):
            further = metres + lengths[link]
            if further < walked[neighbours[link]]:
                slot, size = size, size + 1
                while slot > 0 and keys[(slot - 1) // 2] > further:
                    parent = (slot - 1) // 2
                    queue[slot], keys[slot], slot = queue[parent], keys[parent], parent
                queue[slot], keys[slot] = neighbours[link], further
    return count


@kernel
def nearest_segments(
    segments: Ints, ends: Floats, reach: float, nearest: Ints, places: NDArray[np.float32]
) -> None:
    """For each pixel, the nearest of `segments` within `reach`, and in `places` the share of it
    that comes before the foot, and the squared gap. `ends` are x, y, x, y, in pixels."""
    last = len(nearest) - 1.0
    for n in range(len(segments)):
        x0, y0, x1, y1 = ends[n, 0], ends[n, 1], ends[n, 2], ends[n, 3]
        dx, dy = x1 - x0, y1 - y0
        scale = 1 / (dx * dx + dy * dy)
        left, right = max(min(x0, x1) - reach, 0.0), min(max(x0, x1) + reach, last)
        bottom, top = max(min(y0, y1) - reach, 0.0), min(max(y0, y1) + reach, last)
        for row in range(math.ceil(bottom), math.floor(top) + 1):
            for column in range(math.ceil(left), math.floor(right) + 1):
                share = min(max(((column - x0) * dx + (row - y0) * dy) * scale, 0.0), 1.0)
                east, north = x0 + share * dx - column, y0 + share * dy - row
                gap = east * east + north * north
                if gap < places[row, column, 1]:
                    nearest[row, column] = segments[n]
                    places[row, column, 0], places[row, column, 1] = share, gap


@kernel
def fill_slack(
    slack: Floats,
    left: int,
    bottom: int,
    nearest: Ints,
    places: NDArray[np.float32],
    nodes: Ints,
    lengths: Floats,
    walked: Floats,
    entries: Floats,
    budget: float,
    reach: float,
) -> None:
    """Writes the metres to spare at each pixel of a tile whose corner is at `left`, `bottom`.

    `places` has the metres along each pixel's segment and away from it. `entries` are where the
    walk starts: a segment, the metres along it, and the metres spent, sorted.
    """
    side = len(nearest)
    for row in range(max(-bottom, 0), min(side, slack.shape[0] - bottom)):
        for column in range(max(-left, 0), min(side, slack.shape[1] - left)):
            segment = nearest[row, column]
            if segment < 0:
                continue
            along, gap = places[row, column, 0], places[row, column, 1]
            metres = min(
                walked[nodes[segment, 0]] + along,
                walked[nodes[segment, 1]] + lengths[segment] - along,
            )
            low, high = 0, len(entries)
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if entries[middle, 0] < segment else (low, middle)
            while low < len(entries) and entries[low, 0] == segment:
                metres = min(metres, entries[low, 2] + abs(along - entries[low, 1]))
                low += 1
            slack[row + bottom, column + left] = min(budget - metres, reach) - gap
