"""The review list: cells where a held-out prediction confidently disagrees with the label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.grid import Cells, Floats

__all__ = ["Doubts"]

CONFIDENT = 0.6


@dataclass(frozen=True)
class Doubts:
    """The surest first."""

    cells: Cells
    official: Ints
    predicted: Ints
    confidence: Floats

    @classmethod
    def of(cls, cells: Cells, labels: Ints, held_out: Floats) -> Self:
        chosen, confidence = held_out.argmax(axis=1), held_out.max(axis=1).round(4)
        rows = np.flatnonzero((chosen != labels) & (confidence >= CONFIDENT))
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
