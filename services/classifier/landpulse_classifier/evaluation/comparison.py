"""Several models at several cell sizes, side by side (section 5.2)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.evaluation.trials import Trial, at_size, evaluate
from landpulse_classifier.features.labels import has_own_classes, label_cells
from landpulse_classifier.models.review import Doubts
from landpulse_classifier.names import DEFAULT_MODEL
from landpulse_shared.city import City, Layer
from landpulse_shared.grid import Cells, Grid
from landpulse_shared.progress import Progress, silent

__all__ = ["Comparison", "Sheet"]

Sheet = tuple[str, list[list[str]]]  # a title, and rows of which the first is the header

_MEASURES = {
    "accuracy": "accuracy",
    "macro_precision": "macro precision",
    "macro_recall": "macro recall",
    "macro_f1": "macro F1",
}
_SPLITS = {
    "random": "five random folds",
    "blocks": "five folds of whole blocks",
    "paper": "the paper's random 60/20/20 split",
}


@dataclass(frozen=True)
class Comparison:
    """Details are shown for the `lead` model, at the first of the cell sizes."""

    city: City
    split: str
    seeds: range
    trials: dict[Grid, dict[str, Trial]]
    districts: Layer | None = None  # polygons in grid metres, with a `name`

    @classmethod
    def run(
        cls,
        city: City,
        labels: Layer,
        models: Sequence[str],
        sizes: Sequence[float],
        split: str,
        seeds: range,
        districts: Layer | None = None,
        progress: Progress = silent,
    ) -> Self:
        trials, own_classes = {}, has_own_classes(labels)
        for size in sizes:
            sized = at_size(city, size)
            labelled = label_cells(labels, sized.grid)
            trials[sized.grid] = {
                name: evaluate(sized, labelled, name, split, seeds, progress, own_classes)
                for name in models
            }
        return cls(at_size(city, sizes[0]), split, seeds, trials, districts)

    @property
    def grid(self) -> Grid:
        return next(iter(self.trials))

    @cached_property
    def lead(self) -> str:
        """The default model if it took part, else the best."""
        found = self.figures["models"]
        best = max(found, key=lambda name: found[name]["accuracy"] + found[name]["macro_f1"])
        return DEFAULT_MODEL if DEFAULT_MODEL in found else best

    @property
    def method(self) -> str:
        repeats = f", repeated {len(self.seeds)} times" * (len(self.seeds) > 1)
        return (
            f"Tested on {_SPLITS[self.split]}{repeats}, with mapped ground hidden; "
            "± is the standard deviation over tests."
        )

    @cached_property
    def figures(self) -> dict[str, Any]:
        """For JSON. `models` repeats the first of `cell_sizes`."""
        sizes = {
            f"{grid.size:g}": {
                name: trial.summary(self._districts_of(grid, trial.cells))
                for name, trial in trials.items()
            }
            for grid, trials in self.trials.items()
        }
        return {
            "split": self.split,
            "seeds": list(self.seeds),
            "cell_size": self.grid.size,
            "models": next(iter(sizes.values())),
            "cell_sizes": sizes,
        }

    def review(self) -> pl.DataFrame:
        """The lead model's review list, from each cell's mean held-out probabilities."""
        trial = self.trials[self.grid][self.lead].by_cell()
        found = Doubts.of(self.city, trial.cells, trial.labels, trial.classes, trial.probabilities)
        return found.named(trial.classes)

    def sheets(self) -> Iterator[Sheet]:
        header = [*_MEASURES.values(), "calibration error"]
        for size, models in self.figures["cell_sizes"].items():
            rows = [[name, *_shown(found)] for name, found in models.items()]
            cells, share = (models[self.lead][name] for name in ("cells", "share_of_map"))
            yield (
                f"{cells:,} test cells of {size} m, each with a place: {share:.0%} of the map",
                [["model", *header], *rows],
            )
            for name, found in models.items():
                if rest := found["without_places"]:
                    title = f"{rest['cells']:,} more that have no place of their own"
                    yield title, [["model", *header], [name, *_shown(rest)]]
        lead, of = self.figures["models"][self.lead], f"{self.lead} at {self.grid.size:g} m"
        rows = [
            [
                name,
                f"{found['cells']:,}",
                *(f"{found[n]:.3f}" for n in ("precision", "recall", "f1")),
            ]
            for name, found in lead["classes"].items()
            if found["cells"]
        ]
        yield f"By class: {of}", [["class", "cells", "precision", "recall", "F1"], *rows]
        if "districts" in lead:
            rows = [[name, f"{f['cells']:,}", *_shown(f)] for name, f in lead["districts"].items()]
            yield f"By district: {of}", [["district", "cells", *header], *rows]

    def _districts_of(self, grid: Grid, cells: Cells) -> pl.Series | None:
        """The first district that holds each cell's centre."""
        if self.districts is None:
            return None
        centres, first = (
            shapely.points(*grid.centres(cells)),
            np.full(len(cells), len(self.districts)),
        )
        np.minimum.at(first, *self.districts.index.query(centres, "intersects"))
        return self.districts.rows["name"].extend_constant(None, 1).gather(first)


def _shown(found: dict[str, Any]) -> list[str]:
    spread = found.get("spread")
    values = [f"{found[n]:.3f}" + (f" ± {spread[n]:.3f}" if spread else "") for n in _MEASURES]
    return [*values, f"{found['calibration_error']:.3f}"]
