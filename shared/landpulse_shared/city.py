"""A city, or part of one, as the science sees it: arrays and geometries in grid metres."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from landpulse_shared.activity import DAYPARTS
from landpulse_shared.grid import Cells, Grid, distinct

__all__ = ["BUILDINGS", "LABELS", "LOCALITIES", "PLACES", "STREETS", "City", "Layer", "unlike"]

# Open places, in no particular order: `key` gives a stable one.
PLACES = pl.Schema(
    {
        "key": pl.UInt64(),
        "x": pl.Float64(),
        "y": pl.Float64(),
        "cell": pl.Int64(),
        "category": pl.String(),
        "name": pl.String(),
        "brand": pl.String(),
        "footprint": pl.Binary(),  # WKB, for the places that are mapped as areas
        "visitor_step": pl.UInt8(),  # activity.steps of distinct visitors
        "rhythm": pl.Array(pl.UInt8, len(DAYPARTS)),  # activity.steps of check-ins by daypart
    }
)
# `kind` is the OSM `highway` or `building` value, or the user's own word.
STREETS = pl.Schema(
    {
        "key": pl.UInt64,
        "kind": pl.String,
        "walkable": pl.Boolean,
        "name": pl.String,
        "passable": pl.Boolean,  # a walk can follow it; format 1 did not say
    }
)
BUILDINGS = pl.Schema({"key": pl.UInt64, "kind": pl.String, "levels": pl.Float64})
# Named points. `kind` is the OSM `place` value, such as suburb or village.
LOCALITIES = pl.Schema({"key": pl.UInt64, "kind": pl.String, "name": pl.String})
# A point has the `area` of its lot in square metres, or none; a polygon has its own.
# An area from OSM has a `name`, and as `ground` its class among Landpulse's own.
LABELS = pl.Schema(
    {
        "key": pl.UInt64,
        "land_use": pl.String,
        "area": pl.Float64,
        "ground": pl.String,
        "name": pl.String,
    }
)


def unlike(shapes: NDArray[np.object_], metres: float = 10.0) -> NDArray[np.int64]:
    """The first of each set of shapes whose bounds are the same to so many metres.

    Many copies of one footprint would each be tried against everything on it.
    """
    return np.sort(np.unique((shapely.bounds(shapes) / metres).round(), True, axis=0)[1])


@dataclass(frozen=True)
class Layer:
    """Shapely geometries with a row of attributes each, sorted by `key`."""

    rows: pl.DataFrame
    shapes: NDArray[np.object_]

    @classmethod
    def empty(cls, schema: pl.Schema) -> Self:
        return cls(pl.DataFrame(schema=schema), np.empty(0, dtype=object))

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def index(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)

    def where(self, chosen: NDArray[np.bool_]) -> "Layer":
        return Layer(self.rows.filter(chosen), self.shapes[chosen])

    def near(self, areas: NDArray[np.object_]) -> "Layer":
        """The part whose bounding boxes meet those of `areas`."""
        found = distinct(self.index.query(areas)[1])
        return Layer(self.rows[found], self.shapes[found])


@dataclass(frozen=True)
class City:
    """Everything within reach of some cells, and perhaps more."""

    grid: Grid
    places: pl.DataFrame
    streets: Layer = field(default_factory=lambda: Layer.empty(STREETS))
    buildings: Layer = field(default_factory=lambda: Layer.empty(BUILDINGS))
    ground: Layer = field(default_factory=lambda: Layer.empty(LABELS))  # OSM's mapped areas
    localities: Layer = field(default_factory=lambda: Layer.empty(LOCALITIES))

    @cached_property
    def footprints(self) -> NDArray[np.object_]:
        """Each place's footprint, or None."""
        return shapely.from_wkb(self.places["footprint"].to_numpy())

    def occupied_cells(self) -> Cells:
        """The sorted cells that hold a place or the middle of a building."""
        x0, y0, x1, y1 = shapely.bounds(self.buildings.shapes).T
        built = self.grid.cells_at((x0 + x1) / 2, (y0 + y1) / 2)
        return distinct(self.places["cell"].to_numpy(), built)
