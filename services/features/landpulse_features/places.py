"""The standing version of every place, and the rules that say which of them count."""

import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from landpulse_features.columns import Columns, Slots
from landpulse_shared.compiled import kernel
from landpulse_shared.grid import Grid
from landpulse_shared.messages import PLACE_RECORDS, PRECEDENCE
from landpulse_shared.sources import Snapshot, vanished
from landpulse_shared.tree import has_property

__all__ = ["FeatureRules", "Places", "Withdrawn"]


@dataclass(frozen=True)
class Withdrawn:
    """The events that count as never sent."""

    loads: frozenset[int] = frozenset()
    users: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))  # sorted
    sealed: int = 0  # loads up to this one can no longer be undone
    digest: str = ""


@dataclass(frozen=True)
class FeatureRules:
    """The map-wide rules that bear on features."""

    grid: Grid | None = None
    timezone: str = "UTC"
    sources: frozenset[int] = frozenset()
    snapshots: tuple[Snapshot, ...] = ()
    withdrawn: Withdrawn = Withdrawn()
    digest: str = ""

    @property
    def several_sources(self) -> bool:
        return len(self.sources) > 1


class Places:
    """`cell` and `tile` are where a record shows, which a match may move from its `home` tile."""

    def __init__(self) -> None:
        dtypes = {name: pl.Series(dtype=t).to_numpy().dtype for name, t in PLACE_RECORDS.items()}
        self.of = Columns(**dtypes, cell=np.int64, tile=np.int64, home=np.int64)
        self.of |= Columns(heard=np.bool_, dwelling=np.bool_)
        # The place that a matched record is part of. `digest` is 0 for a record on its own.
        self.linked = Columns(host=np.uint64, digest=np.uint64)
        self._hosts = Columns(x=np.float64, y=np.float64, category=object)  # once any is matched

    def reserve(self, rows: int) -> None:
        self.of.reserve(rows)
        self.linked.reserve(rows)

    def winners(self, events: pl.DataFrame, slots: Slots) -> NDArray[np.intp]:
        """Let each event challenge its place's standing version. Gives the rows that now stand."""
        challengers = (events[name].to_numpy(writable=True) for name in PRECEDENCE)
        standing = (self.of[name] for name in ("heard", *PRECEDENCE))
        _challenge(prevailed := np.zeros(len(slots), bool), slots, *challengers, *standing)
        won = np.flatnonzero(prevailed)[::-1]
        return won[np.unique(slots[won], return_index=True)[1]]

    def put(self, events: pl.DataFrame, slots: Slots, grid: Grid | None) -> None:
        for name in PLACE_RECORDS.keys() - {"category"}:
            self.of[name][slots] = events[name].to_numpy()
        # Places share their category's string, which is larger than all their numbers.
        encoded = events["category"].to_arrow().dictionary_encode(null_encoding="encode")
        paths = [path and sys.intern(path) for path in encoded.dictionary.to_pylist()]
        codes = encoded.indices.to_numpy()
        self.of["category"][slots] = np.array(paths, object)[codes]
        homes = [bool(path) and has_property(path, "home") for path in paths]
        self.of["dwelling"][slots] = np.array(homes, bool)[codes]
        self.of["home"][slots] = 0
        if grid:  # without one, there can only be closures
            slots = slots[~self.of["closed"][slots]]
            cells = grid.cells_at(self.of["x"][slots], self.of["y"][slots])
            self.of["home"][slots] = grid.tiles_of(cells)

    def locate(self, slots: Slots, links: list[pl.DataFrame], grid: Grid | None) -> None:
        """Put records where they show. A link holds only for the version that was matched."""
        of, linked = self.of, self.linked
        matched = slots[linked["host"][slots] != 0]
        linked["host"][matched] = linked["digest"][matched] = 0
        of["cell"][slots] = of["tile"][slots] = 0
        if links:
            versions = {"slot": slots, "key": of["key"][slots], "digest": of["digest"][slots]}
            found = pl.DataFrame(versions).join(pl.concat(links), ["key", "digest"])
            found = found.with_columns(digest=pl.struct("host", "x", "y", "category").hash())
            self._hosts.reserve(len(linked["host"]))
            for name, column in (linked | self._hosts).items():
                column[found["slot"].to_numpy()] = found[name].to_numpy()
        if grid:
            slots = slots[of["home"][slots] != 0]
            of["cell"][slots] = grid.cells_at(self.shown("x", slots), self.shown("y", slots))
            of["tile"][slots] = grid.tiles_of(of["cell"][slots])

    def shown(self, name: str, slots: Slots) -> NDArray[Any]:
        """The `x`, `y` or `category` of the places that some records are part of."""
        values, matched = self.of[name][slots], self.linked["host"][slots] != 0
        values[matched] = self._hosts[name][slots[matched]]
        return values

    def hosts(self, slots: Slots) -> NDArray[np.bool_]:
        """Which records count as a place: one of each that are matched, and all the others."""
        host = self.linked["host"][slots]
        return (host == 0) | (host == self.of["key"][slots])

    def known(self, slots: Slots, horizon: int) -> NDArray[np.bool_]:
        """A place that only check-ins imply is forgotten with the last of them."""
        recent = self.of["time"][slots] >= horizon * 1_000_000
        return self.of["heard"][slots] & (self.of["recorded"][slots] | recent)

    def counting(
        self, slots: Slots, feature_rules: FeatureRules, horizon: int
    ) -> NDArray[np.bool_]:
        counts = self.known(slots, horizon) & ~self.of["closed"][slots]
        if feature_rules.snapshots and feature_rules.grid:
            names = "key", "time", "source", "load", "x", "y"
            records = {name: self.of[name][slots[counts]] for name in names}
            counts[counts] = ~vanished(records, feature_rules.snapshots, feature_rules.grid)
        return counts

    def rows(self, slots: Slots, schema: pl.Schema, **given: NDArray[Any]) -> pl.DataFrame:
        """The columns of `schema`, from those that are `given` or else from the records."""
        columns = {n: given[n] if n in given else self.of[n][slots] for n in schema}
        return pl.DataFrame(
            pl.Series(name, values.tolist() if values.dtype == object else values, schema[name])
            for name, values in columns.items()
        )


@kernel
def _challenge(
    won: NDArray[np.bool_],
    slots: Slots,
    new_recorded: NDArray[np.bool_],
    new_time: NDArray[np.int64],
    new_closed: NDArray[np.bool_],
    new_digest: NDArray[np.uint64],
    new_load: NDArray[np.int64],
    heard: NDArray[np.bool_],
    recorded: NDArray[np.bool_],
    time: NDArray[np.int64],
    closed: NDArray[np.bool_],
    digest: NDArray[np.uint64],
    load: NDArray[np.int64],
) -> None:
    for i, at in enumerate(slots):
        new = new_recorded[i], new_time[i], new_closed[i], new_digest[i], new_load[i]
        if not heard[at] or new > (recorded[at], time[at], closed[at], digest[at], load[at]):
            won[i] = heard[at] = True
            recorded[at], time[at], closed[at], digest[at], load[at] = new
