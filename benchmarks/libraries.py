"""The booster and the tile encoder, each beside the libraries that could replace it."""

import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import lightgbm
import mapbox_vector_tile
import numpy as np
import polars as pl
import shapely
import xgboost
from scipy.special import log_softmax, softmax

from benchmarks.harness import Row
from benchmarks.land_use import city_named
from landpulse_api.tiles.mvt import POLYGONS, encode_layer
from landpulse_classifier.evaluation.trials import folds_of
from landpulse_classifier.features.labels import label_cells
from landpulse_classifier.learners.boosting import boost
from landpulse_classifier.models.training import examples_for

Predict = Callable[[Any], Any]


def run(data: Path) -> list[Row]:
    return [*boosters(data), tile_encoders()]


def boosters(data: Path) -> Iterator[Row]:
    """The mean of five folds of Tempe, on one thread. All fit class shares, with trees of the same
    number and depth, and sample as many rows and features."""
    tempe = city_named(data, "Tempe")
    examples = examples_for(
        "local", tempe.city, label_cells(tempe.labels, tempe.city.grid), own_classes=True
    )
    folds = folds_of(examples.cells, tempe.city.grid, "blocks", 0)

    def measure(fit: Callable[[Any, Any], Predict]) -> list[float]:
        return np.mean([one_fold(fit, rest, held) for rest, _, held in folds], axis=0).tolist()

    def one_fold(fit: Callable[[Any, Any], Predict], *cells: Any) -> tuple[float, float, float]:
        known, held = map(examples.usable, cells)
        predict = fit(known.evidence.vectors, known.shares)
        loss = -(held.shares * log_softmax(predict(held.evidence.vectors), axis=1)).sum(1).mean()
        training = _least(lambda: fit(known.evidence.vectors, known.shares), 1)
        return training, _least(lambda: predict(held.evidence.vectors[:100]), 20), float(loss)

    ours = measure(lambda vectors, shares: boost(vectors, shares, np.random.default_rng(0)))
    whats = "training", "scoring 100 cells", "held-out cross-entropy"
    for name, fit in ("LightGBM", _lightgbm), ("XGBoost", _xgboost):
        for what, unit, *pair in zip(whats, ("ms", "ms", "nats"), ours, measure(fit), strict=True):
            yield Row(f"Boosted trees on Tempe: {what}", *pair, name, unit)


def _objective(shares: Any) -> Callable[[Any, Any], tuple[Any, Any]]:
    def slopes(scores: Any, _: Any) -> tuple[Any, Any]:
        chances = softmax(scores, axis=1)
        return chances - shares, chances * (1 - chances)

    return slopes


def _shared(vectors: Any, shares: Any) -> dict[str, Any]:
    return {
        "num_class": shares.shape[1],
        "max_depth": 4,
        "learning_rate": 0.08,
        "reg_lambda": 3,
        "subsample": 0.6,
        "colsample_bynode": 32 / vectors.shape[1],
        "max_bin": 16,
        "nthread": 1,
    }


def _lightgbm(vectors: Any, shares: Any) -> Predict:
    own = {"objective": _objective(shares), "subsample_freq": 1, "verbose": -1}
    model = lightgbm.train(_shared(vectors, shares) | own, lightgbm.Dataset(vectors), 100)
    return lambda rows: model.predict(rows, raw_score=True, num_threads=1)


def _xgboost(vectors: Any, shares: Any) -> Predict:
    rows = xgboost.DMatrix(vectors, shares.argmax(axis=1), nthread=1)
    model = xgboost.train(_shared(vectors, shares), rows, 100, obj=_objective(shares))
    return lambda rows: model.inplace_predict(rows, predict_type="margin")


def tile_encoders() -> Row:
    corners = np.mgrid[:100, :100].reshape(2, -1).T * 40
    rings = corners[:, None] + np.array([[0, 0], [40, 0], [40, 40], [0, 40]])
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {
            "land_use": random.choice(["Retail", "Residential", "Industrial"], len(rings)),
            "land_use_confidence": random.random(len(rings)).round(3),
        }
    )
    features = [
        {"geometry": shape, "properties": row}
        for shape, row in zip(shapely.polygons(rings), rows.to_dicts(), strict=True)
    ]
    starts = np.arange(len(rings) + 1) * 4
    layer = {"name": "cells", "features": features}
    options = {"y_coord_down": True, "check_winding_order": False}
    return Row(
        "A vector tile of 10,000 cells",
        _least(lambda: encode_layer("cells", POLYGONS, rings.reshape(-1, 2), starts, rows), 5),
        _least(lambda: mapbox_vector_tile.encode(layer, default_options=options), 3),
        "mapbox-vector-tile",
        "ms",
    )


def _least(work: Callable[[], object], times: int) -> float:
    return 1000 * min(timeit.repeat(work, number=1, repeat=times))
