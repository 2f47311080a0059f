"""Finds places, streets, neighbourhoods, regions, cells and coordinates by what is typed."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
import shapely

from landpulse_api.names.places import PlaceNames
from landpulse_api.names.positions import positions_in
from landpulse_api.names.regions import RegionNames
from landpulse_api.names.streets import NamedStreets
from landpulse_api.names.words import WordIndex, words_of
from landpulse_api.queries.backend import Backend, Region
from landpulse_shared.city import Layer
from landpulse_shared.grid import Cells, cell_name, parse_cell
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.city_reader import Loaded

__all__ = ["Search"]

_CELL_ID = re.compile(r"-?[0-9]{1,7}_-?[0-9]{1,7}")
_NEIGHBOURHOOD = 1.7  # a weight, beside a street's of about 1 and a place's from 0
_FOR_NEARNESS = 0.25  # the most that being near adds, which halves at `_NEAR` metres
_NEAR = 2000


class Hit(NamedTuple):
    kind: str
    name: str
    shape: shapely.Geometry  # in grid metres
    category: str | None = None
    cell: int | None = None
    region: Region | None = None


# An index, the tiles in which it is out of date, and what one of its rows stands for.
Source = tuple[WordIndex, list[int], Callable[[dict[str, Any]], Hit]]


class Search:
    def __init__(
        self, backend: Backend, streets: Callable[[], NamedStreets], regions: RegionNames
    ) -> None:
        self._store, self._streets, self._regions = backend.store, streets, regions
        self._places = PlaceNames(backend.store)
        self._localities = Loaded(
            backend.store,
            [DocumentKind.LOCALITIES],
            lambda _: _locality_index(backend.city_reader.localities()),
        )

    def find(
        self, text: str, rows: slice, near: tuple[float, float] | None
    ) -> tuple[list[dict[str, Any]], int]:
        """Some `rows` of the answers as Features, the best first, and how many there are in all."""
        if not self._store.has_grid():
            return [], 0
        if position := self._position(text.strip()):
            return self._features([position][rows]), 1
        if not (words := words_of(text)):
            return [], 0
        sources, found = list(self._sources()), []
        middle = near and self._store.grid.project(*near)
        for number, (index, outdated, _) in enumerate(sources):
            matches, scores = index.find(words)
            if outdated:
                tiles = self._store.grid.tiles_of(index.rows["cell"].to_numpy()[matches])
                current = ~np.isin(tiles, outdated)
                matches, scores = matches[current], scores[current]
            if middle:
                metres = np.hypot(index.x[matches] - middle[0], index.y[matches] - middle[1])
                scores = scores + _FOR_NEARNESS / (1 + metres / _NEAR)
            found.append((np.full(len(matches), number), matches, scores))
        owners, matches, scores = map(np.concatenate, zip(*found, strict=True))
        best = _greatest(scores, rows.stop)[rows]
        chosen = zip((sources[n] for n in owners[best]), matches[best].tolist(), strict=True)
        hits = [hit(index.rows.row(row, named=True)) for (index, _, hit), row in chosen]
        return self._features(hits), len(scores)

    def _position(self, text: str) -> Hit | None:
        grid = self._store.grid
        if _CELL_ID.fullmatch(text):
            x, y = grid.centres(np.array([parse_cell(text)]))
            points = [(f"Cell {text}", x[0], y[0])]
        else:
            meant = positions_in(text)
            points = [(f"{lat:.5f}, {lon:.5f}", *grid.project(lon, lat)) for lon, lat in meant]
        for name, across, up in points:
            if grid.covers(across, up):
                cell = grid.cell_at(across, up)
                return Hit("position", name, shapely.Point(across, up), cell=cell)
        return None

    def _sources(self) -> Iterator[Source]:
        streets, named = self._streets(), self._regions()

        def region(row: dict[str, Any]) -> Hit:
            one = named.regions[row["region"]]
            return Hit("region", row["name"], shapely.from_wkb(one.core), row["also"], None, one)

        yield self._localities(), [], lambda row: Hit("neighbourhood", row["name"], _point(row))
        yield streets.index, [], lambda r: Hit("street", r["name"], streets.shape(r["pieces"]))
        yield named.index, [], region
        for places, outdated in self._places.indexes():
            yield places, outdated, _place

    def _features(self, hits: list[Hit]) -> list[dict[str, Any]]:
        grid = self._store.grid
        inner = shapely.point_on_surface(np.array([hit.shape for hit in hits], object))
        cells = grid.cells_at(*shapely.get_coordinates(inner).T)
        stored = (msgspec.json.decode(one or b"{}") for one in self._store.map.records(cells))
        shapes = grid.unproject_shapes(np.array([hit.shape for hit in hits], object))
        geometries = shapely.to_geojson(shapely.transform(shapes, lambda xy: xy.round(7)))
        return [
            {
                "type": "Feature",
                "geometry": msgspec.Raw(geometry),
                "properties": {
                    "name": hit.name,
                    "kind": hit.kind,
                    "category": hit.category,
                    "address": record.get("name"),
                    "cell_id": None if hit.cell is None else cell_name(hit.cell),
                    "region_id": hit.region and hit.region.id,
                    "function": hit.region and hit.region.function,
                },
            }
            for hit, record, geometry in zip(hits, stored, geometries, strict=True)
        ]


def _greatest(scores: np.ndarray, count: int) -> Cells:
    """The positions of the `count` greatest scores, in order. Of equals, the first comes first."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    rows = np.flatnonzero(scores >= least)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _point(row: dict[str, Any]) -> shapely.Point:
    return shapely.Point(row["x"], row["y"])


def _place(row: dict[str, Any]) -> Hit:
    return Hit("place", row["name"], _point(row), row["category"], row["cell"])


def _locality_index(localities: Layer) -> WordIndex:
    x, y = shapely.get_coordinates(localities.shapes).T
    return WordIndex(localities.rows.with_columns(also=None, weight=_NEIGHBOURHOOD, x=x, y=y))
