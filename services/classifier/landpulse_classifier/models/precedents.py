"""The labelled cells that a model keeps, to show those most like another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from landpulse_classifier.features.evidence import Evidence
from landpulse_classifier.features.examples import Examples, Weighted
from landpulse_classifier.learners.machines import Kernel, Machine
from landpulse_classifier.trees.geotrees import GeoTrees, Ints
from landpulse_classifier.trees.kernels import TreeKernel
from landpulse_shared.grid import Cells, cell_names

__all__ = ["Precedents", "Reasons"]

Reasons = list[dict[str, Any]]
_SIMILAR = 5
_MAX_PRECEDENTS, _AXES = 20_000, 32


@dataclass(frozen=True)
class Precedents:
    """Labelled cells in brief, to compare others with."""

    cells: Cells
    labels: Ints
    kernel: Kernel
    trees: GeoTrees
    points: np.ndarray

    @classmethod
    def of(cls, examples: Examples) -> Self:
        kept = examples[np.arange(0, len(examples), len(examples) // _MAX_PRECEDENTS + 1)]
        describer, evidence = kept.describer, kept.evidence
        weights, tree_weight = np.ones(evidence.vectors.shape[1]), 1.0
        if isinstance(describer, Weighted):
            weights, tree_weight = describer.weights * ~describer.columns_of("check-ins"), 0.25
        axes = evidence.main_axes(weights, _AXES)
        kernel = Kernel(TreeKernel("ptk"), "rbf", gamma=0.5, tree_weight=tree_weight, axes=axes)
        points = kernel.points(evidence).astype(np.float32)
        return cls(kept.cells, kept.labels, kernel, evidence.trees, points)

    @cached_property
    def _machine(self) -> Machine:
        points = self.points.astype(np.float64)
        return Machine(self.kernel, self.trees, points, np.empty((0, 0)), np.empty(0))

    def most_like(self, evidence: Evidence, cell: int, classes: list[str]) -> Reasons:
        likeness = self._machine.similarities(evidence)[0] / (1 + self.kernel.tree_weight)
        rows = np.argsort(-likeness, kind="stable")[: _SIMILAR + 1]
        rows = rows[self.cells[rows] != cell][:_SIMILAR]
        return [
            {
                "cell_id": name,
                "land_use": classes[self.labels[row]],
                "similarity": round(float(likeness[row]), 4),
            }
            for name, row in zip(cell_names(self.cells[rows]), rows, strict=True)
        ]
