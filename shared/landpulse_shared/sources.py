"""Whose records are whose, and which of them a source's snapshots have closed."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import msgspec
import numpy as np
import polars as pl
import polars_hash as plh
import shapely
from numpy.typing import NDArray

from landpulse_shared.grid import Grid

__all__ = ["OWN", "Snapshot", "among", "source_key", "vanished"]

OWN = "own"  # the source of the user's records, unless they name another


@cache
def source_key(name: str) -> int:
    """Stored maps depend on this, so it must never change."""
    text = pl.DataFrame({"name": ["" if name == OWN else name]})
    return text.select(plh.col("name").nchash.xxh3_64(seed=0)).item() >> 32


class Snapshot(msgspec.Struct):
    """A source's places at one time: those of its places in `area` that it lacks have closed."""

    source: int
    time: int
    area: bytes  # WKB, in WGS 84
    keys: bytes  # sorted, little-endian uint64
    spared: tuple[int, ...] = ()  # loads of other tables, whose places it does not speak for
    beside: bytes = b""  # as `keys`: the places of other tables that came in one load with its own

    def covers(self, places: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
        """Which places are its source's, and older than it."""
        # A load below zero stands for a source of format 1.
        its_own = (places["source"] == self.source) | (places["load"] == -self.source)
        return its_own & (places["time"] < self.time)

    def lists(self, keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
        return among(keys, np.frombuffer(self.keys, "<u8"))

    def spares(self, places: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
        beside = among(places["key"], np.frombuffer(self.beside, "<u8"))
        return beside | np.isin(places["load"], self.spared)


def among(values: NDArray[np.integer], ordered: NDArray[np.integer]) -> NDArray[np.bool_]:
    """`np.isin` for a sorted second array.

    >>> among(np.array([1, 5, 9]), np.array([2, 5])).tolist()
    [False, True, False]
    """
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered[np.searchsorted(ordered, values) % len(ordered)] == values


def vanished(
    places: Mapping[str, NDArray[Any]], snapshots: Iterable[Snapshot], grid: Grid
) -> NDArray[np.bool_]:
    """Which open places the snapshots close. They come oldest first, as a place may come back."""
    gone = np.zeros(len(places["key"]), bool)
    for snapshot in snapshots:
        covered, listed = snapshot.covers(places), snapshot.lists(places["key"])
        absent = covered & ~listed & ~snapshot.spares(places)
        where = grid.unproject(places["x"][absent], places["y"][absent])
        gone[covered & listed] = False
        gone[absent] |= shapely.intersects_xy(shapely.from_wkb(snapshot.area), *where)
    return gone
