"""srai's ContextualCountEmbedder with XGBoost, on the inputs, cells and folds of our models."""

import subprocess
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import shapely
import xgboost
from scipy.sparse import csr_matrix
from scipy.special import softmax

from landpulse_classifier.bundled.samples import scored_cells
from landpulse_classifier.bundled.training import LEAST_CELLS
from landpulse_classifier.evaluation.trials import Trial, folds_of
from landpulse_classifier.features.ground import hidden
from landpulse_classifier.learners.calibration import fit_sharpness
from landpulse_classifier.learners.metrics import city_figures
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.city import City
from landpulse_shared.grid import Cells
from landpulse_shared.land_uses import CLASSES

__all__ = ["evaluate_srai", "leave_out_cities"]

DESIGN_SEED = 100  # the peer's settings are chosen on folds that are not reported, as ours were
_RARE = 10  # a kind of thing that occurs less often gets no column


def evaluate_srai(city: City, labelled: pl.DataFrame, seeds: range, python: Path) -> dict[str, Any]:
    cells, classes = labelled["cell"].to_numpy(), sorted(labelled["land_use"].unique())
    labels = np.searchsorted(classes, labelled["land_use"].to_list())
    placed, prior = np.isin(cells, city.places["cell"]), np.bincount(labels) / len(labels)
    embeddings = {
        name: table.to_numpy()
        for name, table in _embed(hidden(city), cells, python, "summed 3", "rings 3").items()
    }

    def held_out(embedding: str, depth: int, seed: int) -> np.ndarray:
        vectors, chances = embeddings[embedding], np.empty((len(cells), len(classes)))
        settings = {"objective": "multi:softprob", "num_class": len(classes), "max_depth": depth}
        settings |= {"eta": 0.1, "colsample_bytree": 0.3, "subsample": 0.8, "max_bin": 64}
        for rest, _, held in folds_of(cells, city.grid, "blocks", seed):
            booster = xgboost.train(settings, xgboost.DMatrix(vectors[rest], labels[rest]), 150)
            chances[held] = booster.predict(xgboost.DMatrix(vectors[held]))
        return chances

    def summary(runs: list[np.ndarray], tilt: float) -> dict[str, Any]:
        """`tilt` favours rare classes, as class weights would."""
        chances, run = np.vstack(runs) / prior**tilt, np.repeat(np.arange(len(runs)), len(cells))
        columns = (np.tile(column, len(runs)) for column in (cells, labels, placed))
        chances /= chances.sum(axis=1, keepdims=True)
        return Trial(classes, *columns, run, run, chances).summary()

    merits = {}
    for embedding, depth in product(embeddings, (3, 6)):
        chances = held_out(embedding, depth, DESIGN_SEED)
        for tilt in (0, 0.25, 0.5, 1):
            found = summary([chances], tilt)
            merits[embedding, depth, tilt] = found["accuracy"] + found["macro_f1"]
    embedding, depth, tilt = best = max(merits, key=merits.__getitem__)
    return summary([held_out(embedding, depth, seed) for seed in seeds], tilt) | {"settings": best}


