"""The review list: cells where a held-out prediction confidently disagrees with the label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from landpulse_classifier.features.ground import ground_cover
from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.land_uses import GROUND, counterpart

__all__ = ["Doubts"]

CONFIDENT = 0.6
_BORNE_OUT = 1 / 3  # of a cell, under mapped ground of its label's class


@dataclass(frozen=True)
class Doubts:
    """The surest first."""

    cells: Cells
    official: Ints
    predicted: Ints
    confidence: Floats

    @classmethod
    def of(
        cls, city: City, cells: Cells, labels: Ints, classes: list[str], held_out: Floats
    ) -> Self:
        """The model is not shown mapped ground, so it casts no doubt on a lake or a campus."""
        chosen, confidence = held_out.argmax(axis=1), held_out.max(axis=1).round(4)
        rows = np.flatnonzero((chosen != labels) & (confidence >= CONFIDENT))
        holds = np.array(
            [[counterpart(kind, classes) == one for one in classes] for kind in GROUND]
        )
        own = (ground_cover(city, cells[rows]) * holds[:, labels[rows]].T).sum(axis=1)
        rows = rows[own < _BORNE_OUT]
        rows = rows[np.argsort(-confidence[rows], kind="stable")]
        return cls(cells[rows], labels[rows], chosen[rows], confidence[rows])

    def named(self, classes: list[str]) -> pl.DataFrame:
        names = pl.Series(classes)
        return pl.DataFrame(
            {
                "cell": self.cells,
                "official": names.gather(self.official),
                "predicted": names.gather(self.predicted),
                "confidence": self.confidence,
            }
        )
