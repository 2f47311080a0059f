"""Runs a service on either bus, so that no failure loses a message or blocks a partition."""

import base64
import logging
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from operator import attrgetter
from typing import Protocol

import polars as pl
import redis

from landpulse_shared import metrics
from landpulse_shared.bus import Bus
from landpulse_shared.errors import InputError, LandpulseError
from landpulse_shared.memory import returning_memory
from landpulse_shared.messages import READERS, Message, Topic, decode
from landpulse_shared.store import TRANSIENT, Stale, Store
from landpulse_shared.store.dead_letters import LETTERS

__all__ = ["FAULTS", "Service", "Worker", "dead_letter", "dead_letters"]

log = logging.getLogger(__name__)

FAULTS = (Exception, pl.exceptions.PanicException)
ATTEMPTS = 3


class Service(Protocol):
    name: str
    by_partition: bool  # whether it needs each partition's messages apart from the others'

    def handle(self, messages: Sequence[Message]) -> None:
        """Apply messages of one topic durably. Repeating them must be harmless."""

    def work(self, partitions: Collection[int]) -> bool:
        """Do a little of what handled messages left to do. True if more is waiting."""


def dead_letter(kind: str, source: str, error: BaseException, body: bytes) -> pl.DataFrame:
    return pl.DataFrame([_letter(kind, source, error, body)], schema=LETTERS)


def dead_letters(failures: Iterable[tuple[Message, BaseException]]) -> pl.DataFrame:
    letters = [_letter(one.topic, one.source, error, one.body) for one, error in failures]
    return pl.DataFrame(letters, schema=LETTERS)


def _letter(kind: str, source: str, error: BaseException, body: bytes) -> dict[str, str | None]:
    """For a whole message. Only our own batches are sure to hold no clear user id."""
    record = None
    with suppress(InputError):
        decode(body)
        record = base64.b64encode(body).decode()
    return {"kind": kind, "source": source, "reason": _reason(error), "record": record}


def _reason(error: BaseException) -> str:
    """Another exception's words may quote the data."""
    if isinstance(error, redis.RedisError):
        return f"Redis cannot be used: {str(error).rpartition('caused error: ')[2]}"
    return str(error) if isinstance(error, LandpulseError) else f"{type(error).__name__} raised"


class Worker:
    def __init__(self, service: Service, store: Store, bus: Bus) -> None:
        self.name = service.name
        self.stopping = threading.Event()
        self._service, self._store, self._bus = service, store, bus
        self._beat = self._complained = 0.0

    def deliver(self, messages: Sequence[Message]) -> None:
        """Apply messages of any topics and partitions."""
        source = attrgetter("topic", "partition")
        runs = groupby(sorted(messages, key=attrgetter("topic", "partition", "offset")), source)
        self.apply([list(run) for _, run in runs])

    def apply(self, runs: Sequence[Sequence[Message]]) -> None:
        """Runs of one topic and partition each, in the commit order: the handler validates, applies
        durably and publishes; only then are their offsets recorded. If this raises, give them
        again."""
        self._store.check()
        for topic in READERS[self.name]:
            same = [run for run in runs if run[0].topic is topic]
            for some in [[run] for run in same] if self._service.by_partition else [same]:
                if some:
                    self._apply(topic, some)

    def _apply(self, topic: Topic, runs: Sequence[Sequence[Message]]) -> None:
        batch = runs[0] if len(runs) == 1 else [message for run in runs for message in run]
        with metrics.BATCH_SECONDS.labels(self.name).time():
            self._handle(batch)
        last = {(topic, run[0].partition): run[-1].offset for run in runs}
        self._store.offsets.advance(self.name, last)
        metrics.MESSAGES.labels(self.name).inc(len(batch))

    def work(self, partitions: Collection[int]) -> bool:
        self._store.check()
        with returning_memory():
            more = self._service.work(partitions)
        if time.time() - self._beat > 2:
            self._store.redis.hset(self._store.keys.heartbeats, self.name, time.time())
            self._beat = time.time()
        return more

    @contextmanager
    def patiently(self) -> Iterator[None]:
        """Log a failure and pause, for a caller that will try again."""
        try:
            yield
            self._store.health.worked(self.name)
        except (Stale, KeyboardInterrupt):  # Polars raises a notebook's Ctrl-C in any thread
            pass
        except FAULTS as error:
            metrics.FAILURES.labels(self.name).inc()
            unexpected = not isinstance(error, TRANSIENT)
            why = self._store.health.cause("redis") or _reason(error)
            self._store.health.failed(self.name, why)
            if time.time() - self._complained > 10 and not self.stopping.is_set():
                self._complained = time.time()
                log.warning("%s is waiting: %s", self.name, why, exc_info=unexpected)
            self.stopping.wait(0.25)

    def _handle(self, batch: Sequence[Message], attempt: int = 1) -> None:
        try:
            self._service.handle(batch)
        except (*TRANSIENT, Stale):
            raise
        except FAULTS as error:
            metrics.FAILURES.labels(self.name).inc()
            if len(batch) > 1:
                self._handle(batch[: len(batch) // 2])
                self._handle(batch[len(batch) // 2 :])
            elif attempt < ATTEMPTS and not isinstance(error, InputError):
                self._handle(batch, attempt + 1)
            else:
                (message,) = batch
                unexpected = not isinstance(error, InputError)
                log.warning("%s became a dead letter", message.source, exc_info=unexpected)
                self._bus.reject(dead_letters([(message, error)]))
