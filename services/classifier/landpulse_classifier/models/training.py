"""Training: tune, fit, calibrate, and keep what the held-out predictions tell."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from landpulse_classifier.features.evidence import Evidence
from landpulse_classifier.features.examples import Examples
from landpulse_classifier.learners.calibration import fit_sharpness, probabilities_of
from landpulse_classifier.learners.context import fit_context
from landpulse_classifier.learners.metrics import figures
from landpulse_classifier.learners.paper import Settings, fit_named, tune
from landpulse_classifier.learners.splits import block_folds, block_side
from landpulse_classifier.models.land_use import LandUseModel, Scorer
from landpulse_classifier.models.precedents import Precedents
from landpulse_classifier.models.review import Doubts
from landpulse_classifier.names import DEFAULT_MODEL, check_model_name
from landpulse_shared.city import City
from landpulse_shared.grid import Floats
from landpulse_shared.progress import Progress, silent

__all__ = ["Fitted", "check_model_name", "fit", "train"]

_TUNING_FOLDS = 3


class Fitted(NamedTuple):
    scorer: Scorer
    sharpness: float
    settings: Settings
    held_out: Floats  # the probabilities of the cells that it was calibrated on

    def probabilities(self, evidence: Evidence) -> Floats:
        return probabilities_of(self.scorer.scores(evidence), self.sharpness, evidence.familiar)


def train(
    city: City, labelled: pl.DataFrame, name: str = DEFAULT_MODEL, progress: Progress = silent
) -> LandUseModel:
    """A model of what `label_cells` found. The same input always gives the same model."""
    check_model_name(name)
    progress(f"describing {labelled.height:,} labelled cells")
    examples = Examples.of(city, labelled, name)
    examples = examples.usable(np.arange(len(examples)))
    fitted = fit(name, examples, seed=0, progress=progress)
    return LandUseModel(
        name,
        examples.classes,
        examples.describer,
        fitted.scorer,
        fitted.sharpness,
        _quality(examples, fitted),
        Doubts.of(examples.cells, examples.labels, fitted.held_out),
        Precedents.of(examples),
    )


def fit(
    name: str, examples: Examples, seed: int, progress: Progress = silent, validation: Any = None
) -> Fitted:
    """Fit and calibrate on `examples` alone, holding out blocks of them.

    The paper's models may be given `validation` rows to hold out instead, and never train on those.
    """
    rows = judged = np.arange(len(examples))
    scorer: Scorer
    settings: Settings = {}
    if name == DEFAULT_MODEL:
        scorer, scores = fit_context(examples, seed, progress)
    else:
        progress(f"tuning {name}")
        if validation is None:
            splits = block_folds(examples.cells, examples.grid, _TUNING_FOLDS, seed)
        else:
            rows, judged = np.setdiff1d(rows, validation), validation
            splits = [(rows, judged)]
        settings, scores = tune(name, examples, splits)
        scorer = fit_named(name, settings, examples[rows])
    sharpness = fit_sharpness(scores[judged], examples.labels[judged])
    chances = probabilities_of(scores[judged], sharpness, examples.evidence.familiar[judged])
    return Fitted(scorer, sharpness, settings, chances)


def _quality(examples: Examples, fitted: Fitted) -> dict[str, Any]:
    """Figures for the cells with a place, on which models are compared, and for the others."""

    def of(chosen: Any) -> dict[str, Any]:
        found = figures(examples.labels[chosen], fitted.held_out[chosen])
        return {"cells": int(chosen.sum()), **{n: round(v, 4) for n, v in found.items()}}

    placed = examples.evidence.places > 0
    side = block_side(examples.cells, examples.grid)
    return {
        **of(placed if placed.any() else ~placed),
        "without_places": None if placed.all() else of(~placed),
        "validation": f"held-out blocks of {side:g} m",
        "settings": fitted.settings,
    }
