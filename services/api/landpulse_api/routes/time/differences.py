"""What has changed in the city since a date."""

import threading
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Query, Response
from msgspec import Struct

from landpulse_api.queries.backend import Backend
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, Paged, Stamp, features
from landpulse_shared.errors import TooLittleData
from landpulse_shared.web import gives

__all__ = ["difference_routes"]

Since = Annotated[
    datetime, Query(description="In UTC, if it has no zone.", examples=["2026-01-01T00:00:00Z"])
]
Cause = Literal["city", "mapping"]
_LARGEST_FIRST = "cause", -pl.col("opened") - pl.col("closed"), -pl.col("remapped"), "cell"


class Changed(Struct):
    """Also each figure's `_before` and `_after`, and the names of places in `_places`."""

    name: str | None
    cause: Cause
    changed: str
    opened: int
    closed: int
    remapped: int


def difference_routes(backend: Backend) -> APIRouter:
    router, store, lock = APIRouter(tags=["time"]), backend.store, threading.Lock()
    replies = gives(schemas.Page[Changed], None, GEOJSON)
    held: dict[object, tuple[pl.DataFrame, list[dict[str, Any]]]] = {}

    def difference(since: datetime) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
        """One at a time, and the last is kept for its other pages."""
        if not store.has_grid():
            raise TooLittleData("the map is empty; send it some places first")
        seconds = (since if since.tzinfo else since.replace(tzinfo=UTC)).timestamp()
        with lock:
            places = store.features.versions(store.features.tiles())
            key = seconds, store.documents.revision(), store.redis.get(store.keys.sequence)
            if (basis := (*key, *places.values())) not in held:
                held.clear()
                cells, regions = backend.models.changes_since(seconds)
                held[basis] = cells.sort(*_LARGEST_FIRST), regions
            return held[basis]

    @router.get("/v1/diff/cells", responses=replies)
    def changed_cells(page: Paged, since: Since, cause: Cause | None = None) -> Response:
        """The cells that have changed, the most first. Today's models judge both dates."""
        cells, _ = difference(since)
        cells = cells.filter(cause=cause) if cause else cells
        stamp = Stamp(*backend.reader.heading())
        return page.reply(stamp, features(store, cells[page.rows]), len(cells))

    @router.get("/v1/diff/regions", responses=replies)
    def changed_regions(page: Paged, since: Since, cause: Cause | None = None) -> Response:
        """The regions that have appeared, disappeared or changed."""
        found = [one for one in difference(since)[1] if cause in (None, one["properties"]["cause"])]
        return page.reply(Stamp(*backend.reader.heading()), found[page.rows], len(found))

    return router
