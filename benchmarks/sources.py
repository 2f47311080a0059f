"""New York from Foursquare and OSM: matching live, undo and erasure, up to stored features.

`python -m benchmarks.sources` prints a seeded sample of the matches, to check by eye.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from benchmarks.harness import Row, timed
from landpulse.maps.loading import Load
from landpulse.wiring.embedded import embedded
from landpulse.wiring.system import System
from landpulse_shared.sources import source_key

_VENUES, _OSM = "nyc/venues.csv.gz", "nyc/osm_nyc_pois_2019.tsv.gz"
_CHECKINS = "nyc/checkins.txt.gz"


def run(data: Path) -> Iterator[Row]:
    files = [data / name for name in (_VENUES, _OSM, _CHECKINS)]
    with _features() as system:
        _load(system, *files[::-1])
        other_order = system.city_reader.city().places
    with _features() as system:
        reload = sum(_load(system, file) for file in files)
        if not system.city_reader.city().places.equals(other_order):
            raise AssertionError("the order of the files changed the map")
        records = system.store.features.read("places", system.store.features.tiles())
        yield Row("records of Foursquare and OSM", len(records), unit="records")
        yield Row("pairs of them merged", len(records) - len(other_order), unit="places")
        again = "loading again"
        yield Row(
            "forget a visitor",
            _applied(system, lambda: system.intake.forget(["470"])),
            reload,
            again,
        )
        yield Row("undo OSM's load", _applied(system, lambda: system.intake.undo(2)), reload, again)


@contextmanager
def _features() -> Iterator[System]:
    with embedded(None) as system, system.running(["features"]):
        system.bus.watched = ("features",)
        yield system


def _applied(system: System, action: Callable[[], object]) -> float:
    def until_stored() -> None:
        action()
        while not system.store.features_settled():
            time.sleep(0.02)

    return timed(until_stored)


def _load(system: System, *files: Path) -> float:
    load = Load(system.intake, {})

    def send() -> None:
        with load.loader.holding():
            list(load.loader.load(map(str, files)))

    return _applied(system, send)


def _sample(data: Path) -> pl.DataFrame:
    with _features() as system:
        _load(system, data / _VENUES, data / _OSM)
        features = system.store.features
        hosts = features.read("places", features.tiles()).filter(pl.col("host") > 0)
        records = features.read("records", features.tiles()).join(hosts["key", "host"], "key")
    of_osm = pl.col("source") == source_key("osm")
    pairs = records.filter(of_osm).join(records.filter(~of_osm), "host", suffix="_foursquare")
    apart = sum((pl.col(axis) - pl.col(f"{axis}_foursquare")) ** 2 for axis in "xy") ** 0.5
    shown = pairs.select("name", "category", "category_foursquare", "host", metres=apart)
    return shown.sort("host").drop("host").sample(100, seed=0)


if __name__ == "__main__":
    print(_sample(Path(os.environ["LANDPULSE_DATA"])).write_csv(float_precision=0))
