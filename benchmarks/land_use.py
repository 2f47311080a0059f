"""The land-use tables of docs/accuracy.md: `python -m benchmarks.land_use [TABLE...]`."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import click
import polars as pl

from landpulse.studies.city import CityData, read_city
from landpulse_classifier.evaluation.trials import at_size, evaluate
from landpulse_classifier.features.labels import label_cells
from landpulse_classifier.names import PAPER_MODELS
from landpulse_shared.city import City

__all__ = ["Table", "city_named", "gain", "pair", "print_table"]

CASES = [("Manhattan", 200), ("Manhattan", 100), ("Tempe", 200), ("Vancouver", 200)]
PAPER_SIZES = (50, 100, 200, 250)
# These tables are on OSM's `landuse` alone, in five classes.
_OPEN = "forest meadow farmland recreation_ground cemetery allotments grass"
_LEFT_OUT = """aerodrome university college school hospital prison park golf_course sports_centre
stadium riverbank quarry port landfill education institutional religious military village_green
farmyard orchard vineyard railway reservoir basin wood scrub heath grassland wetland water"""
_FIVE_CLASSES = dict.fromkeys(_OPEN.split(), "Open Space") | dict.fromkeys(_LEFT_OUT.split(), "")
Table = Iterator[list[Any]]


@cache
def city_named(data: Path, name: str) -> CityData:
    if name != "Manhattan":
        found = read_city(data / f"osm/{name.lower()}.osm.pbf", label_map=_FIVE_CLASSES)
        # As a user's own polygons, which count by exact overlay.
        rows = found.labels.rows.with_columns(ground=pl.lit(None, pl.String))
        return replace(found, labels=replace(found.labels, rows=rows))
    files = "venues.csv.gz", "checkins.txt.gz", "osm_nyc_roads_2013.parquet"
    return read_city(
        *(data / "nyc" / file for file in files),
        taxonomy=str(data / "taxonomies/foursquare_2016.csv"),
        labels=str(data / "nyc/mappluto_16v2_manhattan.csv.gz"),
    )


@dataclass(frozen=True)
class Bench:
    data: Path
    keep: Path | None
    srai: Path
    seeds: range

    def run(self, model: str, name: str, size: int, split: str, variant: str = "") -> Any:
        """A summary, read from `keep` if an earlier run left it there."""
        kept = (
            self.keep
            and self.keep / f"{model} {name} {size} {split} {variant} {len(self.seeds)}.json"
        )
        if kept and kept.exists():
            return json.loads(kept.read_text())
        found = city_named(self.data, name)
        city = at_size(found.city, size)
        labelled = label_cells(found.labels, city.grid, spread_lots=False)
        if variant == "places":
            city = City(city.grid, city.places.with_columns(footprint=pl.lit(None, pl.Binary)))
        if variant == "shuffled":
            labelled = labelled.with_columns(
                labelled.drop("cell").sample(fraction=1, shuffle=True, seed=0)
            )
        if model == "srai":
            from benchmarks.srai_peer import evaluate_srai

            summary = evaluate_srai(city, labelled, self.seeds, self.srai)
        else:
            seeds = self.seeds[:1] if variant == "shuffled" else self.seeds
            summary = evaluate(city, labelled, model, split, seeds).summary()
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(summary))
        return summary


def pair(found: dict[str, Any]) -> str:
    return f"{found['accuracy'] * 100:.1f} / {found['macro_f1'] * 100:.1f}"


def gain(ours: dict[str, Any], theirs: dict[str, Any]) -> str:
    return " / ".join(f"{(ours[n] - theirs[n]) * 100:+.1f}" for n in ("accuracy", "macro_f1"))


def print_table(table: Table) -> None:
    for number, row in enumerate(table):
        click.echo(f"| {' | '.join(row)} |" + ("" if number else f"\n{'|---' * len(row)}|"))
    click.echo()


def margins(bench: Bench) -> Table:
    yield ["City", "Split", "Cells", "`xgboost`", "`context`", "Gain", "Calibration error"]
    for name, size in CASES:
        for split in ("blocks", "random"):
            theirs, ours = (bench.run(model, name, size, split) for model in ("xgboost", "context"))
            figures = pair(theirs), pair(ours), gain(ours, theirs)
            yield [
                f"{name}, {size} m",
                split,
                f"{ours['cells']:,}",
                *figures,
                f"{ours['calibration_error']:.3f}",
            ]


def inputs(bench: Bench) -> Table:
    yield [
        "City",
        "Without streets or outlines",
        "Gain on `xgboost`",
        "Placeless cells",
        "`local` on those",
    ]
    for name, size in CASES:
        case = name, size, "blocks"
        ours, placeless = (
            bench.run("local", *case, "places"),
            bench.run("local", *case)["without_places"],
        )
        ahead = gain(ours, bench.run("xgboost", *case))
        yield [f"{name}, {size} m", pair(ours), ahead, f"{placeless['cells']:,}", pair(placeless)]


def peer(bench: Bench) -> Table:
    yield ["City", "srai with XGBoost", "`local`", "Gain"]
    for name in ("Tempe", "Vancouver"):
        theirs, ours = (bench.run(model, name, 200, "blocks") for model in ("srai", "local"))
        yield [name, pair(theirs), pair(ours), gain(ours, theirs)]


def paper(bench: Bench) -> Table:
    yield ["Model", *(f"{size} m" for size in PAPER_SIZES)]
    for model in (*PAPER_MODELS, "local"):
        yield [
            f"`{model}`",
            *(pair(bench.run(model, "Manhattan", s, "paper")) for s in PAPER_SIZES),
        ]


def chance(bench: Bench) -> Table:
    yield ["City, labels shuffled", "`majority`", "`local`"]
    for name in ("Manhattan", "Tempe"):
        runs = (bench.run(m, name, 200, "random", "shuffled") for m in ("majority", "local"))
        yield [name, *map(pair, runs)]


TABLES: dict[str, Callable[[Bench], Table]] = {
    table.__name__: table for table in (margins, inputs, peer, paper, chance)
}


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--data", envvar="LANDPULSE_DATA", required=True, type=Path)
@click.option("--keep", type=Path, help="A folder of results, so that a stopped run can go on.")
@click.option(
    "--srai", type=Path, default=".venv-srai/bin/python", help="The Python that has srai."
)
@click.option("--seeds", type=click.IntRange(1), default=3, help="How often to split afresh.")
def main(tables: tuple[str, ...], data: Path, keep: Path | None, srai: Path, seeds: int) -> None:
    for name in tables or TABLES:
        print_table(TABLES[name](Bench(data, keep, srai, range(seeds))))


if __name__ == "__main__":
    main()
