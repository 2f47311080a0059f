"""A user's file of sites or areas, as GeoJSON that can be summarised."""

from typing import Any

import msgspec
import shapely
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from landpulse_api.queries.backend import Backend
from landpulse_api.queries.limits import MAX_AREAS, MAX_UPLOAD_BYTES
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, Stamp
from landpulse_shared.errors import TooLarge
from landpulse_shared.web import body_of, gives, takes

__all__ = ["upload_routes"]

_EXAMPLE = "name,lat,lon\nStation,60.171,24.941\n"


def upload_routes(backend: Backend) -> APIRouter:
    router = APIRouter(tags=["map"])

    @router.post(
        "/v1/areas",
        responses=gives(schemas.Page[dict[str, Any]], None, GEOJSON),
        openapi_extra=takes(bytes, _EXAMPLE, ["application/octet-stream"]),
    )
    async def areas(request: Request) -> Response:
        """The rows of a CSV, Excel or GeoJSON file as Features. Nothing is kept."""
        return await run_in_threadpool(as_features, await body_of(request, MAX_UPLOAD_BYTES))

    def as_features(content: bytes) -> Response:
        rows, shapes = backend.read_areas(content)
        if len(rows) > MAX_AREAS:
            raise TooLarge(f"the file has more than {MAX_AREAS:,} rows")
        columns, geometries = rows.write_ndjson().split("\n"), shapely.to_geojson(shapes)
        found = [
            {"type": "Feature", "geometry": g and msgspec.Raw(g), "properties": msgspec.Raw(own)}
            for g, own in zip(geometries, columns, strict=False)
        ]
        return Stamp(*backend.reader.heading()).collection(found, len(found))

    return router
