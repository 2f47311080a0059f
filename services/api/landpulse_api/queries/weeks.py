"""Cells' check-ins by hour of the week, for many cells at once."""

import numpy as np
import polars as pl

from landpulse_api.queries.backend import Edition
from landpulse_shared.activity import HOURS
from landpulse_shared.grid import Cells
from landpulse_shared.hours import WITNESSES
from landpulse_shared.store import Store

__all__ = ["Weeks"]


class Weeks:
    """Keeps the weeks that it has read while the map stays the same, for a slider's other hours."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: tuple[int, dict[int, np.ndarray | None]] = 0, {}

    def of(self, edition: Edition, rows: Cells) -> tuple[Cells, Cells]:
        """The positions in `rows` of the cells that may show their hours, and 168 for each."""
        if (held := self._held)[0] != edition.sequence:
            held = self._held = edition.sequence, {}
        enough = np.flatnonzero(edition.take(rows, ["checkins"])["checkins"] >= WITNESSES)
        known, cells = held[1], edition.ids[rows[enough]]
        new = cells[[cell not in known for cell in cells.tolist()]]
        read = {c: np.array(week, np.int32) for c, week in self._store.features.hours(new).items()}
        known.update(dict.fromkeys(new.tolist()) | read)
        weeks = [known[cell] for cell in cells.tolist()]
        shown = np.array([week for week in weeks if week is not None], np.int64)
        return enough[[week is not None for week in weeks]], shown.reshape(-1, HOURS)

    def at(self, hour: int, edition: Edition, rows: Cells) -> pl.DataFrame:
        """Each row's `hour_checkins`, and `hour_level`: those over its busiest hour's."""
        shown, weeks = self.of(edition, rows)
        checkins, level = np.full((2, len(rows)), np.nan)
        checkins[shown], level[shown] = weeks[:, hour], weeks[:, hour] / weeks.max(axis=1)
        found = {"hour_checkins": checkins, "hour_level": level.round(2)}
        return pl.DataFrame(found, nan_to_null=True).cast({"hour_checkins": pl.Int64})
