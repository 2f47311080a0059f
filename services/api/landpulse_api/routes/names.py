"""Search, and the names to write on a map."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import shapely
from fastapi import APIRouter, Query, Request, Response
from msgspec import Struct

from landpulse_api.names.localities import localities_in
from landpulse_api.names.regions import RegionNames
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
    """`kind` is `street`, for a straight line to write along. A point is a `region`, or has OSM's
    `place` value."""

    name: str | None
    kind: str
    region_id: str | None = None


def name_routes(backend: Backend) -> APIRouter:
    router, store, city = APIRouter(tags=["names"]), backend.store, backend.city_reader
    streets = Loaded(store, [DocumentKind.STREETS], lambda _: NamedStreets(city.streets()))
    regions = RegionNames(backend.reader)
    finder = Search(backend, streets, regions)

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
        """The neighbourhoods, regions and main streets to name in `bbox` at a zoom."""
        if box is None:
            raise InputError("names needs bbox=WEST,SOUTH,EAST,NORTH")
        near = store.has_grid() and outline_of(store.grid, box)
        found = named_in(near, zoom) if near else []
        return Stamp(*backend.reader.heading()).collection(found, len(found))

    def named_in(view: shapely.Geometry, zoom: float) -> list[dict[str, Any]]:
        stretches = streets().stretches(view, zoom, pixel_at(store.grid, zoom))
        found = [
            *((Named(n, kind), at) for kind, n, at in localities_in(city.localities(), view, zoom)),
            *((Named(one.name, "region", one.id), at) for one, at in regions().landmarks(view)),
            *((Named(name, "street"), line) for name, line in stretches),
        ]
        shapes = store.grid.unproject_shapes(np.array([shape for _, shape in found], object))
        return [
            {"type": "Feature", "geometry": msgspec.Raw(geometry), "properties": named}
            for (named, _), geometry in zip(found, shapely.to_geojson(shapes), strict=True)
        ]

    return router