def leave_out_cities(
    cities: dict[str, City], python: Path
) -> tuple[dict[str, int], list[dict[str, dict[str, float]]]]:
    """Each large city's cells and figures, with all inputs and with places alone.

    Cities and classes are weighted down, and probabilities calibrated, as the bundled model's are.
    Places keep their outlines in both.
    """
    tables, labels, weights = [], [], []
    for city in cities.values():
        cells, shares = scored_cells(city)
        tables.append(_embed(hidden(city), cells, python, "rings 3")["rings 3"])
        labels.append(found := shares.argmax(axis=1))
        weight = (np.bincount(found)[found] + 3.0) ** -0.25
        weights.append(weight / weight.sum() * len(found) ** 0.5)
    owner = np.repeat(list(cities), list(map(len, labels)))
    table = pl.concat(tables, how="diagonal_relaxed").fill_null(0)
    table = table.select(column for column in table if (column > 0).sum() >= 10 * _RARE)
    y, weight = np.concatenate(labels), np.concatenate(weights)
    cells = {
        n: len(found) for n, found in zip(cities, labels, strict=True) if len(found) >= LEAST_CELLS
    }
    settings = {"objective": "multi:softprob", "num_class": len(CLASSES), "max_depth": 5}
    settings |= {"eta": 0.15, "colsample_bytree": 0.3, "subsample": 0.8, "max_bin": 64}
    columns = []
    for inputs in table, table.select("^level.*$"):
        vectors, scores = (
            csr_matrix(inputs.to_numpy(), dtype=np.float32),
            np.empty((len(y), len(CLASSES))),
        )
        for name in cells:
            rest = owner != name
            data = xgboost.DMatrix(vectors[rest], y[rest], weight=weight[rest] / weight.mean())
            booster = xgboost.train(settings, data, 80)
            scores[~rest] = booster.predict(xgboost.DMatrix(vectors[~rest]), output_margin=True)
        column = {}
        for name in cells:
            others = np.concatenate(
                [np.flatnonzero(owner == n)[:: cells[n] // 400 + 1] for n in cells if n != name]
            )
            sharpness, own = fit_sharpness(scores[others], y[others]), owner == name
            column[name] = city_figures(y[own], softmax(sharpness * scores[own], axis=1))
        columns.append(column)
    return cells, columns


def _embed(city: City, cells: Cells, python: Path, *names: str) -> dict[str, pl.DataFrame]:
    grid, places = city.grid, city.places
    regions = grid.within_reach(cells, 5 * grid.size)
    outlines = shapely.from_wkb(places["footprint"].to_numpy())
    points = shapely.points(places["x"], places["y"])
    steps = pl.col("category").str.split(SEPARATOR)
    layers = {
        "places": places.select(
            **{f"level{n}": steps.list.head(n).list.join("/") for n in (1, 2, 3)}
        ),
        "streets": city.streets.rows.select(street="kind"),
        "buildings": city.buildings.rows.select(building="kind", built=pl.lit("yes")),
    }
    features = pl.concat(layers.values(), how="diagonal")
    features = features.select(pl.when(pl.len().over(n) >= _RARE).then(n) for n in features.columns)
    shapes = [np.where(shapely.is_missing(outlines), points, outlines)]
    shapes = np.concatenate([*shapes, city.streets.shapes, city.buildings.shapes])

    def wkb(shapes: np.ndarray) -> pl.Series:
        return pl.Series("wkb", shapely.to_wkb(grid.unproject_shapes(shapes)).tolist())

    with tempfile.TemporaryDirectory() as folder:
        features.with_columns(wkb(shapes)).write_parquet(f"{folder}/features.parquet")
        wkb(grid.squares(regions)).to_frame().write_parquet(f"{folder}/regions.parquet")
        subprocess.run(
            [python, Path(__file__).with_name("srai_embed.py"), folder, *names], check=True
        )
        rows, sizes = np.searchsorted(regions, cells), _building_sizes(city, cells)
        files = sorted(Path(folder).glob("*.embedding"), reverse=True)
        return {file.stem: pl.read_parquet(file)[rows].hstack(sizes) for file in files}


def _building_sizes(city: City, cells: Cells) -> pl.DataFrame:
    """srai only counts, so its model is also told the total, median and largest footprint."""
    shapes, area = city.buildings.shapes, pl.col("area")
    homes = city.grid.cells_at(*shapely.get_coordinates(shapely.centroid(shapes)).T)
    sizes = pl.DataFrame({"cell": homes, "area": shapely.area(shapes)}).group_by("cell")
    sizes = sizes.agg(total=area.sum(), median=area.median(), largest=area.max())
    found = pl.DataFrame({"cell": cells}).join(sizes, "cell", "left", maintain_order="left")
    return found.select(pl.exclude("cell").fill_null(0).name.prefix("building_area_"))
