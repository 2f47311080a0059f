"""The rows that the store keeps of some places, and their slices by tile."""

import numpy as np
import polars as pl

from landpulse_features.activity import Visits
from landpulse_features.columns import Columns, Slots
from landpulse_features.places import Places
from landpulse_shared.grid import Cells
from landpulse_shared.store.features import FACETS, Facet

__all__ = ["facet_rows", "record_rows", "runs", "sliced"]

_NONE = np.array(None)


def facet_rows(
    facet: Facet, slots: Slots, places: Places, visits: Visits, shown: Columns
) -> pl.DataFrame:
    """`slots` are sorted by cell."""
    if facet == "places":
        given = {name: shown[name][slots] for name in ("visitor_step", "rhythm")}
        given |= {name: places.shown(name, slots) for name in ("x", "y", "category")}
        return places.rows(slots, FACETS[facet], host=places.linked["host"][slots], **given)
    if facet == "visits":
        slots = slots[(shown["checkins"][slots] > 0) | (shown["visitor_step"][slots] > 0)]
        host, of = places.linked["host"][slots], places.of
        given = {name: places.shown(name, slots) for name in "xy"}
        given["key"] = np.where(host, host, of["key"][slots])
        given["visitors"] = np.maximum(visits.of["visitors"][slots], of["visitors"][slots])
        return places.rows(slots, FACETS[facet], checkins=shown["checkins"][slots], **given)
    slots = slots[shown["counted"][slots]]
    schema = pl.Schema({"cell": pl.Int64, "category": pl.String})
    rows = places.rows(slots, schema, category=places.shown("category", slots))
    return rows.group_by("cell", "category", maintain_order=True).len("places")


def record_rows(slots: Slots, places: Places) -> pl.DataFrame:
    """What the matcher reads."""
    of = places.of
    name = np.where(np.equal(of["name"][slots], _NONE), of["brand"][slots], of["name"][slots])
    outlined = np.not_equal(of["footprint"][slots], _NONE)
    return places.rows(slots, FACETS["records"], outlined=outlined, name=name)


def runs(values: Cells) -> tuple[list[int], list[int], list[int]]:
    """The value, start and length of each run of equal values."""
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return values[starts].tolist(), starts.tolist(), np.diff(starts, append=len(values)).tolist()


def sliced(rows: pl.DataFrame, tiles: Cells, wanted: set[int]) -> dict[int, pl.DataFrame | None]:
    """Rows that are sorted by their `tiles`, as a slice for each."""
    parts = {
        tile: rows.slice(start, count) for tile, start, count in zip(*runs(tiles), strict=True)
    }
    return dict.fromkeys(wanted) | parts
