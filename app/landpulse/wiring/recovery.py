"""Restoring from Kafka a map that Redis has lost."""

import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec
import polars as pl
from msgspec.structs import replace

from landpulse.wiring.system import PIPELINE, System
from landpulse.wiring.upgrade import upgrade
from landpulse.wiring.waiting import wait_until_settled
from landpulse_features.storage.purging import sweep_letters, withdrawn
from landpulse_ingest.loading.dead_letters import without_homes
from landpulse_shared.bus.kafka import KafkaBus
from landpulse_shared.bus.streams import StreamBus
from landpulse_shared.errors import Conflict, InputError
from landpulse_shared.messages import READERS, Message, Topic, decode, encode
from landpulse_shared.progress import Progress
from landpulse_shared.store import Document, DocumentKind, Identity, Store
from landpulse_shared.store.dead_letters import Letter, as_rows
from landpulse_shared.store.durability import check_durability
from landpulse_shared.store.facts import CheckpointFacts
from landpulse_shared.workers.status import read_status

__all__ = ["restore"]


def restore(system: System, progress: Progress, force: bool, partial: bool = False) -> None:
    """Replay the checkpoints, and what came after. The map reappears only when it is whole."""
    kafka, settings = system.bus, system.settings
    assert isinstance(kafka, KafkaBus)
    if system.store.exists() and not force:
        raise Conflict("Redis still holds this map; --force discards it and rebuilds it from Kafka")
    with kafka.topics() as topics:
        partitions = range(topics.create())
    check_durability(system.store.redis)
    store = Store(settings, rebuilding=True)
    identity, checkpoints = _survey(kafka, store)
    starts = [checkpoints.get(partition, CheckpointFacts(0, 0, {})) for partition in partitions]
    if not partial:
        _check_whole(kafka, starts)
    store.erase()  # from here on, no worker applies anything
    store.create(len(partitions), identity.map_id, identity.format)
    ends = _draw_lines(kafka, partitions)
    local = System(settings, store, StreamBus(store))
    features = local.worker("features")
    with local.running(PIPELINE[1:], frozen=True):
        for messages in _events(kafka, starts, ends):
            progress(f"replaying {messages[-1].source}")
            store.set_loading(60)
            features.deliver(messages)
        store.set_loading(0)
        store.redis.set(store.keys.purged, store.erasures())  # the workers purge after the handover
        while not store.features_settled():
            features.work(partitions)
            time.sleep(0.05)
        wait_until_settled(lambda: read_status(store), progress)
    letters = Topic.DEAD_LETTERS, 0
    for messages in kafka.replay(*letters, 0, kafka.ends([letters])[letters]):
        found = _letters([message.body for message in messages])
        store.letters.add(without_homes(found, local.intake.taxonomy()))
    sweep_letters(store, withdrawn(store))
    _hand_over(system.store, ends)
    upgrade(system)


def _check_whole(kafka: KafkaBus, starts: list[CheckpointFacts]) -> None:
    for partition, checkpoint in enumerate(starts):
        needed = {
            topic: checkpoint.offsets.get(topic, 0) for topic in (Topic.PLACES, Topic.CHECKINS)
        }
        if partition == 0:
            needed[Topic.DOCUMENTS] = 0
        if checkpoint.stop:
            needed[Topic.CHECKPOINTS] = checkpoint.start
        for topic, offset in needed.items():
            if kafka.beginning(topic, partition) > offset:
                raise Conflict(
                    f"Kafka has dropped part of {kafka.name(topic)} that no checkpoint stands for, "
                    "so the map would not be whole; --partial restores what is left"
                )


def _events(
    kafka: KafkaBus, starts: list[CheckpointFacts], ends: dict[tuple[Topic, int], int]
) -> Iterator[list[Message]]:
    """Documents come first, so that nothing undone or erased is ever applied."""
    yield from kafka.replay(Topic.DOCUMENTS, 0, 0, ends[Topic.DOCUMENTS, 0] + 1)
    for partition, checkpoint in enumerate(starts):
        whole = kafka.beginning(Topic.CHECKPOINTS, partition) <= checkpoint.start
        for messages in kafka.replay(
            Topic.CHECKPOINTS, partition, checkpoint.start, checkpoint.stop
        ):
            yield [replace(message, topic=Topic.CHECKINS) for message in messages]
        for topic in (Topic.PLACES, Topic.CHECKINS):
            start = checkpoint.offsets.get(topic, 0) if whole or not checkpoint.stop else 0
            yield from kafka.replay(topic, partition, start, ends[topic, partition] + 1)


def _draw_lines(kafka: KafkaBus, partitions: range) -> dict[tuple[Topic, int], int]:
    """An empty message in each partition: what precedes it is ours, and the rest the workers'."""
    topics = {topic for name in PIPELINE for topic in READERS[name]}
    sources = [(topic, partition) for topic in topics for partition in partitions]
    return dict(zip(sources, kafka.send([(*at, encode({})) for at in sources]), strict=True))


def _survey(kafka: KafkaBus, store: Store) -> tuple[Identity, dict[int, CheckpointFacts]]:
    """The map's identity, and each partition's latest checkpoint."""
    (end,) = kafka.ends([(Topic.DOCUMENTS, 0)]).values()
    identities, checkpoints = [], {}
    for messages in kafka.replay(Topic.DOCUMENTS, 0, 0, end):
        for message in messages:
            with suppress(InputError, KeyError):
                header, content = decode(message.body)
                document = msgspec.convert(header["document"], Document)
                if (document.kind, document.name) == (DocumentKind.FIXED, "identity"):
                    identities.append(store.recognise(content))
                elif document.kind is DocumentKind.CHECKPOINT:
                    checkpoints[int(document.name)] = document.facts(CheckpointFacts)
    if not identities:
        raise InputError(f"Kafka holds no map under the prefix {kafka.settings.prefix!r}")
    return max(identities, key=lambda identity: identity.format), checkpoints


def _letters(bodies: list[bytes]) -> pl.DataFrame:
    letters = []
    for line in b"\n".join(bodies).splitlines():
        with suppress(ValueError, msgspec.DecodeError):  # the topic is public
            letters.append(msgspec.json.decode(line, type=Letter))
    return as_rows(letters)


def _hand_over(store: Store, ends: dict[tuple[Topic, int], int]) -> None:
    keys = store.keys
    store.redis.delete(
        keys.own_offsets, keys.training, keys.purged, *(keys.stream(*source) for source in ends)
    )
    for reader in ("", *PIPELINE):
        store.offsets.advance(reader, ends)
    store.redis.rename(keys.rebuilding, keys.identity)
