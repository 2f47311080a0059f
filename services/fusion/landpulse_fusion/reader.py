"""The fused map, read from Redis. A copy of it is kept, and only its changes are fetched."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import numpy as np
import polars as pl

from landpulse_fusion.records import Function, Overview, flat_cell, flat_cells, record_schema
from landpulse_fusion.regions.region import Region
from landpulse_shared.grid import Cells
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.facts import PatternFacts

__all__ = ["Edition", "MapReader"]


@dataclass(frozen=True)
class Edition:
    """The whole map at one moment."""

    sequence: int  # grows with every change of a cell, across restarts and rebuilds
    overview: Overview
    updated: float | None  # seconds since 1970
    records: pl.DataFrame  # as stored, sorted by `cell`

    @cached_property
    def ids(self) -> Cells:
        return self.records["cell"].to_numpy()

    @cached_property
    def cells(self) -> pl.DataFrame:
        """Flat cells with `cell`, sorted by it."""
        return flat_cells(self.records, self.overview)

    def take(self, rows: Cells | slice, columns: Collection[str] | None = None) -> pl.DataFrame:
        """Some rows of `cells`, with `cell` and some `columns`. Only those are worked out."""
        return flat_cells(self.records, self.overview, rows, columns)


class MapReader:
    def __init__(self, store: Store, builtin: Mapping[str, str]) -> None:
        """`builtin` has the title of each function that ships with Landpulse."""
        self._store, self._builtin = store, builtin
        self._lock = threading.RLock()
        self._held: tuple[int, pl.DataFrame] = 0, pl.DataFrame()
        self._born: bytes | None = None
        self._edition: Edition | None = None

    def titles(self) -> dict[str, str]:
        own = sorted(
            self._store.documents.of(DocumentKind.PATTERN), key=lambda pattern: pattern.name
        )
        return {
            **self._builtin,
            **{pattern.name: pattern.facts(PatternFacts).title for pattern in own},
        }

    def overview(self) -> Overview:
        return self.parse_overview(self._store.redis.hget(self._store.keys.map, "overview"))

    def parse_overview(self, stored: bytes | None) -> Overview:
        if stored:
            return _decoded(stored)
        self._store.check()
        return Overview({name: Function(title) for name, title in self._builtin.items()})

    def edition(self) -> Edition:
        with self._lock:
            overview, updated = self.heading()
            sequence, records = self.records(record_schema(overview.functions))
            held = self._edition
            now = sequence, overview, updated
            if not held or (held.sequence, held.overview, held.updated) != now:
                held = self._edition = Edition(*now, records)
            return held

    def heading(self) -> tuple[Overview, float | None]:
        """The overview, and when a cell last changed."""
        overview, updated = self._store.redis.hmget(self._store.keys.map, "overview", "updated")
        return self.parse_overview(overview), float(updated) if updated else None

    def flat(self, cells: Cells, overview: Overview) -> pl.DataFrame:
        """Those of `cells` that are on the map, in their order, straight from Redis."""
        return flat_cells(self._store.map.read(cells, record_schema(overview.functions)), overview)

    @staticmethod
    def parse_cell(cell: int, stored: bytes | None, overview: Overview) -> dict[str, Any]:
        """One flat cell from its record. With none, nothing is in the cell."""
        record = msgspec.json.decode(stored) if stored else {"places": 0, "checkins": 0}
        return flat_cell(record | {"cell": cell}, overview)

    def records(self, schema: pl.Schema) -> tuple[int, pl.DataFrame]:
        """Every stored record, sorted by cell, and the sequence that they are no older than."""
        with self._lock:
            sequence, records = self._held
            born = self._store.redis.hget(self._store.keys.map, "born")
            if records.columns[1:] != schema.names() or born != self._born:
                sequence, records = 0, self._store.map.read(np.empty(0, np.int64), schema)
            sequence, changed = self.changed_since(sequence)
            if len(changed):
                kept = records.filter(~pl.col("cell").is_in(pl.Series(changed).implode()))
                records = kept.merge_sorted(self._store.map.read(changed, schema), "cell").rechunk()
            self._held, self._born = (sequence, records), born
            return self._held

    def changed_since(self, sequence: int) -> tuple[int, Cells]:
        """The present sequence, and the sorted cells that changed or went after `sequence`."""
        keys = self._store.keys
        with self._store.redis.pipeline() as pipe:
            pipe.get(keys.sequence).zrangebyscore(keys.changed, f"({sequence}", "+inf")
            now, changed = pipe.execute()
        return int(now or 0), np.sort(np.array(changed, dtype=np.int64))

    def regions(self, function: str) -> list[Region]:
        stored = self._store.redis.hget(self._store.keys.regions, function)
        return msgspec.json.decode(stored, type=list[Region]) if stored else []

    def history(self, cell: int) -> list[dict[str, Any]]:
        """The cell's latest labels, oldest first: `time` in seconds, `land_use`, `confidence`."""
        return msgspec.json.decode(self._store.redis.hget(self._store.keys.history, cell) or b"[]")

    def relabelled(self, limit: int) -> list[int]:
        """The cells whose label changed most recently, a bulk load's first labels aside."""
        found = self._store.redis.zrevrange(self._store.keys.relabelled, 0, limit - 1)
        return [int(cell) for cell in found]


@lru_cache(maxsize=4)
def _decoded(overview: bytes) -> Overview:
    return msgspec.json.decode(overview, type=Overview)
