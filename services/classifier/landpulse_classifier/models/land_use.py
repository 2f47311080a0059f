"""A trained land-use model: what is served, saved and loaded."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import softmax

from landpulse_classifier.bundled.files import PARTS
from landpulse_classifier.bundled.informed import Informed
from landpulse_classifier.bundled.model import BundledModel
from landpulse_classifier.features.caching import remembered
from landpulse_classifier.features.evidence import Concepts, Evidence
from landpulse_classifier.features.examples import Describer
from landpulse_classifier.features.ground import hidden
from landpulse_classifier.features.labels import NO_LABELS
from landpulse_classifier.features.surroundings import Group, Surroundings
from landpulse_classifier.learners.boosting import Trees
from landpulse_classifier.learners.calibration import doubted
from landpulse_classifier.learners.carrying import Carried, general_of
from landpulse_classifier.learners.context import Blend
from landpulse_classifier.learners.machines import Kernel, Machine
from landpulse_classifier.learners.paper import Boosted, Linear
from landpulse_classifier.models.mapped_ground import Beneath, Estimate, with_ground
from landpulse_classifier.models.precedents import Precedents
from landpulse_classifier.models.review import Doubts
from landpulse_classifier.storage import freeze, thaw
from landpulse_classifier.trees.geotrees import GeoTrees
from landpulse_classifier.trees.kernels import TreeKernel
from landpulse_shared.activity import DAYPARTS
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.city import PLACES, City
from landpulse_shared.errors import Conflict
from landpulse_shared.grid import Cells, Floats, Grid
from landpulse_shared.land_uses import mix_of
from landpulse_shared.results.rows import rows_for

__all__ = ["LandUseModel", "Scorer"]

Scorer = Blend | Boosted | Carried | Linear | Machine
_SUREST = 8  # the power of the shares that gives probabilities, where the whole cell is mapped


@dataclass(frozen=True)
class LandUseModel:
    name: str
    classes: list[str]
    describer: Describer
    scorer: Scorer
    sharpness: float
    quality: dict[str, Any]  # cross-validated figures
    doubts: Doubts
    precedents: Precedents | None  # the bundled model has no cells of this map
    softness: float = 1.0  # the power of the probabilities that gives shares of area
    # The class that holds each kind of mapped ground. A model of format 1 knows nothing of ground.
    ground: dict[str, str | None] | None = None
    mapped: float = 1.0  # below 1, the bundled model has a say on unlabelled land

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        describers = Concepts, Surroundings, Group, GeoTrees, Informed, *PARTS
        scorers = Blend, Boosted, Carried, Linear, Machine, Kernel, TreeKernel, Trees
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
        offered = self.describer.inputs
        return sorted(name for name in offered if name != "check-ins" or self.uses_activity)

    def knows(self, categories: pl.Series) -> float:
        """The share of some places whose top category it was trained on."""
        if isinstance(self.describer, BundledModel):
            return 1.0  # it translates them, and is unsure of those that it cannot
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
        return self.describer.describe(city if self.ground is None else hidden(city), cells)

    def estimate(
        self, cells: Cells, evidence: Evidence, beneath: Beneath, given: pl.DataFrame
    ) -> tuple[Estimate, Floats]:
        """Each class's share of each cell, and its probability of being the largest."""
        rows, scores = np.flatnonzero(evidence.present), np.zeros((len(cells), len(self.classes)))
        scores[rows] = self.sharpness * self.scorer.scores(evidence[rows])
        shares = softmax(self.softness * scores, axis=1)
        found = Estimate(shares, evidence.present, evidence.familiar, np.ones(len(cells)))
        if self.ground is not None:
            general = (general_of(evidence), self.mapped) if self.mapped < 1 else None
            labels = _of(cells, given)
            found = with_ground(found, beneath, self.classes, self.ground, labels, general)
        # Only the part that the model guessed leaves room for another class to be the largest.
        power = 1 / np.maximum(self.softness * found.guessed, 1 / _SUREST)
        chances = softmax(power[:, None] * np.log(np.maximum(found.shares, 1e-300)), axis=1)
        return found, doubted(chances, found.trust)

    def predict(self, city: City, cells: Cells, given: pl.DataFrame = NO_LABELS) -> pl.DataFrame:
        """The results of the cells that have a land use, or a label among those `given`."""
        cells = np.asarray(cells, np.int64)
        found, chances = self.estimate(
            cells, self.describe(city, cells), Beneath.of(city, cells), given
        )
        labels = _of(cells, given)["land_use"]
        kept = np.flatnonzero(found.known | labels.is_not_null().to_numpy())
        chances, shares = chances[kept], found.shares[kept]

        def by_class(values: Floats) -> pl.Series:
            return pl.DataFrame(dict(zip(self.classes, values.round(4).T, strict=True))).to_struct()

        results = pl.DataFrame(
            {
                "land_use": pl.Series(self.classes).gather(chances.argmax(axis=1)),
                "land_use_confidence": chances.round(4).max(axis=1),
                "land_use_mix": mix_of(shares).round(4),
                "probabilities": by_class(chances),
                "shares": by_class(shares),
            }
        )
        if not (known := found.known[kept]).all():
            results = results.select(pl.when(pl.Series(known)).then(pl.all()).name.keep())
        given_column = labels.gather(kept).alias("land_use_given")
        return pl.DataFrame([pl.Series("cell", cells[kept]), *results, given_column])


def _of(cells: Cells, given: pl.DataFrame) -> pl.DataFrame:
    return rows_for(cells, remembered(_by_cell, given))


def _by_cell(given: pl.DataFrame, _: None) -> pl.DataFrame:
    return given.sort("cell").rechunk()
