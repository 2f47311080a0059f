"""Training: tune, fit, calibrate, and keep what the held-out predictions tell."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import softmax

from landpulse_classifier.bundled.files import bundled_model
from landpulse_classifier.bundled.informed import Informed
from landpulse_classifier.features.evidence import Concepts, Evidence
from landpulse_classifier.features.examples import Describer, Examples
from landpulse_classifier.features.labels import NO_LABELS
from landpulse_classifier.features.surroundings import Surroundings
from landpulse_classifier.learners.calibration import fit_sharpness, fit_softness, probabilities_of
from landpulse_classifier.learners.carrying import Carried, carry_by_name
from landpulse_classifier.learners.context import fit_context
from landpulse_classifier.learners.metrics import figures
from landpulse_classifier.learners.paper import Settings, fit_named, tune
from landpulse_classifier.learners.splits import block_folds, block_side
from landpulse_classifier.models.land_use import LandUseModel, Scorer
from landpulse_classifier.models.mapped_ground import fit_ground, mapped_part
from landpulse_classifier.models.precedents import Precedents
from landpulse_classifier.models.review import Doubts
from landpulse_classifier.names import BUNDLED_MODEL, DEFAULT_MODEL, LOCAL_MODEL, check_model_name
from landpulse_shared.city import City
from landpulse_shared.errors import TooLittleData
from landpulse_shared.grid import Cells, Floats, distinct
from landpulse_shared.land_uses import CLASSES
from landpulse_shared.progress import Progress, silent

__all__ = ["Fitted", "cells_of_map", "check_model_name", "examples_for", "fit", "train"]

_TUNING_FOLDS = 3
_NO_LABELS = (
    "there are no labels to learn from; give --labels FILE (PLUTO, OSM, or polygons or points "
    "with a land_use column), or run `landpulse train --labels FILE`"
)


class Fitted(NamedTuple):
    scorer: Scorer
    sharpness: float
    settings: Settings
    held_out: Floats  # the probabilities of the cells that it was calibrated on

    def probabilities(self, evidence: Evidence) -> Floats:
        return probabilities_of(self.scorer.scores(evidence), self.sharpness, evidence.familiar)


def train(
    city: City,
    labelled: pl.DataFrame = NO_LABELS,
    name: str = DEFAULT_MODEL,
    progress: Progress = silent,
    own_classes: bool = True,
) -> LandUseModel:
    """A model of what `label_cells` found. The same input always gives the same model.

    Unless the labels have a user's `own_classes`, the model has all of Landpulse's, and the
    bundled one serves where there is too little to learn from.
    """
    check_model_name(name)
    if name == BUNDLED_MODEL:
        return _bundled(city)
    progress(f"describing {labelled.height:,} labelled cells")
    try:
        examples = examples_for(name, city, labelled, own_classes)
    except TooLittleData:
        if name == DEFAULT_MODEL and not own_classes:
            return _bundled(city)
        if own_classes or len(labelled):
            raise
        raise TooLittleData(_NO_LABELS) from None
    examples = examples.usable(np.arange(len(examples)))
    fitted = fit(name, examples, seed=0, progress=progress)
    return LandUseModel(
        name,
        examples.classes,
        examples.describer,
        fitted.scorer,
        fitted.sharpness,
        _quality(examples, fitted, cells_of_map(city, labelled)),
        Doubts.of(city, examples.cells, examples.labels, examples.classes, fitted.held_out),
        Precedents.of(examples),
        fit_softness(np.log(np.maximum(fitted.held_out, 1e-12)), examples.shares),
        fit_ground(city, labelled, examples.classes),
        1.0
        if own_classes or name != DEFAULT_MODEL or not len(city.ground)
        else mapped_part(city, labelled),
    )


def examples_for(name: str, city: City, labelled: pl.DataFrame, own_classes: bool) -> Examples:
    """Every labelled cell, as the model of this name sees it."""

    def describer(city: City, cells: Cells) -> Describer:
        if name == BUNDLED_MODEL:
            return bundled_model().suited_to(city)
        if name not in (DEFAULT_MODEL, LOCAL_MODEL):
            return Concepts.fit(city, cells)
        local = Surroundings.fit(city, cells)
        return local if name == LOCAL_MODEL else Informed(local, bundled_model().suited_to(city))

    return Examples.of(city, labelled, describer, () if own_classes else CLASSES)


def cells_of_map(city: City, labelled: pl.DataFrame) -> int:
    """How many cells hold a place, a building or a label, of which a figure speaks for some."""
    return len(distinct(city.occupied_cells(), labelled["cell"].to_numpy()))


def _bundled(city: City) -> LandUseModel:
    model, classes = bundled_model().suited_to(city), list(CLASSES)
    inputs = "buildings" if len(city.buildings) else "streets" if len(city.streets) else "places"
    quality = model.quality[inputs] | {"cities": model.quality["cities"], "inputs": inputs}
    nothing = np.empty(0, np.int64)
    return LandUseModel(
        BUNDLED_MODEL,
        classes,
        model,
        Carried(carry_by_name(classes)),
        1.0,
        quality | {"validation": "cities that it never saw"},
        Doubts(nothing, nothing, nothing, np.empty(0)),
        None,
        model.softness,
        fit_ground(city, NO_LABELS, classes),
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
    if name == BUNDLED_MODEL:
        scorer = Carried(carry_by_name(examples.classes))
        return Fitted(scorer, 1.0, settings, softmax(scorer.scores(examples.evidence), axis=1))
    if name in (DEFAULT_MODEL, LOCAL_MODEL):
        scorer, scores = fit_context(examples, seed, progress, informed=name == DEFAULT_MODEL)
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


def _quality(examples: Examples, fitted: Fitted, total: int) -> dict[str, Any]:
    """Figures for the cells with a place, on which models are compared, and for the others."""

    def of(chosen: Any) -> dict[str, Any]:
        found = figures(examples.labels[chosen], fitted.held_out[chosen])
        return {"cells": int(chosen.sum()), **{n: round(v, 4) for n, v in found.items()}}

    placed = examples.evidence.places > 0
    side = block_side(examples.cells, examples.grid)
    return {
        **of(placed if placed.any() else ~placed),
        "share_of_map": round(int(placed.sum() or len(placed)) / total, 4),
        "without_places": None if placed.all() else of(~placed),
        "validation": f"held-out blocks of {side:g} m",
        "near": [round(examples.grid.lat, 2), round(examples.grid.lon, 2)],
        "settings": fitted.settings,
    }
