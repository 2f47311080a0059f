"""Undo, erasure and diff on a running map, beside making the map again; and matching live.

`python -m benchmarks.sources` prints a seeded sample of the matches, to check by eye.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import landpulse
from benchmarks.cities import big_city
from benchmarks.harness import Row, timed
from landpulse.maps.loading import Load
from landpulse.wiring.embedded import embedded
from landpulse.wiring.system import System
from landpulse_shared.sources import source_key
from tests import running
from tests.running import Running

_VENUES, _OSM = "nyc/venues.csv.gz", "nyc/osm_nyc_pois_2019.tsv.gz"
_SIZES = 10_000, 100_000  # the westernmost places of the large city
_CHECKINS = "nyc/checkins.txt.gz"


def run(data: Path) -> Iterator[Row]:
    yield from _two_sources(data)
    for places in _SIZES:
        yield from taking_back(data, places)


def taking_back(data: Path, size: int) -> Iterator[Row]:
    """Each is timed until the map has settled. The load is a hundredth as large as the map."""
    city = big_city(data)
    every = pl.read_csv(city.places).sort("lon")
    places, later = every.head(size), every.head(size).sample(size // 100, seed=0)
    visits = pl.read_csv(city.checkins).join(places, left_on="place_id", right_on="id", how="semi")
    users = iter(visits["user_id"].value_counts(sort=True)["user_id"])
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.csv") for name in ("places", "checkins", "later")]
        later = later.with_columns(pl.col("lat") + 0.001, id="later-" + pl.col("id"))
        for rows, file in zip((places, visits, later), files, strict=True):
            rows.write_csv(file)
        live = Running("up", *files[:2], "--taxonomy", city.taxonomy, "--data-dir", f"{folder}/map")
        with ExitStack() as stack:
            again = timed(lambda: stack.enter_context(live).settled(1200))
            client = stack.enter_context(landpulse.connect(live.url))

            def command(*words: object) -> None:
                running.landpulse(*words, "--url", live.url)

            def request(method: str, *paths: str, **more: Any) -> None:
                for path in paths:
                    live.http.request(method, f"/v1/{path}", **more).raise_for_status()
                live.settled()

            for way in ("command", "Python", "HTTP"):
                since, user = datetime.now(UTC).isoformat(), next(users)
                client.ingest(files[2], as_of=datetime.now(UTC).isoformat())
                actions = {
                    "command": (
                        partial(command, "diff", "--since", since, "-o", f"{folder}/diff.csv"),
                        partial(command, "undo", "last"),
                        partial(command, "forget", "--user", user),
                    ),
                    "Python": (
                        partial(client.diff, since),
                        client.undo,
                        partial(client.forget, user),
                    ),
                    "HTTP": (
                        partial(
                            request, "GET", "diff/cells", "diff/regions", params={"since": since}
                        ),
                        partial(request, "DELETE", "loads/last"),
                        partial(request, "POST", "forget", json={"user_ids": [user]}),
                    ),
                }
                for name, action in zip(("diff", "undo", "forget"), actions[way], strict=True):
                    what = f"{name}, {way}, {size:,} places and {len(visits):,} check-ins"
                    yield Row(what, timed(action), again, "making the map again")


def _two_sources(data: Path) -> Iterator[Row]:
    """New York from Foursquare and OSM, up to stored features."""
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
        undoing = _applied(system, lambda: system.intake.undo(2))
        yield Row("undo OSM's load", undoing, reload, "loading again")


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
