"""The topic model's view of the city: its topics, areas that are alike, and zones."""

import threading
from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response

from landpulse_api.queries.backend import Backend, Method
from landpulse_api.queries.limits import MAX_DELAUNAY_CELLS
from landpulse_api.routes import schemas
from landpulse_api.routes.lookups import CellId, cell_on_map, every_cell
from landpulse_api.routes.replies import GEOJSON, Limit, Paged, Stamp, features
from landpulse_shared.errors import NotFound, TooLarge, TooLittleData
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.store import DocumentKind
from landpulse_shared.web import gives

__all__ = ["Mixtures", "topic_routes"]

_STORED = pl.Schema({"cell": pl.Int64(), "topics": pl.List(pl.Float64), "model": pl.String()})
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
        cells, shares = self._current()
        if not len(own := np.flatnonzero(cells == cell)):
            raise NotFound("that area has no topic mixture, as it has no place in its window")
        rows, similarity = self._backend.models.most_like(cells, shares, int(own[0]), limit)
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
        if not (models := store.documents.of(DocumentKind.TOPIC_MODEL)):
            raise TooLittleData("the map has no topic model yet")
        version, about = models[0].digest, models[0].about
        with self._lock:
            if version != self._model:
                self._model, self._sequence = version, 0
                self._cells, self._shares = self._cells[:0], np.empty((0, about["topics"]))
            sequence, changed = self._backend.reader.changed_since(self._sequence)
            if len(changed):
                # A mixture can shift without moving any score of its own cell.
                if self._sequence:
                    changed = store.grid.within_reach(changed, about["radius"])
                self._replace(changed)
            self._sequence = sequence
            return self._cells, self._shares

    def _replace(self, changed: Cells) -> None:
        kept = ~np.isin(self._cells, changed, assume_unique=True)
        cells, shares, width = [self._cells[kept]], [self._shares[kept]], self._shares.shape[1]
        for start in range(0, len(changed), _AT_ONCE):
            rows = self._backend.store.scores.read(changed[start : start + _AT_ONCE], _STORED)
            rows = rows.filter(pl.col("model") == self._model).drop_nulls("topics")
            cells.append(rows["cell"].to_numpy())
            shares.append(rows["topics"].list.to_array(width).to_numpy().reshape(-1, width))
        order = np.argsort(np.concatenate(cells), kind="stable")
        self._cells, self._shares = np.concatenate(cells)[order], np.concatenate(shares)[order]


def topic_routes(backend: Backend, mixtures: Mixtures) -> APIRouter:
    router, store, reader = APIRouter(tags=["topics"]), backend.store, backend.reader

    @router.get("/v1/topics", responses=gives(schemas.Topics))
    def topics() -> Response:
        """Each topic with its likeliest categories, and the function it stands for, if any."""
        return Stamp(*reader.heading()).json({"topics": backend.models.topics()})

    @router.get(
        "/v1/cells/{cell_id}/similar", responses=gives(schemas.Page[schemas.Similar], None, GEOJSON)
    )
    def similar(cell_id: CellId, limit: Limit = 10) -> Response:
        """The cells whose topic mixtures are most like this one's, by Hellinger distance.

        Their topic windows overlap neither this cell's nor each other's.
        """
        alike = mixtures.most_like(cell_on_map(store, cell_id), limit)
        overview, updated = reader.heading()
        found = features(store, every_cell(backend, alike, overview))
        return Stamp(overview, updated).collection(found, len(alike))

    @router.get("/v1/zones", responses=gives(schemas.Page[schemas.Zoned], None, GEOJSON))
    def zones(
        page: Paged,
        count: Annotated[int, Query(ge=1, le=100)] = 8,
        method: Annotated[
            Method, Query(description="`delaunay` keeps each zone in one piece.")
        ] = "kmeans",
    ) -> Response:
        """Cells with their `zone`, clustered by topic mixture and numbered from the largest."""
        zoned, (overview, updated) = mixtures.zones(count, method), reader.heading()
        found = features(store, every_cell(backend, zoned[page.rows], overview))
        return page.reply(Stamp(overview, updated), found, len(zoned))

    return router
