"""Check-ins from a file to features in Redis, durably and with duplicates detected."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.cities import BigCity, big_city
from benchmarks.harness import Row, timed
from tests.cluster import WORKERS, Cluster
from tests.running import Running, eventually, landpulse
from tests.servers import RedisServer, broker

UNIT = "check-ins/s"
_ROWS = 5_000_000
_PLACED = 1_000_000


def run(data: Path) -> Iterator[Row]:
    city = big_city(data, checkins=_ROWS)
    with embedded_city(city) as live:

        def from_file(file: Path, total: int) -> None:
            landpulse("ingest", file, "--url", live.url)
            applied(live.status, total)

        seconds = timed(lambda: from_file(city.checkins, city.distinct_checkins))
        yield Row("`ingest`, 5 million check-ins, embedded", _ROWS / seconds, unit=UNIT)
        with tempfile.TemporaryDirectory() as folder:
            rows = fresh(city, _PLACED).join(
                pl.read_csv(city.places), left_on="place_id", right_on="id"
            )
            rows.write_csv(placed := Path(folder) / "placed.csv")
            live.settled()
            seconds = timed(lambda: from_file(placed, city.distinct_checkins + _PLACED))
        yield Row("A million more, with positions and categories", _PLACED / seconds, unit=UNIT)
    with kafka_city(city) as cluster:
        add_models(cluster)

        def to_kafka() -> None:
            cluster.run("ingest", city.checkins)
            applied(cluster.api.status, city.distinct_checkins)

        yield Row("`ingest`, 5 million check-ins, Kafka", _ROWS / timed(to_kafka), unit=UNIT)


@contextmanager
def embedded_city(city: BigCity) -> Iterator[Running]:
    """A settled map of the city's places."""
    start = city.places, "--taxonomy", city.taxonomy, "--freeze-models"
    with tempfile.TemporaryDirectory() as kept, Running("up", *start, "--data-dir", kept) as live:
        live.settled()
        yield live


@contextmanager
def kafka_city(city: BigCity) -> Iterator[Cluster]:
    """The city's places, with the services that turn events into features."""
    with tempfile.TemporaryDirectory() as folder, broker() as kafka, RedisServer(folder) as redis:
        cluster = Cluster(kafka, redis.url, options=["--freeze-models"])
        cluster.workers = {"ingest": [], "features": []}
        with cluster:
            cluster.run("ingest", city.places, "--taxonomy", city.taxonomy)
            applied(cluster.api.status, 0)
            cluster.ingest.ready()
            yield cluster


def add_models(cluster: Cluster) -> None:
    """Start the services that label and score cells, and let them catch up."""
    for name in WORKERS[1:]:
        cluster.workers[name] = []
        cluster.add(name)
    cluster.settled()


def applied(status: Callable[[], dict[str, Any]], checkins: int) -> None:
    """Wait until that many are journalled, and counted in their cells' features."""

    def look() -> bool:
        now = status()
        return (
            now["checkins"] >= checkins and not now["lag"]["features"] + now["waiting"]["features"]
        )

    eventually(look, 600)


def fresh(city: BigCity, count: int) -> pl.DataFrame:
    """Distinct check-ins that the file does not hold, none of them at a home."""
    rows = pl.read_csv(city.checkins, n_rows=2 * count).unique(maintain_order=True)
    rows = rows.filter(~pl.col("place_id").is_in(city.homes.implode())).head(count)
    return rows.with_columns(user_id="new-" + pl.col("user_id"))
