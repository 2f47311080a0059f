"""Results by cell: one JSON object each, in one hash."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from landpulse_shared.grid import Cells
from landpulse_shared.store.connection import Connection

__all__ = ["Results", "to_frame"]

_AT_ONCE = 5000


def to_frame(records: Sequence[bytes | None], schema: pl.Schema | None = None) -> pl.DataFrame:
    """Stored records as rows. Without a schema, the columns are those that the records have."""
    if not (lines := b"\n".join(filter(None, records))):
        return pl.DataFrame(schema=schema or {"cell": pl.Int64})
    return pl.read_ndjson(lines, schema=schema, infer_schema_length=None)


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

    def read(self, cells: Cells, schema: pl.Schema | None = None) -> pl.DataFrame:
        return to_frame(self.records(cells), schema)

    def differences(self, cells: Cells, rows: pl.DataFrame) -> dict[int, bytes | None]:
        """The records that must change for `cells` to hold `rows` and no more; None deletes."""
        rounded = rows.with_columns(cs.float().round(4))
        lines = rounded.write_ndjson().encode().splitlines()
        wanted = dict(zip(rows["cell"].to_list(), lines, strict=True))
        stored = zip(cells.tolist(), self.records(cells), strict=True)
        return {cell: wanted.get(cell) for cell, record in stored if record != wanted.get(cell)}

    def write(self, pipe: Any, differences: dict[int, bytes | None]) -> None:
        if kept := {cell: record for cell, record in differences.items() if record}:
            pipe.hset(self.key, mapping=kept)
        if gone := [cell for cell, record in differences.items() if not record]:
            pipe.hdel(self.key, *gone)
