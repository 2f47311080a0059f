"""The map as a whole: its status, and all of its cells as one file."""

import io
from dataclasses import asdict
from typing import Annotated

import msgspec
import numpy as np
from fastapi import APIRouter, Query, Response

from landpulse_api.queries.backend import Backend, Edition
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import Stamp
from landpulse_shared.grid import Grid
from landpulse_shared.settings import Settings
from landpulse_shared.store import Document, DocumentKind
from landpulse_shared.store.documents import digest_of
from landpulse_shared.web import gives
from landpulse_shared.workers.status import read_status

__all__ = ["status_routes"]

_PARQUET = "application/vnd.apache.parquet"
_NEAR = 3000  # metres from the bulk of the places within which nothing is a stray


def status_routes(backend: Backend, settings: Settings) -> APIRouter:
    router, store, reader = APIRouter(tags=["map"]), backend.store, backend.reader
    held: tuple[int, int, list[float] | None] = 0, 0, None

    def bounds(cells: int, settled: bool) -> list[float] | None:
        """Status is polled, so while the map is busy this follows only its number of cells."""
        nonlocal held
        if cells and (settled or cells != held[0]):
            edition = reader.edition()
            same = edition.sequence == held[1]
            held = cells, edition.sequence, held[2] if same else _bulk(store.grid, edition)
        return held[2] if cells else None

    @router.get("/v1/status", responses=gives(schemas.MapStatus))
    def status() -> Response:
        """Totals, models, and whether the map has caught up with all that it accepted."""
        found = read_status(store)
        overview, updated = reader.heading()
        stamp = Stamp(overview, updated)
        functions = overview.functions.items()
        return stamp.json(
            {
                **msgspec.structs.asdict(found),
                "cells": overview.cells,
                "classes": overview.classes,
                "bounds": bounds(overview.cells, found.settled),
                "functions": {name: {"title": f.title, "r": f.figures.r} for name, f in functions},
                "streets_version": _version(store.documents.of(DocumentKind.STREETS)),
                "ground_version": _version(
                    store.documents.of(DocumentKind.LABELS, DocumentKind.INPUT_LABELS)
                ),
                "basemap": settings.basemap,
                "updated": stamp.meta["updated"],
            }
        )

    @router.get("/v1/export", responses=gives(bytes, media=_PARQUET))
    def export(
        counts: Annotated[bool, Query(description="Add places by category.")] = False,
        probabilities: Annotated[bool, Query(description="Add each class's probability.")] = False,
        shares: Annotated[bool, Query(description="Add each class's share of the area.")] = False,
    ) -> Response:
        """Every cell as Parquet. Its metadata `landpulse` holds the grid and the attribution."""
        from landpulse_api.queries.cell_table import cell_table

        grid = asdict(store.grid) if store.has_grid() else None
        edition, file = reader.edition(), io.BytesIO()
        stamp, credits = Stamp(edition.overview, edition.updated), read_status(store).attribution
        about = {"grid": grid, "attribution": credits, "meta": stamp.meta}
        table = cell_table(store, edition, counts, probabilities, shares)
        table.write_parquet(file, metadata={"landpulse": msgspec.json.encode(about).decode()})
        return Response(file.getvalue(), headers=stamp.headers, media_type=_PARQUET)

    return router


def _version(parts: list[Document]) -> str | None:
    return digest_of("".join(part.digest for part in parts).encode()) if parts else None


def _bulk(grid: Grid, edition: Edition) -> list[float] | None:
    """The box in degrees around the cells that hold places, leaving out any far from the rest."""
    places = edition.take(slice(None), ["places"])["places"].to_numpy()
    cells, places = edition.ids[places > 0], places[places > 0]
    if not len(cells):
        return None
    centres, step = np.array(grid.centres(cells)), len(cells) // 5000 + 1
    low, high = np.quantile(
        centres[:, ::step], [0.05, 0.95], axis=1, weights=places[::step], method="inverted_cdf"
    )[..., None]
    slack = (high - low).max() + _NEAR
    near = ((centres >= low - slack) & (centres <= high + slack)).all(axis=0)
    (left, right), (bottom, top) = (
        (values.min() - grid.size / 2, values.max() + grid.size / 2) for values in centres[:, near]
    )
    lon, lat = grid.unproject(np.array([left, left, right, right]), np.array([bottom, top] * 2))
    return [round(float(v), 6) for v in (lon.min(), lat.min(), lon.max(), lat.max())]
