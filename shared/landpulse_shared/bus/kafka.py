"""The distributed bus: kafka-python produces, and reads ranges back."""

import ssl
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import KafkaAdminClient
from kafka.errors import KafkaError, MessageSizeTooLargeError

from landpulse_shared.bus import Bus, Outgoing
from landpulse_shared.bus.refusals import explained
from landpulse_shared.bus.topics import MAX_MESSAGE_BYTES, Topics
from landpulse_shared.errors import TooLarge, Unavailable
from landpulse_shared.messages import Message, Topic
from landpulse_shared.settings import Settings
from landpulse_shared.store import Store

__all__ = ["KafkaBus", "tls_context"]

_TIMEOUT = 20  # seconds


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file):
        return None
    context = ssl.create_default_context(cafile=settings.kafka_ca_file)
    if settings.kafka_cert_file:
        context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    return context


class KafkaBus(Bus):
    watched = ("features",)  # the other services' backlog is on the broker's disk, and coalesces
    public = True

    def __init__(self, store: Store, settings: Settings) -> None:
        super().__init__(store)
        self.settings, self.checkpoint_interval = settings, settings.checkpoint_hours * 3600
        context = tls_context(settings)
        self.client_options: dict[str, Any] = {
            "bootstrap_servers": str(settings.kafka).split(","),
            "security_protocol": "SSL" if context else "PLAINTEXT",
            "ssl_context": context,
            "request_timeout_ms": _TIMEOUT * 500,
            "reconnect_backoff_max_ms": 1000,
            "bootstrap_timeout_ms": 3000,
        }
        if settings.kafka_username:
            self.client_options |= {
                "security_protocol": "SASL_SSL" if context else "SASL_PLAINTEXT",
                "sasl_mechanism": settings.kafka_mechanism,
                "sasl_plain_username": settings.kafka_username,
                "sasl_plain_password": settings.kafka_password,
            }
        self._lock = threading.Lock()

    def name(self, topic: Topic) -> str:
        return self.settings.topic_name(topic)

    @contextmanager
    def topics(self) -> Iterator[Topics]:
        with self._reaching(), closing(KafkaAdminClient(**self.client_options)) as admin:
            yield Topics(admin, self.settings)

    def expire_visits(self) -> None:
        with self.topics() as topics:
            topics.expire_visits()

    def ends(self, sources: Iterable[tuple[Topic, int]]) -> dict[tuple[Topic, int], int]:
        """The offset that the next message of each partition will have."""
        wanted = {TopicPartition(self.name(topic), p): (topic, p) for topic, p in sources}
        with self._reaching():
            try:
                found = self._consumer.end_offsets(list(wanted)) if wanted else {}
            except KeyError as error:  # kafka-python's answer while it knows only some leaders
                raise Unavailable(f"Kafka has not named a leader for {error}") from None
        return {wanted[source]: end for source, end in found.items()}

    def beginning(self, topic: Topic, partition: int) -> int:
        """The offset of the oldest message that has not expired."""
        source = TopicPartition(self.name(topic), partition)
        with self._reaching():
            return self._consumer.beginning_offsets([source])[source]

    def replay(
        self, topic: Topic, partition: int, start: int, stop: int
    ) -> Iterator[list[Message]]:
        """The messages from `start` that have not expired, until `stop` or a little past it."""
        source = TopicPartition(self.name(topic), partition)
        with self._reaching():
            consumer = self._consumer
            consumer.assign([source])
            consumer.seek(source, start)
        heard = time.monotonic()
        while True:
            with self._reaching():
                if (consumer.position(source, timeout_ms=_TIMEOUT * 1000) or 0) >= stop:
                    return
                records = consumer.poll(500, max_records=10_000).get(source, [])
            if records:
                yield [
                    Message(topic, partition, r.offset, r.value or b"", r.timestamp * 1000)
                    for r in records
                ]
                heard = time.monotonic()
            elif time.monotonic() - heard > _TIMEOUT:
                raise Unavailable(f"Kafka is not giving up {source.topic}[{partition}]")

    def send(self, messages: Sequence[Outgoing]) -> list[int]:
        if not messages:
            return []
        with self._reaching():
            with self._lock:
                producer = self._producer
            sent = [producer.send(self.name(t), body, partition=p) for t, p, body in messages]
            return [future.get(_TIMEOUT + 1).offset for future in sent]

    def close(self) -> None:
        for name in ("_producer", "_consumer"):
            if client := self.__dict__.pop(name, None):
                client.close()

    @cached_property
    def _producer(self) -> KafkaProducer:
        return KafkaProducer(
            **self.client_options,
            acks="all",
            enable_idempotence=True,
            allow_auto_create_topics=False,
            delivery_timeout_ms=_TIMEOUT * 1000,
            max_block_ms=_TIMEOUT * 500,
            max_request_size=MAX_MESSAGE_BYTES,
        )

    @cached_property
    def _consumer(self) -> KafkaConsumer:
        return KafkaConsumer(
            **self.client_options,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            allow_auto_create_topics=False,
            isolation_level="read_committed",
            fetch_max_wait_ms=100,
            max_partition_fetch_bytes=8 << 20,
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except MessageSizeTooLargeError:
            raise TooLarge("a record does not fit a Kafka message of 1 MB") from None
        except (KafkaError, OSError) as error:
            # A timeout can leave an idempotent producer unusable, so the next call gets a new one.
            if producer := self.__dict__.pop("_producer", None):
                threading.Thread(target=producer.close, args=[0], daemon=True).start()
            raise Unavailable(explained(error)) from error
