"""The delays of the `live` suite, with each service in a process of its own, on Kafka."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.cities import PLACES, big_city
from benchmarks.harness import Row
from benchmarks.live import delays
from landpulse_shared.settings import Settings
from landpulse_shared.store import Store
from tests.cluster import Cluster
from tests.servers import RedisServer, broker


def run(data: Path) -> Iterator[Row]:
    city = big_city(data)
    with (
        tempfile.TemporaryDirectory() as folder,
        broker() as kafka,
        RedisServer(folder) as redis,
        Cluster(kafka, redis.url) as cluster,
    ):
        options = "--taxonomy", city.taxonomy, "--labels", city.labels
        cluster.run("ingest", city.places, city.checkins, *options)
        cluster.settled(1800)
        secret = cluster.env["LANDPULSE_SECRET"]
        store = Store(Settings(redis=redis.url, prefix=cluster.prefix, secret=secret))
        name, places = f"{PLACES:,} places on Kafka", pl.read_csv(city.places)
        yield from delays(name, cluster.api, cluster.ingest, store, places)
