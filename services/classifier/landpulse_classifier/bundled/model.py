"""The bundled model: predictors that turn a window's measurements into Landpulse's classes."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from landpulse_classifier.bundled.windows import FURTHEST, Windows
from landpulse_classifier.features.evidence import Evidence, Mask, Singles
from landpulse_classifier.features.point_sums import compact_batches
from landpulse_classifier.learners.boosting import Trees
from landpulse_classifier.learners.network import Network
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats, distinct
from landpulse_shared.land_uses import CLASSES

__all__ = [
    "INPUTS",
    "BundledModel",
    "Member",
    "Predictor",
    "columns_for",
    "extent_of",
    "usual_places",
]

# What each of a member's three predictors does without.
INPUTS = {
    "places": ("streets", "buildings", "footprints"),
    "streets": ("buildings", "footprints"),
    "buildings": (),
}
_SMALLEST, _LARGEST = 60.0, 280.0  # metres along a window; a larger cell is divided
_SAMPLE, _IMAGINED = 600, 20  # cells that give a map's usual places, and those of a usual map
_TREES, _TEMPERED = 0.55, 0.8  # the trees' part in a prediction; a network is too sure of itself
_CHUNK = 256


@dataclass(frozen=True)
class Predictor:
    """A network and boosted trees. In a new city they err in different ways."""

    network: Network
    trees: Trees

    def __call__(self, vectors: Singles) -> Floats:
        network = softmax(_TEMPERED * self.network(vectors), axis=1)
        return np.log((1 - _TREES) * network + _TREES * softmax(self.trees(vectors), axis=1))


@dataclass(frozen=True)
class Member:
    """A predictor for each of `INPUTS`. None of them saw the `unseen` extracts."""

    predictors: list[Predictor]
    unseen: list[str]


@dataclass(frozen=True)
class BundledModel:
    """It describes a cell by the logarithms of its probabilities for `CLASSES`."""

    taxonomy: Taxonomy
    groups: list[list[Any]]  # the name and width of each group of measurements
    members: list[Member]
    extents: dict[str, list[float]]  # of the extracts: west, south, east and north
    sharpness: list[float]  # for each of `INPUTS`
    softness: float  # the power of the probabilities that gives shares of area
    quality: dict[str, Any]
    # The mean measurements of cells with a place. Mapping effort differs between cities far more
    # than land use does, so places are measured against these.
    usual: Floats
    cell_size: float = 200.0

    def suited_to(self, city: City) -> Self:
        """For this map's cells and mapping effort, and without the members that learnt from it."""
        west, south, east, north = extent_of(city)
        seen = {
            name
            for name, (left, bottom, right, top) in self.extents.items()
            if left <= east and west <= right and bottom <= north and south <= top
        }
        members = [member for member in self.members if seen <= set(member.unseen)]
        sized = replace(self, cell_size=city.grid.size, members=members or self.members)
        mean, count = usual_places(city, self.taxonomy, sized._side, len(self.usual))
        return replace(sized, usual=(count * mean + _IMAGINED * self.usual) / (count + _IMAGINED))

    @property
    def reach(self) -> float:
        # A street counts from the middle of its hectare.
        return FURTHEST + 71 + float(np.abs(self._offsets).max()) * 2**0.5

    @property
    def inputs(self) -> list[str]:
        return ["buildings", "footprints", "streets"]

    @property
    def _offsets(self) -> Floats:
        """From a cell's centre to those of its windows, along one side."""
        count = math.ceil(self.cell_size / _LARGEST)
        return ((np.arange(count) + 0.5) / count - 0.5) * self.cell_size

    @property
    def _side(self) -> float:
        return max(self.cell_size / len(self._offsets), _SMALLEST)

    def describe(self, city: City, cells: Cells, everywhere: bool = False) -> Evidence:
        """A cell has the mean of its windows that have evidence, or `everywhere` of them all."""
        windows, x, y, present = self._windows(city, cells, everywhere)
        familiar = (windows.familiar(x.ravel(), y.ravel()).reshape(x.shape) * present).sum(axis=1)
        counts, (offsets, rows) = present.sum(axis=1), windows.places.in_cells(cells)
        return Evidence(
            self.taxonomy.grow(offsets, windows.nodes[rows]),
            self._vectors(windows, x, y, present),
            np.diff(offsets),
            counts > 0,
            familiar / np.maximum(counts, 1),
        )

    def vectors(self, city: City, cells: Cells) -> Singles:
        """That part of `describe` alone."""
        return self._vectors(*self._windows(city, cells, False))

    def _windows(
        self, city: City, cells: Cells, everywhere: bool
    ) -> tuple[Windows, Floats, Floats, Mask]:
        """With a row for each cell: the middles of its windows, and which of them count."""
        dx, dy = (offsets.ravel() for offsets in np.meshgrid(self._offsets, self._offsets))
        cx, cy = city.grid.centres(cells)
        x, y = cx[:, None] + dx, cy[:, None] + dy
        windows = Windows(city, self.taxonomy, x, y, self._side)
        present = windows.has_evidence(x.ravel(), y.ravel()) | everywhere
        return windows, x, y, present.reshape(x.shape)

    def _vectors(self, windows: Windows, x: Floats, y: Floats, present: Mask) -> Singles:
        chances = np.zeros((x.size, len(CLASSES)))
        for rows in compact_batches(np.flatnonzero(present), x.ravel(), y.ravel(), _CHUNK):
            chances[rows] = self._chances(windows.measure(x.take(rows), y.take(rows)))
        chances = chances.reshape(*x.shape, len(CLASSES)).sum(axis=1) + 1e-6
        return np.log(chances / chances.sum(axis=1, keepdims=True)).astype(np.float32)

    def _chances(self, found: dict[str, Singles]) -> Floats:
        streets, buildings = (
            found[f"{name} loaded"][:, 0] > 0 for name in ("streets", "buildings")
        )
        chosen, chances = np.where(buildings, 2, streets), np.zeros((len(streets), len(CLASSES)))
        for number, lacking in enumerate(INPUTS.values()):
            if len(rows := np.flatnonzero(chosen == number)):
                own = np.hstack([found[n] for n, _ in self.groups if not n.startswith(lacking)])
                own = own[rows] - self.usual[~columns_for(self.groups, lacking)].astype(np.float32)
                for member in self.members:
                    scores = self.sharpness[number] * member.predictors[number](own)
                    chances[rows] += softmax(scores, axis=1) / len(self.members)
        return chances


def columns_for(groups: list[list[Any]], inputs: tuple[str, ...]) -> Mask:
    """The measurements that need any of `inputs`."""
    return np.repeat([name.startswith(inputs) for name, _ in groups], [n for _, n in groups])


def usual_places(city: City, taxonomy: Taxonomy, side: float, width: int) -> tuple[Floats, int]:
    """The mean measurements of places, with 0 for all others, and over how many windows."""
    grid = city.grid.resized(side)
    cells = distinct(grid.cells_at(city.places["x"], city.places["y"]))
    x, y = grid.centres(cells[:: len(cells) // _SAMPLE + 1])
    found = Windows(city, taxonomy, x, y, side).of_places(x, y)
    sums = [v.sum(axis=0, dtype=float) * name.startswith("places") for name, v in found.items()]
    means = np.concatenate(sums) / max(len(x), 1)
    return np.pad(means, (0, width - len(means))), len(x)


def extent_of(city: City) -> list[float]:
    """West, south, east and north of nearly all the places."""
    edges = (np.quantile(city.places[axis].to_numpy(), [0.01, 0.99]) for axis in "xy")
    return np.column_stack(city.grid.unproject(*edges)).ravel().round(4).tolist()
