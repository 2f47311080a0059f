"""The standing version of every place, and the rules that say which of them count."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely
from numba import njit
from numpy.typing import NDArray

from landpulse_features.columns import Columns, Slots
from landpulse_shared.grid import Grid
from landpulse_shared.messages import PLACE_EVENTS, Snapshot

__all__ = ["FeatureRules", "Places"]

_PRECEDENCE = ("recorded", "time", "closed", "digest")


@dataclass(frozen=True)
class FeatureRules:
    """The map-wide rules that bear on features."""

    grid: Grid | None = None
    timezone: str = "UTC"
    osm_yields: bool = False  # another provider's places stand in for OSM's
    snapshots: tuple[Snapshot, ...] = ()
    digest: str = ""


class Places:
    def __init__(self) -> None:
        dtypes = {name: pl.Series(dtype=t).to_numpy().dtype for name, t in PLACE_EVENTS.items()}
        self.of = Columns(**dtypes, heard=np.bool_, cell=np.int64, tile=np.int64)

    def winners(self, events: pl.DataFrame, slots: Slots) -> NDArray[np.intp]:
        """Let each event challenge its place's standing version. Gives the rows that now stand."""
        challengers = (events[name].to_numpy(writable=True) for name in _PRECEDENCE)
        standing = (self.of[name] for name in ("heard", *_PRECEDENCE))
        won = np.flatnonzero(_challenge(slots, *challengers, *standing))[::-1]
        return won[np.unique(slots[won], return_index=True)[1]]

    def put(self, events: pl.DataFrame, slots: Slots, grid: Grid | None) -> None:
        for name in PLACE_EVENTS:
            self.of[name][slots] = events[name].to_numpy()
        self.of["cell"][slots] = self.of["tile"][slots] = 0
        if grid:  # without one, there can only be closures
            slots = slots[~self.of["closed"][slots]]
            self.of["cell"][slots] = grid.cells_at(self.of["x"][slots], self.of["y"][slots])
            self.of["tile"][slots] = grid.tiles_of(self.of["cell"][slots])

    def known(self, slots: Slots, horizon: int) -> NDArray[np.bool_]:
        """A place that only check-ins imply is forgotten with the last of them."""
        recent = self.of["time"][slots] >= horizon * 1_000_000
        return self.of["heard"][slots] & (self.of["recorded"][slots] | recent)

    def counting(
        self, slots: Slots, feature_rules: FeatureRules, horizon: int
    ) -> NDArray[np.bool_]:
        counts = self.known(slots, horizon) & ~self.of["closed"][slots]
        if feature_rules.osm_yields:
            counts &= ~self.of["yields"][slots]
        left = np.zeros(len(slots), bool)
        for snapshot in feature_rules.snapshots:  # oldest first, since a place may come back
            assert feature_rules.grid, "a snapshot follows its places"
            key, time, source = (self.of[name][slots] for name in ("key", "time", "source"))
            keys = np.frombuffer(snapshot.keys, "<u8")
            listed = keys[np.searchsorted(keys, key) % len(keys)] == key
            its_own = counts & (source == snapshot.source) & (time < snapshot.time)
            absent = its_own & ~listed
            where = feature_rules.grid.unproject(*(self.of[name][slots[absent]] for name in "xy"))
            left[its_own & listed] = False
            left[absent] |= shapely.intersects_xy(shapely.from_wkb(snapshot.area), *where)
        return counts & ~left

    def rows(self, slots: Slots, schema: pl.Schema) -> pl.DataFrame:
        """The columns of `schema` that are kept here."""
        columns = {name: self.of[name][slots] for name in schema if name in self.of}
        return pl.DataFrame(
            pl.Series(name, values.tolist() if values.dtype == object else values, schema[name])
            for name, values in columns.items()
        )


@njit(cache=True, nogil=True)
def _challenge(
    slots: Slots,
    new_recorded: NDArray[np.bool_],
    new_time: NDArray[np.int64],
    new_closed: NDArray[np.bool_],
    new_digest: NDArray[np.uint64],
    heard: NDArray[np.bool_],
    recorded: NDArray[np.bool_],
    time: NDArray[np.int64],
    closed: NDArray[np.bool_],
    digest: NDArray[np.uint64],
) -> NDArray[np.bool_]:
    won = np.zeros(len(slots), np.bool_)
    for i, at in enumerate(slots):
        new = new_recorded[i], new_time[i], new_closed[i], new_digest[i]
        if not heard[at] or new > (recorded[at], time[at], closed[at], digest[at]):
            won[i] = heard[at] = True
            recorded[at], time[at], closed[at], digest[at] = new
    return won
