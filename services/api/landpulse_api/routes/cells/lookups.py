"""Cells by position or by id. These go straight to Redis, and never wait for the whole map."""

import re
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl
from fastapi import APIRouter, FastAPI, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from landpulse_api.queries.backend import Backend, Overview
from landpulse_api.queries.cell_fetcher import CellFetcher
from landpulse_api.queries.limits import MAX_POINTS, MAX_POINTS_BYTES
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, UNCHANGED, Stamp, etag_of, features
from landpulse_shared.errors import NotFound, TooLarge
from landpulse_shared.grid import MAX_DISTANCE, Cells, Grid, cell_names, parse_cell
from landpulse_shared.store import Store
from landpulse_shared.web import body_of, gives, json_of, takes

__all__ = ["CellId", "Lookups", "add_point_route", "cell_on_map", "every_cell", "lookup_routes"]

CellId = Annotated[str, Path(pattern=r"^-?[0-9]{1,7}_-?[0-9]{1,7}$", examples=["1928_33360"])]
_OFF_MAP = f"that is more than {MAX_DISTANCE / 1000:.0f} km from the map; are lat and lon swapped?"
_PLAIN_QUERY = re.compile(rb"(lat|lon)=(-?[0-9]{1,3}\.[0-9]+)&(lat|lon)=(-?[0-9]{1,3}\.[0-9]+)")
_ONE = gives(schemas.CellAnswer, schemas.CELL_EXAMPLE, GEOJSON) | UNCHANGED


class Lookups:
    """Single cells as replies. What is rendered is kept for as long as Redis says the same."""

    def __init__(self, backend: Backend) -> None:
        self._store, self._reader = backend.store, backend.reader
        self.fetcher = CellFetcher(backend.store)
        self._grid: Grid | None = None
        self._feature = lru_cache(maxsize=4096)(self._render)
        self._stamp = lru_cache(maxsize=2)(self._make_stamp)

    async def at(self, request: Request, lat: float, lon: float) -> Response:
        grid = self._grid = self._grid or await run_in_threadpool(_grid_of, self._store)
        x, y = grid.project(lon, lat)
        if not grid.covers(x, y):
            await run_in_threadpool(self._store.check)
            raise NotFound(_OFF_MAP)
        return await self.of(request, grid.cell_at(x, y))

    async def of(self, request: Request, cell: int) -> Response:
        record, overview, updated = await self.fetcher.fetch(cell)
        stamp, end = self._stamp(overview, updated)
        start, etag = self._feature(cell, record, overview)
        return stamp.tagged(request, etag, start + end, GEOJSON)

    def _render(self, cell: int, record: bytes | None, stored: bytes | None) -> tuple[bytes, str]:
        """A cell's Feature, left open for its `meta`, and its ETag."""
        overview = self._reader.parse_overview(stored)
        flat = self._reader.parse_cell(cell, record, overview)
        polygon = {"type": "Polygon", "coordinates": [self._store.grid.ring(cell)]}
        feature = {"type": "Feature", "id": flat["cell_id"], "geometry": polygon}
        body = msgspec.json.encode(feature | {"properties": flat})
        return body[:-1] + b',"meta":', etag_of(body + msgspec.json.encode(overview.models))

    def _make_stamp(self, overview: bytes | None, updated: bytes | None) -> tuple[Stamp, bytes]:
        stamp = Stamp(self._reader.parse_overview(overview), float(updated) if updated else None)
        return stamp, msgspec.json.encode(stamp.meta) + b"}"


