"""Where the map has data, and so where a count of none means that there are none."""

from collections.abc import Sequence
from copy import copy

import numpy as np
import shapely

from landpulse_api.queries.backend import Backend, Edition
from landpulse_api.summaries.ground import Shapes
from landpulse_shared.grid import Cells, Floats, Grid, distinct
from landpulse_shared.sources import source_key
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.city_reader import Loaded

__all__ = ["Extent", "coverages", "extent_of"]

_GAP = 1500  # metres; empty ground up to this wide between data is taken to be truly empty
_SHORT = 200  # metres; a longer street or building may reach far out of an extract
_DETOUR = 1.3  # a walk's length over the straight line's, where its streets are not known


class Extent:
    """The map's extent in grid metres, which is worked out again only when it may differ."""

    def __init__(self, backend: Backend) -> None:
        self._store, self._city_reader = backend.store, backend.city_reader
        kinds = [DocumentKind.STREETS, DocumentKind.BUILDINGS]
        self._mapped = Loaded(self._store, kinds, lambda _: self._mapped_cells())
        self._held: tuple[Grid, Cells, shapely.Geometry] | None = None

    def __call__(self, edition: Edition) -> shapely.Geometry:
        counts, grid = edition.take(slice(None), ["places"]), self._store.grid
        cells = counts["cell"].filter(counts["places"].fill_null(0) > 0).to_numpy()
        # Only OSM gives its places wherever it gives streets and buildings.
        if source_key("osm") in self._store.features.sources():
            cells = distinct(cells, self._mapped())
        held = self._held
        if not (held and held[0] == grid and np.array_equal(held[1], cells)):
            held = self._held = grid, cells, extent_of(grid, cells)
        own = copy(held[2])  # a prepared shape is not safe to share between threads
        shapely.prepare(own)
        return own

    def _mapped_cells(self) -> Cells:
        shapes = np.append(self._city_reader.streets().shapes, self._city_reader.buildings().shapes)
        bounds = shapely.bounds(shapes)
        short = bounds[(bounds[:, 2:] - bounds[:, :2]).max(axis=1) <= _SHORT]
        return distinct(self._store.grid.cells_at(*(short[:, :2] + short[:, 2:]).T / 2))


def extent_of(grid: Grid, cells: Cells) -> shapely.Geometry:
    """Sorted cells and the gaps between them: they are widened, joined and narrowed again."""
    if not len(cells):
        return shapely.Polygon()
    (x, y), margin = grid.centres(cells), _GAP / 2
    half = margin + grid.size / 2
    first = np.flatnonzero(np.append(True, (np.diff(x) != 0) | (np.diff(y) > 2 * half)))
    last = np.append(first[1:], len(cells)) - 1
    runs = shapely.box(x[first] - half, y[first] - half, x[last] + half, y[last] + half)
    return shapely.union_all(runs).simplify(0).buffer(-margin, join_style="mitre")


def coverages(
    extent: shapely.Geometry, ground: Shapes, dead_ends: Sequence[Floats | None], fringe: float
) -> Floats:
    """The share of each shape that lies in the extent.

    A catchment stops where the streets do, at its `dead_ends`, each with the metres left. Those
    outside the extent or within `fringe` of its edge may be only the end of the data, so the
    ground outside that the walk could have gone on to counts as missing.
    """
    inner = extent.buffer(-fringe, join_style="mitre")
    shapely.prepare(inner)
    found = np.ones(len(ground))
    for n in np.flatnonzero(
        ~shapely.contains(inner, ground) & ~shapely.is_missing(ground)
    ).tolist():
        shape = whole = ground[n]
        if (ends := dead_ends[n]) is not None:
            cut = ends[~shapely.contains_xy(inner, *ends[:, :2].T)]
            cut = cut[np.argsort(-cut[:, 2])[:20]]
            beyond = shapely.buffer(shapely.points(cut[:, :2]), cut[:, 2] / _DETOUR, quad_segs=3)
            whole = shapely.union_all([shape, shapely.union_all(beyond).difference(extent)])
        found[n] = shape.intersection(extent).area / whole.area
    return found.round(3)
