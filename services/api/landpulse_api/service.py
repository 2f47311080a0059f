"""The read side: the map in Redis, out as JSON, tiles, events and a page."""

from fastapi import APIRouter, Depends, FastAPI

from landpulse_api.queries.backend import Backend
from landpulse_api.queries.mixtures import Mixtures
from landpulse_api.queries.weeks import Weeks
from landpulse_api.routes.cells.details import detail_routes
from landpulse_api.routes.cells.listing import listing_routes
from landpulse_api.routes.cells.lookups import Lookups, add_point_route, lookup_routes
from landpulse_api.routes.monitoring import MapCollector
from landpulse_api.routes.names import name_routes
from landpulse_api.routes.page import page_routes
from landpulse_api.routes.rankings import ranking_routes
from landpulse_api.routes.status import status_routes
from landpulse_api.routes.summaries import summary_routes
from landpulse_api.routes.tiles import tile_routes
from landpulse_api.routes.time.changes import change_routes
from landpulse_api.routes.time.differences import difference_routes
from landpulse_api.routes.time.hours import hour_routes
from landpulse_api.routes.time.unusual import unusual_routes
from landpulse_api.routes.topics import topic_routes
from landpulse_api.routes.uploads import upload_routes
from landpulse_shared.settings import Settings

__all__ = ["add_read_routes"]


def add_read_routes(app: FastAPI, backend: Backend, settings: Settings) -> None:
    lookups, mixtures, weeks = Lookups(backend), Mixtures(backend), Weeks(backend.store)
    # A Redis that has lost the map must never pass for an empty one. Other routes check for it.
    checked = APIRouter(dependencies=[Depends(backend.store.check)])
    for router in (
        status_routes(backend, settings),
        tile_routes(backend, weeks),
        name_routes(backend),
        listing_routes(backend),
        detail_routes(backend, mixtures),
        ranking_routes(backend),
        topic_routes(backend, mixtures),
        summary_routes(backend),
        upload_routes(backend),
        hour_routes(backend, weeks),
        unusual_routes(backend),
        difference_routes(backend),
    ):
        checked.include_router(router)
    add_point_route(app, lookups)
    app.include_router(lookup_routes(backend, lookups))
    app.include_router(change_routes(backend))
    app.include_router(checked)
    app.include_router(page_routes(settings))
    app.state.metrics.register(MapCollector(backend))
