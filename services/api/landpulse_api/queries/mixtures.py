"""The topic mixtures of a map's cells, for finding alike areas and zones."""

import threading

import numpy as np
import polars as pl

from landpulse_api.queries.backend import Backend, Method
from landpulse_api.queries.limits import MAX_DELAUNAY_CELLS
from landpulse_shared.errors import NotFound, TooLarge, TooLittleData
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.results.scores import MIXTURE
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.facts import TopicFacts

__all__ = ["Mixtures"]

_AT_ONCE = 20_000


class Mixtures:
    """Every cell's topic mixture. A copy is kept, and only what may have changed is fetched."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._lock = backend, threading.RLock()
        self._model: str | None = None
        self._sequence = 0
        self._cells, self._shares = np.empty(0, np.int64), np.empty((0, 0))
        self._zones: tuple[object, pl.DataFrame] | None = None

    def most_like(self, cell: int, limit: int) -> pl.DataFrame:
        """Among the cells that hold a place."""
        cells, shares = self._current()
        if not len(own := np.flatnonzero(cells == cell)):
            raise NotFound("that area has no topic mixture, as it has no place in its window")
        counts = self._backend.reader.edition().take(slice(None), ["places"])
        listed = np.isin(cells, counts.filter(pl.col("places") > 0)["cell"].to_numpy())
        listed[own] = True
        cells, shares, row = cells[listed], shares[listed], int(listed[: own[0]].sum())
        rows, similarity = self._backend.models.most_like(cells, shares, row, limit)
        return pl.DataFrame({"cell": cells[rows], "similarity": similarity})

    def zones(self, count: int, method: Method) -> pl.DataFrame:
        """The last zones are kept, so that their pages are clustered once."""
        with self._lock:
            cells, shares = self._current()
            asked, held = (self._model, self._sequence, count, method), self._zones
        if not held or held[0] != asked:
            if count > len(cells):
                raise TooLittleData(f"only {len(cells):,} cells have a topic mixture")
            if method == "delaunay" and len(cells) > MAX_DELAUNAY_CELLS:
                raise TooLarge(f"delaunay takes up to {MAX_DELAUNAY_CELLS:,} cells; use kmeans")
            zones = self._backend.models.zones(cells, shares, count, method)
            held = self._zones = asked, pl.DataFrame({"cell": cells, "zone": zones})
        return held[1]

    def _current(self) -> tuple[Cells, Floats]:
        store = self._backend.store
        if not (model := store.documents.model(DocumentKind.TOPIC_MODEL)):
            raise TooLittleData("the map has no topic model yet")
        version, facts = model.digest, model.facts(TopicFacts)
        with self._lock:
            if version != self._model:
                self._model, self._sequence = version, 0
                self._cells, self._shares = self._cells[:0], np.empty((0, facts.topics))
            sequence, changed = self._backend.reader.changed_since(self._sequence)
            if len(changed):
                # A mixture can shift without moving any score of its own cell.
                if self._sequence:
                    changed = store.grid.within_reach(changed, facts.radius)
                self._replace(changed)
            self._sequence = sequence
            return self._cells, self._shares

    def _replace(self, changed: Cells) -> None:
        kept = ~np.isin(self._cells, changed, assume_unique=True)
        cells, shares, width = [self._cells[kept]], [self._shares[kept]], self._shares.shape[1]
        for start in range(0, len(changed), _AT_ONCE):
            rows = self._backend.store.scores.read(changed[start : start + _AT_ONCE], MIXTURE)
            rows = rows.filter(pl.col("model") == self._model).drop_nulls("topics")
            cells.append(rows["cell"].to_numpy())
            shares.append(rows["topics"].list.to_array(width).to_numpy().reshape(-1, width))
        order = np.argsort(np.concatenate(cells), kind="stable")
        self._cells, self._shares = np.concatenate(cells)[order], np.concatenate(shares)[order]
