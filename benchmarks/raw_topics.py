"""The same check-ins on a Kafka topic, one a message, through Landpulse and through its peers.

Each is running before the first is sent, and is timed until the last is counted in Redis. Only
Landpulse's Redis syncs every write to disk. The peers stop at counts, so the like-for-like run has
only ingest and features; in another, the services that score the cells share the same cores.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from confluent_kafka import Producer
from kafka.admin import KafkaAdminClient
from redis import Redis

from benchmarks.cities import BigCity, big_city
from benchmarks.harness import Row, spent, timed
from benchmarks.ingestion import UNIT, add_models, applied, fresh, kafka_city
from tests.running import Process, eventually
from tests.servers import RedisServer, broker

_EVENTS = 2_000_000  # enough that writing every cell at the end is not most of the time
_FEWER = 1_000_000  # for the runs that have no peer
_WORKERS = 2  # of Quix Streams, which is faster so than with one
_FOR_FAUST = 20_000  # the first of them
_PARTITIONS = 6


def run(data: Path) -> Iterator[Row]:
    city = big_city(data)
    events = fresh(city, _EVENTS).write_ndjson().encode().splitlines()
    quix, faust = peer("quix", city, events, _WORKERS), peer("faust", city, events[:_FOR_FAUST])
    with kafka_city(city) as cluster:

        def rates(messages: Sequence[bytes], count: int) -> tuple[float, float]:
            """Until they are in the journal, and until every cell's features show them."""
            total, started = cluster.api.status()["checkins"] + count, time.perf_counter()
            produce(cluster.kafka, f"{cluster.prefix}.raw-checkins", messages)
            eventually(lambda: cluster.api.status()["checkins"] >= total, 600)
            journalled = time.perf_counter() - started
            applied(cluster.api.status, total)
            return count / journalled, count / (time.perf_counter() - started)

        def others(name: bytes) -> list[bytes]:
            return [event.replace(b"new-", name) for event in events[:_FEWER]]

        pids = {
            "ingest": cluster.ingest.process.pid,
            "features": cluster.workers["features"][0].process.pid,
            "Redis": Redis.from_url(cluster.env["LANDPULSE_REDIS"]).info()["process_id"],
            "the producer": os.getpid(),
        }
        before = spent(pids.values())
        journalled, shown = rates(events, _EVENTS)
        seconds = (spent(pids.values()) - before)[:, 0]
        what = "Raw topic, one check-in a message, to features"
        yield Row(what, shown, quix, "Quix Streams", UNIT, 5)
        yield Row(what, shown, faust, "textbook Faust", UNIT)
        yield Row("To the journal", journalled, unit=UNIT)
        for name, used in zip(pids, seconds, strict=True):
            yield Row(f"CPU for each check-in: {name}", used / _EVENTS * 1e6, unit="µs")
        lines = others(b"spoilt")
        lines[::1000] = [line[:-9] for line in lines[::1000]]
        journalled, _ = rates(lines, _FEWER - _FEWER // 1000)
        yield Row("To the journal, one message in 1,000 cut short", journalled, unit=UNIT)
        lines = others(b"batched")
        batches = [b"\n".join(lines[n : n + 5000]) for n in range(0, _FEWER, 5000)]
        yield Row("To the journal, 5,000 a message", rates(batches, _FEWER)[0], unit=UNIT)
        add_models(cluster)
        journalled, shown = rates(others(b"scored"), _FEWER)
        yield Row("To the journal, one a message, while cells are scored", journalled, unit=UNIT)
        yield Row("To features, while cells are scored", shown, unit=UNIT)


def produce(kafka: str, topic: str, messages: Sequence[bytes]) -> None:
    """With librdkafka, the fastest producer that Python has."""
    options = {"bootstrap.servers": kafka, "queue.buffering.max.messages": 0, "linger.ms": 20}
    producer = Producer(options)
    for message in messages:
        producer.produce(topic, message)
    producer.flush()


def peer(name: str, city: BigCity, events: Sequence[bytes], workers: int = 1) -> float:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        kafka = stack.enter_context(broker())
        redis = stack.enter_context(RedisServer(folder, "--appendfsync", "everysec"))
        topic, client = f"{name}-{Path(folder).name}", redis.client()
        with closing(KafkaAdminClient(bootstrap_servers=kafka)) as admin:
            admin.create_topics({topic: {"num_partitions": _PARTITIONS, "replication_factor": 1}})
        command = sys.executable, "-m", "benchmarks.peers", name, kafka, redis.url, topic
        running = [stack.enter_context(Process([*command, city.places])) for _ in range(workers)]

        def send(messages: Sequence[bytes]) -> None:
            total = int(client.get("handled") or 0) + len(messages)
            produce(kafka, topic, messages)
            eventually(lambda: int(client.get("handled") or 0) >= total, 300, running[0].output)

        def all_at_work() -> bool:
            send([event.replace(b"new-", b"early") for event in events[:1000]])
            return workers == 1 or client.scard("workers") == workers

        eventually(all_at_work)
        return len(events) / timed(lambda: send(events))
