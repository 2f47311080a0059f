"""Labelled cells with their evidence: what models learn from and are judged on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from landpulse_classifier.features.evidence import Concepts, Evidence
from landpulse_classifier.features.surroundings import Surroundings
from landpulse_classifier.names import DEFAULT_MODEL
from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.city import City
from landpulse_shared.errors import InputError, TooLarge, TooLittleData
from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["Describer", "Examples"]

Describer = Concepts | Surroundings

MIN_CELLS, MAX_CLASSES = 10, 50


@dataclass(frozen=True)
class Examples:
    grid: Grid
    describer: Describer
    classes: list[str]
    cells: Cells  # sorted
    labels: Ints
    shares: Floats  # of each class in the cell's labelled area
    evidence: Evidence

    @classmethod
    def of(cls, city: City, labelled: pl.DataFrame, name: str) -> Self:
        """Every cell of `labelled`, as the model of this name sees it."""
        labelled = labelled.drop_nulls("land_use").sort("cell")
        cells, classes = labelled["cell"].to_numpy(), sorted(labelled["land_use"].unique())
        if labelled["cell"].is_duplicated().any():
            raise InputError("a cell has more than one label")
        if len(classes) > MAX_CLASSES:
            raise TooLarge(
                f"the labels have {len(classes):,} classes, and the limit is {MAX_CLASSES}; "
                "check --label-column, or merge classes with --label-map"
            )
        _require(len(cells), classes)
        describer = (Surroundings if name == DEFAULT_MODEL else Concepts).fit(city, cells)
        labels = labelled["land_use"].cast(pl.Enum(classes)).to_physical().to_numpy().astype(int)
        shares = (
            _shares(labelled, classes) if "shares" in labelled else np.eye(len(classes))[labels]
        )
        found = cls(
            city.grid, describer, classes, cells, labels, shares, describer.describe(city, cells)
        )
        present = labels[found.evidence.present]
        _require(len(present), [classes[label] for label in np.unique(present)])
        if not found.evidence.vectors.any():
            raise TooLittleData("every labelled cell looks the same; give more places or labels")
        return found

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Ints) -> "Examples":
        arrays = self.cells[rows], self.labels[rows], self.shares[rows]
        return Examples(self.grid, self.describer, self.classes, *arrays, self.evidence[rows])

    def usable(self, rows: Ints) -> "Examples":
        """Those of `rows` that have evidence."""
        return self[rows[self.evidence.present[rows]]]


def _require(cells: int, classes: list[str]) -> None:
    if cells < MIN_CELLS:
        raise TooLittleData(
            f"only {cells} cells have both a label and something to learn from, and training needs "
            f"{MIN_CELLS}; check that the labels cover the places, or use a smaller --cell-size"
        )
    if len(classes) < 2:
        raise TooLittleData(
            f"every labelled cell is {classes[0]!r}, and training needs two classes; "
            "give more labels, or use a smaller --cell-size"
        )


def _shares(labelled: pl.DataFrame, classes: list[str]) -> Floats:
    """Classes that lead in no cell are left out."""
    parts = labelled.select("shares").with_row_index().explode("shares").unnest("shares")
    parts = parts.with_columns(pl.col("land_use").cast(pl.Enum(classes), strict=False)).drop_nulls()
    shares = np.zeros((labelled.height, len(classes)))
    shares[parts["index"].to_numpy(), parts["land_use"].to_physical().to_numpy()] = parts["share"]
    return shares / shares.sum(axis=1, keepdims=True)
