"""Matching, live. Records are owned by id and matched by position, so they pass through here.

A partition writes its records by tile and marks the tiles around them. Whoever owns a marked tile
matches all the records near it, and leaves each partition the links of its own.
"""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import polars as pl

from landpulse_features.matching import CONTEXT
from landpulse_features.merging import links
from landpulse_shared.grid import Cells, Grid, distinct
from landpulse_shared.messages import from_arrow, to_arrow
from landpulse_shared.store import Store
from landpulse_shared.store.due import Claim, Due
from landpulse_shared.store.rules import MIX_SOURCES

__all__ = ["Matcher", "parse_links", "tiles_near"]

_TILES_AT_ONCE = 400


def tiles_near(grid: Grid, tiles: Iterable[int]) -> Cells:
    """The tiles whose matches can depend on a record in one of these."""
    side = grid.size * grid.tile_side
    return grid.resized(side).within_reach(np.fromiter(tiles, np.int64), CONTEXT + side / 2**0.5)


def parse_links(stored: Mapping[int, bytes | None]) -> dict[int, pl.DataFrame | None]:
    return {int(tile): from_arrow(rows) if rows else None for tile, rows in stored.items()}


class Matcher:
    def __init__(self, store: Store) -> None:
        self._store, self._due = store, Due(store, "matching")

    def mark(self, tiles: Collection[int], since: float) -> None:
        """The records of these tiles have changed. A tile waits as its first cell."""
        if tiles:
            grid = self._store.grid
            near = np.array(list(self._store.features.versions(tiles_near(grid, tiles))), np.int64)
            self._due.mark(grid, grid.cells_of(near)[:: grid.tile_side**2], since, urgent=False)

    def work(self, partitions: Collection[int]) -> bool:
        """Match some of the tiles that are due. True if there were any."""
        if not (claims := self._due.claims(self._due.waiting(partitions), _TILES_AT_ONCE)):
            return False
        store, grid = self._store, self._store.grid
        tiles = distinct(*(grid.tiles_of(claim.cells) for claim in claims))
        records = store.features.read("records", tiles_near(grid, tiles))
        if store.documents.rules()[MIX_SOURCES]:
            records = records.clear()
        homes = grid.tiles_of(grid.cells_at(records["x"], records["y"]))
        linked = links(records.with_columns(tile=homes)).sort("key")
        linked = linked.with_columns(owner=(pl.col("key") % store.partitions).cast(pl.Int64))
        slices = linked.partition_by("owner", "tile", as_dict=True, include_key=False)
        for claim in claims:
            self._commit(claim, slices)
        return True

    def _commit(self, claim: Claim, slices: Mapping[tuple[int, ...], pl.DataFrame]) -> None:
        store, keys = self._store, self._store.keys
        tiles, changed = store.grid.tiles_of(claim.cells).tolist(), []
        for owner in range(store.partitions):
            for tile, was in zip(tiles, store.redis.hmget(keys.links(owner), tiles), strict=True):
                now = to_arrow(slices[owner, tile]) if (owner, tile) in slices else None
                if now != was:
                    changed.append((owner, tile, now))
        with self._due.finishing(claim) as pipe:
            for owner, tile, rows in changed:
                if rows:
                    pipe.hset(keys.links(owner), tile, rows)
                else:
                    pipe.hdel(keys.links(owner), tile)
                pipe.rpush(keys.relinked(owner), tile)
