"""The ground within a walk of a site.

Ground is reached by way of its own nearest street. So the far bank of a river, or the far side of
a motorway, is inside only if the walk gets to the streets there.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely

from landpulse_api.summaries.ground import Shapes
from landpulse_api.summaries.network import MAX_GAP, PIXEL, TILE, Network
from landpulse_api.summaries.paths import fill_slack, settle, trace
from landpulse_shared.errors import TooLarge
from landpulse_shared.grid import Cells, Floats

__all__ = ["Catchment", "catchments"]

_DOORS = 25.0  # metres between the points of an outline at which a walk may start
_MAX_OUTLINE = 20_000  # metres
_MAX_GROUND = 1e11  # square metres in one request's boxes: 1,000 walks of an hour
_BLOCK = 40_000  # square metres; a smaller hole is the middle of a block, and is filled


@dataclass(frozen=True)
class Catchment:
    shape: shapely.Geometry
    dead_ends: Floats  # x, y and the metres left at each


def catchments(network: Network, sites: Shapes, budget: float) -> list[Catchment | None]:
    """For sites in grid metres; None for one with no street near. A polygon or line is left at
    any point of its outline, and a polygon is part of its catchment."""
    west, south, east, north = np.nan_to_num(shapely.bounds(sites)).T
    if (shapely.length(sites) > _MAX_OUTLINE).any():
        raise TooLarge(f"a walk starts from an outline of up to {_MAX_OUTLINE // 1000} km")
    if ((east - west + 2 * budget) * (north - south + 2 * budget)).sum() > _MAX_GROUND:
        raise TooLarge(f"the walks span over {_MAX_GROUND / 1e6:,.0f} km²; send them in parts")
    doors, owner, spent = _doors(network, sites)
    near, entries = network.entries(shapely.points(doors), min(MAX_GAP, budget))
    entries[:, 2] += spent[near]
    order = np.lexsort([entries[:, 0], owner[near]])
    cuts = owner[near][order].searchsorted(np.arange(1, len(sites)))
    walker = _Walker(network, budget, len(entries))
    return [
        walker.catchment(site, own, doors[rows]) if len(own) else None
        for site, own, rows in zip(
            sites, np.split(entries[order], cuts), np.split(near[order], cuts), strict=False
        )
    ]


def _doors(network: Network, sites: Shapes) -> tuple[Floats, Cells, Floats]:
    """Where walks may start, whose each start is, and the metres spent in getting there.

    A site in a large building may leave it on any side.
    """
    points = np.where(
        shapely.get_type_id(sites) == shapely.GeometryType.POINT, sites, np.array(None)
    )
    indoors, building = network.large_buildings.query(points, "within")
    outlines = np.append(sites, network.large_buildings.geometries[building])
    doors, owner = shapely.get_coordinates(shapely.segmentize(outlines, _DOORS), return_index=True)
    walls, spent = owner >= len(sites), np.zeros(len(doors))
    owner[walls] = indoors[owner[walls] - len(sites)]
    spent[walls] = np.hypot(*(doors[walls] - shapely.get_coordinates(sites[owner[walls]])).T)
    return doors, owner, spent


class _Walker:
    """Keeps its arrays from one site to the next, so that a walk costs only what it reaches."""

    def __init__(self, network: Network, budget: float, entries: int) -> None:
        self._network, self._budget = network, budget
        nodes, room = len(network.points), 2 * (len(network.lengths) + entries)
        self._walked, self._reached = np.full(nodes, np.inf), np.empty(nodes, np.int64)
        self._queue, self._keys = np.empty(room, np.int64), np.empty(room)

    def catchment(self, site: shapely.Geometry, entries: Floats, doors: Floats) -> Catchment | None:
        network, walked, budget = self._network, self._walked, self._budget
        segments, along, gaps = entries[:, 0].astype(np.int64), entries[:, 1], entries[:, 2]
        keys = np.concatenate([gaps + along, gaps + network.lengths[segments] - along])
        order, size = keys.argsort(), len(keys)
        self._queue[:size], self._keys[:size] = (
            network.nodes[segments].T.ravel()[order],
            keys[order],
        )
        count = settle(*network.links, budget, walked, self._queue, self._keys, size, self._reached)
        reached = self._reached[:count]
        ends = reached[network.degrees[reached] == 1]
        dead_ends = np.column_stack([network.points[ends], budget - walked[ends]])
        shape = _outline(*self._slack(entries, doors))
        walked[reached] = np.inf
        if site.area:
            shape = shape.union(site)
        elif (gap := gaps.min()) > 2 * PIXEL and not shape.contains(site):
            shape = shape.union(site.buffer(min(gap, budget)))  # the open ground that it stands on
        return Catchment(shape, dead_ends) if shape.area else None

    def _slack(self, entries: Floats, doors: Floats) -> tuple[Floats, Floats]:
        """The metres to spare at each pixel that may be reached, and the first pixel's place."""
        network, reach = self._network, self._budget + 3 * PIXEL
        left, bottom = ((doors.min(axis=0) - reach) // PIXEL).astype(int).tolist()
        right, top = ((doors.max(axis=0) + reach) // PIXEL + 1).astype(int).tolist()
        slack = np.full((top - bottom + 1, right - left + 1), -PIXEL)
        walk = network.nodes, network.lengths, self._walked, entries, self._budget
        for column, row in product(
            range(left // TILE, right // TILE + 1), range(bottom // TILE, top // TILE + 1)
        ):
            corner = column * TILE - left, row * TILE - bottom
            fill_slack(slack, *corner, *network.tile(column, row), *walk)
        return slack, np.array([left, bottom])


def _outline(slack: Floats, corner: Floats) -> shapely.Geometry:
    points, rings = np.empty((2 * slack.size, 2)), np.empty((slack.size, 2))
    count = trace(slack, PIXEL, np.zeros(slack.shape, bool), points, rings)
    stops, areas = [0, *rings[:count, 0].astype(int)], (rings[:count, 1] * PIXEL**2).tolist()

    def filled(ring: int) -> shapely.Geometry:
        return shapely.polygons((points[stops[ring] : stops[ring + 1]] + corner) * PIXEL)

    least = min(4 * PIXEL**2, max(areas, default=0))
    shells = [filled(ring) for ring, area in enumerate(areas) if area >= least]
    whole = shells[0] if len(shells) == 1 else shapely.MultiPolygon(shells)
    # Simplifying also mends an island that lies in a hole that was filled.
    shape = shapely.simplify(whole, PIXEL / 4, preserve_topology=False)
    for hole in (filled(ring) for ring, area in enumerate(areas) if area < -_BLOCK):
        shape -= hole - shapely.union_all([shell for shell in shells if hole.contains(shell)])
    return shape
