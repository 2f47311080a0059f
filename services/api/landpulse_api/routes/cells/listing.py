"""Cells in a box, filtered by class, rhythm and score, a page at a time."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request, Response

from landpulse_api.queries.backend import Backend, Edition
from landpulse_api.queries.boxes import BoxQuery, rows_touching
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, UNCHANGED, Limit, Stamp, etag_of, features
from landpulse_shared.errors import InputError, NotFound
from landpulse_shared.grid import parse_cell
from landpulse_shared.web import gives
from landpulse_shared.week import RHYTHMS

__all__ = ["Rhythms", "listing_routes", "require_columns"]

Rhythms = Annotated[list[str] | None, Query(description=f"Any of: {', '.join(RHYTHMS)}.")]
_CURSOR = r"^-?[0-9]{1,7}_-?[0-9]{1,7}~(-?[0-9]{1,20}(\.[0-9]{1,20})?(e-[0-9]{1,3})?|inf)$"
_SCORE = ["shopping_plaza_fused_pattern"]


def listing_routes(backend: Backend) -> APIRouter:
    router, store = APIRouter(tags=["cells"]), backend.store
    page = gives(schemas.Page[schemas.Cell], schemas.PAGE_EXAMPLE, GEOJSON)

    @router.get("/v1/cells", responses=page | UNCHANGED)
    def cells(
        request: Request,
        box: BoxQuery,
        limit: Limit = 1000,
        land_use: Annotated[list[str] | None, Query(description="Any of these classes.")] = None,
        rhythm: Rhythms = None,
        score: Annotated[
            str | None, Query(description="The column that `min` and `max` bound.", examples=_SCORE)
        ] = None,
        least: Annotated[float | None, Query(alias="min", allow_inf_nan=False)] = None,
        most: Annotated[float | None, Query(alias="max", allow_inf_nan=False)] = None,
        sort: Annotated[
            str | None, Query(description="A column of numbers; `-COLUMN` puts the largest first.")
        ] = None,
        after: Annotated[
            str | None, Query(pattern=_CURSOR, description="Where `next` carries on from.")
        ] = None,
    ) -> Response:
        """The cells that meet a box, or all. Pages never repeat or skip a cell that stays as is."""
        if score is None and (least, most) != (None, None):
            raise InputError("min and max need score=COLUMN, the column that they bound")
        edition, by = backend.reader.edition(), sort and sort.removeprefix("-")
        numbers = [name for name in (score, by) if name is not None]
        require_columns(edition, numbers, numeric=True)
        rows = np.arange(len(edition.ids))
        if box and len(rows):
            rows = rows_touching(store.grid, edition.ids, box)
        found = edition.take(rows, ["land_use", "rhythm", *numbers]).with_columns(row=rows)
        for column, names in {"land_use": land_use, "rhythm": rhythm}.items():
            if names:
                wanted = [name.lower() for name in names]
                found = found.filter(pl.col(column).str.to_lowercase().is_in(wanted))
        if score:
            low, high = -np.inf if least is None else least, np.inf if most is None else most
            found = found.filter(pl.col(score).is_between(low, high))
        matched = len(found)
        found = _ordered(found, sort, after, limit + 1)
        following = None
        shown = edition.take(found["row"].head(limit).to_numpy())
        if len(found) > limit:
            cursor = f"{shown['cell_id'][-1]}~{found['key'][limit - 1]}"
            following = str(request.url.include_query_params(after=cursor))
        stamp, listed = Stamp(edition.overview, edition.updated), features(store, shown)
        etag = etag_of(bytes(listed) + f"{matched} {following} {stamp.models}".encode())
        body = bytes(stamp.collection(listed, matched, following).body)
        return stamp.tagged(request, etag, body, GEOJSON)

    return router


def require_columns(edition: Edition, names: Iterable[str], numeric: bool = False) -> None:
    schema = edition.take(slice(0)).drop("cell").schema
    known = [name for name, kind in schema.items() if kind.is_numeric() or not numeric]
    for name in names:
        if name not in known:
            raise NotFound(f"cells have no such column as {name[:80]!r}; try {', '.join(known)}")


def _ordered(found: pl.DataFrame, sort: str | None, after: str | None, count: int) -> pl.DataFrame:
    """The first rows by `key` and `cell` that come after a cursor. Nulls come last."""
    key = pl.lit(0.0)
    if sort:
        key = pl.col(sort.removeprefix("-")) * (-1.0 if sort.startswith("-") else 1.0) + 0.0
    found = found.with_columns(key=key.fill_null(np.inf))
    if after:
        cell_id, value = after.split("~")
        tied = (pl.col("key") == float(value)) & (pl.col("cell") > parse_cell(cell_id))
        found = found.filter((pl.col("key") > float(value)) | tied)
    return found.bottom_k(count, by=["key", "cell"]).sort("key", "cell") if sort else found[:count]