def add_point_route(app: FastAPI, lookups: Lookups) -> None:
    """`GET /v1/cells/at`, the busiest route.

    Routing and validating would take most of its time, so it is tried before all others, and a
    plainly written query skips validation.
    """

    class Quick(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            validated = super().get_route_handler()

            async def handle(request: Request) -> Response:
                plain = _PLAIN_QUERY.fullmatch(request.scope["query_string"])
                if plain and plain[1] != plain[3]:
                    lat, lon = map(
                        float, plain.group(2, 4) if plain[1] == b"lat" else plain.group(4, 2)
                    )
                    if abs(lat) <= 90 and abs(lon) <= 180:
                        return await lookups.at(request, lat, lon)
                return await validated(request)

            return handle

    async def cell_at(
        request: Request,
        lat: Annotated[float, Query(ge=-90, le=90, examples=[60.17])],
        lon: Annotated[float, Query(ge=-180, le=180, examples=[24.94])],
    ) -> Response:
        """The cell at a position. An empty one has no places and nulls; off the map is 404."""
        return await lookups.at(request, lat, lon)

    router = app.router
    router.add_api_route(
        "/v1/cells/at", cell_at, responses=_ONE, tags=["cells"], route_class_override=Quick
    )
    router.routes.insert(0, router.routes.pop())


def lookup_routes(backend: Backend, lookups: Lookups) -> APIRouter:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await lookups.fetcher.close()

    router = APIRouter(tags=["cells"], lifespan=lifespan)

    @router.post(
        "/v1/cells/at",
        responses=gives(schemas.Page[schemas.Located], schemas.PAGE_EXAMPLE, GEOJSON),
        openapi_extra=takes(list[schemas.Point], [{"lat": 60.17, "lon": 24.94}]),
    )
    async def cells_at(request: Request) -> Response:
        """The cell at each of up to 10,000 positions, in their order: for a table of addresses."""
        body = await body_of(request, MAX_POINTS_BYTES)
        return await run_in_threadpool(_at_points, backend, body)

    @router.get("/v1/cells/{cell_id}", responses=_ONE)
    async def cell(request: Request, cell_id: CellId) -> Response:
        """A cell by its id."""
        return await lookups.of(
            request, await run_in_threadpool(cell_on_map, backend.store, cell_id)
        )

    return router


def cell_on_map(store: Store, cell_id: str) -> int:
    grid, cell = _grid_of(store), parse_cell(cell_id)
    if not grid.covers(*grid.corners(np.array([cell]))).any():
        raise NotFound("the map has no such cell")
    return cell


def every_cell(backend: Backend, rows: pl.DataFrame, overview: Overview) -> pl.DataFrame:
    """`rows` in their order, with the flat columns of their `cell` in front, be it empty or not."""
    cells: Cells = rows["cell"].drop_nulls().unique().to_numpy()
    stored = backend.reader.flat(cells, overview)
    named = pl.DataFrame({"cell": cells, "cell_id": cell_names(cells)})
    flat = named.join(stored.drop("cell_id"), "cell", "left")
    flat = flat.with_columns(pl.col("places", "checkins").fill_null(0))
    joined = rows.join(flat, "cell", "left", maintain_order="left")
    return joined.select(*flat.columns, *rows.drop("cell").columns)


def _grid_of(store: Store) -> Grid:
    store.check()
    if not store.has_grid():
        raise NotFound("the map is empty; send it some places first")
    return store.grid


def _at_points(backend: Backend, body: bytes) -> Response:
    store, points = backend.store, json_of(body, list[schemas.Point])
    if len(points) > MAX_POINTS:
        raise TooLarge(f"one request takes up to {MAX_POINTS:,} points; send them in parts")
    store.check()
    cells = pl.repeat(None, len(points), dtype=pl.Int64, eager=True)
    if store.has_grid():
        lon, lat = np.array([(point.lon, point.lat) for point in points]).reshape(-1, 2).T
        x, y = store.grid.project(lon, lat)
        near = np.flatnonzero(store.grid.covers(x, y))
        cells = cells.scatter(near, store.grid.cells_at(x[near], y[near]))
    overview, updated = backend.reader.heading()
    found = every_cell(backend, cells.to_frame("cell"), overview)
    return Stamp(overview, updated).collection(features(store, found), len(found))
