"""Labelled cells with their evidence: what models learn from and are judged on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np
import polars as pl

from landpulse_classifier.features.evidence import Evidence, Mask
from landpulse_classifier.features.ground import hidden
from landpulse_classifier.trees.geotrees import Ints, Taxonomy
from landpulse_shared.city import City
from landpulse_shared.errors import InputError, TooLarge, TooLittleData
from landpulse_shared.grid import Cells, Floats, Grid

__all__ = ["Describer", "Examples", "Weighted", "shares_of"]

MIN_CELLS, MAX_CLASSES = 10, 50


class Describer(Protocol):
    @property
    def taxonomy(self) -> Taxonomy: ...
    @property
    def cell_size(self) -> float: ...
    @property
    def reach(self) -> float: ...
    @property
    def inputs(self) -> Iterable[str]: ...
    def describe(self, city: City, cells: Cells) -> Evidence: ...


@runtime_checkable
class Weighted(Protocol):
    """A describer whose vectors mix several inputs."""

    @property
    def weights(self) -> Floats: ...
    def columns_of(self, source: str) -> Mask: ...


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
    def of(
        cls,
        city: City,
        labelled: pl.DataFrame,
        fit_describer: Callable[[City, Cells], Describer],
        classes: Sequence[str] = (),
    ) -> Self:
        """Every cell of `labelled`, with the mapped ground hidden. `classes` may have no cell."""
        city, labelled = hidden(city), labelled.drop_nulls("land_use").sort("cell")
        cells, found_classes = labelled["cell"].to_numpy(), sorted(labelled["land_use"].unique())
        classes = sorted({*classes, *found_classes})
        if labelled["cell"].is_duplicated().any():
            raise InputError("a cell has more than one label")
        if len(classes) > MAX_CLASSES:
            raise TooLarge(
                f"the labels have {len(classes):,} classes, and the limit is {MAX_CLASSES}; "
                "check --label-column, or merge classes with --label-map"
            )
        _require(len(cells), found_classes)
        describer = fit_describer(city, cells)
        labels = labelled["land_use"].cast(pl.Enum(classes)).to_physical().to_numpy().astype(int)
        shares = shares_of(labelled, classes)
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


def shares_of(labelled: pl.DataFrame, classes: Sequence[str]) -> Floats:
    """Each row's shares among `classes` alone, or 0 if it has none of them."""
    parts = labelled.select("land_use", share=1.0).with_row_index()
    if "shares" in labelled:
        parts = labelled.select("shares").with_row_index().explode("shares").unnest("shares")
    parts = parts.with_columns(pl.col("land_use").cast(pl.Enum(classes), strict=False)).drop_nulls()
    shares = np.zeros((labelled.height, len(classes)))
    shares[parts["index"].to_numpy(), parts["land_use"].to_physical().to_numpy()] = parts["share"]
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
