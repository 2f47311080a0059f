"""Labels, scores and counts in; the fused map, its changes and unusual activity out."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl

from landpulse_fusion.counts import recount
from landpulse_fusion.gazetteer import STREET_REACH, Gazetteer
from landpulse_fusion.history import record_changes
from landpulse_fusion.map_wide import MapWideJob
from landpulse_fusion.reader import MapReader
from landpulse_fusion.records import best_patterns, flat_cells, record_schema
from landpulse_fusion.regions.job import RegionJob
from landpulse_fusion.unusual.job import UnusualJob
from landpulse_fusion.weeks import WeekJob
from landpulse_shared import metrics
from landpulse_shared.bus import Bus
from landpulse_shared.grid import Cells, cell_names, distinct
from landpulse_shared.messages import Change, Message, Topic, decode, from_arrow
from landpulse_shared.results.scores import COUNTS, LAND_USE, Score, score_columns
from landpulse_shared.sources import among
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.city_reader import CityReader, Loaded
from landpulse_shared.store.due import Claim
from landpulse_shared.week import WEEK
from landpulse_shared.workers.rescoring import Rescoring, cells_with

__all__ = ["FusionService"]


_CELLS_A_MESSAGE = 100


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
        self._busy = 0.0

    def handle(self, messages: Sequence[Message]) -> None:
        super().handle(messages)
        decoded = [decode(message.body) for message in messages]
        topic, batches = messages[0].topic, [from_arrow(rows) for _, rows in decoded if rows]
        if batches and topic is Topic.SCORES:
            self._regions.mark(pl.concat(batches)["cell"].to_numpy())
        if batches and topic is Topic.CELLS:
            self._recount(changed := pl.concat(batches))
            self._regions.mark(cells_with(changed, Change.PLACES | Change.HOURS))
        if topic is Topic.CELLS:
            self._weeks.handle(messages)
            self._unusual.request()
        if any("document" in header for header, _ in decoded):
            self._map_wide.due.request()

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
        return more

    def affected(self, topic: Topic, changed: pl.DataFrame) -> Cells:
        if topic is Topic.CELLS:
            return cells_with(changed, Change.PLACES)
        cells = changed["cell"].to_numpy()
        return (
            cells if topic is Topic.LABELS else self._store.grid.within_reach(cells, self._window())
        )

    def occupied_cells(self) -> Cells:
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
        columns = {column.name: column for part in parts for column in _of(present, part)}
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
        self._bus.announce(Topic.CHANGES, self._announcements(cells))
        self._map_wide.due.request()

    def _recount(self, changed: pl.DataFrame) -> None:
        """Those whose places have changed are worked out afresh instead."""
        counted, moved = (cells_with(changed, kind) for kind in (Change.COUNTS, Change.PLACES))
        if len(cells := distinct(counted[~np.isin(counted, moved)])):
            with self._store.redis.pipeline(transaction=False) as pipe:
                recount(pipe, self._store, cells.tolist())
                pipe.execute()
            self._bus.announce(Topic.CHANGES, self._announcements(cells))

    def _window(self) -> float:
        """The topic window, in which section 3.1 looks for the best pattern score."""
        return self._store.documents.topic_radius() or 0.0

    def _announcements(self, cells: Cells) -> Iterator[tuple[int, bytes]]:
        store, overview = self._store, self._reader.overview()
        for start in range(0, len(cells), _CELLS_A_MESSAGE):
            part = cells[start : start + _CELLS_A_MESSAGE]
            rows = flat_cells(store.map.read(part, record_schema(overview.functions)), overview)
            lon, lat = store.grid.unproject(*store.grid.centres(rows["cell"].to_numpy()))
            placed = rows.drop("cell").with_columns(lon=lon.round(6), lat=lat.round(6))
            message: dict[str, Any] = {
                "time": time.time(),
                "models": overview.models,
                "cells": msgspec.Raw(placed.write_json().encode()),
                "removed": cell_names(np.setdiff1d(part, rows["cell"])).to_list(),
            }
            partition = int(store.grid.partitions_of(part[:1], store.partitions)[0])
            yield partition, msgspec.json.encode(message)


def _of(cells: Cells, rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each of `cells` from rows that are sorted by theirs, as a left join would give."""
    if rows.is_empty():
        return rows.clear(len(cells))
    known = rows["cell"].to_numpy()
    at = known.searchsorted(cells).clip(max=len(known) - 1)
    return rows[pl.Series(at, dtype=pl.UInt32).scatter(np.flatnonzero(known[at] != cells), None)]
