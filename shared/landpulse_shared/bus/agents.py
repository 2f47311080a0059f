"""Fetching Landpulse's own topics, whose messages are batches: a Faust agent.

Faust acknowledges a message whose agent raised, and one that a rebalance made it skip. So the
agent only queues messages, which are acknowledged after they are applied.
"""

import asyncio
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver

from landpulse_shared.bus.groups import IDLE, Fetched, Follower
from landpulse_shared.bus.kafka import KafkaBus, tls_context
from landpulse_shared.errors import Unavailable
from landpulse_shared.messages import READERS, Message

__all__ = ["FaustMember", "faust_app"]

_QUEUED = 96  # messages, of up to a megabyte
# A fetch leaves out the partitions whose last messages are still being handed over, so their next
# ones wait until it ends. Faust would let it last 1.5 s.
_FETCH_WAIT_MS = 50


class FaustMember:
    def __init__(self, bus: KafkaBus, name: str) -> None:
        self._topics = {bus.name(topic): topic for topic in READERS[name]}
        self._inbox: asyncio.Queue[Any] = asyncio.Queue(_QUEUED)
        self._app = faust_app(bus, name, list(self._topics), self._inbox)

    async def start(self) -> None:
        await self._app.start()

    async def feed(self, follower: Follower) -> None:
        more: bool | None = False
        while not self._app.should_stop:
            events = []
            if not more and self._inbox.empty():
                with suppress(TimeoutError):
                    events.append(await asyncio.wait_for(self._inbox.get(), IDLE))
            events += [self._inbox.get_nowait() for _ in range(self._inbox.qsize())]
            messages = [self._message(event.message) for event in events]
            owned = {source.partition for source in self._app.assignor.assigned_actives()}
            if (more := await follower.step(_unbroken(messages), owned)) is None:
                return
            for event in events:
                event.ack()
        raise self._app.crash_reason or Unavailable("Faust has stopped")

    async def stop(self) -> None:
        await self._app.stop()

    def _message(self, one: Any) -> Message:
        topic, arrived = self._topics[one.topic], int(one.timestamp * 1e6)
        return Message(topic, one.partition, one.offset, one.value or b"", arrived)


def _unbroken(messages: list[Message]) -> list[Fetched]:
    """Each partition's messages after the last one that Faust skipped."""
    fetched = []
    ordered = sorted(messages, key=attrgetter("topic", "partition", "offset"))
    for _, group in groupby(ordered, attrgetter("topic", "partition")):
        run: list[Message] = []
        for message in group:
            if run and message.offset > run[-1].offset + 1:
                run = []
            run.append(message)
        fetched.append(Fetched(run[0].offset, run))
    return fetched


def faust_app(bus: KafkaBus, name: str, topics: list[str], inbox: "asyncio.Queue[Any]") -> Any:
    settings, context = bus.settings, tls_context(bus.settings)
    credentials: Any = context
    if settings.kafka_username:
        credentials = faust.SASLCredentials(
            username=settings.kafka_username,
            password=settings.kafka_password,
            mechanism=settings.kafka_mechanism,
            ssl_context=context,
        )
    app = _App(
        f"{settings.prefix}.{name}",
        broker=[f"kafka://{server}" for server in str(settings.kafka).split(",")],
        broker_credentials=credentials,
        broker_session_timeout=settings.kafka_session_seconds,
        broker_heartbeat_interval=min(1, settings.kafka_session_seconds / 4),
        broker_rebalance_timeout=30,
        broker_commit_interval=1,
        broker_max_poll_records=inbox.maxsize // 2,
        consumer_auto_offset_reset="earliest",
        consumer_max_fetch_size=4 << 20,
        key_serializer="raw",
        value_serializer="raw",
        stream_buffer_maxsize=min(inbox.maxsize, 4096),
        stream_recovery_delay=0,
        stream_wait_empty=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        loop=asyncio.get_running_loop(),
    )
    app.transport = _CommittedOnly(app.conf.broker_consumer, app)

    @app.agent(app.topic(*topics, allow_empty=True), name=f"landpulse.{name}")
    async def fetch(stream: Any) -> None:
        async for event in stream.noack().events():
            await inbox.put(event)

    return app


class _App(faust.App):
    def _create_directories(self) -> None:
        """They would be for tables, and land in the working directory."""


class _CommittedOnly(driver.Transport):
    """Faust reads aborted transactions unless it writes in transactions itself."""

    class Consumer(driver.Consumer):
        def _new_consumer_thread(self) -> Any:
            return _CommittedThread(self, loop=self.loop, beacon=self.beacon)


class _CommittedThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        # It reads both when it starts.
        consumer._isolation_level, consumer._fetch_max_wait_ms = "read_committed", _FETCH_WAIT_MS
        return consumer
