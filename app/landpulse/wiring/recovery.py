"""Restoring from Kafka a map that Redis has lost."""

import time
from contextlib import suppress

import msgspec
import polars as pl

from landpulse.wiring.system import PIPELINE, System
from landpulse.wiring.waiting import wait_until_settled
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.bus.streams import StreamBus
from landpulse_shared.errors import Conflict, InputError
from landpulse_shared.messages import READERS, Topic, decode, encode
from landpulse_shared.progress import Progress
from landpulse_shared.store import Identity, Store
from landpulse_shared.store.letters import LETTERS, Letter
from landpulse_shared.workers.status import read_status

__all__ = ["restore"]


def restore(system: System, progress: Progress, force: bool) -> None:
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
