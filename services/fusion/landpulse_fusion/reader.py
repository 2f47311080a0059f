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

__all__ = ["Edition", "MapReader", "Records"]


_MOST_APPENDS = 200
_MOST_ROWS = 1.25  # for each cell


@dataclass(frozen=True)
class Records:
    """Stored records. Changed ones are appended, since to put them in place would copy all."""

    rows: pl.DataFrame
    ids: Cells  # the cells on the map, sorted
    order: Cells  # the row of each
    appends: int = 0

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Records":
        """From rows that are sorted by `cell`."""
        return cls(rows.rechunk(), rows["cell"].to_numpy(), np.arange(len(rows)))

    def in_order(self) -> "Records":
        return Records.of(self.rows[self.order]) if self.appends else self

    def after(self, changed: Cells, now: pl.DataFrame) -> "Records":
        """`now` has the records of those of the sorted `changed` that are still on the map."""
        first, end = (self.ids.searchsorted(changed, side) for side in ("left", "right"))
        ids, order = (np.delete(values, first[end > first]) for values in (self.ids, self.order))
        rows, new = pl.concat([self.rows, now], rechunk=False), now["cell"].to_numpy()
        at, appended = ids.searchsorted(new), np.arange(len(self.rows), len(rows))
        ids, order = np.insert(ids, at, new), np.insert(order, at, appended)
        found = Records(rows, ids, order, self.appends + 1)
        untidy = found.appends > _MOST_APPENDS or len(rows) > _MOST_ROWS * len(ids)
        return found.in_order() if untidy else found


@dataclass(frozen=True)
class Edition:
    """The whole map at one moment."""

    sequence: int  # grows with every change of a cell, across restarts and rebuilds
    overview: Overview
    updated: float | None  # seconds since 1970
    records: Records

    @property
    def ids(self) -> Cells:
        return self.records.ids

    @cached_property
    def cells(self) -> pl.DataFrame:
        """Flat cells with `cell`, sorted by it."""
        return self.take(slice(None))

    def take(self, rows: Cells | slice, columns: Collection[str] | None = None) -> pl.DataFrame:
        """Some rows of `cells`, with `cell` and some `columns`. Only those are worked out."""
        return flat_cells(self.records.rows, self.overview, self.records.order[rows], columns)


class MapReader:
    def __init__(self, store: Store, builtin: Mapping[str, str]) -> None:
        """`builtin` has the title of each function that ships with Landpulse."""
        self._store, self._builtin = store, builtin
        self._lock = threading.RLock()
        self._held: tuple[int, Records] | None = None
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
            sequence, records = self._current(record_schema(overview.functions))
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
            sequence, records = self._current(schema)
            self._held = sequence, records.in_order()
            return sequence, self._held[1].rows

    def _current(self, schema: pl.Schema) -> tuple[int, Records]:
        born, read = self._store.redis.hget(self._store.keys.map, "born"), self._store.map.read
        if not self._held or self._held[1].rows.columns[1:] != schema.names() or born != self._born:
            self._held, self._born = (0, Records.of(read(np.empty(0, np.int64), schema))), born
        (sequence, changed), records = self.changed_since(self._held[0]), self._held[1]
        if len(changed):
            records = records.after(changed, read(changed, schema))
        self._held = sequence, records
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

    def regions_version(self) -> bytes | None:
        return self._store.redis.hget(self._store.keys.map, "regions")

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
