"""Fits the matcher's constants on the Geo-ER pairs, and scores each city with the other's.

python -m benchmarks.match_accuracy [--split valid] [--write]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import click
import numpy as np
import polars as pl
from rapidfuzz import fuzz, process, utils
from scipy.optimize import minimize
from scipy.special import expit

from landpulse_features.matching import Weights, pairs
from landpulse_features.matching.candidates import candidates
from landpulse_features.matching.records import Records
from landpulse_features.matching.scores import measured
from landpulse_shared.grid import Grid

CITIES = ("edinburgh", "pittsburgh")
FITTED_ON = ("train", "valid")
_PENALTY = 3.0
# A measure may only count the way that it is meant to, whatever the labels' noise suggests.
_AGAINST = {"extra_words", "added_kind", "added_part", "other_street", "other_number", "distance"}


def labelled(data: Path, city: str, split: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A split's distinct records, and its pairs as rows of those. No other split is seen."""
    given = pl.read_csv(data / f"matching/{city}.csv.gz").filter(split=split)
    fields = ("name", "lat", "lon", "address")
    both = pl.concat(
        given.select(source=pl.lit(side), **{field: f"{prefix}_{field}" for field in fields})
        for side, prefix in enumerate(("osm", "fsq"))
    )
    records = both.unique(maintain_order=True).with_row_index("id").cast({"id": pl.Int64})
    rows = both.join(records, both.columns, nulls_equal=True, maintain_order="left")["id"]
    lon, lat = records["lon"].to_numpy(), records["lat"].to_numpy()
    x, y = Grid.around_points(lon, lat).project(lon, lat)
    return (
        records.with_columns(x=x, y=y, category=pl.lit(None, pl.String)),
        given.select(pl.col("same") == 1, left=rows[: len(given)], right=rows[len(given) :]),
    )


def examples(records: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The measures of the labelled pairs that the weights get to decide."""
    described = Records.of(records)
    found = candidates(described)
    labels = labels.join(
        pl.DataFrame({"left": found.left, "right": found.right}), ["left", "right"]
    )
    labels = labels.sort(pl.all())
    left, right = labels["left"].to_numpy(), labels["right"].to_numpy()
    measures = pl.DataFrame(measured(described, found.sharers, left, right))
    return measures.with_columns(labels["same"]).filter(~pl.col("apart")).drop("apart", "category")


def fit(parts: Iterable[pl.DataFrame]) -> Weights:
    """Logistic regression with a ridge penalty and fixed signs."""
    table = pl.concat(parts).with_columns(intercept=1)
    same, table = table["same"].to_numpy(), table.drop("same").cast(pl.Float64)
    values, penalty = table.to_numpy(), _PENALTY * (np.array(table.columns) != "intercept")

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = values @ weights
        cost = np.logaddexp(0, odds).sum() - same @ odds + penalty @ weights**2 / 2
        return cost, values.T @ (expit(odds) - same) + penalty * weights

    bounds = [(None, 0) if name in _AGAINST else (0, None) for name in table.columns[:-1]]
    best = minimize(loss, np.zeros(table.width), jac=True, bounds=[*bounds, (None, None)])
    return dict(zip(table.columns, best.x.round(2).tolist(), strict=True))


def through_command(records: pl.DataFrame, weights: Weights) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        for side, name in enumerate(("osm.csv", "fsq.csv")):
            places = records.filter(source=side).select("id", "name", "lat", "lon", "address")
            places.write_csv(Path(folder, name))
        Path(folder, "weights.json").write_text(json.dumps(weights))
        command = "-m landpulse match osm.csv fsq.csv -o pairs.csv --weights weights.json"
        subprocess.run([sys.executable, *command.split()], cwd=folder, check=True)
        return pl.read_csv(Path(folder, "pairs.csv")).select(left="left_id", right="right_id")


def by_rapidfuzz(records: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Within 100 m, and a token-set ratio of 80."""
    left, right = records[labels["left"]], records[labels["right"]]
    ratio = process.cpdist(
        left["name"], right["name"], scorer=fuzz.token_set_ratio, processor=utils.default_process
    )
    metres = np.hypot(*(left.select("x", "y") - right.select("x", "y")).to_numpy().T)
    return labels.filter((ratio >= 80) & (metres <= 100))


def _figures(found: pl.DataFrame, labels: pl.DataFrame) -> str:
    said = labels.join(found, ["left", "right"], "semi")["same"]
    right, true = said.sum(), labels["same"].sum()
    return f"{2 * right / (len(said) + true):.3f} ({right / len(said):.3f}, {right / true:.3f})"


@click.command()
@click.option("--split", type=click.Choice(["train", "valid", "test"]), default="test")
@click.option("--write", is_flag=True, help="Ship the constants fitted on both cities.")
def main(split: str, write: bool) -> None:
    data = Path(os.environ["LANDPULSE_DATA"])
    known = {city: [examples(*labelled(data, city, part)) for part in FITTED_ON] for city in CITIES}
    text = json.dumps(fit(part for parts in known.values() for part in parts), indent=2) + "\n"
    print(f"Fitted on both cities:\n{text}")
    if write:
        Path(str(files("landpulse_features.matching")), "weights.json").write_text(text)
    print(
        "F1 (precision, recall)\n\n| City | Pairs | Command | RapidFuzz rule |\n|---|---|---|---|"
    )
    for city, other in CITIES, CITIES[::-1]:
        weights, (records, labels) = fit(known[other]), labelled(data, city, split)
        ways = pairs(records, weights), through_command(records, weights)
        figures = (_figures(found, labels) for found in (*ways, by_rapidfuzz(records, labels)))
        print(f"| {city.title()} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
