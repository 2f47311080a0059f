"""Consuming from Kafka: a Faust agent fetches, and the worker applies in a thread of its own.

Faust acknowledges a message whose agent raised, and one that a rebalance made it skip. So the
agent only queues messages, which are acknowledged after they are applied; and the offsets in
Redis have the last word: whatever Faust passed over is read back from the broker.
"""

import asyncio
import logging
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver

from landpulse_shared.bus.kafka import KafkaBus, tls_context
from landpulse_shared.bus.worker import Worker
from landpulse_shared.messages import READERS, Message, Topic
from landpulse_shared.store import Store

__all__ = ["consume", "faust_app"]

log = logging.getLogger(__name__)

_IDLE = 0.05  # seconds between looks for work
_OVERDUE = 3  # seconds after which messages that Faust has not brought are fetched without it
_PROBE = 3  # seconds between questions to a broker that there is nothing else to ask
_LONGEST_START = 60  # seconds
_FAREWELL = 2.5  # seconds in which to commit and leave the group


async def consume(worker: Worker, store: Store, bus: KafkaBus) -> None:
    """Run until the worker is stopped. A Faust app that dies or never starts is replaced."""
    follower, thread = _Follower(worker, store, bus), ThreadPoolExecutor(1, worker.name)
    topics = {bus.name(topic): topic for topic in READERS[worker.name]}
    store.health.failed("group", f"{worker.name} has yet to join its group")
    while not worker.stopping.is_set():
        # Raw messages are single records; the others are batches of up to a megabyte.
        inbox: asyncio.Queue[Any] = asyncio.Queue(20_000 if worker.name == "ingest" else 96)
        app = faust_app(bus, worker.name, list(topics), inbox)
        starting = asyncio.ensure_future(app.start())
        pumping = asyncio.ensure_future(_pump(app, inbox, topics, follower, thread))
        deadline = time.monotonic() + _LONGEST_START
        while not (worker.stopping.is_set() or app.should_stop or pumping.done()):
            if starting.done() and starting.exception():
                break
            if starting.done():
                store.health.worked("group")
            elif time.monotonic() > deadline:
                break
            await asyncio.sleep(0.1)
        if not worker.stopping.is_set():
            cause = starting.exception() if starting.done() else TimeoutError("joining the group")
            why = f"{worker.name} cannot consume from Kafka: {cause or app.crash_reason!r}"
            store.health.failed("group", why)
            log.warning("%s", why)
        starting.cancel()
        pumping.cancel()
        stopping = asyncio.ensure_future(app.stop())
        await asyncio.wait([stopping], timeout=_FAREWELL if worker.stopping.is_set() else 30)
        if not worker.stopping.is_set():
            await asyncio.sleep(1)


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
    app = faust.App(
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


class _CommittedOnly(driver.Transport):
    """Faust reads aborted transactions unless it writes in transactions itself."""

    class Consumer(driver.Consumer):
        def _new_consumer_thread(self) -> Any:
            return _CommittedThread(self, loop=self.loop, beacon=self.beacon)


class _CommittedThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"  # which it reads when it starts
        return consumer


async def _pump(
    app: Any,
    inbox: "asyncio.Queue[Any]",
    topics: dict[str, Topic],
    follower: "_Follower",
    thread: ThreadPoolExecutor,
) -> None:
    more = False
    while True:
        events = []
        if not more and inbox.empty():
            with suppress(TimeoutError):
                events.append(await asyncio.wait_for(inbox.get(), _IDLE))
        events += [inbox.get_nowait() for _ in range(inbox.qsize())]
        messages = [
            Message(topics[m.topic], m.partition, m.offset, m.value or b"", int(m.timestamp * 1e6))
            for m in (event.message for event in events)
        ]
        owned = {source.partition for source in app.assignor.assigned_actives()}
        step = asyncio.get_running_loop().run_in_executor(thread, follower.step, messages, owned)
        if (outcome := await step) is None:
            return
        more = outcome
        for event in events:
            event.ack()


class _Follower:
    """Gives the worker every message of its partitions, whatever Faust delivered."""

    def __init__(self, worker: Worker, store: Store, bus: KafkaBus) -> None:
        self._worker, self._store, self._bus = worker, store, bus
        self._looked = self._heard = self._probed = 0.0
        self._behind: dict[tuple[Topic, int], tuple[int, float]] = {}  # stuck where, and since

    def step(self, messages: list[Message], owned: Collection[int]) -> bool | None:
        """Apply `messages`, however long that takes, then work. None if stopped first."""
        while messages and not self._worker.stopping.is_set():
            with self._worker.patiently():
                self._deliver(messages)
                messages, self._heard = [], time.monotonic()
        if self._worker.stopping.is_set():
            return None
        with self._worker.patiently():
            if time.monotonic() - self._looked > 0.5:
                self._look_for_overdue(owned)
                self._looked = time.monotonic()
            return self._worker.work(owned)
        return False

    def _deliver(self, messages: list[Message]) -> None:
        self._store.check()
        positions, whole = self._store.offsets.read(), []
        ordered = sorted(messages, key=lambda m: (m.topic, m.partition, m.offset))
        for source, group in groupby(ordered, lambda m: (m.topic, m.partition)):
            batch = list(group)
            start, stop = positions.get((self._worker.name, *source), -1) + 1, batch[-1].offset + 1
            if len({m.offset for m in batch if m.offset >= start}) < stop - start:
                self._catch_up(source, start, stop)
            else:
                whole += batch
        self._worker.deliver(whole)

    def _look_for_overdue(self, owned: Collection[int]) -> None:
        name, offsets = self._worker.name, self._store.offsets
        sources = [(topic, partition) for topic in READERS[name] for partition in owned]
        self._store.check()
        if name == "ingest":  # other teams' producers do not record how far they have written
            offsets.advance("", {at: end - 1 for at, end in self._bus.ends(sources).items()})
        if time.monotonic() - self._probed > _PROBE:  # or an idle worker would miss an outage
            self._bus.ends([(READERS[name][0], 0)])
            self._probed = time.monotonic()
        positions, behind = offsets.read(), {}
        # While Faust is bringing other partitions' messages, this one's turn may yet come.
        patience = _OVERDUE * (10 if time.monotonic() - self._heard < _OVERDUE else 1)
        for source in sources:
            applied, written = (positions.get((who, *source), -1) for who in (name, ""))
            if applied < written:
                stuck_at, since = self._behind.get(source, (None, 0.0))
                behind[source] = applied, since if stuck_at == applied else time.monotonic()
                if time.monotonic() - behind[source][1] > patience:
                    self._catch_up(source, applied + 1, written + 1)
        self._behind = behind

    def _catch_up(self, source: tuple[Topic, int], start: int, stop: int) -> None:
        for messages in self._bus.replay(*source, start, stop):
            self._worker.deliver(messages)
        self._store.offsets.advance(self._worker.name, {source: stop - 1})
