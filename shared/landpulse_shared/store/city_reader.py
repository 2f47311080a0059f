"""Reads the stored city for the science, fetching only what has changed."""

import threading
from collections.abc import Callable, Collection
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from landpulse_shared.city import BUILDINGS, LABELS, LOCALITIES, PLACES, STREETS, City, Layer
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.sources import among
from landpulse_shared.store import Document, DocumentKind, Store
from landpulse_shared.store.features import merged
from landpulse_shared.store.shapes import read_layer
from landpulse_shared.store.territory import Box, Territory

__all__ = ["CityReader", "Loaded"]

T = TypeVar("T")

_TILES_AT_ONCE = 1000
_SPARE = 300.0  # metres: a shape's measures may depend on the shapes beside it


class Loaded(Generic[T]):
    """A value built from the documents of some kinds, and built again when they change,
    or when what `within` gives does."""

    def __init__(
        self,
        store: Store,
        kinds: list[DocumentKind],
        build: Callable[[list[Document]], T],
        within: Callable[[], object] = lambda: None,
    ):
        self._store, self._kinds, self._build, self._within = store, kinds, build, within
        self._held: tuple[object, T] | None = None
        self._lock = threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            documents = self._store.documents.of(*self._kinds)
            basis = documents, self._store.has_grid() and self._store.grid, self._within()
            if self._held is None or self._held[0] != basis:
                self._held = basis, self._build(documents)
            return self._held[1]


class CityReader:
    def __init__(self, store: Store, part: Box | None = None) -> None:
        self._store = store
        self._part: Box | Territory | None = part  # whose streets and buildings it has
        self._tiles: dict[int, tuple[bytes, pl.DataFrame]] = {}
        self.streets = self._confined(DocumentKind.STREETS, STREETS)
        self.buildings = self._confined(DocumentKind.BUILDINGS, BUILDINGS)
        self.localities = Loaded(
            store, [DocumentKind.LOCALITIES], lambda parts: self._layer(parts, LOCALITIES)
        )
        kinds = [DocumentKind.LABELS, DocumentKind.INPUT_LABELS]
        self._areas = Loaded(store, kinds, self._labels_and_ground)

    def confine(self, partitions: Collection[int], reach: float) -> None:
        """Hold only what lies within `reach` metres of the cells of these partitions."""
        store, part = self._store, None
        if len(partitions) < store.partitions:
            part = Territory(store.grid, frozenset(partitions), store.partitions, reach + _SPARE)
        if part != self._part:
            self._part, self._tiles = part, {}

    def part(self) -> object:
        return self._part

    def beyond(self, box: Box | None = None) -> "CityReader":
        """A reader of all in a box, or of everything. Let go of it after use."""
        if not self._part:
            return self
        reader = CityReader(self._store, box)
        reader.localities, reader._areas = self.localities, self._areas
        return reader

    def labels(self) -> Layer:
        """The latest file of labels, else the user's own among the other inputs, else OSM's."""
        return self._areas()[0]

    def ground(self) -> Layer:
        """The areas that OSM maps, whatever the labels are."""
        return self._areas()[1]

    def city(self) -> City:
        """The whole city, with its places sorted."""
        whole = self.beyond()
        city = whole._city(whole._places(self._store.features.tiles()).sort("key"))
        return self.city() if whole._part else city  # another thread has confined it meanwhile

    def unbuilt(self, tiles: Cells) -> City:
        """The places of some tiles, and every layer but the buildings."""
        places, named = self._places(tiles).rechunk(), self.localities()
        return City(
            self._store.grid, places, self.streets(), ground=self.ground(), localities=named
        )

    def around(self, cells: Cells, reach: float) -> City:
        """All that lies within `reach` metres of the centres of `cells`."""
        return self._city(self.places(self._store.grid.within_reach(cells, reach)))

    def places(self, cells: Cells) -> pl.DataFrame:
        """The places of these cells alone, which loads no streets or other shapes."""
        places = self._places(distinct(self._store.grid.tiles_of(cells)))
        return places.filter(among(places["cell"].to_numpy(), np.sort(cells)))

    def occupied_cells(self, partition: int) -> Cells:
        """Those of one of its partitions, and perhaps others."""
        store, tiles = self._store, self._store.features.tiles()
        corners = store.grid.cells_of(tiles)[:: store.grid.tile_side**2]
        own = tiles[store.grid.partitions_of(corners, store.partitions) == partition]
        cells = store.features.read("trees", own).select("cell")
        return City(store.grid, cells, buildings=self.buildings()).occupied_cells()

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
        for start in range(0, len(stale), _TILES_AT_ONCE):
            some = stale[start : start + _TILES_AT_ONCE]
            for tile, parts in zip(some, self._store.features.slices("places", some), strict=True):
                places = merged(pl.concat(parts, rechunk=True)) if parts else _NO_PLACES
                held[tile] = self._tiles[tile] = versions[tile], places
        return pl.concat([_NO_PLACES, *(places for _, places in held.values())])

    def _confined(self, kind: DocumentKind, schema: pl.Schema) -> Loaded[Layer]:
        return Loaded(
            self._store, [kind], lambda parts: self._layer(parts, schema, self._part), self.part
        )

    def _layer(
        self, parts: list[Document], schema: pl.Schema, within: Box | Territory | None = None
    ) -> Layer:
        return read_layer(self._store.documents, parts, schema, within)


_NO_PLACES = pl.DataFrame(schema=PLACES)
