"""Many small messages, left as the Kafka client's records until one of them is asked for."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.messages import Message, Topic

__all__ = ["Run", "arrivals_of", "bodies_of"]


class Run(Sequence[Message]):
    """Of one partition. A record has an `offset`, a `value` and a `timestamp` in milliseconds."""

    def __init__(self, topic: Topic, partition: int, records: list[Any]) -> None:
        self._source, self.records = (topic, partition), records

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return Run(*self._source, self.records[at])
        record = self.records[at]
        return Message(*self._source, record.offset, record.value or b"", record.timestamp * 1000)


def bodies_of(messages: Sequence[Message]) -> list[bytes]:
    if not isinstance(messages, Run):
        return [message.body for message in messages]
    bodies = list(map(attrgetter("value"), messages.records))
    return bodies if all(bodies) else [body or b"" for body in bodies]


def arrivals_of(messages: Sequence[Message]) -> NDArray[np.int64]:
    if not isinstance(messages, Run):
        return np.array([message.arrived for message in messages], np.int64)
    return np.fromiter(map(attrgetter("timestamp"), messages.records), np.int64) * 1000
