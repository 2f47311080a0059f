"""Copies of the journals on the bus. They let it drop old check-ins, and bound a rebuild."""

import time
from collections.abc import Iterator

import polars as pl

from landpulse_features.storage.partition import Partition
from landpulse_shared.bus import Bus
from landpulse_shared.messages import Topic, encode, pieces
from landpulse_shared.store import DocumentKind, Stale, Store
from landpulse_shared.store.facts import CheckpointFacts

__all__ = ["Checkpoints"]


class Checkpoints:
    def __init__(self, store: Store, bus: Bus) -> None:
        self._store, self._bus, self._limited = store, bus, False

    def write_if_due(self, partition: Partition) -> None:
        if not (interval := self._bus.checkpoint_interval):
            return
        written = {int(d.name): d.stamp for d in self._store.documents.of(DocumentKind.CHECKPOINT)}
        if time.time() - written.get(partition.number, 0) / 1e6 > interval:
            self._write(partition)
        elif partition.number == 0 and len(written) == self._store.partitions and not self._limited:
            self._bus.expire_visits()  # format 1 made its topics keep them for ever
            self._limited = True

    def _write(self, partition: Partition) -> None:
        """The journal is read after the offsets, so it holds at least all that is before them."""
        store, number, stamp = self._store, partition.number, time.time_ns() // 1000
        applied = store.offsets.read()
        offsets = {
            str(topic): applied.get(("features", topic, number), -1) + 1
            for topic in (Topic.PLACES, Topic.CHECKINS)
        }
        sent = [
            offset
            for body in _as_messages(partition)
            for offset in self._bus.send([(Topic.CHECKPOINTS, number, body)])
        ]
        if store.redis.get(store.keys.fence(number)) != partition.fence:
            raise Stale  # its new owner may have been rewriting the journal
        facts = CheckpointFacts(*((sent[0], sent[-1] + 1) if sent else (0, 0)), offsets)
        document = self._bus.publish_document(
            DocumentKind.CHECKPOINT, str(number), about=facts, stamp=stamp
        )
        store.documents.keep(document, b"")


def _as_messages(partition: Partition) -> Iterator[bytes]:
    """A journal as the events that would make it."""
    since, horizon = partition.tally.accepted, partition.tally.horizon
    for events in partition.journal.places():
        for payload in pieces(events):
            yield encode({"kind": "places", "since": since}, payload)
    for load, checkins in partition.journal.checkins():
        for payload in pieces(pl.DataFrame(checkins[checkins["time"] >= horizon])):
            yield encode({"kind": "checkins", "since": since, "load": load}, payload)
