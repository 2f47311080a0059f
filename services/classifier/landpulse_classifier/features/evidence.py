"""What a model sees of cells: their Geo-Trees and a vector each. Here, the paper's vector."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from landpulse_classifier.features.places import Places
from landpulse_classifier.trees.geotrees import GeoTrees, Ints, Taxonomy
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats

__all__ = ["Concepts", "Evidence", "Mask", "Singles", "batches"]

Mask = NDArray[np.bool_]
Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Evidence:
    trees: GeoTrees
    vectors: Singles
    places: Ints  # how many each cell holds
    present: Mask  # whether there is anything to go on
    familiar: Floats  # 1, down to 0 for a cell that is like none in training

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: Ints) -> "Evidence":
        arrays = self.vectors, self.places, self.present, self.familiar
        return Evidence(self.trees[rows], *(array[rows] for array in arrays))  # type: ignore[arg-type]

    def main_axes(self, weights: Floats, count: int) -> Floats:
        """The principal axes of the weighted vectors, scaled to a total variance of 1."""
        scale = np.sqrt(weights)
        sample = self.vectors[:: len(self) // 10_000 + 1] * scale
        sample -= sample.mean(axis=0)
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        return scale[:, None] * axes[:, -count:] / np.sqrt(max(variances.sum(), 1e-12))

    @classmethod
    def of_runs(cls, taxonomy: Taxonomy, offsets: Ints, nodes: Ints) -> Self:
        """Section 4: each run of places as a Geo-Tree and a bag of concepts, on a log scale."""
        counts, places = taxonomy.count_tops(offsets, nodes), np.diff(offsets)
        known = counts.sum(axis=1) / np.maximum(places, 1)
        return cls(taxonomy.grow(offsets, nodes), np.log1p(counts), places, places > 0, known)


@dataclass(frozen=True)
class Concepts:
    """Describes a cell by its own places alone, as the paper does."""

    taxonomy: Taxonomy
    cell_size: float

    @classmethod
    def fit(cls, city: City, cells: Cells) -> Self:
        inside = city.places["category"].filter(np.isin(city.places["cell"].to_numpy(), cells))
        return cls(Taxonomy.of(inside.unique()), city.grid.size)

    @property
    def reach(self) -> float:
        """To the cell's corners."""
        return self.cell_size / 2**0.5

    @property
    def inputs(self) -> list[str]:
        return []

    def describe(self, city: City, cells: Cells) -> Evidence:
        places = Places.of(city)
        offsets, rows = places.in_cells(cells)
        return Evidence.of_runs(self.taxonomy, offsets, places.nodes(self.taxonomy)[rows])


def batches(rows: Ints, size: int) -> Iterator[Ints]:
    return (rows[first : first + size] for first in range(0, len(rows), size))
