"""Fetching the raw topics, whose messages may be single events: aiokafka, a batch at a time.

Faust would spend many times longer on each message than all the rest of its work takes.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import KafkaError

from landpulse_shared.bus.groups import IDLE, Fetched, Follower
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.bus.runs import Run
from landpulse_shared.messages import READERS

__all__ = ["RawMember"]

_AT_ONCE = 20_000  # messages; more would no longer fit the processor's cache
_COMMIT_EVERY = 1  # seconds
_SHARED_OPTIONS = ("bootstrap_servers", "security_protocol", "ssl_context", "sasl_")


class RawMember(ConsumerRebalanceListener):
    def __init__(self, bus: KafkaBus, name: str) -> None:
        self._name, self._topics = name, {bus.name(topic): topic for topic in READERS[name]}
        # By partition: all before this offset has been applied, and fetching goes on from it.
        self._next: dict[TopicPartition, int] = {}
        session = bus.settings.kafka_session_seconds * 1000
        self.consumer = AIOKafkaConsumer(
            **{k: v for k, v in bus.client_options.items() if k.startswith(_SHARED_OPTIONS)},
            group_id=f"{bus.settings.prefix}.{name}",
            session_timeout_ms=int(session),
            heartbeat_interval_ms=int(min(1000, session / 4)),
            rebalance_timeout_ms=30_000,
            partition_assignment_strategy=[RangePartitionAssignor],  # both topics' alike
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            max_partition_fetch_bytes=4 << 20,
            fetch_max_bytes=24 << 20,
            fetch_max_wait_ms=100,
        )

    async def start(self) -> None:
        self.consumer.subscribe(list(self._topics), listener=self)
        await self.consumer.start()

    async def feed(self, follower: Follower) -> None:
        fetching, committing, committed = asyncio.ensure_future(self._fetch()), None, 0.0
        try:
            while True:
                # A fetch lasts as long as a rebalance, and the worker has its health to report.
                await asyncio.wait([fetching], timeout=1)
                fetched = fetching.result() if (done := fetching.done()) else []
                owned = {source.partition for source in self.consumer.assignment()}
                if await follower.step(fetched, owned) is None:
                    return
                if not done:
                    continue
                self._go_back_to(follower)
                due = time.monotonic() - committed > _COMMIT_EVERY
                if due and (not committing or committing.done()):
                    committing = asyncio.ensure_future(self._commit(dict(self._next)))
                    committed = time.monotonic()
                fetching = asyncio.ensure_future(self._fetch())
        finally:
            fetching.cancel()

    async def stop(self) -> None:
        await self.consumer.stop()

    def on_partitions_revoked(self, revoked: Any) -> None:
        self._next.clear()

    def on_partitions_assigned(self, assigned: Any) -> None:
        self._next.clear()

    async def _fetch(self) -> list[Fetched]:
        fetched = []
        found = await self.consumer.getmany(timeout_ms=int(IDLE * 1000), max_records=_AT_ONCE)
        for source, records in found.items():
            messages = Run(self._topics[source.topic], source.partition, records)
            # Offsets that it has passed over are transactions' markers, or expired or compacted.
            fetched.append(Fetched(self._next.get(source, messages[0].offset), messages))
            self._next[source] = messages[-1].offset + 1
        return fetched

    def _go_back_to(self, follower: Follower) -> None:
        """Fetch from where Redis says: in a new partition, or if Redis has lost ground."""
        if follower.positions is None:
            return
        for source in self.consumer.assignment():
            at = self._name, self._topics[source.topic], source.partition
            wanted = follower.positions.get(at, -1) + 1
            if wanted < self._next.get(source, wanted + 1):
                self.consumer.seek(source, wanted)
                self._next[source] = wanted

    async def _commit(self, offsets: dict[TopicPartition, int]) -> None:
        """For whoever watches the group's lag. Nothing is lost if it fails."""
        with suppress(KafkaError):
            if offsets:
                await self.consumer.commit(offsets)
