"""The bus that joins the services: Redis Streams in one process, or Kafka between many."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec
import polars as pl

from landpulse_shared import metrics
from landpulse_shared.grid import Cells
from landpulse_shared.messages import Topic, encode, pieces
from landpulse_shared.store import Document, DocumentKind, Store
from landpulse_shared.store.dead_letters import addressed
from landpulse_shared.store.documents import chunked
from landpulse_shared.store.offsets import lag
from landpulse_shared.store.rules import Rule, Setting

__all__ = ["Bus", "Outgoing", "batches"]

Outgoing = tuple[Topic, int, bytes]
T = TypeVar("T")


def batches(
    topic: Topic, rows: pl.DataFrame, owners: Any, header: dict[str, Any]
) -> list[Outgoing]:
    """Rows as messages, each for the partition that `owners` gives its rows."""
    owners = pl.Series("owner", owners)
    if len(rows) and owners.min() == owners.max():
        groups = {(owners[0],): rows}
    else:
        groups = rows.hstack([owners]).partition_by("owner", as_dict=True, include_key=False)
    return [
        (topic, int(owner), encode(header, payload))
        for (owner,), group in groups.items()
        for payload in pieces(group)
    ]


class Bus(ABC):
    # The services whose lag makes writers wait.
    watched: tuple[str, ...]
    public = False  # whether anything outside Landpulse can read it
    # Seconds between copies of the journals, on a bus from which a map can be rebuilt.
    checkpoint_interval: float | None = None

    def __init__(self, store: Store) -> None:
        self._store = store

    @abstractmethod
    def send(self, messages: Sequence[Outgoing]) -> list[int]:
        """Store messages durably and give their offsets, without counting them as lag."""

    def announce(self, topic: Topic, messages: Iterable[tuple[int, bytes]]) -> None:
        """Publish JSON, by partition, for readers outside Landpulse."""
        if self.public:
            self.send([(topic, partition, body) for partition, body in messages])

    @abstractmethod
    def expire_visits(self) -> None:
        """Have the bus drop check-ins in time for an erasure. Checkpoints must stand for them."""

    @abstractmethod
    def close(self) -> None:
        """Let go of any connections."""

    def backlog(self) -> int:
        behind = lag(self._store.offsets.read())
        return max(behind[service] for service in self.watched)

    def publish(self, messages: Sequence[Outgoing]) -> None:
        """Returns once the messages are durable and count as lag."""
        if messages:
            offsets = zip(messages, self.send(messages), strict=True)
            self._store.offsets.advance("", {(t, p): offset for (t, p, _), offset in offsets})

    def publish_cells(self, topic: Topic, rows: pl.DataFrame, since: float, urgent: bool) -> None:
        cells: Cells = rows["cell"].to_numpy()
        owners = self._store.grid.partitions_of(cells, self._store.partitions)
        self.publish(batches(topic, rows, owners, {"since": since, "urgent": urgent}))

    def publish_document(
        self,
        kind: DocumentKind,
        name: str,
        content: bytes = b"",
        about: msgspec.Struct | None = None,
        stamp: int | None = None,
        load: int = 0,
        removed: bool = False,
    ) -> Document:
        document = Document.of(kind, name, content, about, stamp, load=load, removed=removed)
        self.publish([(Topic.DOCUMENTS, 0, body) for body in chunked(document, content)])
        return document

    def publish_rule(self, rule: Rule[T], value: T, load: int = 0) -> None:
        self.publish_document(DocumentKind.RULE, rule.name, about=Setting(value), load=load)

    def reject(self, letters: pl.DataFrame) -> None:
        """Keep rows of `store.dead_letters.LETTERS` as dead letters."""
        if letters.is_empty():
            return
        self.announce(Topic.DEAD_LETTERS, _lines(letters))
        self._store.letters.add(letters)
        for kind, count in letters["kind"].value_counts().iter_rows():
            metrics.REJECTED.labels(kind).inc(count)


def _lines(letters: pl.DataFrame) -> Iterable[tuple[int, bytes]]:
    lines = addressed(letters)["json"]
    parts = lines.to_frame().group_by(lines.str.len_bytes().cum_sum().alias("part") // 200_000)
    for _, part in parts:
        yield 0, part["json"].str.join("\n").item().encode()
