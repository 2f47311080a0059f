"""A city's places as sorted arrays, which every model that looks at the city shares."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.built_form import SPREAD, cover
from landpulse_classifier.features.caching import Memo, remembered
from landpulse_classifier.features.lattice import runs
from landpulse_classifier.features.point_sums import Marks
from landpulse_classifier.trees.geotrees import Ints, Taxonomy, offsets_of
from landpulse_shared.city import City
from landpulse_shared.grid import Cells, Floats

__all__ = ["Places"]

_COVERS = Memo()  # by a footprint and its place's position
_SPARE = 50.0  # metres, so that one cover serves models whose radii differ a little


class Cover(NamedTuple):
    """Points that stand for the ground under footprints."""

    points: Marks
    places: Ints
    areas: Floats


class Places:
    """Every array has the order of `points`, which count each place once."""

    def __init__(self, city: City, _: None) -> None:
        self._frame = city.places
        x, y = city.places["x"].to_numpy(), city.places["y"].to_numpy()
        self.points, self._rows = Marks.sorted(x, y)
        nowhere = np.empty(0, np.int64)
        self._cover = nowhere, Cover(self.points[nowhere], nowhere, np.empty(0))

    @staticmethod
    def of(city: City) -> "Places":
        return remembered(Places, city)

    def column(self, name: str, rows: Ints | slice = slice(None)) -> np.ndarray:
        return self._frame[name].to_numpy().take(self._rows[rows], axis=0)

    def nodes(self, taxonomy: Taxonomy, translated: Callable[[str], str] = str) -> Ints:
        """Each place's node, or its nearest known ancestor's."""
        (paths, codes), find = self._categories, remembered(_finder, taxonomy, translated)
        return np.fromiter(map(find, paths), np.int64, len(paths)).take(codes)

    def in_cells(self, cells: Cells) -> tuple[Ints, Ints]:
        """The places of each of `cells`, as offsets into an array of rows."""
        homes, order = self._by_cell
        starts, ends = (np.searchsorted(homes, cells, side) for side in ("left", "right"))
        cell, nth = runs(ends - starts)
        return offsets_of(ends - starts), order[starts[cell] + nth]

    def near(self, rows: Ints, x: Floats, y: Floats, margin: float) -> Ints:
        """Those of `rows` in the box that holds everything within `margin` of some points."""
        for values, centres in (self.points.x, x), (self.points.y, y):
            least, most = centres.min(initial=np.inf), centres.max(initial=-np.inf)
            rows = rows[((along := values[rows]) >= least - margin) & (along <= most + margin)]
        return rows

    @cached_property
    def visited(self) -> Ints:
        return np.flatnonzero(self.column("visitor_step"))

    @cached_property
    def outlined(self) -> Ints:
        """The rows that have a footprint."""
        if (footprints := self._frame["footprint"]).null_count() == len(footprints):
            return self._rows[:0]
        return np.flatnonzero(footprints.is_not_null().to_numpy()[self._rows])

    def cover(self, x: Floats, y: Floats, radius: float) -> Cover:
        """Of the footprints that can come within `radius` of some points, and perhaps more."""
        known, found = self._cover
        if not np.isin(self.near(self.outlined, x, y, radius + SPREAD + 10), known).all():
            rows = self.near(self.outlined, x, y, radius + SPREAD + _SPARE)
            _, found = self._cover = rows, self._cover_of(rows)
        return found

    def _cover_of(self, rows: Ints) -> Cover:
        footprints = self._frame["footprint"].gather(self._rows[rows])
        px, py = self.points.x[rows], self.points.y[rows]

        def covered(new: Ints) -> Iterable[bytes]:
            shapes = shapely.from_wkb(footprints.gather(new).to_numpy())
            cx, cy, owner, area = cover(shapes, px[new], py[new])
            table = np.column_stack([cx, cy, area])[np.argsort(owner, kind="stable")]
            return map(np.ndarray.tobytes, np.split(table, np.bincount(owner).cumsum()[:-1]))

        keys = zip(footprints.hash().to_list(), px.tolist(), py.tolist(), strict=True)
        parts = _COVERS(list(keys), covered)
        cx, cy, area = (table := np.frombuffer(b"".join(parts)).reshape(-1, 3)).T
        sizes = np.fromiter(map(len, parts), np.int64) // (3 * table.itemsize)
        points, order = Marks.sorted(cx, cy)
        return Cover(points, rows.repeat(sizes)[order], area[order])

    @cached_property
    def _categories(self) -> tuple[list[str], np.ndarray]:
        column = self._frame["category"].rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
        encoded = column.dictionary_encode()
        return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices).take(self._rows)

    @cached_property
    def _by_cell(self) -> tuple[Cells, Ints]:
        order = np.argsort(homes := self.column("cell"))
        return homes[order], order


def _finder(taxonomy: Taxonomy, translated: Callable[[str], str]) -> Callable[[str], int]:
    copy = Taxonomy(taxonomy.paths)  # or the function would keep its own owner alive
    return lru_cache(1 << 15)(lambda path: copy.find(translated(path)))
