"""How much of a function there is around a cell, and the places that its regions are made of."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from landpulse_patterns.language.pattern import Pattern
from landpulse_patterns.windows.extent import FARTHEST, HECTARE
from landpulse_patterns.windows.geometry import Indices
from landpulse_patterns.windows.nearby import Nearby
from landpulse_patterns.windows.selection import Selection
from landpulse_patterns.windows.wholes import Wholes
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.results.scores import AMOUNT_UNIT, JOINS, PART
from landpulse_shared.sources import among

__all__ = ["RADIUS", "Members", "amounts_around", "lists_of", "member_lists", "members_of"]

RADIUS = 250.0  # the same for every pattern, so that amounts compare
_ABSENT = -2
_ROOM_SHARE = 0.2  # of the disc around a point that is its own; its neighbours' discs overlap it


class Members(NamedTuple):
    """For each place: how many like it make a region, its amounts, and its room in metres."""

    needed: Indices
    amounts: Floats  # for the cells around it
    regional: Floats  # for its region
    room: Floats


def lists_of(values: pa.Array, sizes: Indices) -> pa.Array:
    """Consecutive `values` as lists of these sizes."""
    ends = np.zeros(len(sizes) + 1, dtype=np.int64)
    sizes.cumsum(out=ends[1:])
    return pa.LargeListArray.from_arrays(ends, values)


def members_of(pattern: Pattern, places: Nearby, selection: Selection, wholes: Wholes) -> Members:
    """An amount of 1 is the least that makes a region. A home is never a member."""
    needed = np.full(len(selection), _ABSENT)
    for count, component in sorted(pattern.outline, key=lambda part: (part[0] > 0, -part[0])):
        needed[selection[component]] = count
    areas = places.areas.clip(max=np.pi * FARTHEST**2) + _ROOM_SHARE * np.pi * wholes.room**2
    amounts, extra = np.zeros((2, len(selection)))
    for weight, component, per, regional in pattern.amount:
        (extra if regional else amounts)[:] += (
            weight * selection[component] * (areas / per if per else 1.0)
        )
    if not pattern.amount:
        amounts = (needed > JOINS) / needed.clip(min=1) * (areas / HECTARE).clip(min=1)
    needed[wholes.parts & (needed > _ABSENT)] = PART
    hidden = places.homes | wholes.reserved
    needed[hidden] = _ABSENT
    return Members(needed, amounts * ~hidden, amounts + extra, wholes.room)


def amounts_around(members: Members, places: Nearby, x: Floats, y: Floats, radius: float) -> Floats:
    """The amount at each centre. A place fades with distance as 1 − d²/r²."""
    starts, found = places.spots_within(x, y, radius, members.amounts > 0)
    spots, window = places.spots, np.repeat(np.arange(len(x)), np.diff(starts))
    squared = (spots.x[found] - x[window]) ** 2 + (spots.y[found] - y[window]) ** 2
    weights = members.amounts[spots.places[found]] * spots.shares[found] * (1 - squared / radius**2)
    # Whole units, so that the order of places cannot change a sum.
    return np.bincount(window, np.rint(weights * AMOUNT_UNIT), len(x)) / AMOUNT_UNIT


def member_lists(members: Members, places: Nearby, cells: Cells) -> pa.Array:
    """For each of the sorted `cells`, its own members as `Score.MEMBERS` has it."""
    rows = np.flatnonzero((members.needed > _ABSENT) & among(places.cells, cells))
    rows = rows[np.lexsort((places.keys[rows], places.cells[rows]))]
    numbers = (
        places.keys[rows].view(np.int64),
        members.needed[rows],
        np.rint(members.regional[rows] * AMOUNT_UNIT).astype(np.int64),
        members.room[rows].astype(np.int64),
    )
    sizes = np.bincount(np.searchsorted(cells, places.cells[rows]), minlength=len(cells))
    return lists_of(pa.array(np.column_stack(numbers).ravel()), len(numbers) * sizes)
