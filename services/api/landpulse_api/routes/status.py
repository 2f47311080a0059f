"""The map as a whole: its status, what it rejected, and all of its cells as one file."""

import io
from dataclasses import asdict
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Query, Response

from landpulse_api.names.localities import city_name
from landpulse_api.queries.backend import Backend, Edition
from landpulse_api.queries.rejections import Rejections
from landpulse_api.routes import schemas
from landpulse_api.routes.replies import Stamp
from landpulse_shared.city import Layer
from landpulse_shared.grid import Floats, Grid
from landpulse_shared.settings import Settings
from landpulse_shared.store import Document, DocumentKind, Store
from landpulse_shared.store.documents import digest_of
from landpulse_shared.web import gives
from landpulse_shared.workers.status import read_status

__all__ = ["status_routes"]

_PARQUET = "application/vnd.apache.parquet"
_NOWHERE: dict[str, Any] = {"name": None, "bounds": None}
_SAMPLE = 5000  # cells
_NEAR = 3000  # metres from the bulk of the places within which nothing is a stray


def status_routes(backend: Backend, settings: Settings) -> APIRouter:
    router, store, reader = APIRouter(tags=["map"]), backend.store, backend.reader
    rejected = Rejections(store)
    held: tuple[int, object, dict[str, Any]] = 0, None, _NOWHERE

    def whereabouts(cells: int, settled: bool) -> dict[str, Any]:
        """Status is polled, so while the map is busy this follows only its number of cells."""
        nonlocal held
        if cells and (settled or cells != held[0]):
            edition, localities = reader.edition(), backend.city_reader.localities()
            basis = edition.sequence, store.documents.revision()
            same = basis == held[1]
            held = cells, basis, held[2] if same else _whereabouts(store, edition, localities)
        return held[2] if cells else _NOWHERE

    def version() -> str:
        stored = store.redis.get(store.keys.sequence), reader.regions_version()
        return digest_of(
            repr((stored, store.documents.revision(), store.features.tallies())).encode()
        )

    @router.get("/v1/status", responses=gives(schemas.MapStatus))
    def status() -> Response:
        """Totals, models, and whether the map has caught up with all that it accepted."""
        found = read_status(store)
        overview, updated = reader.heading()
        stamp = Stamp(overview, updated)
        functions, where = overview.functions.items(), whereabouts(overview.cells, found.settled)
        return stamp.json(
            {
                **msgspec.structs.asdict(found),
                "name": settings.map_name or where["name"],
                "version": version(),
                "cells": overview.cells,
                "classes": overview.classes,
                "bounds": where["bounds"],
                "functions": {name: {"title": f.title, "r": f.figures.r} for name, f in functions},
                "streets_version": _version(store.documents.of(DocumentKind.STREETS)),
                "ground_version": _version(
                    store.documents.of(DocumentKind.LABELS, DocumentKind.INPUT_LABELS)
                ),
                "basemap": settings.basemap,
                "updated": stamp.meta["updated"],
            }
        )

    @router.get("/v1/rejections", responses=gives(schemas.Rejections))
    def rejections() -> Response:
        """The dead letters, counted by kind and reason. No reason quotes a record."""
        return Stamp(*reader.heading()).json({"reasons": rejected.by_reason().to_dicts()})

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


def _whereabouts(store: Store, edition: Edition, localities: Layer) -> dict[str, Any]:
    places = edition.take(slice(None), ["places"])["places"].to_numpy()
    cells, places = edition.ids[places > 0], places[places > 0]
    if not len(cells):
        return _NOWHERE
    centres, step = np.array(store.grid.centres(cells)), len(cells) // _SAMPLE + 1
    sample = centres[:, ::step], places[::step]
    name = city_name(store.grid, localities, store.timezone(), sample[0].T, sample[1])
    return {"name": name, "bounds": _bulk(store.grid, centres, *sample)}


def _bulk(grid: Grid, centres: Floats, sample: Floats, places: Floats) -> list[float]:
    """The box in degrees around some cells' centres, leaving out any far from most places."""
    low, high = np.quantile(sample, [0.05, 0.95], axis=1, weights=places, method="inverted_cdf")[
        ..., None
    ]
    slack = (high - low).max() + _NEAR
    near = ((centres >= low - slack) & (centres <= high + slack)).all(axis=0)
    (left, right), (bottom, top) = (
        (values.min() - grid.size / 2, values.max() + grid.size / 2) for values in centres[:, near]
    )
    lon, lat = grid.unproject(np.array([left, left, right, right]), np.array([bottom, top] * 2))
    return [round(float(v), 6) for v in (lon.min(), lat.min(), lon.max(), lat.max())]
