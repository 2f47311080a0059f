"""A figure for one hour of the week, to draw in tiles."""

import polars as pl

from landpulse_shared.grid import Cells
from landpulse_shared.store import Store

__all__ = ["HourlyFigures"]

_CELLS_KEPT = 50_000


class HourlyFigures:
    """Keeps the weeks that it has read while the map stays the same, for a slider's other hours."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: tuple[int, dict[int, list[int] | None]] = 0, {}

    def at(self, hour: int, sequence: int, cells: Cells) -> pl.DataFrame:
        """Each cell's `hour_checkins`, and `hour_level`: those over its busiest hour's."""
        if self._held[0] != sequence or len(self._held[1]) > _CELLS_KEPT:
            self._held = sequence, {}
        known = self._held[1]
        new = cells[[cell not in known for cell in cells.tolist()]]
        known.update(dict.fromkeys(new.tolist()) | self._store.features.hours(new))
        weeks = map(known.__getitem__, cells.tolist())
        rows = [(w[hour], round(w[hour] / max(w), 2)) if w else (None, None) for w in weeks]
        schema = {"hour_checkins": pl.Int64, "hour_level": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")
