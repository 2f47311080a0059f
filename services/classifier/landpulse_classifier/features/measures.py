"""The measurements that the `context` model takes in and around a cell."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.built_form import SPREAD, Buildings, Streets, cover, remembered
from landpulse_classifier.features.evidence import Mask, in_box, nodes_of, places_around
from landpulse_classifier.features.point_sums import Marks
from landpulse_classifier.trees.geotrees import Ints, Taxonomy
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats

__all__ = ["Measurer", "evenness", "reach_of", "roll_up"]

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
        self.radii = list(RADII + self.size / 2)
        # Sums divided by these are per four hectares, whatever the scale.
        self._areas = np.array([self.size**2, *np.pi * np.square(self.radii) / 4])[:, None] / 4e4
        places = places_around(city, cells, reach_of(self.size))
        self.homes, self.nodes = places["cell"].to_numpy(), nodes_of(places, taxonomy)
        x, y = places["x"].to_numpy(), places["y"].to_numpy()
        self._places = Marks.of(x, y, len(taxonomy), (self.nodes, 1))
        if "footprints" in kinds:
            self._footprints = self._outlines(places, *city.grid.centres(cells))
        if "check-ins" in kinds:
            seen = np.flatnonzero(places["visitor_step"].to_numpy())
            steps: list[Any] = [
                places["visitor_step"].to_numpy()[seen],
                1,
                *places["rhythm"].to_numpy()[seen].T,
            ]
            self._activity = Marks.of(x[seen], y[seen], len(steps), *enumerate(steps))
        if "streets" in kinds:
            self._streets: Streets = remembered(Streets.of, city.streets, kinds["streets"])
        if "buildings" in kinds:
            self._buildings: Buildings = remembered(
                Buildings.of, city.buildings, kinds["buildings"]
            )

    def _outlines(self, places: pl.DataFrame, cx: Floats, cy: Floats) -> Marks:
        x, y, margin = places["x"].to_numpy(), places["y"].to_numpy(), self.radii[0] + SPREAD + 10
        near = places["footprint"].is_not_null().to_numpy() & in_box(places, cx, cy, margin)
        shapes = shapely.from_wkb(places["footprint"].filter(near).to_numpy())
        px, py, owner, area = cover(shapes, x[near], y[near])
        return Marks.of(px, py, len(self.taxonomy), (self.nodes[near][owner], area))

    def counts(self, x: Floats, y: Floats) -> Floats:
        """Places under each node, as (cells, scales, nodes): in the cell, then around it."""
        return roll_up(self._places.tally(x, y, self.size, self.radii), self.taxonomy.parents)

    def has_evidence(self, x: Floats, y: Floats) -> Mask:
        """Whether each cell has a place in it or close by, or a building in it."""
        found = self._places.merged.tally(x, y, self.size, self.radii[:1]).sum(axis=(1, 2))
        if "buildings" in self._inputs:
            found += self._buildings.marks.tally(x, y, self.size, []).sum(axis=(1, 2))
        return found > 0

    def lacks(self, source: str, x: Floats, y: Floats) -> Mask:
        """Whether each cell has none of an input in it or close by, as far as is quickly told."""
        if source not in ("streets", "buildings"):
            return np.ones(len(x), bool)
        marks = self._streets.roads if source == "streets" else self._buildings.marks
        bare = marks.tally(x, y, self.size, []).sum(axis=(1, 2)) == 0
        bare[bare] = marks.tally(x[bare], y[bare], 0, self.radii[:1]).sum(axis=(1, 2)) == 0
        return bare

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
        found["places inside"], found["places sides"] = evenness(self._places.merged, x, y, size)
        nearest = np.where(counts[:, 0, :1] > 0, counts[:, 0], counts[:, 1])
        known = nearest[:, self.taxonomy.depths == 1].sum(axis=1)
        known = np.divide(known, nearest[:, 0], out=np.ones(len(x)), where=nearest[:, 0] > 0)
        if "footprints" in self._inputs:
            ground = self._footprints.tally(x, y, size, self.radii[:1])
            found["footprints cover"] = self._rooted(roll_up(ground, self.taxonomy.parents))
        if "check-ins" in self._inputs:
            steps = self._activity.tally(x, y, size, self.radii[:2])
            rhythm = (steps[..., 2:] + 1) / (steps[..., 2:] + 1).sum(axis=2, keepdims=True)
            found["check-ins rhythm"] = np.dstack(
                [np.log1p(steps[..., :2] / self._areas[:3]), rhythm]
            )
        if "streets" in self._inputs:
            waves, lengths = Streets.split(self._streets.marks.tally(x, y, size, self.radii[:2]))
            alignment = np.hypot(waves[..., ::2], waves[..., 1::2])
            found["streets length"] = self._rooted(lengths)
            found["streets alignment"] = alignment / (lengths.sum(axis=2, keepdims=True) + 20)
            found["streets inside"], sides = evenness(self._streets.roads, x, y, size)
            found["streets sides"] = sides[..., :1]
        if "buildings" in self._inputs:
            ground = self._buildings.marks.tally(x, y, size, self.radii[:2])
            for name, part in zip(("size", "sprawl", "kind"), Buildings.split(ground), strict=True):
                found[f"buildings {name}"] = self._rooted(part)
        return {name: values.reshape(len(x), -1) for name, values in found.items()}, known

    def _rooted(self, sums: Floats) -> Floats:
        return np.sqrt(sums / self._areas[: sums.shape[1]])


def evenness(marks: Marks, x: Floats, y: Floats, size: float) -> list[Floats]:
    """Sums at nine points inside the cell, and at eight around it, from lowest to highest.

    They tell a shore, a park's edge or a superblock, whichever way it faces.
    """
    ring, found = size / 2 + _RING, []
    for (dx, dy), radius in (_THIRDS * size, max(50, size / 4)), (_COMPASS * ring, ring):
        sums = marks.tally((x[:, None] + dx).ravel(), (y[:, None] + dy).ravel(), 0, [radius])
        found.append(np.sqrt(np.sort(sums.reshape(len(x), len(dx), -1), axis=1)[:, ::2]))
    return found


@numba.njit(cache=True, nogil=True)
def roll_up(sums: Any, parents: Ints) -> Floats:
    """Add each node's sum to its ancestors', in place."""
    for row in sums.reshape(-1, len(parents)):
        for node in range(len(parents) - 1, 0, -1):
            row[parents[node]] += row[node]
    return sums


def _mix(counts: Floats, rarity: Floats) -> Floats:
    """Square roots of the nodes' IDF-weighted shares, so that distances are Hellinger's."""
    weighted = counts * rarity
    weighted *= 1 / np.maximum(weighted.sum(axis=1, keepdims=True), 1e-12)
    return np.sqrt(weighted, out=weighted)
