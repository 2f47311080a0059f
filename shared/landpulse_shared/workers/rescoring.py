"""What the classifier, patterns and fusion services share: mark cells, claim some, redo them."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from landpulse_shared import metrics
from landpulse_shared.bus import Bus
from landpulse_shared.bus.worker import FAULTS, dead_letter
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.messages import Change, Message, Topic, decode, encode, from_arrow, to_arrow
from landpulse_shared.store import TRANSIENT, DocumentKind, Stale, Store
from landpulse_shared.store.due import WHOLE_MAP, Claim, Due
from landpulse_shared.store.results import Results
from landpulse_shared.workers.backlog import Backlog
from landpulse_shared.workers.pace import Pace
from landpulse_shared.workers.urgency import hurried, hurrying

__all__ = ["News", "Rescoring", "cells_with"]

log = logging.getLogger(__name__)

_SLICE = 2500  # cells
# While places are changing, bulk work goes in short slices with rests, to keep out of their way:
# it then takes a thirteenth of a worker's time.
_SHORT_SLICE, _REST = 0.02, 12  # seconds; slices
_FEWEST = 25  # cells in a short slice, which costs little more than one


class News(NamedTuple):
    """What some messages of one topic say."""

    topic: Topic
    documents: set[str]  # the kinds that have changed
    lanes: dict[bool, tuple[float, pl.DataFrame]]  # by urgency: since when, and which cells

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "News":
        decoded, lanes = [decode(message.body) for message in messages], {}
        for urgent in (True, False):
            if lane := [(h["since"], rows) for h, rows in decoded if h.get("urgent") is urgent]:
                since, batches = zip(*lane, strict=True)
                lanes[urgent] = min(since), pl.concat(map(from_arrow, batches))
        return cls(messages[0].topic, {h["document"] for h, _ in decoded if "document" in h}, lanes)


class Rescoring(ABC):
    name: str
    depends_on: frozenset[DocumentKind]  # a new document of these kinds makes every cell due
    by_partition = False
    hurries = True  # whether its results are part of what a place change waits for

    def __init__(self, store: Store, bus: Bus, results: Results) -> None:
        self._store, self._bus, self._results = store, bus, results
        self._due = Due(store, self.name)
        self._bulk, self._short = Pace(_REST), _FEWEST
        self._backlog = Backlog(store)
        self._owned: Collection[int] = range(store.partitions)

    @abstractmethod
    def affected(self, topic: Topic, changed: pl.DataFrame) -> Cells:
        """The cells whose results these changed cells can alter."""

    @abstractmethod
    def occupied_cells(self, partition: int) -> Cells:
        """At least a partition's cells that hold something this service looks at."""

    @abstractmethod
    def compute(self, cells: Cells) -> pl.DataFrame:
        """A row for each of `cells` that has a result."""

    @abstractmethod
    def commit(self, claim: Claim, differences: dict[int, bytes | None]) -> None:
        """Write the results under the claim's fence, then publish."""

    def can_wait(self) -> bool:
        """Whether bulk work done now would soon have to be done again."""
        return False

    def handle(self, messages: Sequence[Message]) -> None:
        news = News.of(messages)
        with self._store.redis.pipeline(transaction=False) as pipe:
            self.mark(news, pipe)
            pipe.execute()

    def mark(self, news: News, pipe: Any) -> None:
        """Add to `pipe` what the news makes due."""
        if not self._store.has_grid():
            return
        if news.documents & self.depends_on:
            self._due.mark_whole_map(pipe)  # its cells are listed when a load's last part is in
        for urgent, (since, changed) in news.lanes.items():
            cells = self.affected(news.topic, changed)
            self._due.mark(self._store.grid, cells, since, urgent and self.hurries, pipe)

    def work(self, partitions: Collection[int]) -> bool:
        self._owned = partitions
        claim = self._rescore(self._due.waiting(partitions))
        if claim and claim.urgent and self._bulk.overdue():  # or changes would starve it
            self._rescore(self._due.waiting(partitions, urgent=False))
        return claim is not None

    def _rescore(self, waiting: list[int]) -> Claim | None:
        if not waiting:
            return None
        if not (claim := self._pressing_claim(waiting) or self._bulk_claim(waiting[0])):
            return None
        if claim.cells[0] == WHOLE_MAP:
            self._mark_every_cell(claim)
            return claim
        pace = hurrying() if claim.urgent else self._bulk.working()
        # Pinned after the claim: a later document makes these cells due again.
        with pace, metrics.BATCH_SECONDS.labels(self.name).time(), self._store.documents.pinned():
            self.commit(claim, self._results.differences(claim.cells, self._compute(claim.cells)))
            self._due.finish(claim)
        if not claim.urgent:
            fitting = int(len(claim.cells) * _SHORT_SLICE / max(self._bulk.took, 1e-3))
            self._short = max(min(fitting, 2 * self._short, _SLICE), _FEWEST)
        return claim

    def _mark_every_cell(self, claim: Claim) -> None:
        store, (partition,) = self._store, claim.tokens

        def own(cells: Cells) -> Cells:
            return cells[store.grid.partitions_of(cells, store.partitions) == partition]

        cells = distinct(claim.cells[1:], own(np.array(self._results.cells(), dtype=np.int64)))
        try:
            occupied = pl.DataFrame({"cell": own(self.occupied_cells(partition))})
            reached = self.affected(Topic.CELLS, occupied.with_columns(change=int(Change.ALL)))
            cells = distinct(cells, reached)
        except (*TRANSIENT, Stale):
            raise
        except FAULTS as error:
            metrics.FAILURES.labels(self.name).inc()
            log.exception("%s failed to list its cells", self.name)
            body = encode({"document": min(self.depends_on)})
            self._bus.reject(dead_letter(Topic.CELLS, f"{self.name}[0]@0", error, body))
        self._due.mark(self._store.grid, cells, None, urgent=False)
        self._due.finish(claim)

    def _pressing_claim(self, partitions: list[int]) -> Claim | None:
        """One that was left unfinished, else the urgent cells of all partitions."""
        claims = self._due.claims(partitions, 0)
        unfinished = (claim for claim in claims if not claim.urgent)
        return next(unfinished, None) or (Claim.joined(claims) if claims else None)

    def _bulk_claim(self, partition: int) -> Claim | None:
        if (hurried() and not self._bulk.ready()) or self._backlog.holds_back() or self.can_wait():
            return None
        return self._due.claim(partition, self._short if hurried() else _SLICE)

    def _pass_on(self, topic: Topic, claim: Claim, differences: dict[int, bytes | None]) -> None:
        """The usual `commit`: tell fusion which cells changed."""
        if differences:
            with self._due.writing(claim) as pipe:
                self._results.write(pipe, differences)
        cells = claim.cells if claim.retaken else np.array(list(differences), dtype=np.int64)
        self._bus.publish_cells(topic, pl.DataFrame({"cell": cells}), claim.since, claim.urgent)

    def _compute(self, cells: Cells, attempts: int = 2) -> pl.DataFrame:
        """A cell that keeps raising loses its result and becomes a dead letter; others go on."""
        try:
            return self.compute(cells)
        except (*TRANSIENT, Stale):
            raise
        except FAULTS as error:
            metrics.FAILURES.labels(self.name).inc()
            if len(cells) > 1:
                halves = [self._compute(half) for half in np.array_split(cells, 2)]
                return pl.concat(halves, how="diagonal_relaxed")
            if attempts > 1:
                return self._compute(cells, attempts - 1)
            log.exception("%s failed on a cell", self.name)
            rows = pl.DataFrame({"cell": cells, "change": [int(Change.ALL)]})
            body = encode({"since": 0, "urgent": False}, to_arrow(rows))
            self._bus.reject(dead_letter(Topic.CELLS, f"{self.name}[0]@0", error, body))
            return pl.DataFrame(schema={"cell": pl.Int64})


def cells_with(changed: pl.DataFrame, kinds: Change) -> Cells:
    """The cells of a batch from the cells topic that changed in any of these ways."""
    return changed["cell"].to_numpy()[changed["change"].to_numpy() & int(kinds) != 0]
