"""Matching New York's named Foursquare venues with its OSM places, beside a RapidFuzz join."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process, utils
from scipy.spatial import KDTree

from benchmarks.harness import Row
from landpulse.studies.matching import read_places
from landpulse_features.matching import CONTEXT, REACH, groups, pairs
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.grid import Grid
from landpulse_shared.taxonomy import Taxonomy

__all__ = ["run"]

HEAP = 50_000


def run(data: Path) -> list[Row]:
    osm, foursquare = (
        read_places(data / name, ReadOptions(), Taxonomy.own()).drop_nulls("name")
        for name in ("nyc/osm_nyc_pois_2019.tsv.gz", "us-metros/ny_fsqvenues200.txt.gz")
    )
    # The OSM places once more, 20 m off and in capitals, make a source as dense as they are.
    copy = osm.with_columns(pl.col("lat") + 0.00018, pl.col("name").str.to_uppercase())
    rows = []
    for what, other in ("Foursquare's", foursquare), ("a shifted copy's", copy):
        records = _projected(osm, other)
        ours = _cpu(pairs, records)
        for reach in REACH, 100:
            title = f"Matching {len(osm):,} OSM places with {what} {len(other):,}"
            peer = _cpu(rapidfuzz_join, records, reach)
            rows.append(Row(title, ours, peer, f"RapidFuzz join within {reach:.0f} m", "s", 3))
    x, y = records.filter(pl.col("name") == "Bryant Park Grill").select("x", "y").row(0)
    around = records.filter((pl.col("x") - x) ** 2 + (pl.col("y") - y) ** 2 <= CONTEXT**2)
    return [
        *rows,
        Row(f"The group of one record in Midtown, among {len(around):,}", _cpu(groups, around)),
        Row(f"Grouping {HEAP:,} records within 10 m", _cpu(groups, _heap())),
    ]


def rapidfuzz_join(records: pl.DataFrame, reach: float) -> np.ndarray:
    """A k-d tree's pairs, scored in one call on names that are prepared once."""
    sides = [records.filter(source=side) for side in (0, 1)]
    one, other = (KDTree(side.select("x", "y").to_numpy()) for side in sides)
    near = one.sparse_distance_matrix(other, reach, output_type="ndarray")
    left, right = (np.array(list(map(utils.default_process, s["name"])), object) for s in sides)
    ratio = process.cpdist(
        left[near["i"]], right[near["j"]], scorer=fuzz.token_set_ratio, score_cutoff=80
    )
    return near[ratio > 0]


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
    """The least CPU time of three runs, over all threads."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work(*given)
        times.append(time.process_time() - started)
    return min(times)
