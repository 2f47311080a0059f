"""Vector tiles of the cells, the streets, and the water and green."""

import threading
from collections.abc import Callable, Hashable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from landpulse_api.queries.backend import Backend
from landpulse_api.queries.limits import MAX_ZOOM
from landpulse_api.queries.weeks import Weeks
from landpulse_api.routes.cells.listing import require_columns
from landpulse_api.routes.replies import UNCHANGED, Stamp, etag_of
from landpulse_api.routes.time.hours import HOUR
from landpulse_api.tiles.drawing import Streets, Tile, cell_tile
from landpulse_api.tiles.ground import Ground
from landpulse_shared.errors import NotFound
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.city_reader import Loaded
from landpulse_shared.web import gives

__all__ = ["tile_routes"]

_MEDIA = "application/vnd.mapbox-vector-tile"
_REPLIES = gives(bytes, media=_MEDIA) | UNCHANGED | {204: {"description": "The tile is empty."}}
_KEPT_BYTES = 32 << 20


async def _address(
    z: Annotated[int, Path(ge=0, le=MAX_ZOOM, examples=[14])],
    x: Annotated[int, Path(ge=0, examples=[9327])],
    y: Annotated[int, Path(ge=0, examples=[4742])],
) -> Tile:
    if max(x, y) >= 2**z:
        raise NotFound(f"at zoom {z}, x and y go up to {2**z - 1}")
    return Tile(z, x, y)


Address = Annotated[Tile, Depends(_address)]


class TileCache:
    """The latest tiles drawn from one version of their source, each with its ETag."""

    def __init__(self) -> None:
        self._tiles: dict[Hashable, tuple[str, bytes]] = {}
        self._version: object = None
        self._size, self._lock = 0, threading.Lock()

    def get(self, version: object, key: Hashable, draw: Callable[[], bytes]) -> tuple[str, bytes]:
        with self._lock:
            if version != self._version or self._size > _KEPT_BYTES:
                self._tiles, self._version, self._size = {}, version, 0
            tiles = self._tiles
        if key not in tiles:
            tiles[key] = etag_of(tile := draw()), tile
            self._size += len(tile) + 1000
        return tiles[key]


def tile_routes(backend: Backend, weeks: Weeks) -> APIRouter:
    router, store = APIRouter(tags=["tiles"]), backend.store
    cell_cache, street_cache, ground_cache = TileCache(), TileCache(), TileCache()
    ranked_streets = Loaded(
        store, [DocumentKind.STREETS], lambda _: Streets(backend.city_reader.streets())
    )
    areas = [DocumentKind.LABELS, DocumentKind.INPUT_LABELS]
    drawn_ground = Loaded(store, areas, lambda _: Ground(backend.city_reader.ground()))

    def backdrop(
        request: Request, address: Tile, shapes: Streets | Ground, cache: TileCache
    ) -> Response:
        def draw() -> bytes:
            return shapes.tile(store.grid, address) if len(shapes.layer) else b""

        etag, tile = cache.get(shapes, address, draw)
        return Stamp(*backend.reader.heading()).tagged(request, etag, tile, _MEDIA)

    @router.get("/v1/tiles/{z}/{x}/{y}.mvt", responses=_REPLIES)
    def cell_tiles(
        request: Request,
        address: Address,
        fields: Annotated[
            str | None,
            Query(description="Only these columns.", examples=["land_use,land_use_confidence"]),
        ] = None,
        hour: Annotated[int | None, HOUR] = None,
    ) -> Response:
        """Layer `cells`: polygons with the flat columns, nulls left out.

        Cells under three pixels wide are merged into blocks, which have the commonest land use,
        the mean of each number, and no `cell_id`. With an `hour`, cells also have `hour_checkins`,
        and as `hour_level` those over their busiest hour's.
        """
        edition = backend.reader.edition()
        wanted = None if fields is None else tuple(sorted(set(fields.split(",")) - {""}))

        def draw() -> bytes:
            require_columns(edition, wanted or ())
            more = None if hour is None else partial(weeks.at, hour, edition)
            drawn = len(edition.ids) and cell_tile(store.grid, edition, address, wanted, more)
            return drawn or b""

        version = edition.sequence, edition.overview.functions
        etag, tile = cell_cache.get(version, (address, wanted, hour), draw)
        return Stamp(edition.overview, edition.updated).tagged(request, etag, tile, _MEDIA)

    @router.get("/v1/streets/{z}/{x}/{y}.mvt", responses=_REPLIES)
    def street_tiles(request: Request, address: Address) -> Response:
        """Layer `streets`: lines with a `kind`, and a `rank` from 0 (motorway) to 4 (footpath)."""
        return backdrop(request, address, ranked_streets(), street_cache)

    @router.get("/v1/ground/{z}/{x}/{y}.mvt", responses=_REPLIES)
    def ground_tiles(request: Request, address: Address) -> Response:
        """Layer `ground`: OpenStreetMap's polygons whose `kind` is Water, Park or Rural."""
        return backdrop(request, address, drawn_ground(), ground_cache)

    return router
