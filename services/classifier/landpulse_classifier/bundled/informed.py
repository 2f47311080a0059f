"""Describes a cell by its surroundings, and by what the bundled model makes of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from landpulse_classifier.bundled.model import BundledModel
from landpulse_classifier.features.evidence import Evidence, Mask
from landpulse_classifier.features.surroundings import Surroundings
from landpulse_classifier.trees.geotrees import Taxonomy
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.land_uses import CLASSES

__all__ = ["Informed"]


@dataclass(frozen=True)
class Informed:
    """A vector ends with the bundled model's log-probabilities."""

    local: Surroundings
    bundled: BundledModel

    @property
    def taxonomy(self) -> Taxonomy:
        return self.local.taxonomy

    @property
    def cell_size(self) -> float:
        return self.local.cell_size

    @property
    def inputs(self) -> list[str]:
        return list(self.local.inputs)

    @property
    def reach(self) -> float:
        return max(self.local.reach, self.bundled.reach)

    @cached_property
    def weights(self) -> Floats:
        return np.append(self.local.weights, np.zeros(len(CLASSES)))

    def columns_of(self, source: str) -> Mask:
        return np.append(self.local.columns_of(source), np.zeros(len(CLASSES), bool))

    def describe(self, city: City, cells: Cells) -> Evidence:
        evidence = self.local.describe(city, cells)
        general = np.zeros((len(cells), len(CLASSES)), np.float32)
        general[evidence.present] = self.bundled.vectors(city, cells[evidence.present])
        return replace(evidence, vectors=np.hstack([evidence.vectors, general]))
