"""Joining a map that lives on Kafka and Redis, and restoring a Redis that has lost it."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl
import redis

from landpulse.cli.terminal import wait_until_settled
from landpulse.wiring.serving import on_stop
from landpulse.wiring.system import PIPELINE, System
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.bus.streams import StreamBus
from landpulse_shared.errors import Conflict, InputError, Unavailable
from landpulse_shared.messages import READERS, Topic, decode, encode
from landpulse_shared.progress import Progress
from landpulse_shared.settings import Settings
from landpulse_shared.store import LOST, TRANSIENT, DocumentKind, Identity, Store
from landpulse_shared.store.letters import LETTERS, Letter
from landpulse_shared.workers.status import read_status

__all__ = ["connect", "join", "rebuild", "run_worker"]

log = logging.getLogger(__name__)


def connect(**given: Any) -> System:
    """The map that the environment names. Nothing is contacted yet."""
    settings = Settings.from_environment(**given)
    settings.require("kafka", "redis", "secret")
    store = Store(settings)
    return System(settings, store, KafkaBus(store, settings))


def join(system: System, patient: bool) -> None:
    """Open the map, or start it if Kafka has never seen one. Services wait as long as it takes."""
    said = None
    while True:
        try:
            return _open(system)
        except redis.AuthenticationError:
            raise InputError("Redis refused the password; set LANDPULSE_REDIS_PASSWORD") from None
        except TRANSIENT as error:
            if not patient:
                raise Unavailable(str(error)) from None
            if said != (said := str(error)):
                log.warning("waiting: %s", error)
            time.sleep(1)


def _open(system: System) -> None:
    store, bus = system.store, system.bus
    assert isinstance(bus, KafkaBus)
    partitions = bus.create_topics()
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
    bus.publish_document(
        DocumentKind.FIXED, "identity", msgspec.json.encode(store.identity), stamp=0
    )


def run_worker(system: System, name: str, frozen: bool) -> None:
    """Work until Ctrl-C or SIGTERM, then leave the group and raise `KeyboardInterrupt`."""
    from landpulse_shared.bus.agents import consume

    assert isinstance(system.bus, KafkaBus)
    worker = system.worker(name, frozen)
    on_stop(worker.stopping.set)
    asyncio.new_event_loop().run_until_complete(consume(worker, system.store, system.bus))
    raise KeyboardInterrupt


def rebuild(system: System, progress: Progress, force: bool) -> None:
    """Replay Kafka through the usual services. The map reappears only when it is whole."""
    kafka, settings = system.bus, system.settings
    assert isinstance(kafka, KafkaBus)
    if system.store.exists() and not force:
        raise Conflict("Redis still holds this map; --force discards it and rebuilds it from Kafka")
    partitions = range(kafka.create_topics())
    store = Store(settings, rebuilding=True)
    identity = _identity(kafka, store)
    store.erase()  # from here on, no worker applies anything
    store.create(len(partitions), identity.map_id)
    ends = _draw_lines(kafka, partitions)
    local = System(settings, store, StreamBus(store))
    features = local.worker("features")
    with local.running(PIPELINE[1:], frozen=True):
        for topic in READERS["features"]:
            for partition in partitions:
                for messages in kafka.replay(topic, partition, 0, ends[topic, partition] + 1):
                    progress(f"replaying {messages[-1].source}")
                    store.set_loading(60)
                    features.deliver(messages)
        store.set_loading(0)
        while not store.features_settled():
            features.work(partitions)
            time.sleep(0.05)
        wait_until_settled(lambda: read_status(store), progress)
    letters = Topic.DEAD_LETTERS, 0
    for messages in kafka.replay(*letters, 0, kafka.ends([letters])[letters]):
        store.letters.add(_letters([message.body for message in messages]))
    _hand_over(system.store, ends)


def _draw_lines(kafka: KafkaBus, partitions: range) -> dict[tuple[Topic, int], int]:
    """An empty message in each partition: what precedes it is ours, and the rest the workers'."""
    topics = {topic for name in PIPELINE for topic in READERS[name]}
    sources = [(topic, partition) for topic in topics for partition in partitions]
    return dict(zip(sources, kafka.send([(*at, encode({})) for at in sources]), strict=True))


def _identity(kafka: KafkaBus, store: Store) -> Identity:
    (end,) = kafka.ends([(Topic.DOCUMENTS, 0)]).values()
    for messages in kafka.replay(Topic.DOCUMENTS, 0, 0, end):
        for message in messages:
            with suppress(InputError):
                header, content = decode(message.body)
                if header.get("document", {}).get("name") == "identity":
                    return store.recognise(content)
    raise InputError(f"Kafka holds no map under the prefix {kafka.settings.prefix!r}")


def _letters(bodies: list[bytes]) -> pl.DataFrame:
    letters = []
    for line in b"\n".join(bodies).splitlines():
        with suppress(ValueError, msgspec.DecodeError):  # the topic is public
            letters.append(msgspec.structs.asdict(msgspec.json.decode(line, type=Letter)))
    return pl.DataFrame(letters, schema=LETTERS)


def _hand_over(store: Store, ends: dict[tuple[Topic, int], int]) -> None:
    keys = store.keys
    store.redis.delete(keys.own_offsets, keys.training, *(keys.stream(*source) for source in ends))
    for reader in ("", *PIPELINE):
        store.offsets.advance(reader, ends)
    store.redis.rename(keys.rebuilding, keys.identity)
