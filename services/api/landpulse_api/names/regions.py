"""The regions that have names, read again only when they have been redrawn."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely

from landpulse_api.names.words import WordIndex
from landpulse_api.queries.backend import Reader, Region

__all__ = ["NamedRegions", "RegionNames"]

_WEIGHT = 0.5  # in a search, before its score is added
_LANDMARKS = 8
_OWN_NAMES = "place", "area"  # the rest are called after a street, a neighbourhood or a tenant


@dataclass(frozen=True)
class NamedRegions:
    """`index` has a row for each region, with its number as `region`."""

    regions: list[Region]
    index: WordIndex

    def landmarks(self, view: shapely.Geometry) -> list[tuple[Region, shapely.Geometry]]:
        """The best in view of those that have a name of their own, each with a point in it."""
        rows = self.index.rows.filter(shapely.intersects_xy(view, self.index.x, self.index.y))
        best = rows.filter("own").sort(-pl.col("weight"), "region").head(_LANDMARKS)
        return [
            (self.regions[n], shapely.Point(x, y)) for n, x, y in best["region", "x", "y"].rows()
        ]


class RegionNames:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._held: tuple[bytes | None, NamedRegions] | None = None

    def __call__(self) -> NamedRegions:
        version, held = self._reader.regions_version(), self._held
        if not held or held[0] != version:
            held = self._held = version, self._read()
        return held[1]

    def _read(self) -> NamedRegions:
        functions = self._reader.heading()[0].functions
        named = [one for name in functions for one in self._reader.regions(name) if one.name]
        cores = shapely.from_wkb(np.array([one.core for one in named], object))
        x, y = shapely.get_coordinates(shapely.point_on_surface(cores)).T
        rows = {
            "name": [one.name for one in named],
            "also": [functions[one.function].title for one in named],
            "own": np.array([one.named_after in _OWN_NAMES for one in named], bool),
            "weight": _WEIGHT + np.array([one.confidence for one in named]),
        }
        found = pl.DataFrame(rows | {"x": x, "y": y}).with_row_index("region")
        return NamedRegions(named, WordIndex(found))
