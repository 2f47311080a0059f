"""Named streets: whole, for search, and in straight stretches, to write their names along."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
import shapely

from landpulse_api.names.words import WordIndex
from landpulse_api.tiles.drawing import street_ranks
from landpulse_shared.city import Layer
from landpulse_shared.grid import Cells

__all__ = ["NamedStreets"]

_GAP = 400.0  # metres; pieces of one name that are much further apart are different streets
_FIRST_ZOOM = np.array([9, 9.5, 11, 14, 16])  # at which each rank of street is named
_MOST_NAMES, _STRETCHES = 80, 3
_STRAIGHT, _SHORTEST = 4, 60  # pixels: off a straight line, and along it


class NamedStreets:
    def __init__(self, streets: Layer) -> None:
        named = streets.rows["name"].is_not_null().to_numpy()
        self._layer = streets.where(named & (shapely.get_dimensions(streets.shapes) == 1))
        rows, metres = self._layer.rows, shapely.length(self._layer.shapes)
        self._pieces = rows.select("name", rank=street_ranks(rows["kind"]), metres=metres)
        self._pieces = self._pieces.with_row_index("piece")

    @cached_property
    def index(self) -> WordIndex:
        """A row for each street, with its `pieces`. A long main road weighs most."""
        x, y = shapely.bounds(self._layer.shapes)[:, :2].T
        streets = self._pieces.with_columns(street=self._streets(), x=x, y=y)
        weight = (pl.col("metres").sum() + 1).log10() / 3 + (4 - pl.col("rank").min()) / 10
        rows = streets.group_by("street", maintain_order=True).agg(
            pl.col("name").first(), pl.col("x", "y").median(), pieces="piece", weight=weight
        )
        return WordIndex(rows.with_columns(also=None))

    def shape(self, pieces: list[int]) -> shapely.Geometry:
        lines = shapely.get_parts(self._layer.shapes[pieces])
        return shapely.line_merge(shapely.multilinestrings(lines))

    def stretches(
        self, view: shapely.Geometry, zoom: float, pixel: float
    ) -> Iterator[tuple[str, shapely.Geometry]]:
        """The longest straight parts of the main streets in view, the largest street first."""
        found = self._pieces[self._layer.index.query(view)]
        found = found.filter(_FIRST_ZOOM[found["rank"].to_numpy()] <= zoom)
        streets = found.group_by("name").agg("piece", pl.col("rank").min(), pl.col("metres").sum())
        streets = streets.sort("rank", -pl.col("metres"), "name").head(_MOST_NAMES)
        for name, pieces in streets.select("name", "piece").iter_rows():
            whole = shapely.clip_by_rect(self.shape(pieces), *view.bounds)
            lines = shapely.get_parts(
                shapely.simplify(whole, _STRAIGHT * pixel, preserve_topology=False)
            )
            points, line = shapely.get_coordinates(lines, return_index=True)
            lengths = np.hypot(*np.diff(points, axis=0).T) * (np.diff(line) == 0)
            for start in np.argsort(-lengths)[:_STRETCHES]:
                if lengths[start] >= _SHORTEST * pixel:
                    yield name, shapely.LineString(points[start : start + 2])

    def _streets(self) -> Cells:
        """For each piece, a number that it shares with the nearby pieces of its name."""
        from scipy.sparse import coo_array, csgraph
        from scipy.spatial import KDTree

        lines = shapely.segmentize(self._layer.shapes, _GAP)
        points, owners = shapely.get_coordinates(lines, return_index=True)
        # Names are a third axis, on which no two are neighbours.
        names = 2 * self._pieces["name"].rank("dense").to_numpy()[owners]
        squares = pl.DataFrame(np.column_stack([points // _GAP, names]), orient="row")
        distinct = squares.unique(maintain_order=True)
        square = squares.join(distinct.with_row_index(), squares.columns, maintain_order="left")
        near = KDTree(distinct.to_numpy()).query_pairs(1.5, output_type="ndarray")
        graph = coo_array((np.ones(len(near)), near.T), (len(distinct),) * 2)
        groups = csgraph.connected_components(graph, directed=False)[1]
        return groups[square["index"].to_numpy()[owners.searchsorted(np.arange(len(lines)))]]
