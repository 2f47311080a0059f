"""Joining a map that lives on Kafka and Redis."""

import logging
from collections.abc import Callable
from typing import Any

import msgspec
import redis
import tenacity

from landpulse.wiring.system import System
from landpulse.wiring.upgrade import upgrade
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.errors import Conflict, InputError, Unavailable
from landpulse_shared.messages import Topic
from landpulse_shared.settings import Settings
from landpulse_shared.store import LOST, TRANSIENT, DocumentKind, Store
from landpulse_shared.store.durability import check_durability

__all__ = ["cluster", "join"]

log = logging.getLogger(__name__)


def cluster(**given: Any) -> System:
    """The map that the environment names. Nothing is contacted yet."""
    settings = Settings.from_environment(**given)
    settings.require("kafka", "redis", "secret")
    store = Store(settings)
    return System(settings, store, KafkaBus(store, settings))


def join(system: System, patient: bool, set_up: Callable[[], None] = lambda: None) -> None:
    """Open the map, or start it if Kafka has never seen one. Services wait as long as it takes.

    `set_up` is the rest of a start that needs the servers. It is repeated if one of them goes away.
    """
    health = system.store.health

    def wait(tried: Any) -> None:
        if (why := str(tried.outcome.exception())) != health.cause("joining"):
            log.warning("waiting: %s", why)
        health.failed("joining", why)

    health.failed("joining", "the service is starting")
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Unavailable if patient else ()),
        wait=tenacity.wait_fixed(1),
        before_sleep=wait,
    )
    for attempt in retrying:
        with attempt:
            try:
                _open(system)
                set_up()
            except redis.AuthenticationError:
                raise InputError(
                    "Redis refused the password; set LANDPULSE_REDIS_PASSWORD"
                ) from None
            except TRANSIENT as error:
                raise Unavailable(str(error)) from None
    health.recovered("joining")


def _open(system: System) -> None:
    store, bus = system.store, system.bus
    assert isinstance(bus, KafkaBus)
    with bus.topics() as topics:
        partitions = topics.create()
        topics.check()
    check_durability(store.redis)
    written = store.offsets.read().get(("", Topic.DOCUMENTS, 0), 0)
    (end,) = bus.ends([(Topic.DOCUMENTS, 0)]).values()
    # Redis is asked after Kafka, since a service that starts a map writes there first.
    if end and not store.exists():
        raise Unavailable(LOST)
    if written > 1 and not end:
        raise Conflict(
            "Redis holds a map whose topics Kafka has lost; restore the broker's data, "
            "or start a new map under another LANDPULSE_PREFIX"
        )
    store.create(partitions)
    if store.partitions != partitions:
        raise Conflict(f"the map has {store.partitions} partitions, but its topics {partitions}")
    upgrade(system)
    bus.publish_document(
        DocumentKind.FIXED, "identity", msgspec.json.encode(store.identity), stamp=0
    )
