"""Judging models on cells that they never saw (section 5)."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from landpulse_classifier.features.evidence import Mask
from landpulse_classifier.features.examples import MIN_CELLS
from landpulse_classifier.learners.metrics import by_class, confusion, figures
from landpulse_classifier.learners.splits import block_folds, paper_split, random_folds
from landpulse_classifier.models.training import cells_of_map, examples_for, fit
from landpulse_classifier.names import BUNDLED_MODEL, DEFAULT_MODEL, LOCAL_MODEL, check_model_name
from landpulse_classifier.trees.geotrees import Ints
from landpulse_shared.city import City
from landpulse_shared.errors import InputError, TooLittleData
from landpulse_shared.grid import Cells, Floats, Grid
from landpulse_shared.progress import Progress, silent

__all__ = ["Trial", "at_size", "evaluate", "folds_of"]

FOLDS = 5


@dataclass(frozen=True)
class Trial:
    """One model's predictions, with a row for each time that a cell with evidence was held out."""

    classes: list[str]
    cells: Cells
    labels: Ints
    placed: Mask  # whether the cell holds a place; models are compared on those that do
    repeat: Ints
    fold: Ints
    probabilities: Floats
    # How many cells hold a place, a building or a label.
    map_cells: int | None = field(default=None, kw_only=True)

    def summary(self, districts: pl.Series | None = None) -> dict[str, Any]:
        """The figures, for JSON. `districts` names the district of each row."""
        chosen = self.probabilities[self.placed].argmax(axis=1)
        of_classes = by_class(self.labels[self.placed], chosen, range(len(self.classes)))
        per_fold = [self._figures(part) for part in self._parts(self.placed, self.fold)]
        per_class = {name: values.round(4).tolist() for name, values in of_classes.items()}
        found = self._mean(self.placed) | {
            "share_of_map": self.map_cells and round(self._count(self.placed) / self.map_cells, 4),
            "spread": {n: round(float(np.std([f[n] for f in per_fold])), 4) for n in per_fold[0]},
            "classes": {
                name: {"cells": self._count(self.placed & (self.labels == n))}
                | {figure: values[n] for figure, values in per_class.items()}
                for n, name in enumerate(self.classes)
            },
            "confusion": self.confusion().tolist(),
            "without_places": None if self.placed.all() else self._mean(~self.placed),
        }
        if districts is not None:
            found["districts"] = {
                name: self._mean(self.placed & districts.eq_missing(name).to_numpy())
                for name in districts.filter(self.placed).drop_nulls().unique().sort()
            }
        return found

    def by_cell(self) -> "Trial":
        """One row for each cell, with its mean probabilities."""
        cells, first, cell = np.unique(self.cells, return_index=True, return_inverse=True)
        sums = np.zeros((len(cells), len(self.classes)))
        np.add.at(sums, cell, self.probabilities)
        rest = (column[first] for column in (self.labels, self.placed, self.repeat, self.fold))
        return Trial(self.classes, cells, *rest, sums / sums.sum(axis=1, keepdims=True))  # type: ignore[arg-type, call-arg]

    def confusion(self) -> Ints:
        """Each cell that holds a place counts once, however often it was held out."""
        once = self.by_cell()
        chosen = once.probabilities[once.placed].argmax(axis=1)
        return confusion(once.labels[once.placed], chosen, len(self.classes))

    def _mean(self, rows: Mask) -> dict[str, Any]:
        """Each repeat's folds are pooled, and the repeats averaged."""
        each = [self._figures(part) for part in self._parts(rows, self.repeat)]
        means = {name: round(float(np.mean([f[name] for f in each])), 4) for name in each[0]}
        return means | {"cells": self._count(rows)}

    def _count(self, rows: Mask) -> int:
        return len(np.unique(self.cells[rows]))

    def _figures(self, rows: Mask) -> dict[str, float]:
        return figures(self.labels[rows], self.probabilities[rows])

    @staticmethod
    def _parts(rows: Mask, groups: Ints) -> list[Mask]:
        return [rows & (groups == group) for group in np.unique(groups[rows])]


def at_size(city: City, size: float) -> City:
    """The same city on a grid of another cell size."""
    grid = city.grid.resized(size)
    cells = grid.cells_at(city.places["x"], city.places["y"])
    return replace(city, grid=grid, places=city.places.with_columns(cell=cells))


def folds_of(cells: Cells, grid: Grid, split: str, seed: int) -> list[tuple[Ints, Any, Ints]]:
    """Rows to train on, to validate on (if the split sets some aside) and to test on."""
    if split == "paper":
        training, validation, test = paper_split(len(cells), seed)
        return [(training, validation, test)]
    if split == "random":
        return [(rest, None, held) for rest, held in random_folds(len(cells), FOLDS, seed)]
    if split == "blocks":
        return [(rest, None, held) for rest, held in block_folds(cells, grid, FOLDS, seed)]
    raise InputError(f"{split!r} is not a split: use random, blocks or paper")


def evaluate(
    city: City,
    labelled: pl.DataFrame,
    name: str = DEFAULT_MODEL,
    split: str = "blocks",
    seeds: range = range(1),
    progress: Progress = silent,
    own_classes: bool = True,
) -> Trial:
    """Train, tune and calibrate afresh for every fold of every seed.

    The folds depend only on `labelled`, `split` and the seed, so every model gets the same.
    """
    check_model_name(name)
    examples = examples_for(name, city, labelled, own_classes)
    if (placed := (examples.evidence.places > 0).sum()) < MIN_CELLS:
        raise TooLittleData(f"only {placed} labelled cells hold a place; {MIN_CELLS} are needed")
    folds = [(s, *f) for s in seeds for f in folds_of(examples.cells, city.grid, split, s)]
    rows = []
    for number, (seed, training, validation, test) in enumerate(folds):
        progress(f"{name} at {city.grid.size:g} m: fold {number + 1} of {len(folds)}")
        known, aside = examples.usable(training), None
        if validation is not None and name not in (DEFAULT_MODEL, BUNDLED_MODEL, LOCAL_MODEL):
            known = examples.usable(np.union1d(training, validation))
            aside = np.flatnonzero(np.isin(known.cells, examples.cells[validation]))
        if len(known) < 2 or (aside is not None and not 0 < len(aside) < len(known)):
            raise TooLittleData(f"too few labelled cells hold a place for the {split} split")
        held = examples.usable(test)
        chances = fit(name, known, seed, validation=aside).probabilities(held.evidence)
        tags = np.full(len(held), seed), np.full(len(held), number)
        rows.append((held.cells, held.labels, held.evidence.places > 0, *tags, chances))
    columns = map(np.concatenate, zip(*rows, strict=True))
    trial = Trial(examples.classes, *columns, map_cells=cells_of_map(city, labelled))
    if not trial.placed.any():
        raise TooLittleData(f"no test cell of the {split} split holds a place")
    return trial
