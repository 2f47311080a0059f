"""Where the large places are, so that a cell can find one whose own point is far away."""

import math

import numpy as np
import shapely
from scipy.spatial import KDTree

from landpulse_patterns.windows.extent import extents
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.store import Store
from landpulse_shared.store.city_reader import CityReader

__all__ = ["LargePlaces"]

_STEP = 100  # metres; extents are rounded up to this


class LargePlaces:
    """Keeps a set of cells, each with the extent of a large place that it has held.

    The set only grows. A cell reads a distant place only through it, so whatever has seen a place
    is among the cells that `reached` gives when the place shrinks, moves or closes.
    """

    def __init__(self, store: Store, city_reader: CityReader) -> None:
        self._store, self._city_reader = store, city_reader
        self._held: tuple[object, Cells] = None, np.empty((0, 2), np.int64)

    def reached(self, changed: Cells, reach: float) -> Cells:
        """The cells within `reach` of any place that the `changed` cells hold or have held."""
        store, grid = self._store, self._store.grid
        mapped = self._city_reader.places(changed).drop_nulls("footprint")
        footprints = shapely.from_wkb(mapped["footprint"].to_numpy())
        metres = extents(mapped["x"].to_numpy(), mapped["y"].to_numpy(), footprints)
        large = zip(mapped["cell"].to_numpy()[metres > 0], metres[metres > 0], strict=True)
        if entries := {f"{cell} {math.ceil(far / _STEP) * _STEP}" for cell, far in large}:
            store.redis.sadd(store.keys.extents, *entries)
        known = self._known()
        cells, metres = known[np.isin(known[:, 0], changed)].T
        far = (grid.within_reach(cells[metres == m], reach + m) for m in distinct(metres).tolist())
        return distinct(grid.within_reach(changed, reach), *far)

    def around(self, cells: Cells, reach: float) -> City:
        """All that lies within `reach` of the centres of `cells`, if only in part."""
        grid, (holders, metres) = self._store.grid, self._known().T
        near = grid.within_reach(cells, reach)
        if len(cells) and len(holders):
            here, there = (np.column_stack(grid.centres(some)) for some in (cells, holders))
            far = reach + metres + grid.size
            boxed = (
                np.maximum(here.min(axis=0) - there, there - here.max(axis=0)).max(axis=1) <= far
            )
            near = distinct(near, holders[boxed][KDTree(here).query(there[boxed])[0] <= far[boxed]])
        return self._city_reader.around(near, 0)

    def _known(self) -> Cells:
        redis, key = self._store.redis, self._store.keys.extents
        if (version := (self._store.identity.map_id, redis.scard(key))) != self._held[0]:
            entries = [entry.split() for entry in redis.smembers(key)]
            self._held = version, np.array(entries, dtype=np.int64).reshape(-1, 2)
        return self._held[1]
