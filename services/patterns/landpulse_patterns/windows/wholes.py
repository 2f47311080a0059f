"""What mapped objects add up to: one stop or sports ground of several, or a park around a point.

Each answer depends only on the places within `CONTEXT` metres.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import shapely
from scipy.spatial import KDTree

from landpulse_patterns.windows.extent import LARGE
from landpulse_patterns.windows.geometry import Indices, Mask
from landpulse_patterns.windows.nearby import Nearby
from landpulse_shared.categories import is_under
from landpulse_shared.city import unlike
from landpulse_shared.grid import Floats, distinct
from landpulse_shared.tree import own_path

__all__ = ["CONTEXT", "Wholes", "wholes_of"]

CONTEXT = 200.0
_BESIDE = 60.0  # metres within which an object with no name of its own belongs to its neighbour
_SPOT = 10.0  # objects of one kind in a square of this side are one place, whatever their names
_ANY, _RAIL, _BUS, _TRAM, _FERRY, _SPORT = range(6)
_STATION, _STOP, _ENTRANCE, _FITTING, _WHOLE = range(5)
# The kind of each object, and its rank. An object can be part of one of its kind and a lower rank.
_OBJECTS = {
    "Transport > Transit > Station": (_RAIL, _STATION),
    "Transport > Transit > Subway Entrance": (_RAIL, _ENTRANCE),
    "Transport > Transit > Bus Station": (_BUS, _STATION),
    "Transport > Transit > Bus Stop": (_BUS, _STOP),
    "Transport > Transit > Tram Stop": (_TRAM, _STOP),
    "Transport > Transit > Ferry Terminal": (_FERRY, _STATION),
    "Transport > Transit > Platform": (_ANY, _FITTING),
    "Transport > Transit > Stop Position": (_ANY, _FITTING),
    "Recreation > Sport > Pitch": (_SPORT, _STOP),
    "Recreation > Sport > Track": (_SPORT, _STOP),
}
_SPORTS_GROUNDS = ("Recreation > Sport > Sports Centre", "Recreation > Sport > Stadium")
_SCHOOLS = ("Education > School",)
_OPEN_AIR = ("Recreation > Green Space", "Nature")
_NO_BUILDING = (
    *("Recreation", "Nature", "Street Furniture", "Arts and Entertainment > Sight"),
    *("Transport > Road", "Food and Drink > Fast Food > Street Food", "Locality > Area", "Event"),
)
_FAR = 1 << 30  # metres, beyond any coordinate
_STRAYS = 2  # so many buildings may stand in a park, or be misplaced there


class Wholes(NamedTuple):
    """For each place: whether it is only part of another, or a school's own, and its `room`.

    Many providers give a park as points. Their `room` is the open ground around them, as a radius.
    """

    parts: Mask
    reserved: Mask
    room: Floats


def wholes_of(places: Nearby) -> Wholes:
    objects = np.array([_object(c) for c in places.categories], np.int64).reshape(-1, 2)
    kinds, ranks = objects[places.codes].T
    small = places.areas < LARGE
    pitches = np.flatnonzero((kinds == _SPORT) & small)
    reserved = _inside(places, pitches, _SCHOOLS)
    parts = _repeats(places, kinds, ranks) & small
    return Wholes(
        parts | reserved | _inside(places, pitches, _SPORTS_GROUNDS), reserved, _room(places)
    )


@lru_cache(maxsize=1 << 15)
def _object(category: str) -> tuple[int, int]:
    found = (role for node, role in _OBJECTS.items() if _is(category, (node,)))
    return next(found, (_ANY, _WHOLE))


@lru_cache(maxsize=1 << 16)
def _is(category: str, nodes: tuple[str, ...]) -> bool:
    return any(is_under(own_path(category), node) for node in nodes)


def _under(places: Nearby, nodes: tuple[str, ...]) -> Mask:
    return np.array([_is(category, nodes) for category in places.categories], bool)[places.codes]


def _repeats(places: Nearby, kinds: Indices, ranks: Indices) -> Mask:
    """The objects that a better one nearby already stands for."""
    repeats, rows = np.zeros(len(kinds), dtype=bool), np.flatnonzero(ranks != _WHOLE)
    if len(rows) < 2:
        return repeats
    encoded = pc.utf8_lower(places.column("name").take(rows)).dictionary_encode()
    names = np.full(len(kinds), -1)
    names[rows] = encoded.indices.fill_null(-1).to_numpy()
    rows = rows[np.lexsort((places.keys[rows], names[rows] < 0, ranks[rows]))]
    points = np.column_stack([places.x[rows], places.y[rows]])
    # One object for each spot also bounds the pairs.
    spots = (points // _SPOT).astype(np.int64) @ [1 << 32, 8] + kinds[rows]
    firsts = np.sort(np.unique(spots, return_index=True)[1])
    repeats[np.delete(rows, firsts)] = True
    pairs = KDTree(points[firsts]).query_pairs(CONTEXT, output_type="ndarray").T
    better, other = rows[firsts[pairs]]
    beside = np.hypot(*np.subtract(*points[firsts[pairs]]).T) <= _BESIDE
    fitting = ranks[other] >= _ENTRANCE
    one = (
        ((names[better] == names[other]) & (names[other] >= 0))
        | (beside & (fitting | (names[other] < 0)))
        | (fitting & (kinds[better] == _RAIL) & (ranks[better] == _STATION))
    )
    served = (kinds[other] == _ANY) & (kinds[better] != _SPORT)
    repeats[other[one & (served | (kinds[better] == kinds[other]))]] = True
    return repeats


def _inside(places: Nearby, rows: Indices, nodes: tuple[str, ...]) -> Mask:
    """Those of `rows` that lie on the footprint of a place of these categories."""
    inside = np.zeros(len(places.x), dtype=bool)
    if len(rows) and len(grounds := places.shapes[_under(places, nodes) & (places.areas > 0)]):
        points = shapely.points(places.x[rows], places.y[rows])
        inside[
            rows[shapely.STRtree(points).query(grounds[unlike(grounds, 0.01)], "contains")[1]]
        ] = True
    return inside


def _room(places: Nearby) -> Floats:
    """How far the built-up places are, from open-air ones that are points among others such."""
    room, points = np.zeros(len(places.x)), np.column_stack([places.x, places.y])
    rows = np.flatnonzero(_under(places, _OPEN_AIR) & (places.areas == 0))
    if len(rows) > 1:
        others, built = (_spots(points[some]) for some in (rows, ~_under(places, _NO_BUILDING)))
        accompanied = others.query(points[rows], [2])[0][:, 0] <= CONTEXT - 1
        clear = built.query(points[rows], [_STRAYS + 1])[0][:, 0].clip(max=CONTEXT - 1)
        room[rows] = np.floor(clear) * accompanied
    return room


def _spots(points: Floats) -> KDTree:
    """Points that are the same to the metre count once."""
    east, north = np.divmod(
        distinct((points.round().astype(np.int64) + _FAR) @ [2 * _FAR, 1]), 2 * _FAR
    )
    return KDTree(np.column_stack([east, north]) - _FAR, balanced_tree=False, compact_nodes=False)
