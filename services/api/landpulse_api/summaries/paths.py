"""Compiled shortest paths, nearest streets and outlines. Numba is slow to import."""

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.compiled import kernel

__all__ = ["fill_slack", "nearest_segments", "settle", "trace"]

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Places = NDArray[np.float32]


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
            if further <= budget and further < walked[neighbours[link]]:
                slot, size = size, size + 1
                while slot > 0 and keys[(slot - 1) // 2] > further:
                    parent = (slot - 1) // 2
                    queue[slot], keys[slot], slot = queue[parent], keys[parent], parent
                queue[slot], keys[slot] = neighbours[link], further
    return count


@kernel
def nearest_segments(
    segments: Ints, ends: Floats, reach: float, wanted: Floats, nearest: Ints, places: Places
) -> None:
    """For each pixel, the nearest of `segments`, and in `places` the share of it that comes before
    the foot, and the squared gap. `ends` are x, y, x, y, in pixels.

    A block of pixels is tried with the segments within `reach` and its own `wanted` squared gap.
    """
    last, side = len(wanted) - 1, len(nearest) // len(wanted)
    for n in range(len(segments)):
        x0, y0, x1, y1 = ends[n, 0], ends[n, 1], ends[n, 2], ends[n, 3]
        left, right, bottom, top = min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1)
        dx, dy = x1 - x0, y1 - y0
        scale = 1 / (dx * dx + dy * dy)
        first, stop = max(int((left - reach) / side), 0), min(int((right + reach) / side), last) + 1
        for up in range(
            max(int((bottom - reach) / side), 0), min(int((top + reach) / side), last) + 1
        ):
            north = max(up * side - top, bottom - (up + 1) * side + 1, 0.0)
            for across in range(first, stop):
                east = max(across * side - right, left - (across + 1) * side + 1, 0.0)
                if east * east + north * north >= wanted[up, across]:
                    continue
                for row in range(up * side, (up + 1) * side):
                    for column in range(across * side, (across + 1) * side):
                        share = min(max(((column - x0) * dx + (row - y0) * dy) * scale, 0.0), 1.0)
                        x, y = x0 + share * dx - column, y0 + share * dy - row
                        if x * x + y * y < places[row, column, 1]:
                            nearest[row, column] = segments[n]
                            places[row, column, 0], places[row, column, 1] = share, x * x + y * y


@kernel
def fill_slack(
    slack: Floats,
    left: int,
    bottom: int,
    nearest: Ints,
    places: Places,
    nodes: Ints,
    lengths: Floats,
    walked: Floats,
    entries: Floats,
    budget: float,
) -> None:
    """Writes the metres to spare at each pixel of a tile whose corner is at `left`, `bottom`.

    `places` has the metres along each pixel's segment, away from it, and allowed away from it.
    `entries` are where the walk starts: a segment, the metres along it, and those spent, sorted.
    """
    side, segment, forth, back, first, stop = len(nearest), -1, np.inf, np.inf, 0, 0
    for row in range(max(-bottom, 0), min(side, slack.shape[0] - bottom)):
        for column in range(max(-left, 0), min(side, slack.shape[1] - left)):
            if nearest[row, column] < 0:
                continue
            if nearest[row, column] != segment:
                segment = nearest[row, column]
                forth, back = (
                    walked[nodes[segment, 0]],
                    walked[nodes[segment, 1]] + lengths[segment],
                )
                first, stop = 0, len(entries)
                while first < stop:
                    middle = (first + stop) // 2
                    if entries[middle, 0] < segment:
                        first = middle + 1
                    else:
                        stop = middle
                while stop < len(entries) and entries[stop, 0] == segment:
                    stop += 1
            along, gap = places[row, column, 0], places[row, column, 1]
            metres = min(forth + along, back - along)
            for entry in range(first, stop):
                metres = min(metres, entries[entry, 2] + abs(along - entries[entry, 1]))
            if metres < np.inf:
                slack[row + bottom, column + left] = (
                    min(budget - metres, places[row, column, 2]) - gap
                )


@kernel
def trace(
    slack: Floats, most: float, seen: NDArray[np.bool_], points: Floats, rings: Floats
) -> int:
    """The rings along which `slack` is 0, by marching squares. Its border must be below that.

    Gives their number. Each row of `rings` gets where its `points` stop, and its area, which is
    negative for a hole. Slack counts up to `most`, so that at a leap the ring runs halfway.
    """
    count, stop = 0, 0
    for row in range(slack.shape[0]):
        for column in range(1, slack.shape[1]):
            if slack[row, column] <= 0 or slack[row, column - 1] > 0 or seen[row, column]:
                continue
            # A pixel inside, and the step from it to one outside, which stays on the right.
            x, y, east, north, start, area = column, row, -1, 0, stop, 0.0
            while east != -1 or not seen[y, x]:
                seen[y, x] |= east == -1
                inside, outside = min(slack[y, x], most), max(slack[y + north, x + east], -most)
                share = min(max(inside / (inside - outside), 0.01), 0.99)
                points[stop, 0], points[stop, 1] = x + share * east, y + share * north
                stop += 1
                if slack[y + east, x - north] <= 0:
                    east, north = -north, east
                elif slack[y + east + north, x - north + east] <= 0:
                    x, y = x - north, y + east
                else:
                    x, y, east, north = x - north + east, y + east + north, north, -east
            for n in range(start, stop):
                before = n - 1 if n > start else stop - 1
                area += points[before, 0] * points[n, 1] - points[n, 0] * points[before, 1]
            rings[count, 0], rings[count, 1] = stop, area / 2
            count += 1
    return count
