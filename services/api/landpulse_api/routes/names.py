"""Search, and the names to write on a map."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import shapely
from fastapi import APIRouter, Query, Request, Response
from msgspec import Struct

from landpulse_api.names.localities import localities_in
from landpulse_api.names.search import Search
from landpulse_api.names.streets import NamedStreets
from landpulse_api.queries.backend import Backend
from landpulse_api.queries.boxes import BoxQuery, outline_of
from landpulse_api.queries.limits import MAX_FOUND, MAX_QUERY_CHARS, MAX_ZOOM
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, Offset, Paging, Stamp
from landpulse_api.tiles.drawing import pixel_at
from landpulse_shared.errors import InputError
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.city_reader import Loaded
from landpulse_shared.web import gives

__all__ = ["name_routes"]


class Found(Struct):
    """`category` is a place's, or the title of a region's function. `address` is a street nearby
    and the neighbourhood. A place or a position has a `cell_id`."""

    name: str
    kind: Literal["place", "street", "neighbourhood", "region", "position"]
    category: str | None
    address: str | None
    cell_id: str | None
    region_id: str | None
    function: str | None


class Named(Struct):
    """`kind` is `street`, for a straight line to write along, or OSM's `place`, for a point."""

    name: str
    kind: str


def name_routes(backend: Backend) -> APIRouter:
    router, store, city = APIRouter(tags=["names"]), backend.store, backend.city_reader
    streets = Loaded(store, [DocumentKind.STREETS], lambda _: NamedStreets(city.streets()))
    finder = Search(backend, streets)

    @router.get("/v1/search", responses=gives(schemas.Page[Found], None, GEOJSON))
    def search(
        request: Request,
        q: Annotated[str, Query(max_length=MAX_QUERY_CHARS, examples=["central station"])],
        lat: Annotated[float | None, Query(ge=-90, le=90)] = None,
        lon: Annotated[float | None, Query(ge=-180, le=180)] = None,
        limit: Annotated[int, Query(ge=1, le=MAX_FOUND)] = 10,
        offset: Offset = 0,
    ) -> Response:
        """Places, streets, neighbourhoods and regions, by how the words of their names begin.

        `q` may also be coordinates or a cell's id. Of like answers, those nearer to `lat` and `lon`
        come first. Homes and other private places are never found.
        """
        if (lat is None) != (lon is None):
            raise InputError("give both lat and lon, or neither")
        page = Paging(request, limit, offset)
        found, matched = finder.find(q, page.rows, None if lon is None else (lon, lat or 0))
        return page.reply(Stamp(*backend.reader.heading()), found, matched)

    @router.get("/v1/names", responses=gives(schemas.Page[Named], None, GEOJSON))
    def names(box: BoxQuery, zoom: Annotated[float, Query(ge=0, le=MAX_ZOOM)] = 13) -> Response:
        """The neighbourhoods and main streets to name in `bbox` at a zoom, the largest first."""
        if box is None:
            raise InputError("names needs bbox=WEST,SOUTH,EAST,NORTH")
        found: list[tuple[str, str, shapely.Geometry]] = []
        if store.has_grid() and (view := outline_of(store.grid, box)) is not None:
            found += localities_in(city.localities(), view, zoom)
            stretches = streets().stretches(view, zoom, pixel_at(store.grid, zoom))
            found += [("street", *stretch) for stretch in stretches]
        return Stamp(*backend.reader.heading()).collection(features_of(found), len(found))

    def features_of(found: list[tuple[str, str, shapely.Geometry]]) -> list[dict[str, Any]]:
        if not found:
            return []
        shapes = store.grid.unproject_shapes(np.array([shape for *_, shape in found], object))
        return [
            {"type": "Feature", "geometry": msgspec.Raw(g), "properties": Named(name, kind)}
            for (kind, name, _), g in zip(found, shapely.to_geojson(shapes), strict=True)
        ]

    return router
