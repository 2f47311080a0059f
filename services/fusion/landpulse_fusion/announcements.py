"""Tells readers of the `changes` topic which cells have changed."""

import time
from collections.abc import Collection, Iterator
from typing import Any

import msgspec
import numpy as np

from landpulse_fusion.reader import MapReader
from landpulse_shared.bus import Bus
from landpulse_shared.grid import Cells, Grid, cell_names, distinct
from landpulse_shared.messages import Topic
from landpulse_shared.sources import among
from landpulse_shared.store import Store
from landpulse_shared.store.due import Due
from landpulse_shared.workers.pace import Pace
from landpulse_shared.workers.urgency import hurried

__all__ = ["Announcer"]

_CELLS_A_MESSAGE, _CELLS_AT_ONCE = 100, 1000


class Announcer:
    def __init__(self, store: Store, bus: Bus, reader: MapReader) -> None:
        self._store, self._bus, self._reader = store, bus, reader
        self._due, self._pace = Due(store, "announcements"), Pace(rest=9)

    def announce(self, cells: Cells) -> None:
        """Sorted cells, as the map has them now."""
        self._bus.announce(Topic.CHANGES, self._messages(cells))

    def later(self, cells: Cells, pipe: Any) -> None:
        """A busy feed changes thousands of counts a second, and no place should wait for those."""
        if self._bus.public:
            self._due.mark(self._store.grid, cells, None, False, pipe)

    def work(self, partitions: Collection[int]) -> bool:
        """Announce some that were left for later. True if there were any."""
        if hurried() and not self._pace.ready():
            return False
        claims = self._due.claims(self._due.waiting(partitions)[:1], _CELLS_AT_ONCE)
        for claim in claims:
            with self._pace.working():
                self.announce(claim.cells)
                self._due.finish(claim)
        return bool(claims)

    def _messages(self, cells: Cells) -> Iterator[tuple[int, bytes]]:
        grid, overview = self._store.grid, self._reader.overview()
        rows = self._reader.flat(cells, overview)
        present = rows["cell"].to_numpy()
        lon, lat = grid.unproject(*grid.centres(present))
        placed = rows.drop("cell").with_columns(lon=lon.round(6), lat=lat.round(6))
        lines = placed.write_ndjson().encode().splitlines()
        owners = _partitions_of(grid, cells, self._store.partitions)
        for partition in distinct(owners).tolist():
            own = cells[owners == partition]
            for part in np.split(own, range(_CELLS_A_MESSAGE, len(own), _CELLS_A_MESSAGE)):
                kept = among(part, present)
                message = {
                    "time": time.time(),
                    "models": overview.models,
                    "cells": [msgspec.Raw(lines[at]) for at in present.searchsorted(part[kept])],
                    "removed": cell_names(part[~kept]).to_list(),
                }
                yield partition, msgspec.json.encode(message)


def _partitions_of(grid: Grid, cells: Cells, partitions: int) -> Cells:
    """Readers count on a cell's partition never changing, however the work is shared out."""
    columns, rows = (grid.steps(cells) // (4 * grid.tile_side)).T
    return (columns * 7919 + rows) % partitions
