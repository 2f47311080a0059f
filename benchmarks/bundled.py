"""The bundled model's tables in docs/accuracy.md: `python -m benchmarks.bundled [TABLE...]`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import polars as pl
from scipy.special import softmax

from benchmarks.extracts import SET_ASIDE, extract, extract_files, training_samples
from benchmarks.land_use import Table, city_named, gain, pair, print_table
from landpulse_classifier.bundled.files import bundled_model
from landpulse_classifier.bundled.samples import scored_cells
from landpulse_classifier.bundled.training import (
    LEAST_CELLS,
    fit_predictor,
    held_out_scores,
    sharpness_of,
)
from landpulse_classifier.features.ground import cells_under, cover_by, hidden
from landpulse_classifier.features.labels import label_cells
from landpulse_classifier.learners.metrics import city_figures
from landpulse_classifier.learners.splits import block_folds
from landpulse_classifier.models.training import examples_for, fit, train
from landpulse_shared.city import City
from landpulse_shared.land_uses import CLASSES

Figures = dict[str, float]
_COMPARED = "buildings", "places"
# Stated before any figure was seen. Both PLUTO's classes and ours become these five.
_MERGED = {
    "Mixed": "Residential",
    "Retail": "Commercial",
    **dict.fromkeys(["Park", "Rural", "Water"], "Open Space"),
    **dict.fromkeys(["Industrial", "Institutional"], "Other"),
}


def _mean(each: Iterable[Figures]) -> Figures:
    return pl.DataFrame(list(each)).mean().row(0, named=True)


def _large(data: Path) -> dict[str, City]:
    """The training extracts that have figures."""
    files = (item for item in extract_files(data).items() if item[0] not in SET_ASIDE)
    cities = {name: extract(file) for name, file in files}
    return {
        name: city for name, city in cities.items() if len(scored_cells(city)[0]) >= LEAST_CELLS
    }


def _rows(cells: dict[str, int], columns: list[dict[str, Figures]]) -> Table:
    """With all inputs and with places alone, each with its calibration error."""
    yield ["City", "Cells", "All inputs", "Calibration", "Places alone", "Calibration"]
    columns = [column | {"Mean": _mean(column.values())} for column in columns]
    for name in columns[0]:
        shown = [(pair(c[name]), f"{c[name]['calibration_error']:.3f}") for c in columns]
        yield [name, f"{cells[name]:,}" if name in cells else "", *np.ravel(shown)]


def unseen(data: Path, srai: Path) -> Table:
    """Each city's predictor and its calibration come from the other cities."""
    samples, _ = training_samples(data)
    labels = {name: found.shares[found.scored].argmax(axis=1) for name, found in samples.items()}
    labels = {name: found for name, found in labels.items() if len(found) >= LEAST_CELLS}
    columns = []
    for inputs in _COMPARED:
        scores = {}
        for name in labels:
            rest = [found for other, found in samples.items() if other != name]
            scores[name] = held_out_scores(fit_predictor(rest, inputs, 0), samples[name], inputs)
        column = {}
        for name in labels:
            sharpness = sharpness_of({n: s for n, s in scores.items() if n != name}, samples)
            column[name] = city_figures(labels[name], softmax(sharpness * scores[name], axis=1))
        columns.append(column)
    return _rows({name: len(found) for name, found in labels.items()}, columns)


def peer(data: Path, srai: Path) -> Table:
    from benchmarks.srai_peer import leave_out_cities

    cities = {n: extract(file) for n, file in extract_files(data).items() if n not in SET_ASIDE}
    return _rows(*leave_out_cities(cities, srai))


def aside(data: Path, srai: Path) -> Table:
    """The model as it ships."""
    cells, columns = {}, [dict[str, Figures]() for _ in _COMPARED]
    for name in SET_ASIDE:
        scored, shares = scored_cells(city := extract(extract_files(data)[name]))
        cells[name], shown = len(scored), hidden(city)
        for column, seen in zip(columns, (shown, City(city.grid, shown.places)), strict=True):
            evidence = bundled_model().suited_to(seen).describe(seen, scored, everywhere=True)
            column[name] = city_figures(shares.argmax(axis=1), np.exp(evidence.vectors))
    return _rows(cells, columns)


