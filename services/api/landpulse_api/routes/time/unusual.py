"""Unusual activity: surges and drops, the latest first."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from msgspec import Struct

from landpulse_api.queries.backend import Backend
from landpulse_api.queries.boxes import BoxQuery, touching
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, OnlyId, Paged, Stamp
from landpulse_shared.store.unusual import is_ongoing
from landpulse_shared.web import gives

__all__ = ["unusual_routes"]


class Unusual(Struct):
    """People, each counted once a day, against those that the past and the city predict."""

    id: str
    start: datetime
    end: datetime
    direction: Literal["up", "down"]
    observed: int
    expected: float
    categories: list[str]
    area_m2: int


def unusual_routes(backend: Backend) -> APIRouter:
    router, store = APIRouter(tags=["time"]), backend.store

    @router.get("/v1/unusual", responses=gives(schemas.Page[Unusual], None, GEOJSON))
    def unusual(
        page: Paged,
        box: BoxQuery,
        since: Annotated[datetime | None, Query(description="Those that end after this.")] = None,
        until: Annotated[datetime | None, Query(description="Those that start before.")] = None,
        direction: Literal["up", "down"] | None = None,
        ongoing: Annotated[
            bool | None, Query(description="Those that reach the last hour of check-ins, or not.")
        ] = None,
        id: OnlyId = None,
    ) -> Response:
        """Surges and drops, the latest first. A time with no zone is in UTC."""
        found = [one for one in store.unusual.events() if id in (None, one["id"])]
        if direction:
            found = [one for one in found if one["properties"]["direction"] == direction]
        if since:
            found = [one for one in found if _time(one["properties"]["end"]) > _time(since)]
        if until:
            found = [one for one in found if _time(one["properties"]["start"]) < _time(until)]
        if ongoing is not None:
            newest = max((tally.newest for tally in store.features.tallies().values()), default=0)
            found = [one for one in found if is_ongoing(one, newest) == ongoing]
        if box:
            found = touching(found, box)
        return page.reply(Stamp(*backend.reader.heading()), found[page.rows], len(found))

    return router


def _time(moment: datetime | str) -> datetime:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
