"""A worker in its consumer group: a client fetches, and the worker applies in a thread of its own.

The offsets in Redis have the last word. Whatever a client passed over is read back from the broker.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.bus.worker import Worker
from landpulse_shared.messages import READERS, Message, Topic
from landpulse_shared.store import Store
from landpulse_shared.store.offsets import Positions

__all__ = ["IDLE", "Fetched", "Follower", "Member", "consume"]

log = logging.getLogger(__name__)

IDLE = 0.05  # seconds between looks for work
_OVERDUE = 3  # seconds after which messages that the client has not brought are fetched without it
_PROBE = 3  # seconds between questions to a broker that there is nothing else to ask
_LONGEST_START = 60  # seconds
_FAREWELL = 2.5  # seconds in which to commit and leave the group


class Fetched(NamedTuple):
    """Every message of one partition from offset `start` to the last of them, in order."""

    start: int
    messages: Sequence[Message]


class Member(Protocol):
    """One client's time in the group."""

    async def start(self) -> None: ...
    async def feed(self, follower: "Follower") -> None:
        """Until the worker is stopped. Raises if the client fails."""

    async def stop(self) -> None: ...


async def consume(
    worker: Worker, store: Store, bus: KafkaBus, new_member: Callable[[KafkaBus, str], Member]
) -> None:
    """Run until the worker is stopped. A client that dies or never starts is replaced."""
    follower = Follower(worker, store, bus)
    store.health.failed("group", f"{worker.name} has yet to join its group")

    async def run(member: Member, joined: asyncio.Event) -> None:
        await member.start()
        joined.set()
        await member.feed(follower)

    while not worker.stopping.is_set():
        member, joined = new_member(bus, worker.name), asyncio.Event()
        running = asyncio.ensure_future(run(member, joined))
        deadline = time.monotonic() + _LONGEST_START
        while not (worker.stopping.is_set() or running.done()):
            if joined.is_set():
                store.health.worked("group")  # which counts once it has lasted
            elif time.monotonic() > deadline:
                break
            await asyncio.sleep(0.1)
        if not worker.stopping.is_set():
            cause: BaseException | None = TimeoutError("joining the group")
            if running.done():
                cause = None if running.cancelled() else running.exception()
            why = f"{worker.name} cannot consume from Kafka: {cause!r}"
            store.health.failed("group", why)
            log.warning("%s", why)
        running.cancel()
        stopping = asyncio.ensure_future(member.stop())
        await asyncio.wait([stopping], timeout=_FAREWELL if worker.stopping.is_set() else 30)
        if not worker.stopping.is_set():
            await asyncio.sleep(1)


class Follower:
    """Gives the worker every message of its partitions, whatever the client fetched."""

    def __init__(self, worker: Worker, store: Store, bus: KafkaBus) -> None:
        self._worker, self._store, self._bus = worker, store, bus
        self._thread = ThreadPoolExecutor(1, worker.name)
        self._looked = self._heard = self._probed = 0.0
        self._behind: dict[tuple[Topic, int], tuple[int, float]] = {}  # stuck where, and since
        self.positions: Positions | None = None  # as Redis had them after the last step, if it said

    async def step(self, fetched: list[Fetched], owned: Collection[int]) -> bool | None:
        """Apply messages, however long that takes, then work. None if stopped first."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._step, fetched, owned)

    def _step(self, fetched: list[Fetched], owned: Collection[int]) -> bool | None:
        self.positions = None
        while fetched and not self._worker.stopping.is_set():
            with self._worker.patiently():
                self._deliver(fetched)
                fetched, self._heard = [], time.monotonic()
        if self._worker.stopping.is_set():
            return None
        with self._worker.patiently():
            if time.monotonic() - self._looked > 0.5:
                self._look_for_overdue(owned)
                self._looked = time.monotonic()
            return self._worker.work(owned)
        return False

    def _deliver(self, fetched: list[Fetched]) -> None:
        self._store.check()
        positions = self._store.offsets.read()
        for start, messages in fetched:
            source = messages[0].topic, messages[0].partition
            if (wanted := positions.get((self._worker.name, *source), -1) + 1) < start:
                self._catch_up(source, wanted, start)
        self._worker.apply([messages for _, messages in fetched])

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
        # While the client is bringing other partitions' messages, this one's turn may yet come.
        patience = _OVERDUE * (10 if time.monotonic() - self._heard < _OVERDUE else 1)
        for source in sources:
            applied, written = (positions.get((who, *source), -1) for who in (name, ""))
            if applied < written:
                stuck_at, since = self._behind.get(source, (None, 0.0))
                behind[source] = applied, since if stuck_at == applied else time.monotonic()
                if time.monotonic() - behind[source][1] > patience:
                    self._catch_up(source, applied + 1, written + 1)
        self._behind, self.positions = behind, positions

    def _catch_up(self, source: tuple[Topic, int], start: int, stop: int) -> None:
        for messages in self._bus.replay(*source, start, stop):
            self._worker.apply([messages])
        self._store.offsets.advance(self._worker.name, {source: stop - 1})
