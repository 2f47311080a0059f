"""The same check-ins on a Kafka topic, one a message, through Landpulse and through its peers.

Each is running before the first is sent, and is timed until the last is counted in Redis. Only
Landpulse's Redis syncs every write to disk. The peers stop at counts, so the like-for-like run has
only ingest and features; in another, the services that score the cells share the same cores.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from confluent_kafka import Producer
from kafka.admin import KafkaAdminClient

from benchmarks.cities import BigCity, big_city
from benchmarks.harness import Row, timed
from benchmarks.ingestion import UNIT, add_models, applied, fresh, kafka_city
from tests.running import Process, eventually
from tests.servers import RedisServer, broker

_EVENTS = 1_000_000
_FOR_FAUST = 20_000  # the first of them
_PARTITIONS = 6


def run(data: Path) -> Iterator[Row]:
    city = big_city(data)
    text = fresh(city, _EVENTS).write_ndjson().encode()
    events, spoilt, rest, more = (
        text.replace(b"new-", b"new%d" % n).splitlines() for n in range(4)
    )
    with kafka_city(city) as cluster:

        def rate(messages: Sequence[bytes], count: int) -> float:
            total = cluster.api.status()["checkins"] + count

            def send() -> None:
                produce(cluster.kafka, f"{cluster.prefix}.raw-checkins", messages)
                applied(cluster.api.status, total)

            return count / timed(send)

        single = rate(events, _EVENTS)
        spoilt[::1000] = [line[:-9] for line in spoilt[::1000]]
        cut_short = rate(spoilt, _EVENTS - _EVENTS // 1000)
        together = rate(
            [b"\n".join(rest[n : n + 5000]) for n in range(0, len(rest), 5000)], len(rest)
        )
        add_models(cluster)
        scoring = rate(more, _EVENTS)
    what = "Raw topic, one check-in a message"
    for name, workers in (("one worker", 1), ("two workers", 2)):
        yield Row(
            what, single, peer("quix", city, events, workers), f"Quix Streams, {name}", UNIT, 5
        )
    yield Row(what, single, peer("faust", city, events[:_FOR_FAUST]), "textbook Faust", UNIT)
    yield Row("The same, while cells are scored", scoring, unit=UNIT)
    yield Row("The same, with one message in 1,000 cut short", cut_short, unit=UNIT)
    yield Row("Raw topic, 5,000 a message", together, unit=UNIT)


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
            send([event.replace(b"new0", b"early") for event in events[:1000]])
            return workers == 1 or client.scard("workers") == workers

        eventually(all_at_work)
        return len(events) / timed(lambda: send(events))
