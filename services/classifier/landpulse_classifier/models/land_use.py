"""A trained land-use model: what is served, saved and loaded."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from landpulse_classifier.features.evidence import Concepts, Evidence
from landpulse_classifier.features.examples import Describer
from landpulse_classifier.features.surroundings import Group, Surroundings
from landpulse_classifier.learners.boosting import Trees
from landpulse_classifier.learners.calibration import probabilities_of
from landpulse_classifier.learners.context import Blend
from landpulse_classifier.learners.machines import Kernel, Machine
from landpulse_classifier.learners.paper import Boosted, Linear
from landpulse_classifier.models.precedents import Precedents
from landpulse_classifier.models.review import Doubts
from landpulse_classifier.models.storage import freeze, thaw
from landpulse_classifier.trees.geotrees import GeoTrees, Taxonomy
from landpulse_classifier.trees.kernels import TreeKernel
from landpulse_shared.activity import DAYPARTS
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.city import PLACES, City
from landpulse_shared.errors import Conflict
from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["LandUseModel", "Scorer"]

Scorer = Blend | Boosted | Linear | Machine


@dataclass(frozen=True)
class LandUseModel:
    name: str
    classes: list[str]
    describer: Describer
    scorer: Scorer
    sharpness: float
    quality: dict[str, Any]  # cross-validated figures
    doubts: Doubts
    precedents: Precedents

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        describers = Concepts, Surroundings, Group, Taxonomy, GeoTrees
        scorers = Blend, Boosted, Linear, Machine, Kernel, TreeKernel, Trees
        return thaw(data, (cls, Doubts, Precedents, *describers, *scorers), cls._rehearse)

    def _rehearse(self) -> None:
        """Label one made-up cell, so that parts which do not fit fail now and not on a live map."""
        grid = Grid("EPSG:32631", self.cell_size, 3, 0)
        cells = grid.cells_at([1], [1])
        place = {
            "x": 1,
            "y": 1,
            "cell": cells[0],
            "category": "?",
            "visitor_step": 0,
            "rhythm": [0] * len(DAYPARTS),
        }
        self.predict(City(grid, pl.DataFrame([place], PLACES)), cells)
        self.doubts.named(self.classes)

    def to_bytes(self) -> bytes:
        return freeze(self)

    @property
    def cell_size(self) -> float:
        return self.describer.cell_size

    @property
    def reach(self) -> float:
        """Metres from a cell's centre within which anything can affect its result."""
        return self.describer.reach

    @property
    def uses_activity(self) -> bool:
        return isinstance(self.scorer, Blend) and self.scorer.uses_activity

    @property
    def inputs(self) -> list[str]:
        """What it learnt from besides places, and expects of any map that it is loaded into."""
        offered = self.describer.inputs if isinstance(self.describer, Surroundings) else {}
        return sorted(name for name in offered if name != "check-ins" or self.uses_activity)

    def knows(self, categories: pl.Series) -> float:
        """The share of some places whose top category it was trained on."""
        tops = [path[0] for path in self.describer.taxonomy.paths if len(path) == 1]
        known = categories.str.split(SEPARATOR).list.first().is_in(tops)
        return float(known.sum() / len(known)) if len(known) else 1.0

    @property
    def review(self) -> pl.DataFrame:
        return self.doubts.named(self.classes)

    def describe(self, city: City, cells: Cells) -> Evidence:
        if city.grid.size != self.cell_size:
            raise Conflict(
                f"the model is for cells of {self.cell_size:g} m, not {city.grid.size:g} m"
            )
        return self.describer.describe(city, cells)

    def probabilities(self, evidence: Evidence) -> Floats:
        return probabilities_of(self.scorer.scores(evidence), self.sharpness, evidence.familiar)

    def predict(self, city: City, cells: Cells) -> pl.DataFrame:
        """`land_use`, its confidence and all `probabilities`, for the cells with evidence."""
        cells = np.asarray(cells, np.int64)
        evidence = self.describe(city, cells)
        rows = np.flatnonzero(evidence.present)
        chances = self.probabilities(evidence[rows])
        rounded = chances.round(4)
        by_class = pl.DataFrame(dict(zip(self.classes, rounded.T, strict=True)))
        return pl.DataFrame(
            {
                "cell": cells[rows],
                "land_use": pl.Series(self.classes).gather(chances.argmax(axis=1)),
                "land_use_confidence": rounded.max(axis=1),
                "probabilities": by_class.to_struct(),
            }
        )