def manhattan(data: Path, srai: Path) -> Table:
    found = city_named(data, "Manhattan")
    city, model = found.city, train(found.city, own_classes=False)
    rows = found.labels.rows.with_columns(pl.col("land_use").replace(_MERGED))
    yield ["Large lots", "Cells", "Majority", "`bundled`", "Gain"]
    for title, spread in ("spread over their ground", True), ("in one cell", False):
        labelled = label_cells(replace(found.labels, rows=rows), city.grid, spread)
        labelled = labelled.filter(pl.col("cell").is_in(city.places["cell"].implode()))
        chosen = model.predict(city, labelled["cell"].to_numpy())["land_use"].replace(_MERGED)
        right = 100 * (chosen == labelled["land_use"]).sum() / len(labelled)
        usual = 100 * labelled["land_use"].unique_counts().to_numpy().max() / len(labelled)
        yield [title, f"{len(labelled):,}", f"{usual:.1f}", f"{right:.1f}", f"{right - usual:+.1f}"]


def labels(data: Path, srai: Path) -> Table:
    """A tenth of the blocks, three times over, and then four fifths of them."""
    results: dict[str, list[Figures]] = {}
    for name, city in _large(data).items():
        labelled = label_cells(city.ground, city.grid)
        labelled = labelled.filter(np.isin(labelled["cell"], scored_cells(city)[0]))
        few, many = [], []
        for model in ("local", "context"):
            examples = examples_for(model, city, labelled, own_classes=False)
            each = []
            for rest, tenth in block_folds(examples.cells, city.grid, 10, seed=0)[:3]:
                chances = fit(model, examples[tenth], 0).probabilities(examples.evidence[rest])
                each.append(city_figures(examples.labels[rest], chances))
            chances = np.empty((len(examples), len(CLASSES)))
            for rest, held in block_folds(examples.cells, city.grid, 5, seed=0):
                chances[held] = fit(model, examples[rest], 0).probabilities(examples.evidence[held])
            few.append(_mean(each))
            many.append(city_figures(examples.labels, chances))
        results[name] = few + many
    results["Mean"] = [_mean(column) for column in zip(*results.values(), strict=True)]
    yield [
        "City",
        "A tenth: `local`",
        "`context`",
        "Gain",
        "Four fifths: `local`",
        "`context`",
        "Gain",
    ]
    for name, (a, b, c, d) in results.items():
        yield [name, pair(a), pair(b), gain(b, a), pair(c), pair(d), gain(d, c)]


def ground(data: Path, srai: Path) -> Table:
    """The default model of every extract, on the cells that are three quarters one kind."""
    kinds = ["Park", "Institutional", "Water", "Transportation"]
    yield ["Extract", "Cells", "Right", "Under any such area, even beneath another", "Right"]
    for name, file in extract_files(data).items():
        city = extract(file)
        given, cells = label_cells(city.ground, city.grid), cells_under(city.ground, city.grid)
        on_top = cover_by(city.ground, "ground", kinds, city.grid, cells) >= 0.75
        alone = (city.ground.where((city.ground.rows["ground"] == k).to_numpy()) for k in kinds)
        under = (
            np.hstack(
                [
                    cover_by(a, "ground", [k], city.grid, cells)
                    for a, k in zip(alone, kinds, strict=True)
                ]
            )
            >= 0.75
        )
        judged = pl.DataFrame({"cell": cells[rows := under.any(axis=1)]})
        found = train(city, given, own_classes=False).predict(city, cells[rows], given)
        chosen = judged.join(found, "cell", "left", maintain_order="left")["land_use"]
        right = np.column_stack([chosen.eq_missing(kind) for kind in kinds])
        row = [name]
        for covered in on_top[rows], under[rows]:
            count = covered.any(axis=1).sum()
            row += [
                f"{count:,}",
                f"{(covered & right).any(axis=1).sum() / count:.1%}" if count else "",
            ]
        yield row


TABLES: dict[str, Callable[[Path, Path], Table]] = {
    table.__name__: table for table in (unseen, peer, aside, manhattan, labels, ground)
}


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--data", envvar="LANDPULSE_DATA", required=True, type=Path)
@click.option(
    "--srai", type=Path, default=".venv-srai/bin/python", help="The Python that has srai."
)
def main(tables: tuple[str, ...], data: Path, srai: Path) -> None:
    for name in tables or TABLES:
        print_table(TABLES[name](data, srai))


if __name__ == "__main__":
    main()
