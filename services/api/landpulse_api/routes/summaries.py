"""Results on the user's own geography: parcels, tracts, or sites with a radius."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import shapely
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import UNSET, Struct, UnsetType

from landpulse_api.queries.backend import Backend
from landpulse_api.queries.limits import MAX_AREAS, MAX_AREAS_BYTES, MAX_RADIUS
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, Stamp
from landpulse_api.summaries.criteria import Summary
from landpulse_api.summaries.drawings import Drawing
from landpulse_api.summaries.ground import Shapes
from landpulse_api.summaries.ranking import (
    Ranking,
    check_ranking,
    name_column,
    parse_weights,
    ranked,
)
from landpulse_api.summaries.report import Report
from landpulse_api.summaries.summarizer import Summarizer
from landpulse_api.summaries.walks import WALK, walk_metres
from landpulse_shared.errors import InputError, TooLarge, TooLittleData
from landpulse_shared.grid import Grid
from landpulse_shared.results.columns import column_word
from landpulse_shared.web import body_of, gives, json_of, takes

__all__ = ["summary_routes"]


_MOST_WITH_STREETS = 20
_Number = Annotated[float, msgspec.Meta(gt=-1e15, lt=1e15)]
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
    like: list[Area] = []  # sites that do well


@dataclass
class Wishes:
    radius: Annotated[
        float | None, Query(ge=1, le=MAX_RADIUS, description="Metres around every feature.")
    ] = None
    walk: Annotated[
        str | None,
        Query(
            max_length=40,
            description="A walk along the streets from every feature, as in 10min or 800m.",
            json_schema_extra={"pattern": WALK},
        ),
    ] = None
    weight: Annotated[
        list[str] | None,
        Query(description="NAME=NUMBER, as in Cafe=-1: rank by this figure, category or brand."),
    ] = None


@dataclass(frozen=True)
class _Results:
    areas: list[Area]
    shapes: Shapes
    summaries: list[Summary]
    ground: Shapes
    ranking: Ranking | None
    stamp: Stamp


def summary_routes(backend: Backend) -> APIRouter:
    router, summarizer, store = APIRouter(tags=["map"]), Summarizer(backend), backend.store

    @router.post(
        "/v1/summarize",
        responses=gives(schemas.Page[schemas.Summary], None, GEOJSON),
        openapi_extra=takes(Areas, _EXAMPLE),
    )
    async def summarize(
        request: Request,
        wishes: Annotated[Wishes, Depends()],
        catchments: Annotated[bool, Query(description="Add the ground that was counted.")] = False,
        streets: Annotated[bool, Query(description="Add the streets around it, to draw.")] = False,
    ) -> Response:
        """The same features, with land-use shares, scores, visits, categories and brands.

        With no `radius` or `walk`, a polygon stands for itself. A point or a line stands for what
        lies within its own `radius` property, or else within 500 m. `coverage` is the share of
        that within the data; outside it, figures are null and `note` says so. With a `weight`, or
        features that do well as `like`, each has a `rank`, and what `lifts` and `lowers` it.
        """

        def reply(body: bytes) -> Response:
            most = _MOST_WITH_STREETS if streets else MAX_AREAS
            found = _results(backend, summarizer, body, wishes, most)
            drawn = {"catchment": found.ground} if catchments else {}
            if streets:
                drawn["streets"] = summarizer.streets_around(found.ground)
            return _collection(found, {n: _geojson(store.grid, s) for n, s in drawn.items()})

        return await run_in_threadpool(reply, await body_of(request, MAX_AREAS_BYTES))

    @router.post(
        "/v1/summarize/report",
        response_class=Response,
        responses={200: {"description": "The report.", "content": {"text/html": {}}}},
        openapi_extra=takes(Areas, _EXAMPLE),
    )
    async def report(request: Request, wishes: Annotated[Wishes, Depends()]) -> Response:
        """The same sites side by side, as one HTML page that needs no script and no network."""

        def reply(body: bytes) -> Response:
            found = _results(backend, summarizer, body, wishes, MAX_AREAS)
            reach = wishes.radius, walk_metres(wishes.walk)
            credit = store.documents.rules().attribution()
            page = Report(_names(found.areas), found.summaries, found.ranking, *reach, credit)
            ground = found.ground[page.shown]
            drawn = map(store.grid.unproject_shapes, (ground, summarizer.streets_around(ground)))
            drawings = list(map(Drawing, found.shapes[page.shown], *drawn))
            return Response(page.html(drawings), 200, found.stamp.headers, "text/html")

        return await run_in_threadpool(reply, await body_of(request, MAX_AREAS_BYTES))

    return router


def _results(
    backend: Backend, summarizer: Summarizer, body: bytes, wishes: Wishes, most: int
) -> _Results:
    given, weights = json_of(body, Areas), parse_weights(wishes.weight or ())
    areas, own = given.features + given.like, slice(len(given.features))
    if len(areas) > most:
        raise TooLarge(f"one request takes up to {most:,} areas; send them in parts")
    check_ranking(weights, len(given.like))
    walk = walk_metres(wishes.walk, wishes.radius)
    if not backend.store.has_grid():
        raise TooLittleData("the map is empty; send it some places first")
    edition, shapes, ranking = backend.reader.edition(), _shapes(areas), None
    radii = np.array([walk or wishes.radius or _radius(n, a) for n, a in enumerate(areas, 1)])
    summaries, ground = summarizer.summarize(edition, shapes, radii, walk)
    if weights or given.like:
        ranking = ranked(summaries, _own_numbers(areas, weights), weights, _names(given.like))
    stamp = Stamp(edition.overview, edition.updated)
    return _Results(given.features, shapes[own], summaries[own], ground[own], ranking, stamp)


def _collection(found: _Results, drawn: dict[str, list[str | None]]) -> Response:
    features = []
    for row, (area, summary) in enumerate(zip(found.areas, found.summaries, strict=True)):
        shapes = {name: (text := texts[row]) and msgspec.Raw(text) for name, texts in drawn.items()}
        rank = found.ranking.rows[row] if found.ranking else {}
        features.append(_feature(area, rank | summary | shapes))
    return found.stamp.collection(features, len(features))


def _feature(area: Area, summary: Summary) -> dict[str, Any]:
    properties = dict(area.properties or {})
    for name, value in summary.items():
        properties[f"landpulse_{name}" if name in properties else name] = value
    feature = {"type": "Feature", "geometry": area.geometry, "properties": properties}
    return feature if area.id is UNSET else feature | {"id": area.id}


def _geojson(grid: Grid, shapes: Shapes) -> list[str | None]:
    degrees = shapely.transform(grid.unproject_shapes(shapes), lambda points: points.round(7))
    return shapely.to_geojson(shapely.orient_polygons(degrees)).tolist()


def _names(areas: list[Area]) -> list[str]:
    every = [area.properties or {} for area in areas]
    column = name_column(dict.fromkeys(name for properties in every for name in properties))
    return [
        str(properties.get(column or "") or area.id or f"Site {number}")[:200]
        for number, (area, properties) in enumerate(zip(areas, every, strict=True), 1)
    ]


def _own_numbers(areas: list[Area], weights: Iterable[str]) -> dict[str, list[float | None]]:
    """The features' own properties that have a weight."""
    every, wanted = [area.properties or {} for area in areas], set(map(column_word, weights))
    found = {}
    for name in {name for properties in every for name in properties}:
        if column_word(name) in wanted:
            try:
                values = [properties.get(name) for properties in every]
                found[name] = msgspec.convert(values, list[_Number | None], strict=False)
            except msgspec.ValidationError:
                raise InputError(f"{name} has a weight, so it must hold numbers") from None
    return found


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
