"""Which places make one region: a park with all that is in it, a mall, a stretch of a street."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from landpulse_fusion.regions.links import (
    Links,
    components,
    links_among,
    links_within,
    nearest,
    shortest,
)
from landpulse_fusion.regions.members import Indices, Mask, Members
from landpulse_shared.grid import Floats
from landpulse_shared.results.scores import PART
from landpulse_shared.workers.urgency import yielding

__all__ = ["LINK", "groups"]

# In metres.
LINK = 110.0  # the longest step between the places of one region
_BESIDE, _PART_OF = 40.0, 200.0  # how close a place must be to join a region; a part of a place
# What a mall or a station that is mapped as a point takes in: anything; what is on no street.
_AT_POINT, _AROUND_POINT = 60.0, 450.0
_NAMESAKES = 300.0  # landmarks of one name that are this close are one
_OPEN = 60.0  # the room from which a point is taken to lie in a park
_WALK, _LONGEST_STREET = 600.0, 1500.0
# The amounts at which a piece is a region of its own, though it touches another.
_ENOUGH, _ENOUGH_FOR_LANDMARK = 4.0, 2.0


def groups(members: Members, passing: Mask, streets: Indices) -> tuple[Indices, Indices]:
    """For each member, its region and the landmark that it is on, each as a number or -1.

    `streets` numbers the street that each fronts on. A region needs a `passing` member.
    """
    region, landmark = np.full((2, len(members)), -1)
    counting, joining = np.flatnonzero(members.shares), np.flatnonzero(members.shares == 0)
    if not len(counting):
        return region, landmark
    others, own = members.shapes[joining], members.only(counting)
    beside, metres = nearest(own.shapes, others)
    is_station = (own["needed"] == 1) & (shapely.area(own.shapes) == 0)
    reach = np.where(is_station[beside], LINK, _BESIDE)
    close = metres <= np.where(members["needed"][joining] == PART, _PART_OF, reach)
    joining, beside = joining[close], beside[close]
    amounts = own["amount"] + np.bincount(beside, members["amount"][joining], len(own))

    links = links_among(own.shapes, own.points, own["room"])
    links = links.where((links.gaps <= LINK) & passing[counting][[links.a, links.b]].any(axis=0))
    in_the_open = (own["room"] >= _OPEN)[[links.a, links.b]].any(axis=0)
    on_one_ground = links.where((links.gaps == 0) | in_the_open)
    linked, fronted = (
        components(links, len(own)),
        np.where(own["needed"] > 1, streets[counting], -1),
    )
    landmarks = _landmarks(own, components(on_one_ground, len(own)), linked, fronted)
    named = np.where(landmarks >= 0, own.landmarks[landmarks], -1)
    fronted[named >= 0] = -1
    # Landmarks and streets share one series of labels: the even and the odd.
    pieces = _Pieces(own.points, amounts, np.maximum(2 * named, 2 * fronted + 1))
    along = links_within(own.points, fronted, LINK)
    for chosen, widest in (
        (on_one_ground, math.inf),
        (links_within(own.points, named, _NAMESAKES), math.inf),
        (along.where(linked[along.a] == linked[along.b]), _LONGEST_STREET),
    ):
        pieces.merge(shortest(chosen, len(own)), widest)
    pieces.absorb(shortest(links, len(own)))

    found = pieces.roots()
    enough = np.bincount(found, own.shares) > 1 - 1e-9
    kept = (enough & (np.bincount(found, passing[counting]) > 0))[found]
    region[counting] = np.where(kept, found, -1)
    landmark[counting] = np.where(landmarks >= 0, counting[landmarks], -1)
    region[joining], landmark[joining] = region[counting[beside]], landmark[counting[beside]]
    return region, landmark


def _landmarks(members: Members, grounds: Indices, linked: Indices, streets: Indices) -> Indices:
    """For each member, the greatest landmark on the same ground, else a point beside it, or -1."""
    rows = np.flatnonzero(members.landmarks >= 0)
    rows = rows[np.argsort(members["amount"][rows], kind="stable")]
    greatest = np.full(len(members), -1)
    greatest[grounds[rows]] = rows
    found = greatest[grounds]
    points = rows[members.rows["footprint"].is_null().to_numpy()[rows] & (found[rows] == rows)]
    if len(points):
        beside, metres = nearest(members.shapes[points], shapely.points(members.points))
        reach = np.where(
            (streets < 0) & (linked == linked[points[beside]]), _AROUND_POINT, _AT_POINT
        )
        found = np.where((found < 0) & (metres <= reach), points[beside], found)
    return found


def _pairs(links: Links) -> Iterator[tuple[int, int]]:
    return yielding(zip(links.a.tolist(), links.b.tolist(), strict=True))


class _Pieces:
    """Places merged link by link. A piece has the label that most of its amount has."""

    def __init__(self, points: Floats, amounts: Floats, labels: Indices) -> None:
        self._parents = list(range(len(points)))
        self._boxes = np.hstack([points, points]).tolist()
        self._amounts, self._labels = amounts.tolist(), labels.tolist()
        self._labelled = (amounts * (labels >= 0)).tolist()

    def roots(self) -> Indices:
        return np.array([self._root(place) for place in range(len(self._parents))])

    def merge(self, links: Links, widest: float) -> None:
        """Follow every link that leaves its piece no wider than this."""
        for a, b in _pairs(links):
            a, b = self._root(a), self._root(b)
            if a != b and self._width(a, b) <= widest:
                self._join(a, b)

    def absorb(self, links: Links) -> None:
        """Follow every link, but for those between two regions that people would tell apart."""
        for a, b in _pairs(links):
            a, b = self._root(a), self._root(b)
            if a != b and not (self._stands(a) and self._stands(b) and self._differ(a, b)):
                self._join(a, b)

    def _stands(self, piece: int) -> bool:
        is_landmark = self._labels[piece] % 2 == 0
        return self._amounts[piece] >= (_ENOUGH_FOR_LANDMARK if is_landmark else _ENOUGH)

    def _differ(self, a: int, b: int) -> bool:
        one, other = self._labels[a], self._labels[b]
        if one == other and one % 2 == 0:
            return False
        return (one != other and min(one, other) >= 0) or self._width(a, b) > _WALK

    def _root(self, place: int) -> int:
        parents = self._parents
        while parents[place] != place:
            parents[place] = parents[parents[place]]
            place = parents[place]
        return place

    def _box(self, a: int, b: int) -> list[float]:
        one, other = self._boxes[a], self._boxes[b]
        return [*map(min, one[:2], other[:2]), *map(max, one[2:], other[2:])]

    def _width(self, a: int, b: int) -> float:
        west, south, east, north = self._box(a, b)
        return math.hypot(east - west, north - south)

    def _join(self, a: int, b: int) -> None:
        if self._labelled[b] > self._labelled[a]:
            a, b = b, a
        self._parents[b], self._boxes[a] = a, self._box(a, b)
        self._amounts[a] += self._amounts[b]
        self._labelled[a] += self._labelled[b] * (self._labels[a] == self._labels[b])
