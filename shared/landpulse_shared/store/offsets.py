"""How far each topic has been written and applied. The difference is a service's lag."""

from collections.abc import Mapping

from landpulse_shared.messages import READERS, Topic
from landpulse_shared.store.connection import Connection

__all__ = ["Offsets", "Positions", "documents_behind", "lag"]

# The last offset by (reader, topic, partition). The reader of the writer's position is "".
Positions = dict[tuple[str, str, int], int]

_RAISE = """
for i = 1, #ARGV, 2 do
  if tonumber(ARGV[i + 1]) > tonumber(redis.call('HGET', KEYS[1], ARGV[i]) or -1) then
    redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1])
  end
end
"""


def lag(positions: Positions) -> dict[str, int]:
    """Messages that each service has yet to apply."""
    return {
        reader: sum(
            max(written - positions.get((reader, topic, partition), -1), 0)
            for (who, topic, partition), written in positions.items()
            if not who and topic in topics
        )
        for reader, topics in READERS.items()
    }


def documents_behind(positions: Positions) -> bool:
    return bool(lag({at: n for at, n in positions.items() if at[1] == Topic.DOCUMENTS})["features"])


class Offsets:
    def __init__(self, connection: Connection) -> None:
        self._redis, self._key = connection.redis, connection.offsets_key
        self._raise = self._redis.register_script(_RAISE)

    def advance(self, reader: str, offsets: Mapping[tuple[Topic, int], int]) -> None:
        fields = [(f"{reader}/{topic}/{p}", offset) for (topic, p), offset in offsets.items()]
        if fields:
            self._raise([self._key], [part for field in fields for part in field])

    def read(self) -> Positions:
        return self.parse(self._redis.hgetall(self._key))

    @staticmethod
    def parse(stored: Mapping[bytes, bytes]) -> Positions:
        fields = ((field.decode().split("/"), int(offset)) for field, offset in stored.items())
        return {(reader, topic, int(p)): offset for (reader, topic, p), offset in fields}
