"""The measurements that the `context` model takes in and around a cell."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from landpulse_classifier.features.built_form import SPREAD, Buildings, Streets
from landpulse_classifier.features.caching import by_point, remembered
from landpulse_classifier.features.evidence import Mask
from landpulse_classifier.features.places import Places
from landpulse_classifier.features.point_sums import Marks
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.city import City, Layer
from landpulse_shared.grid import Cells, Floats

__all__ = ["Measurer", "evenness", "reach_of", "scale_areas"]

RADII = np.array([80.0, 250.0, 500.0, 1000.0])  # of the neighbourhoods, beyond the cell's edge
_RING = 100.0  # how far beyond the edge the eight sides of a cell are sampled
_TOPS, _FREQUENT = 16, 40  # how many categories have their own density, and their own count
_THIRDS = np.array([(across, up) for across in (-1, 0, 1) for up in (-1, 0, 1)]).T / 3
_COMPASS = np.array([wave(np.arange(8) * np.pi / 4) for wave in (np.cos, np.sin)])


def reach_of(size: float) -> float:
    outlines = max(size / 2**0.5, size / 2 + RADII[0]) + (SPREAD + 10) * 2**0.5
    return float(max(size / 2 + RADII[-1], size + 2 * _RING, size * 0.81 + 50, outlines))


class Measurer:
    """The part of a city that bears on some cells, ready to be measured.

    `kinds` names the inputs to measure besides places, each with the kinds that it tells apart.
    """

    def __init__(
        self, city: City, cells: Cells, taxonomy: Taxonomy, kinds: dict[str, Sequence[str]]
    ) -> None:
        self.size, self.taxonomy, self._inputs = city.grid.size, taxonomy, kinds
        self.radii, self._areas = _scales(self.size)
        self._city, (x, y) = city, city.grid.centres(cells)
        self.places = places = Places.of(city)
        self.nodes = places.nodes(taxonomy)
        self._by_node = places.points.adding(len(taxonomy), (self.nodes, 1))
        if "footprints" in kinds:
            points, owners, areas = places.cover(x, y, self.radii[0])
            self._footprints = points.adding(len(taxonomy), (self.nodes[owners], areas))
        if "check-ins" in kinds:
            seen = places.near(places.visited, x, y, self.radii[1])
            steps: list[Any] = [
                places.column("visitor_step", seen),
                1,
                *places.column("rhythm", seen).T,
            ]
            self._activity = places.points[seen].adding(len(steps), *enumerate(steps))

    def counts(self, x: Floats, y: Floats) -> Floats:
        """Places under each node, as (cells, scales, nodes): in the cell, then around it."""
        return self._by_node.tally(x, y, self.size, self.radii, self.taxonomy.parents)

    def has_evidence(self, x: Floats, y: Floats) -> Mask:
        """Whether each cell has a place in it or close by, or a building in it."""
        found = self.places.points.tally(x, y, self.size, self.radii[:1]).sum(axis=(1, 2))
        if "buildings" in self._inputs:
            found += self._layer("buildings").tally(x, y, self.size, []).sum(axis=(1, 2))
        return found > 0

    def lacks(self, source: str, x: Floats, y: Floats) -> Mask:
        """Whether each cell has none of an input in it or close by, as far as is quickly told."""
        if source not in ("streets", "buildings"):
            return np.ones(len(x), bool)
        marks = self._layer(source)
        bare = marks.tally(x, y, self.size, []).sum(axis=(1, 2)) == 0
        bare[bare] = marks.tally(x[bare], y[bare], 0, self.radii[:1]).sum(axis=(1, 2)) == 0
        return bare

    def _layer(self, source: str) -> Marks:
        if source == "streets":
            return remembered(Streets.of, self._city.streets, self._inputs[source]).roads
        return remembered(Buildings.of, self._city.buildings, self._inputs[source]).marks

    def measure(self, x: Floats, y: Floats, rarity: Floats) -> tuple[dict[str, Floats], Floats]:
        """Groups of measurements, and the share of each cell's places whose category is known.

        `rarity` is each node's inverse document frequency. A group's name starts with its input.
        """
        counts, size = self.counts(x, y), self.size
        frequent = np.argsort(rarity, kind="stable")
        tops = frequent[self.taxonomy.depths[frequent] <= 1][: _TOPS + 1]
        found = {f"places mix {n}": _mix(counts[:, n], rarity) for n in range(counts.shape[1])}
        found["places density"] = np.log1p(counts[:, :, tops] / self._areas)
        found["places counts"] = counts[:, :2, frequent[:_FREQUENT]]
        found["places inside"], found["places sides"] = evenness(self.places.points, x, y, size)
        nearest = np.where(counts[:, 0, :1] > 0, counts[:, 0], counts[:, 1])
        known = nearest[:, self.taxonomy.depths == 1].sum(axis=1)
        known = np.divide(known, nearest[:, 0], out=np.ones(len(x)), where=nearest[:, 0] > 0)
        if "footprints" in self._inputs:
            ground = self._footprints.tally(x, y, size, self.radii[:1], self.taxonomy.parents)
            found["footprints cover"] = _rooted(ground, size)
        if "check-ins" in self._inputs:
            steps = self._activity.tally(x, y, size, self.radii[:2])
            rhythm = (steps[..., 2:] + 1) / (steps[..., 2:] + 1).sum(axis=2, keepdims=True)
            found["check-ins rhythm"] = np.dstack(
                [np.log1p(steps[..., :2] / self._areas[:3]), rhythm]
            )
        for source, measure in ("streets", _of_streets), ("buildings", _of_buildings):
            if source in self._inputs:
                settings = self._inputs[source], size
                found |= by_point(measure, getattr(self._city, source), settings, x, y)
        return {name: values.reshape(len(x), -1) for name, values in found.items()}, known


def _of_streets(layer: Layer, settings: Any, x: Floats, y: Floats) -> dict[str, Floats]:
    kinds, size = settings
    streets = remembered(Streets.of, layer, kinds)
    waves, lengths = Streets.split(streets.marks.tally(x, y, size, _scales(size)[0][:2]))
    alignment = np.hypot(waves[..., ::2], waves[..., 1::2])
    inside, sides = evenness(streets.roads, x, y, size)
    return {
        "streets length": _rooted(lengths, size),
        "streets alignment": alignment / (lengths.sum(axis=2, keepdims=True) + 20),
        "streets inside": inside,
        "streets sides": sides[..., :1],
    }


def _of_buildings(layer: Layer, settings: Any, x: Floats, y: Floats) -> dict[str, Floats]:
    kinds, size = settings
    ground = remembered(Buildings.of, layer, kinds).marks.tally(x, y, size, _scales(size)[0][:2])
    parts = zip(("size", "sprawl", "kind"), Buildings.split(ground), strict=True)
    return {f"buildings {name}": _rooted(part, size) for name, part in parts}


def scale_areas(side: float, radii: Sequence[float]) -> Floats:
    """A tally divided by these is per four hectares, whatever the scale."""
    return np.array([side**2, *np.pi * np.square(radii) / 4])[:, None] / 4e4


@cache
def _scales(size: float) -> tuple[list[float], Floats]:
    radii = list(RADII + size / 2)
    return radii, scale_areas(size, radii)


def _rooted(sums: Floats, size: float) -> Floats:
    return np.sqrt(sums / _scales(size)[1][: sums.shape[1]])


def evenness(marks: Marks, x: Floats, y: Floats, size: float) -> list[Floats]:
    """Sums at nine points inside the cell, and at eight around it, from lowest to highest.

    They tell a shore, a park's edge or a superblock, whichever way it faces.
    """
    ring, found = size / 2 + _RING, []
    for (dx, dy), radius in (_THIRDS * size, max(50, size / 4)), (_COMPASS * ring, ring):
        sums = marks.tally((x[:, None] + dx).ravel(), (y[:, None] + dy).ravel(), 0, [radius])
        found.append(np.sqrt(np.sort(sums.reshape(len(x), len(dx), -1), axis=1)[:, ::2]))
    return found


def _mix(counts: Floats, rarity: Floats) -> Floats:
    """Square roots of the nodes' IDF-weighted shares, so that distances are Hellinger's."""
    weighted = counts * rarity
    weighted *= 1 / np.maximum(weighted.sum(axis=1, keepdims=True), 1e-12)
    return np.sqrt(weighted, out=weighted)
