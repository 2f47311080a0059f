"""Keeps each cell's week up to date, apart from its scores, so that neither waits for the other."""

import time
from collections.abc import Collection

import numpy as np
import polars as pl

from landpulse_fusion.history import advance_sequence
from landpulse_fusion.rhythm import cell_weeks, neighbours
from landpulse_shared.bus import Bus
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.messages import Change, Topic
from landpulse_shared.store import Store
from landpulse_shared.store.due import Claim, Due
from landpulse_shared.workers.pace import Pace
from landpulse_shared.workers.rescoring import Rescoring, cells_with

__all__ = ["WeekJob"]

_LULL = 0.3  # seconds


class WeekJob(Rescoring):
    name = "weeks"
    depends_on = frozenset()
    hurries = False

    def __init__(self, store: Store, bus: Bus) -> None:
        super().__init__(store, bus, store.weeks)
        self._fusion, self._pace, self._heard = Due(store, "fusion"), Pace(rest=12), 0.0

    def affected(self, topic: Topic, changed: pl.DataFrame) -> Cells:
        store, self._heard = self._store, time.monotonic()
        if not (store.features.visited() or store.redis.exists(store.keys.weeks)):
            return np.empty(0, np.int64)
        return neighbours(store.grid, cells_with(changed, Change.PLACES | Change.HOURS))

    def occupied_cells(self, partition: int) -> Cells:
        return np.empty(0, np.int64)

    def work(self, partitions: Collection[int]) -> bool:
        if self._pace.ready() or time.monotonic() - self._heard > _LULL:
            with self._pace.working():
                return super().work(partitions)
        return False

    def compute(self, cells: Cells) -> pl.DataFrame:
        grid, features = self._store.grid, self._store.features
        visited = features.counts(cells).filter(pl.col("checkins") > 0)["cell"].to_numpy()
        trees = features.read("trees", distinct(grid.tiles_of(visited)))
        return cell_weeks(grid, visited, features.parts(neighbours(grid, visited)), trees)

    def commit(self, claim: Claim, differences: dict[int, bytes | None]) -> None:
        with self._due.writing(claim) as pipe:
            self._results.write(pipe, differences)
            # Tiles show the hours, which can change though the parts of the week do not.
            advance_sequence(pipe, self._store.keys, self._store.keys.changed, ())
        cells = claim.cells if claim.retaken else np.array(list(differences), dtype=np.int64)
        self._fusion.mark(self._store.grid, cells, claim.since, urgent=False)
