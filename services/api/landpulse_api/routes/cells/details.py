"""All that is known of one cell, and why it has its label and scores."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Response

from landpulse_api.queries.backend import Backend
from landpulse_api.queries.mixtures import Mixtures
from landpulse_api.routes import schemas
from landpulse_api.routes.cells.lookups import CellId, cell_on_map, every_cell
from landpulse_api.routes.replies import Stamp, iso
from landpulse_shared.categories import node_counts, split_path
from landpulse_shared.errors import InputError, NotFound, TooLittleData, Unavailable
from landpulse_shared.store import Store
from landpulse_shared.web import gives

__all__ = ["detail_routes"]

_SIMILAR = 5


def detail_routes(backend: Backend, mixtures: Mixtures) -> APIRouter:
    router, store, reader = APIRouter(tags=["cells"]), backend.store, backend.reader

    @router.get("/v1/cells/{cell_id}/details", responses=gives(schemas.Details))
    def details(cell_id: CellId) -> Response:
        """A cell's probabilities, reasons, Geo-Tree, sources, week, checklists, history, likes."""
        cell, grid = cell_on_map(store, cell_id), store.grid
        overview, updated = reader.heading()
        tile, here = grid.tiles_of(np.array([cell])), pl.col("cell") == cell
        paths = store.features.read("trees", tile).filter(here).group_by("category")
        tree = _tree(dict(paths.agg(pl.col("places").sum()).iter_rows()))
        problems: list[str] = []

        def explained(what: str, explain: Callable[[int], Any]) -> Any:
            """The rest of a cell is worth having even if a stored model cannot be read."""
            try:
                return explain(cell)
            except (InputError, Unavailable) as error:
                problems.append(f"The {what} cannot be explained: {error}.")
                return None

        probabilities = backend.models.probabilities(cell)
        why = explained("land use", backend.models.why) if probabilities else None
        doubt = explained("land use", backend.models.doubt) if why else None
        functions = explained("functions", backend.models.functions) or {}
        similar = []
        with suppress(NotFound, TooLittleData):
            alike = every_cell(backend, mixtures.most_like(cell, _SIMILAR), overview)
            shown = alike.select("cell_id", "name", "similarity", "land_use").to_dicts()
            similar = [
                row | {"centre": centre(c)} for row, c in zip(shown, alike["cell"], strict=True)
            ]
        history = [entry | {"time": iso(entry["time"])} for entry in reader.history(cell)]
        return Stamp(overview, updated).json(
            {
                "cell": reader.parse_cell(cell, store.map.records(np.array([cell]))[0], overview),
                "centre": centre(cell),
                "probabilities": probabilities,
                "shares": backend.models.shares(cell),
                "why": why,
                "doubt": doubt,
                "boc": {child["name"]: child["places"] for child in tree["children"]},
                "tree": tree,
                "sources": _sources(store, store.features.read("places", tile).filter(here)),
                "hours": store.features.hours(np.array([cell])).get(cell),
                "functions": functions,
                "history": history,
                "similar": similar,
                "problems": problems,
            }
        )

    def centre(cell: Any) -> list[float]:
        return [round(degrees, 7) for degrees in store.grid.unproject(*store.grid.centres(cell))]

    return router


def _tree(paths: Mapping[str, int]) -> dict[str, Any]:
    """The Geo-Tree, with the largest branches first."""
    root: dict[str, Any] = {"name": "All places", "places": sum(paths.values()), "children": []}
    nodes: dict[tuple[str, ...], dict[str, Any]] = {(): root}
    counts = [(split_path(path), places) for path, places in node_counts(dict(paths)).items()]
    for names, places in sorted(counts, key=lambda node: (len(node[0]), -node[1])):
        nodes[names] = {"name": names[-1], "places": places, "children": []}
        nodes[names[:-1]]["children"].append(nodes[names])
    return root


def _sources(store: Store, records: pl.DataFrame) -> list[dict[str, Any]]:
    counts = (
        records.drop_nulls("source").group_by("source").agg(pl.len(), (pl.col("host") > 0).sum())
    )
    found = sorted(
        (-places, store.source_name(key), matched) for key, places, matched in counts.rows()
    )
    return [{"source": name, "places": -n, "matched": matched} for n, name, matched in found]
