"""The names of public places, kept up with a map that changes."""

import threading

import numpy as np
import polars as pl

from landpulse_api.names.words import WordIndex
from landpulse_shared.categories import SEPARATOR
from landpulse_shared.store import Store
from landpulse_shared.store.features import merged
from landpulse_shared.tree import with_property

__all__ = ["PlaceNames"]

_REINDEX = 0.1  # the share of changed tiles at which all are indexed again


class PlaceNames:
    """One index of all places, and a small one of the tiles that have changed since it was made."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._indexed: dict[int, bytes] = {}
        self._seen: dict[int, bytes] | None = None
        self._changed: list[int] = []
        self._all = self._recent = self._index([])

    def indexes(self) -> list[tuple[WordIndex, list[int]]]:
        """Each index, with the tiles in which it is out of date."""
        features = self._store.features
        with self._lock:
            versions = features.versions(features.tiles())
            if versions != self._seen:
                tiles = versions.keys() | self._indexed.keys()
                changed = [t for t in tiles if versions.get(t) != self._indexed.get(t)]
                if len(changed) > _REINDEX * len(versions):
                    self._all, self._indexed, changed = self._index(list(versions)), versions, []
                self._recent, self._changed, self._seen = self._index(changed), changed, versions
            return [(self._all, self._changed), (self._recent, [])]

    def _index(self, tiles: list[int]) -> WordIndex:
        places = merged(self._store.features.read("places", np.array(tiles, np.int64)))
        name, leaf = pl.coalesce("name", "brand"), pl.col("category").str.split(SEPARATOR).list[-1]
        public = places.filter(name.is_not_null() & ~with_property(pl.col("category"), "private"))
        visited, outlined = pl.col("visitor_step") / 10, pl.col("footprint").is_not_null() * 0.3
        return WordIndex(
            public.select(
                "x",
                "y",
                "cell",
                "category",
                name=name,
                also=pl.concat_str("brand", leaf, separator=" ", ignore_nulls=True),
                weight=visited + outlined,
            )
        )
