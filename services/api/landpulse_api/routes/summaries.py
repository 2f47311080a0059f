"""Results on the user's own geography: parcels, tracts, or sites with a radius."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import shapely
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import UNSET, Struct, UnsetType

from landpulse_api.queries.backend import Backend
from landpulse_api.queries.cell_table import by_class
from landpulse_api.queries.limits import MAX_AREAS, MAX_AREAS_BYTES, MAX_RADIUS
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, Stamp
from landpulse_api.summaries.ground import ground_of
from landpulse_api.summaries.overlay import Overlay, Shapes, blurred_places, rows_under
from landpulse_api.summaries.week import weeks_in
from landpulse_shared.errors import InputError, TooLarge, TooLittleData
from landpulse_shared.web import body_of, gives, json_of, takes

__all__ = ["summary_routes"]


_OWN_RADIUS = ("radius", "radius_m")
_SITE = {"type": "Point", "coordinates": [24.94, 60.17]}
_EXAMPLE = {
    "type": "FeatureCollection",
    "features": [
        {"type": "Feature", "geometry": _SITE, "properties": {"site": "A", "radius": 300}}
    ],
}


class Shape(Struct):
    """A GeoJSON geometry in WGS 84."""

    type: Literal["Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon"]
    coordinates: list[Any]


class Area(Struct):
    geometry: Shape | None
    properties: dict[str, Any] | None = None
    id: str | int | float | UnsetType = UNSET


class Areas(Struct):
    """A GeoJSON FeatureCollection."""

    features: list[Area]


def summary_routes(backend: Backend) -> APIRouter:
    router = APIRouter(tags=["map"])

    @router.post(
        "/v1/summarize",
        responses=gives(schemas.Page[schemas.Summary], None, GEOJSON),
        openapi_extra=takes(Areas, _EXAMPLE),
    )
    async def summarize(
        request: Request,
        radius: Annotated[
            float | None, Query(ge=1, le=MAX_RADIUS, description="Metres around every feature.")
        ] = None,
    ) -> Response:
        """The same features, with land-use shares, scores, visits, categories and brands.

        With no `radius`, a polygon stands for itself. A point or a line stands for what lies within
        its own `radius` property, or else within 500 m.
        """
        body = await body_of(request, MAX_AREAS_BYTES)
        return await run_in_threadpool(_summarise, backend, body, radius)

    return router


def _summarise(backend: Backend, body: bytes, radius: float | None) -> Response:
    store, areas = backend.store, json_of(body, Areas).features
    if len(areas) > MAX_AREAS:
        raise TooLarge(f"one request takes up to {MAX_AREAS:,} areas; send them in parts")
    if not store.has_grid():
        raise TooLittleData("the map is empty; send it some places first")
    grid, edition = store.grid, backend.reader.edition()
    radii = np.array([radius or _radius(number, area) for number, area in enumerate(areas, 1)])
    shapes = ground_of(grid, _shapes(areas), radii)
    rows = rows_under(grid, edition.ids, shapes)
    visits = store.features.read("visits", np.unique(grid.tiles_of(edition.ids[rows])))
    places = blurred_places(grid, backend.city_reader.around(edition.ids[rows], 0).places, visits)
    cells = edition.take(rows)
    overlay = Overlay(
        grid, cells, places, list(edition.overview.classes), by_class(store, cells, "shares")
    )
    found, summaries = [], list(overlay.summaries(shapes))
    for area, summary, week in zip(areas, summaries, weeks_in(store, shapes), strict=True):
        properties = dict(area.properties or {})
        for name, value in (summary | week).items():
            properties[f"landpulse_{name}" if name in properties else name] = value
        feature = {"type": "Feature", "geometry": area.geometry, "properties": properties}
        found.append(feature if area.id is UNSET else feature | {"id": area.id})
    return Stamp(edition.overview, edition.updated).collection(found, len(found))


def _radius(number: int, area: Area) -> float:
    """A site's own radius, or 0."""
    if area.geometry is None or area.geometry.type.endswith("Polygon"):
        return 0.0
    for name, value in (area.properties or {}).items():
        if name.lower() in _OWN_RADIUS and value is not None:
            limited = Annotated[float, msgspec.Meta(ge=0, le=MAX_RADIUS)]
            try:
                return msgspec.convert(value, limited, strict=False)
            except msgspec.ValidationError:
                why = f"must be a number of metres, up to {MAX_RADIUS:,}"
                raise InputError(f"the {name} of area {number} {why}") from None
    return 0.0


def _shapes(areas: list[Area]) -> Shapes:
    written = [area.geometry and msgspec.json.encode(area.geometry) for area in areas]
    shapes = shapely.force_2d(shapely.from_geojson(np.array(written, object), on_invalid="ignore"))
    beyond = (np.abs(shapely.bounds(shapes)) > [180, 90, 180, 90]).any(axis=1)
    for number, (text, shape) in enumerate(zip(written, shapes, strict=True)):
        if text and shape is None:
            raise InputError(f"the geometry of area {number + 1} is not valid GeoJSON")
        if beyond[number]:
            raise InputError(f"area {number + 1} is not in longitude and latitude (WGS 84)")
    return shapes
