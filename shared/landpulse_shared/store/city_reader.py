"""Reads the stored city for the science, fetching only what has changed."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

import polars as pl
import shapely

from landpulse_shared.city import BUILDINGS, LABELS, LOCALITIES, PLACES, STREETS, City, Layer
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.messages import from_arrow
from landpulse_shared.store import Document, DocumentKind, Store
from landpulse_shared.store.facts import ShapeFacts
from landpulse_shared.store.features import merged

__all__ = ["CityReader", "Loaded"]

T = TypeVar("T")


class Loaded(Generic[T]):
    """A value built from the documents of some kinds, and built again when they change."""

    def __init__(
        self, store: Store, kinds: list[DocumentKind], build: Callable[[list[Document]], T]
    ):
        self._store, self._kinds, self._build = store, kinds, build
        self._held: tuple[object, T] | None = None
        self._lock = threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            documents = self._store.documents.of(*self._kinds)
            basis = documents, self._store.has_grid() and self._store.grid
            if self._held is None or self._held[0] != basis:
                self._held = basis, self._build(documents)
            return self._held[1]


class CityReader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._tiles: dict[int, tuple[bytes, pl.DataFrame]] = {}
        self.streets = Loaded(
            store, [DocumentKind.STREETS], lambda parts: self._layer(parts, STREETS)
        )
        self.buildings = Loaded(
            store, [DocumentKind.BUILDINGS], lambda parts: self._layer(parts, BUILDINGS)
        )
        self.localities = Loaded(
            store, [DocumentKind.LOCALITIES], lambda parts: self._layer(parts, LOCALITIES)
        )
        kinds = [DocumentKind.LABELS, DocumentKind.INPUT_LABELS]
        self._areas = Loaded(store, kinds, self._labels_and_ground)

    def labels(self) -> Layer:
        """The latest file of labels, else the user's own among the other inputs, else OSM's."""
        return self._areas()[0]

    def ground(self) -> Layer:
        """The areas that OSM maps, whatever the labels are."""
        return self._areas()[1]

    def city(self) -> City:
        """The whole city, its places sorted."""
        return self._city(self._places(self._store.features.tiles()).sort("key"))

    def around(self, cells: Cells, reach: float) -> City:
        """All that lies within `reach` metres of the centres of `cells`."""
        return self._city(self.places(self._store.grid.within_reach(cells, reach)))

    def places(self, cells: Cells) -> pl.DataFrame:
        """The places of these cells alone, which loads no streets or other shapes."""
        places = self._places(distinct(self._store.grid.tiles_of(cells)))
        return places.filter(pl.col("cell").is_in(pl.Series(cells).implode()))

    def occupied_cells(self) -> Cells:
        features = self._store.features
        cells = features.read("trees", features.tiles()).select("cell")
        return City(self._store.grid, cells, buildings=self.buildings()).occupied_cells()

    def _city(self, places: pl.DataFrame) -> City:
        layers = self.streets(), self.buildings(), self.ground(), self.localities()
        return City(self._store.grid, places.rechunk(), *layers)

    def _labels_and_ground(self, parts: list[Document]) -> tuple[Layer, Layer]:
        files = [part for part in parts if part.kind is DocumentKind.LABELS]
        given = self._layer([part for part in files if part.stamp == files[-1].stamp], LABELS)
        found = self._layer([part for part in parts if part not in files], LABELS)
        (_, given_ground), (own, ground) = (
            (layer.where(~mapped), layer.where(mapped))
            for layer in (given, found)
            for mapped in [layer.rows["ground"].is_not_null().to_numpy()]
        )
        return given or own or ground, given_ground or ground

    def _places(self, tiles: Cells) -> pl.DataFrame:
        # Versions are read first, so a tile that changes meanwhile is fetched again next time.
        versions = self._store.features.versions(tiles)
        held = {tile: self._tiles.get(tile, (b"", _NO_PLACES)) for tile in versions}
        stale = [tile for tile, version in versions.items() if held[tile][0] != version]
        for tile, parts in zip(stale, self._store.features.slices("places", stale), strict=True):
            places = merged(pl.concat(parts)).rechunk() if parts else _NO_PLACES
            held[tile] = self._tiles[tile] = versions[tile], places
        return pl.concat([_NO_PLACES, *(places for _, places in held.values())])

    def _layer(self, parts: list[Document], schema: pl.Schema) -> Layer:
        snapshots = [part for part in parts if part.facts(ShapeFacts).replaces]
        if not (stored := [self._rows(part, snapshots) for part in parts if part not in snapshots]):
            return Layer.empty(schema)
        rows = pl.concat([*stored, pl.DataFrame(schema=schema)], how="diagonal")
        rows = (
            rows.sort("time", maintain_order=True)
            .unique("key", keep="last")
            .filter(~pl.col("closed"))
            .sort("key")
        )
        return Layer(rows.select(schema.names()), shapely.from_wkb(rows["geometry"].to_numpy()))

    def _rows(self, part: Document, snapshots: list[Document]) -> pl.DataFrame:
        """A part's shapes, but for those that a later snapshot of their source has replaced."""
        read, source = self._store.documents.read, part.facts(ShapeFacts).source
        rows = from_arrow(read(part)).with_columns(pl.col("time").fill_null(part.stamp))
        areas = [
            shapely.from_wkb(read(snapshot))
            for snapshot in snapshots
            if snapshot.stamp > part.stamp and source in (None, snapshot.facts(ShapeFacts).source)
        ]
        if not areas:
            return rows
        shapely.prepare(area := shapely.union_all(areas))
        return rows.filter(~shapely.intersects(area, shapely.from_wkb(rows["geometry"].to_numpy())))


_NO_PLACES = pl.DataFrame(schema=PLACES)
