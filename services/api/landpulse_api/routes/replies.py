"""Replies that name their models and their age, and cells as GeoJSON."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import polars as pl
from fastapi import Depends, Query, Request, Response

from landpulse_api.queries.backend import Overview
from landpulse_api.queries.limits import MAX_PAGE
from landpulse_shared.grid import Grid
from landpulse_shared.store import Store

__all__ = [
    "GEOJSON",
    "UNCHANGED",
    "Limit",
    "Offset",
    "OnlyId",
    "Paged",
    "Paging",
    "Stamp",
    "etag_of",
    "features",
    "iso",
]

GEOJSON = "application/geo+json"
UNCHANGED: dict[int | str, dict[str, Any]] = {304: {"description": "If-None-Match still holds."}}
# /docs fills in the example. With the default, its viewer would choke on the reply.
_FEW: dict[str, Any] = {"example": 5}
Limit = Annotated[
    int, Query(ge=1, le=MAX_PAGE, description="Features on a page.", json_schema_extra=_FEW)
]
OnlyId = Annotated[str | None, Query(description="Only the one with this id.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="Features to skip.")]


@lru_cache(maxsize=64)
def iso(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def etag_of(content: bytes) -> str:
    """Weak, because the same answer may come with a later `updated`, or compressed."""
    return f'W/"{hashlib.sha1(content, usedforsecurity=False).hexdigest()[:20]}"'


class Stamp:
    """What made an answer, and how fresh it is: the `meta` of its body, and two headers."""

    def __init__(self, overview: Overview, updated: float | None) -> None:
        when = iso(updated) if updated else None
        self.meta = {"models": overview.models, "updated": when}
        self.models = ", ".join([f"{kind}={v}" for kind, v in overview.models.items()]) or "none"
        self.headers = {
            "landpulse-models": self.models,
            "landpulse-updated": when or "never",
            "cache-control": "private, no-cache",
        }

    def json(self, body: Mapping[str, Any], media: str = "application/json") -> Response:
        return Response(msgspec.json.encode({**body, "meta": self.meta}), 200, self.headers, media)

    def tagged(self, request: Request, etag: str, body: bytes, media: str) -> Response:
        """The body, unless the client says that it has it."""
        headers = {**self.headers, "etag": etag}
        if etag[2:] in request.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        return Response(body, 200, headers, media) if body else Response(None, 204, headers)

    def collection(self, found: Any, matched: int, following: str | None = None) -> Response:
        links = [{"rel": "next", "href": following, "type": GEOJSON}] if following else []
        body = {"type": "FeatureCollection", "features": found, "numberMatched": matched}
        return self.json(body | {"next": following, "links": links}, GEOJSON)


@dataclass
class Paging:
    """A page of a ranked list."""

    request: Request
    limit: Limit = 100
    offset: Offset = 0

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)

    def reply(self, stamp: Stamp, found: Any, matched: int) -> Response:
        url = self.request.url.include_query_params(offset=self.rows.stop)
        return stamp.collection(found, matched, str(url) if self.rows.stop < matched else None)


Paged = Annotated[Paging, Depends()]


def features(store: Store, cells: pl.DataFrame) -> msgspec.Raw:
    """A JSON array of Features. A row whose `cell` is null has no geometry."""
    if not cells["cell"].count():  # the map may have no grid yet
        rows = cells.drop("cell").to_dicts()
        empty = [{"type": "Feature", "geometry": None, "properties": row} for row in rows]
        return msgspec.Raw(msgspec.json.encode(empty))
    return msgspec.Raw(_features(store.grid, cells).write_json().encode())


def _features(grid: Grid, cells: pl.DataFrame) -> pl.DataFrame:
    rings = grid.rings(cells["cell"].fill_null(strategy="min").to_numpy())[:, None]
    polygon = pl.struct(type=pl.lit("Polygon"), coordinates=pl.Series(rings))
    return cells.select(
        type=pl.lit("Feature"),
        id=pl.col("cell_id").fill_null("off the map"),
        geometry=pl.when(pl.col("cell").is_not_null()).then(polygon),
        properties=pl.struct(pl.exclude("cell")),
    )
