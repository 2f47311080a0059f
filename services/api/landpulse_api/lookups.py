"""Cells by position or by id. These go straight to Redis, and never wait for the whole map."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl
from fastapi import APIRouter, FastAPI, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from landpulse.errors import NotFound, TooLarge, Unavailable
from landpulse.grid import MAX_DISTANCE, Cells, Grid, cell_names, pack, parse_cell, unpack
from landpulse.store import LOST, Store
from landpulse.web import body_of, gives, json_of, takes
from landpulse_api import schemas
from landpulse_api.backend import Backend, Overview
from landpulse_api.limits import MAX_POINTS, MAX_POINTS_BYTES
from landpulse_api.replies import GEOJSON, UNCHANGED, Stamp, etag_of, features

__all__ = ["CellId", "cell_on_map", "every_cell", "lookup_routes"]

CellId = Annotated[str, Path(pattern=r"^-?[0-9]{1,7}_-?[0-9]{1,7}$", examples=["1928_33360"])]
_OFF_MAP = f"that is more than {MAX_DISTANCE / 1000:.0f} km from the map; are lat and lon swapped?"
# One round trip for the cell, the map-wide figures, and the proof that Redis still has the map.
_FETCH = """
if redis.call('EXISTS', KEYS[1]) == 0 then return nil end
return redis.call('HMGET', KEYS[2], ARGV[1], 'overview', 'updated')
"""


def lookup_routes(backend: Backend) -> APIRouter:
    store, reader = backend.store, backend.reader
    redis, keys = store.asynchronous(), (store.keys.identity, store.keys.map)
    one = gives(schemas.CellAnswer, schemas.CELL_EXAMPLE, GEOJSON) | UNCHANGED
    known: list[Grid] = []

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await redis.aclose()

    router = APIRouter(tags=["cells"], lifespan=lifespan)

    async def fetch_grid() -> Grid:
        known[:] = [await run_in_threadpool(_grid_of, store)]
        return known[0]

    @lru_cache(maxsize=4096)
    def rendered(cell: int, record: bytes | None, overview: bytes | None) -> tuple[bytes, str]:
        """A cell's Feature, left open for its `meta`, and its ETag."""
        whole = reader.parse_overview(overview)
        flat = reader.parse_cell(cell, record, whole)
        polygon = {"type": "Polygon", "coordinates": [_ring(store.grid, cell)]}
        feature = {"type": "Feature", "id": flat["cell_id"], "geometry": polygon}
        body = msgspec.json.encode(feature | {"properties": flat})
        return body[:-1] + b',"meta":', etag_of(body + msgspec.json.encode(whole.models))

    @lru_cache(maxsize=2)
    def stamped(overview: bytes | None, updated: bytes | None) -> tuple[Stamp, bytes]:
        stamp = Stamp(reader.parse_overview(overview), float(updated) if updated else None)
        return stamp, msgspec.json.encode(stamp.meta) + b"}"

    async def answer(request: Request, cell: int) -> Response:
        if (found := await redis.execute_command("EVAL", _FETCH, 2, *keys, cell)) is None:
            raise Unavailable(LOST)
        record, overview, updated = found
        (start, etag), (stamp, end) = rendered(cell, record, overview), stamped(overview, updated)
        return stamp.tagged(request, etag, start + end, GEOJSON)

    @router.get("/v1/cells/at", responses=one)
    async def cell_at(
        request: Request,
        lat: Annotated[float, Query(ge=-90, le=90, examples=[60.17])],
        lon: Annotated[float, Query(ge=-180, le=180, examples=[24.94])],
    ) -> Response:
        """The cell at a position. An empty one has no places and nulls; off the map is 404."""
        grid = known[0] if known else await fetch_grid()
        x, y = grid.project(lon, lat)
        if not grid.covers(x, y):
            await run_in_threadpool(store.check)
            raise NotFound(_OFF_MAP)
        return await answer(request, pack(math.floor(x / grid.size), math.floor(y / grid.size)))

    @router.post(
        "/v1/cells/at",
        responses=gives(schemas.Page[schemas.Located], schemas.PAGE_EXAMPLE, GEOJSON),
        openapi_extra=takes(list[schemas.Point], [{"lat": 60.17, "lon": 24.94}]),
    )
    async def cells_at(request: Request) -> Response:
        """The cell at each of up to 10,000 positions, in their order: for a table of addresses."""
        body = await body_of(request, MAX_POINTS_BYTES)
        return await run_in_threadpool(_at_points, backend, body)

    @router.get("/v1/cells/{cell_id}", responses=one)
    async def cell(request: Request, cell_id: CellId) -> Response:
        """A cell by its id."""
        return await answer(request, await run_in_threadpool(cell_on_map, store, cell_id))

    return router


def cell_on_map(store: Store, cell_id: str) -> int:
    grid, cell = _grid_of(store), parse_cell(cell_id)
    column, row = unpack(cell)
    corners = ((column + i) * grid.size for i in (0, 1)), [(row + i) * grid.size for i in (0, 1)]
    if not any(grid.covers(x, y) for x in corners[0] for y in corners[1]):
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


def _ring(grid: Grid, cell: int) -> Any:
    """`Grid.rings` of one cell, without the cost of arrays."""
    column, row = unpack(cell)
    corners = (column, row), (column + 1, row), (column + 1, row + 1), (column, row + 1)
    degrees = [grid.unproject(across * grid.size, up * grid.size) for across, up in corners]
    ring = [(round(lon * 1e7) / 1e7, round(lat * 1e7) / 1e7) for lon, lat in degrees]
    return [*ring, ring[0]]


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
