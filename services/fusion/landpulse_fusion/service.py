"""Labels, scores and counts in; the fused map, its changes and unusual activity out."""

import time
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from landpulse_fusion.announcements import Announcer
from landpulse_fusion.counts import recount
from landpulse_fusion.gazetteer import STREET_REACH, Gazetteer
from landpulse_fusion.history import record_changes
from landpulse_fusion.map_wide import MapWideJob
from landpulse_fusion.reader import MapReader
from landpulse_fusion.records import best_patterns, record_schema
from landpulse_fusion.regions.job import RegionJob
from landpulse_fusion.unusual.job import UnusualJob
from landpulse_fusion.weeks import WeekJob
from landpulse_shared import metrics
from landpulse_shared.bus import Bus
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.messages import Change, Topic
from landpulse_shared.results.rows import rows_for
from landpulse_shared.results.scores import COUNTS, LAND_USE, Score, score_columns
from landpulse_shared.sources import among
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.city_reader import CityReader, Loaded
from landpulse_shared.store.due import Claim
from landpulse_shared.week import WEEK
from landpulse_shared.workers.rescoring import News, Rescoring, cells_with

__all__ = ["FusionService"]


class FusionService(Rescoring):
    name = "fusion"
    # A topic model's window may differ from the last one's. The others name cells.
    depends_on = frozenset(
        {DocumentKind.TOPIC_MODEL, DocumentKind.STREETS, DocumentKind.LOCALITIES}
    )

    def __init__(self, store: Store, bus: Bus, reader: MapReader, city_reader: CityReader) -> None:
        super().__init__(store, bus, store.map)
        self._reader, self._city_reader = reader, city_reader
        self._gazetteer = Loaded(
            store,
            [DocumentKind.STREETS, DocumentKind.LOCALITIES],
            lambda _: Gazetteer(city_reader.streets(), city_reader.localities()),
            city_reader.part,
        )
        self._map_wide = MapWideJob(store, bus, reader)
        self._regions = RegionJob(store, bus, reader.overview, city_reader, self._gazetteer)
        self._weeks, self._unusual = WeekJob(store, bus), UnusualJob(store, bus)
        self._announcer, self._busy = Announcer(store, bus, reader), 0.0

    def mark(self, news: News, pipe: Any) -> None:
        super().mark(news, pipe)
        lanes = news.lanes if self._store.has_grid() else {}
        for _, changed in lanes.values():
            if news.topic is Topic.SCORES:
                self._regions.mark(changed["cell"].to_numpy(), pipe)
            if news.topic is Topic.CELLS:
                self._regions.mark(cells_with(changed, Change.PLACES | Change.HOURS), pipe)
                self._recount(changed, pipe)
        if news.topic is Topic.CELLS:
            self._weeks.mark(news, pipe)
            self._unusual.request(pipe)
        if news.documents:
            self._map_wide.due.request(pipe)

    def work(self, partitions: Collection[int]) -> bool:
        if more := super().work(partitions) | self._weeks.work(partitions):
            self._busy = time.monotonic()
        idle_for = time.monotonic() - self._busy
        self._regions.tick(partitions, idle_for)
        # The two jobs for the whole map go to different workers, if there are several.
        if 0 in partitions:
            self._map_wide.tick(idle_for)
        if self._store.partitions - 1 in partitions:
            self._unusual.tick(idle_for)
        return self._announcer.work(partitions) or more

    def affected(self, topic: Topic, changed: pl.DataFrame) -> Cells:
        if topic is Topic.CELLS:
            return cells_with(changed, Change.PLACES)
        cells = changed["cell"].to_numpy()
        return (
            cells if topic is Topic.LABELS else self._store.grid.within_reach(cells, self._window())
        )

    def occupied_cells(self, partition: int) -> Cells:
        return np.empty(0, np.int64)

    def compute(self, cells: Cells) -> pl.DataFrame:
        store, grid, window = self._store, self._store.grid, self._window()
        self._city_reader.confine(self._owned, STREET_REACH)
        functions = list(self._reader.titles())
        schema = record_schema(functions)
        scored = score_columns(functions, Score.PATTERN, Score.TOPIC, Score.AMOUNT)
        around = store.scores.read(grid.within_reach(cells, window), scored)
        counts = store.features.counts(cells)
        labels = store.labels.read(cells, LAND_USE)
        parts = [counts, labels, around]
        known = distinct(*(part["cell"].to_numpy() for part in parts))
        present = cells[among(cells, known)]
        parts.append(store.weeks.read(present, WEEK))
        columns = {column.name: column for part in parts for column in rows_for(present, part)}
        columns |= {name: columns[name].fill_null(0) for name in COUNTS}
        columns |= {c.name: c for c in best_patterns(grid, present, around, functions, window)}
        names = self._gazetteer().addresses(np.column_stack(grid.centres(present)))
        columns |= {"cell": pl.Series(present), "name": names}
        return pl.DataFrame({name: columns[name] for name in ("cell", *schema)})

    def commit(self, claim: Claim, differences: dict[int, bytes | None]) -> None:
        if differences:
            history = record_changes(self._store, differences, claim.urgent)
            with self._due.writing(claim) as pipe:
                self._results.write(pipe, differences)
                history(pipe)
                recount(pipe, self._store, list(differences))  # they may have moved on meanwhile
            lane = "urgent" if claim.urgent else "bulk"
            metrics.EVENT_TO_MAP_SECONDS.labels(lane).observe(time.time() - claim.since)
        cells = claim.cells if claim.retaken else np.array(list(differences), dtype=np.int64)
        self._announcer.announce(cells)
        self._map_wide.due.request()

    def _recount(self, changed: pl.DataFrame, pipe: Any) -> None:
        """Those whose places have changed are worked out afresh instead."""
        counted, moved = (cells_with(changed, kind) for kind in (Change.COUNTS, Change.PLACES))
        cells = distinct(counted[~np.isin(counted, moved)])
        recount(pipe, self._store, cells.tolist())
        self._announcer.later(cells, pipe)

    def _window(self) -> float:
        """The topic window, in which section 3.1 looks for the best pattern score."""
        return self._store.documents.topic_radius() or 0.0
