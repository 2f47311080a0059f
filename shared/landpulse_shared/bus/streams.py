"""The embedded bus: Redis Streams, trimmed as soon as every reader has applied a message."""

import time
from collections.abc import Sequence

from landpulse_shared.bus import Bus, Outgoing
from landpulse_shared.bus.worker import Worker
from landpulse_shared.messages import READERS, Message, Topic

__all__ = ["StreamBus"]

_AT_ONCE = 32
# Seconds for which check-ins gather. Applying a few costs nearly as much as applying thousands.
_GATHERING = 0.1


class StreamBus(Bus):
    """A message's offset is its entry id less one: `0-1`, `0-2`, and so on."""

    watched = tuple(READERS)  # every unread message takes memory

    def send(self, messages: Sequence[Outgoing]) -> list[int]:
        with self._store.redis.pipeline() as pipe:
            for topic, partition, body in messages:
                pipe.xadd(self._store.keys.stream(topic, partition), {"": body}, id="0-*")
            return [_offset(entry) for entry in pipe.execute()]

    def expire_visits(self) -> None:
        """This bus keeps nothing that has been applied."""

    def close(self) -> None:
        """Its connections are the store's."""

    def run(self, workers: Sequence[Worker]) -> None:
        """Give each worker a turn, in the order that data flows, until they are stopped.

        One thread serves them all. With one each, they spend their time waiting for the
        interpreter, and a change takes five times as long to reach the map.
        """
        more, gathered = True, 0.0
        while not workers[0].stopping.is_set():
            wait_ms, more = None if more else 50, False
            for worker in workers:
                with worker.patiently():
                    held = Topic.CHECKINS if time.monotonic() < gathered else None
                    read = self.deliver(worker, wait_ms if worker is workers[0] else None, held)
                    if 0 < sum(message.topic is Topic.CHECKINS for message in read) < _AT_ONCE:
                        gathered = time.monotonic() + _GATHERING
                    more |= worker.work(range(self._store.partitions))

    def deliver(
        self, worker: Worker, wait_ms: int | None = None, held: Topic | None = None
    ) -> list[Message]:
        if messages := self.unread(worker.name, wait_ms, held):
            worker.deliver(messages)
            self._trim({(message.topic, message.partition) for message in messages})
        return messages

    def unread(
        self, reader: str, wait_ms: int | None = None, held: Topic | None = None
    ) -> list[Message]:
        """The next messages of the reader's topics, but for one that is `held` back."""
        streams = {
            self._store.keys.stream(topic, partition).encode(): (topic, partition)
            for topic in READERS[reader]
            if topic is not held
            for partition in range(self._store.partitions)
        }
        applied = self._store.offsets.read()
        after = {key: f"0-{applied.get((reader, *at), -1) + 1}" for key, at in streams.items()}
        return [
            Message(*streams[key], _offset(entry), fields[b""])
            for key, entries in self._store.redis.xread(after, count=_AT_ONCE, block=wait_ms)
            for entry, fields in entries
        ]

    def _trim(self, streams: set[tuple[Topic, int]]) -> None:
        applied = self._store.offsets.read()
        for topic, partition in streams:
            readers = [reader for reader, topics in READERS.items() if topic in topics]
            done = min(applied.get((reader, topic, partition), -1) for reader in readers)
            key = self._store.keys.stream(topic, partition)
            self._store.redis.xtrim(key, minid=f"0-{done + 2}", approximate=False)


def _offset(entry: bytes) -> int:
    return int(entry[2:]) - 1
