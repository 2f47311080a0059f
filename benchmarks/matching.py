"""Matching New York's named OSM places with another source, beside a RapidFuzz join."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

import landpulse
from benchmarks.harness import Row
from benchmarks.rapidfuzz_join import join, join_files
from landpulse.studies.matching import read_places
from landpulse_features.matching import CONTEXT, REACH, groups, pairs
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.grid import Grid
from landpulse_shared.taxonomy import Taxonomy

__all__ = ["run"]

HEAP = 50_000
_PEER = f"RapidFuzz join within {REACH:.0f} m"


def run(data: Path) -> Iterator[Row]:
    osm, foursquare = (
        read_places(data / name, ReadOptions(), Taxonomy.own()).drop_nulls("name")
        for name in ("nyc/osm_nyc_pois_2019.tsv.gz", "us-metros/ny_fsqvenues200.txt.gz")
    )
    # The OSM places once more, 20 m off and in capitals, make a source as dense as they are.
    copy = osm.with_columns(pl.col("lat") + 0.00018, pl.col("name").str.to_uppercase())
    for what, other in ("Foursquare's", foursquare), ("a shifted copy's", copy):
        records = _projected(osm, other)
        title, ours = (
            f"Matching {len(osm):,} OSM places with {what} {len(other):,}",
            _cpu(pairs, records),
        )
        sides = [records.filter(source=side) for side in (0, 1)]
        yield Row(title, ours, _cpu(join, *sides, REACH), _PEER, "s", 3)
        yield Row(title, ours, _cpu(join, *sides, 100), "within 100 m, which finds fewer")
    yield from _from_files(*(side.sort("lon").head(len(osm) // 10) for side in (osm, copy)))
    yield from _from_files(osm, copy)
    x, y = records.filter(pl.col("name") == "Bryant Park Grill").select("x", "y").row(0)
    around = records.filter((pl.col("x") - x) ** 2 + (pl.col("y") - y) ** 2 <= CONTEXT**2)
    yield Row(f"The group of one record in Midtown, among {len(around):,}", _cpu(groups, around))
    yield Row(f"Grouping {HEAP:,} records within 10 m", _cpu(groups, _heap()))


def _from_files(*sides: pl.DataFrame) -> Iterator[Row]:
    """Two CSV files in, and one of pairs out."""
    with tempfile.TemporaryDirectory() as folder:
        left, right, out = (f"{folder}/{name}.csv" for name in ("left", "right", "pairs"))
        for side, file in zip(sides, (left, right), strict=True):
            side.drop("provider").write_csv(file)
        size = f"two files of {len(sides[0]):,}"
        ours, theirs = (_cpu(way, left, right, out) for way in (landpulse.match, join_files))
        yield Row(f"`landpulse.match`, {size}", ours, theirs, _PEER, "s", 3)
        commands = (
            ("landpulse", "match", left, right, "-o"),
            ("benchmarks.rapidfuzz_join", left, right),
        )
        ours, theirs = (_cpu(_command, *words, out) for words in commands)
        yield Row(f"`landpulse match`, {size}", ours, theirs, _PEER, "s", 3)


def _command(*words: str) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True, capture_output=True)


def _projected(*sides: pl.DataFrame) -> pl.DataFrame:
    records = pl.concat(side.with_columns(source=number) for number, side in enumerate(sides))
    lon, lat = records["lon"].to_numpy(), records["lat"].to_numpy()
    x, y = Grid.around_points(lon, lat).project(lon, lat)
    return records.with_columns(x=x, y=y)


def _heap() -> pl.DataFrame:
    x, y = np.random.default_rng(0).uniform(0, 7, (2, HEAP))
    return (
        pl.DataFrame({"x": x, "y": y, "category": "Shop > General", "address": None})
        .with_row_index("id")
        .with_columns(source=pl.col("id") % 2, name=pl.format("Kiosk {}", pl.col("id") // 2))
    )


def _cpu(work: Callable[..., object], *given: object) -> float:
    """The lesser CPU time of two runs, over all threads and commands."""

    def used() -> float:
        whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, whose))

    times = []
    for _ in range(2):
        started = used()
        work(*given)
        times.append(used() - started)
    return min(times)
