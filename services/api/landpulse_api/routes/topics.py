"""The topic model's view of the city: its topics, areas that are alike, and zones."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from landpulse_api.queries.backend import Backend, Method
from landpulse_api.queries.mixtures import Mixtures
from landpulse_api.routes import schemas
from landpulse_api.routes.cells.lookups import CellId, cell_on_map, every_cell
from landpulse_api.routes.replies import GEOJSON, Limit, Paged, Stamp, features
from landpulse_shared.web import gives

__all__ = ["topic_routes"]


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
