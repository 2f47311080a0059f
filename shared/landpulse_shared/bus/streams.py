"""The embedded bus: Redis Streams, trimmed as soon as every reader has applied a message."""

from collections.abc import Iterable, Sequence

from landpulse_shared.bus import Bus, Outgoing
from landpulse_shared.bus.worker import Worker
from landpulse_shared.messages import READERS, Message, Topic

__all__ = ["StreamBus"]

_AT_ONCE = 32


class StreamBus(Bus):
    """A message's offset is its entry id less one: `0-1`, `0-2`, and so on."""

    watched = tuple(READERS)  # every unread message takes memory

    def send(self, messages: Sequence[Outgoing]) -> list[int]:
        with self._store.redis.pipeline() as pipe:
            for topic, partition, body in messages:
                pipe.xadd(self._store.keys.stream(topic, partition), {"": body}, id="0-*")
            return [_offset(entry) for entry in pipe.execute()]

    def announce(self, topic: Topic, messages: Iterable[tuple[int, bytes]]) -> None:
        """Nothing outside the process can read this bus."""

    def expire_visits(self) -> None:
        """This bus keeps nothing that has been applied."""

    def close(self) -> None:
        """Its connections are the store's."""

    def run(self, workers: Sequence[Worker]) -> None:
        """Give each worker a turn, in the order that data flows, until they are stopped.

        One thread serves them all. With one each, they spend their time waiting for the
        interpreter, and a change takes five times as long to reach the map.
        """
        more = True
        while not workers[0].stopping.is_set():
            wait_ms, more = None if more else 50, False
            for worker in workers:
                with worker.patiently():
                    self.deliver(worker, wait_ms if worker is workers[0] else None)
                    more |= worker.work(range(self._store.partitions))

    def deliver(self, worker: Worker, wait_ms: int | None = None) -> None:
        if messages := self.unread(worker.name, wait_ms):
            worker.deliver(messages)
            self._trim({(message.topic, message.partition) for message in messages})

    def unread(self, reader: str, wait_ms: int | None = None) -> list[Message]:
        streams = {
            self._store.keys.stream(topic, partition).encode(): (topic, partition)
            for topic in READERS[reader]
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
