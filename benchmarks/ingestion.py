"""Check-ins from a file to features in Redis, durably and with duplicates detected."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
from confluent_kafka import Producer
from kafka.admin import KafkaAdminClient

from benchmarks.cities import BigCity, big_city
from benchmarks.harness import Row, timed
from tests.cluster import Cluster
from tests.running import Process, Running, eventually, landpulse
from tests.servers import RedisServer, broker

_UNIT = "check-ins/s"
_ROWS = 5_000_000


def run(data: Path) -> Iterator[Row]:
    city = big_city(data, checkins=_ROWS)
    peers = {
        "textbook Faust": (_peer("faust", city, 15_000), 50),
        "Quix Streams": (_peer("quix", city, 500_000), 2),
    }
    for mode, measure in (("embedded", _embedded), ("Kafka", _on_kafka)):
        rate, *others = measure(city)
        for name, (baseline, target) in peers.items():
            yield Row(f"`ingest`, 5 million check-ins, {mode}", rate, baseline, name, _UNIT, target)
        yield from others


def _applied(status: Callable[[], dict[str, Any]], checkins: int) -> None:
    def look() -> bool:
        now = status()
        return (
            now["checkins"] >= checkins and not now["lag"]["features"] + now["waiting"]["features"]
        )

    eventually(look, 600)


def _fresh(city: BigCity, count: int) -> pl.DataFrame:
    """Check-ins that the file does not hold."""
    rows = pl.read_csv(city.checkins, n_rows=2 * count).unique(maintain_order=True)
    rows = rows.filter(~pl.col("place_id").is_in(city.homes.implode())).head(count)
    return rows.with_columns(user_id="new-" + pl.col("user_id"))


def _embedded(city: BigCity) -> tuple[float, Row]:
    bodies = [part.write_ndjson().encode() for part in _fresh(city, 500_000).iter_slices(10_000)]
    start = city.places, "--taxonomy", city.taxonomy, "--freeze-models"
    with tempfile.TemporaryDirectory() as kept, Running("up", *start, "--data-dir", kept) as live:
        live.settled()

        def from_file() -> None:
            landpulse("ingest", city.checkins, "--url", live.url)
            _applied(live.status, city.distinct_checkins)

        def by_post() -> None:
            for body in bodies:
                live.http.post("/v1/checkins", content=body).raise_for_status()
            _applied(live.status, city.distinct_checkins + 500_000)

        rate = _ROWS / timed(from_file)
        live.settled()
        return rate, Row(
            "`POST /v1/checkins`, 10,000 a request", 500_000 / timed(by_post), unit=_UNIT
        )


def _on_kafka(city: BigCity) -> tuple[float, Row, Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        broker() as kafka,
        RedisServer(folder) as redis,
        Cluster(kafka, redis.url, options=["--freeze-models"]) as cluster,
    ):
        cluster.run("ingest", city.places, "--taxonomy", city.taxonomy)
        cluster.settled()

        def from_file() -> None:
            cluster.run("ingest", city.checkins)
            _applied(cluster.api.status, city.distinct_checkins)

        def by_raw_topic(rows: pl.DataFrame, together: int) -> Row:
            cluster.settled()
            total, started = cluster.api.status()["checkins"] + len(rows), time.perf_counter()
            _produce(kafka, f"{cluster.prefix}.raw-checkins", rows, together)
            _applied(cluster.api.status, total)
            rate = len(rows) / (time.perf_counter() - started)
            return Row(f"Raw topic, {together:,} a message", rate, unit=_UNIT)

        rate, raw = _ROWS / timed(from_file), _fresh(city, 550_000)
        return rate, by_raw_topic(raw.head(50_000), 1), by_raw_topic(raw.slice(50_000), 5000)


def _produce(kafka: str, topic: str, rows: pl.DataFrame, together: int = 1) -> None:
    """With librdkafka, the fastest producer that Python has."""
    options = {"bootstrap.servers": kafka, "queue.buffering.max.messages": 0, "linger.ms": 20}
    producer, lines = Producer(options), rows.write_ndjson().encode().splitlines()
    for start in range(0, len(lines), together):
        producer.produce(topic, b"\n".join(lines[start : start + together]))
    producer.flush()


def _peer(name: str, city: BigCity, count: int) -> float:
    """A peer's rate once it is running, never waiting for the disk. Ours includes both."""
    with (
        tempfile.TemporaryDirectory() as folder,
        broker() as kafka,
        RedisServer(folder, "--appendfsync", "everysec") as redis,
    ):
        topic, client = f"{name}-{Path(folder).name}", redis.client()
        admin = KafkaAdminClient(bootstrap_servers=kafka)
        admin.create_topics({topic: {"num_partitions": 6, "replication_factor": 1}})
        admin.close()
        command = [
            sys.executable,
            "-m",
            "benchmarks.peers",
            name,
            kafka,
            redis.url,
            topic,
            city.places,
        ]
        with Process(command) as peer:

            def send(rows: pl.DataFrame, total: int) -> None:
                _produce(kafka, topic, rows)
                eventually(lambda: int(client.get("handled") or 0) >= total, 300, peer.output)

            send(_fresh(city, 1000), 1000)
            return count / timed(
                lambda: send(pl.read_csv(city.checkins, n_rows=count), count + 1000)
            )
