"""Unusual activity: surges and drops, the latest first."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import polars as pl
import shapely
from fastapi import APIRouter, Query, Response
from msgspec import Struct
from shapely.geometry import shape

from landpulse_api.queries.backend import Backend, Overview
from landpulse_api.queries.boxes import BoxQuery, touching
from landpulse_api.routes import schemas
from landpulse_api.routes.cells.lookups import every_cell
from landpulse_api.routes.replies import GEOJSON, OnlyId, Paged, Stamp
from landpulse_shared.store.unusual import is_ongoing
from landpulse_shared.web import gives

__all__ = ["unusual_routes"]


class Unusual(Struct):
    """People, each counted once a day, against those that the past and the city predict.
    `cell_id` is a cell in the middle of it, and `name` is that cell's."""

    id: str
    start: datetime
    end: datetime
    direction: Literal["up", "down"]
    observed: int
    expected: float
    categories: list[str]
    area_m2: int
    cell_id: str
    name: str | None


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
        overview, updated = backend.reader.heading()
        return page.reply(Stamp(overview, updated), located(found[page.rows], overview), len(found))

    def located(events: list[dict[str, Any]], overview: Overview) -> list[dict[str, Any]]:
        if not events:
            return []
        middles = shapely.point_on_surface([shape(one["geometry"]) for one in events])
        cells = store.grid.cells_at(*store.grid.project(*shapely.get_coordinates(middles).T))
        places = every_cell(backend, pl.DataFrame({"cell": cells}), overview)["cell_id", "name"]
        return [
            event | {"properties": event["properties"] | place}
            for event, place in zip(events, places.to_dicts(), strict=True)
        ]

    return router


def _time(moment: datetime | str) -> datetime:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
