"""Results by cell: one JSON object each, in one hash."""

from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from landpulse_shared.grid import Cells
from landpulse_shared.store.connection import Connection

__all__ = ["Results", "write_fields"]

_AT_ONCE = 5000


class Results:
    def __init__(self, connection: Connection, key: str) -> None:
        self._redis, self.key = connection.redis, key

    def cells(self) -> list[int]:
        return [int(field) for field in self._redis.hkeys(self.key) if field.isdigit()]

    def records(self, cells: Cells) -> list[bytes | None]:
        return [
            record
            for start in range(0, len(cells), _AT_ONCE)
            for record in self._redis.hmget(self.key, cells[start : start + _AT_ONCE].tolist())
        ]

    def read(self, cells: Cells, *columns: pl.Schema) -> pl.DataFrame:
        """`cell` and some `columns` of the stored records; by default, all that they have."""
        schema = pl.Schema([("cell", pl.Int64()), *(c for part in columns for c in part.items())])
        if columns and len(cells) > _AT_ONCE:  # as text, records take several times the room
            parts = np.split(cells, range(_AT_ONCE, len(cells), _AT_ONCE))
            return pl.concat((self.read(part, *columns) for part in parts), rechunk=True)
        if not (lines := b"\n".join(filter(None, self.records(cells)))):
            return pl.DataFrame(schema=schema)
        return pl.read_ndjson(lines, schema=schema if columns else None, infer_schema_length=None)

    def differences(self, cells: Cells, rows: pl.DataFrame) -> dict[int, bytes | None]:
        """The records that must change for `cells` to hold `rows` and no more; None deletes."""
        rounded = rows.with_columns(cs.float().round(4))
        lines = rounded.write_ndjson().encode().splitlines()
        wanted = dict(zip(rows["cell"].to_list(), lines, strict=True))
        stored = zip(cells.tolist(), self.records(cells), strict=True)
        return {cell: wanted.get(cell) for cell, record in stored if record != wanted.get(cell)}

    def write(self, pipe: Any, differences: dict[int, bytes | None]) -> None:
        write_fields(pipe, self.key, differences)


def write_fields(pipe: Any, key: str, values: dict[int, bytes | None]) -> None:
    """Set some cells of a hash; None deletes."""
    if kept := {cell: value for cell, value in values.items() if value}:
        pipe.hset(key, mapping=kept)
    if gone := [cell for cell, value in values.items() if not value]:
        pipe.hdel(key, *gone)
