"""When the city is alive: its week, and its busiest cells at each hour."""

from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from msgspec import Meta, Struct

from landpulse_api.queries.backend import Backend
from landpulse_api.queries.weeks import Weeks
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import GEOJSON, Paged, Stamp, features
from landpulse_shared.activity import HOURS
from landpulse_shared.web import gives

__all__ = ["HOUR", "hour_routes"]

HOUR = Query(ge=0, lt=HOURS, description="Of the week, from Monday 00:00 on the city's clock.")


class Week(Struct):
    """`hours` adds up the hours that cells show. `most` is the busiest hour of any one cell."""

    hours: Annotated[list[int], Meta(min_length=HOURS, max_length=HOURS)]
    most: int
    meta: schemas.Edition


class Busy(schemas.Cell):
    hour_checkins: int


def hour_routes(backend: Backend, weeks: Weeks) -> APIRouter:
    router = APIRouter(tags=["time"])

    @router.get("/v1/week", responses=gives(Week))
    def week() -> Response:
        """The whole map's check-ins by hour of the week."""
        edition = backend.reader.edition()
        _, shown = weeks.of(edition, np.arange(len(edition.ids)))
        found = {"hours": shown.sum(axis=0).tolist(), "most": int(shown.max(initial=0))}
        return Stamp(edition.overview, edition.updated).json(found)

    @router.get("/v1/busiest", responses=gives(schemas.Page[Busy], None, GEOJSON))
    def busiest(page: Paged, hour: Annotated[int, HOUR]) -> Response:
        """The cells that show check-ins at an hour of the week, those with the most first."""
        edition = backend.reader.edition()
        rows, shown = weeks.of(edition, np.arange(len(edition.ids)))
        ranked = np.argsort(-shown[:, hour], kind="stable")[: np.count_nonzero(shown[:, hour])]
        counts = pl.Series("hour_checkins", shown[ranked[page.rows], hour])
        cells = edition.take(rows[ranked[page.rows]]).with_columns(counts)
        stamp = Stamp(edition.overview, edition.updated)
        return page.reply(stamp, features(backend.store, cells), len(ranked))

    return router
