"""Ranked lists: regions, disagreements, labels to review, and recent changes."""

from itertools import chain
from typing import Annotated, Any

import numpy as np
import polars as pl
import shapely
from fastapi import APIRouter, Query, Response

from landpulse_api.queries.backend import Backend, Overview, Region
from landpulse_api.queries.limits import MAX_PAGE
from landpulse_api.routes import schemas
from landpulse_api.routes.cells.listing import Rhythms
from landpulse_api.routes.cells.lookups import every_cell
from landpulse_api.routes.replies import GEOJSON, OnlyId, Paged, Paging, Stamp, features, iso
from landpulse_api.summaries.week import weeks_in
from landpulse_shared.errors import NotFound
from landpulse_shared.results.scores import Score
from landpulse_shared.web import gives

__all__ = ["ranking_routes"]

Function = Annotated[
    str | None, Query(description="Only this function.", examples=["shopping_plaza"])
]
_RELABELLED = pl.Schema({"cell": pl.Int64, "time": pl.String, "was": pl.String})


def ranking_routes(backend: Backend) -> APIRouter:
    router, store, reader = APIRouter(tags=["rankings"]), backend.store, backend.reader

    def cells_of(page: Paging, rows: pl.DataFrame, matched: int) -> Response:
        overview, updated = reader.heading()
        found = features(store, every_cell(backend, rows, overview))
        return page.reply(Stamp(overview, updated), found, matched)

    def titled(region: Region, titles: dict[str, str]) -> dict[str, Any]:
        feature = region.to_feature(store.grid)
        # A region outlasts a pattern that has been replaced, until it is drawn again.
        feature["properties"]["satisfies_titles"] = [titles.get(n, n) for n in region.satisfies]
        return feature

    def weeks(regions: list[Region]) -> list[dict[str, Any]]:
        return weeks_in(store, shapely.from_wkb(np.array([one.core for one in regions], object)))

    def one_of_each_cluster(ranked: pl.DataFrame) -> pl.DataFrame:
        sides = ranked.with_row_index().group_by("function", pl.col("disagreement") > 0)
        kept = (
            side["index"].gather(backend.models.apart(side["cell"].to_numpy())) for _, side in sides
        )
        return ranked[sorted(chain.from_iterable(kept))]

    @router.get("/v1/regions", responses=gives(schemas.Page[schemas.Region], None, GEOJSON))
    def regions(
        page: Paged, function: Function = None, rhythm: Rhythms = None, id: OnlyId = None
    ) -> Response:
        """Regions, the best first. An id lasts as long as its region."""
        overview, updated = reader.heading()
        found = [region for name in _chosen(overview, function) for region in reader.regions(name)]
        found = [region for region in found if id in (None, region.id)]
        found.sort(key=lambda region: -region.confidence)
        if rhythm:
            wanted, pairs = [name.lower() for name in rhythm], zip(found, weeks(found), strict=True)
            found = [region for region, week in pairs if week["rhythm"] in wanted]
        titles = backend.models.titles()
        shown = [titled(region, titles.get(region.function, {})) for region in found[page.rows]]
        for feature, week in zip(shown, weeks(found[page.rows]), strict=True):
            feature["properties"] |= week
        return page.reply(Stamp(overview, updated), shown, len(found))

    @router.get(
        "/v1/disagreements", responses=gives(schemas.Page[schemas.Disagreeing], None, GEOJSON)
    )
    def disagreements(
        page: Paged,
        function: Function = None,
        threshold: Annotated[float, Query(ge=0, le=1, description="The least size.")] = 0.5,
    ) -> Response:
        """Where pattern and topic disagree most, and among equals where most places are.

        A cell is left out if it holds no place, or if its topic window overlaps that of one above
        it, of the same function and sign. A cell's details say which side objects, and why.
        """
        edition = reader.edition()
        columns = {
            Score.DISAGREEMENT.of(name): name for name in _chosen(edition.overview, function)
        }
        scores, size = edition.take(slice(None), ["places", *columns]), pl.col("disagreement").abs()
        ranked = pl.concat(
            scores.select("cell", "places", function=pl.lit(name), disagreement=column).filter(
                size >= threshold, size > 0, pl.col("places") > 0
            )
            for column, name in columns.items()
        ).sort(size, "places", "cell", "function", descending=[True, True, False, False])
        found = one_of_each_cluster(ranked.drop("places"))
        return cells_of(page, found[page.rows], len(found))

    @router.get("/v1/review", responses=gives(schemas.Page[schemas.Doubted], None, GEOJSON))
    def review(page: Paged) -> Response:
        """Cells where the model, predicting out of fold, confidently disputes the given label."""
        found = backend.models.review()
        return cells_of(page, found[page.rows], len(found))

    @router.get("/v1/recent", responses=gives(schemas.Page[schemas.Relabelled], None, GEOJSON))
    def recent(page: Paged) -> Response:
        """The cells whose land use changed last, with when, and what it `was`."""
        cells, rows = reader.relabelled(MAX_PAGE), []
        for cell in cells[page.rows]:
            *earlier, last = reader.history(cell)
            rows.append((cell, iso(last["time"]), earlier[-1]["land_use"] if earlier else None))
        return cells_of(page, pl.DataFrame(rows, _RELABELLED, orient="row"), len(cells))

    return router


def _chosen(overview: Overview, function: str | None) -> list[str]:
    if function is not None and function not in overview.functions:
        raise NotFound(f"the map has no such function; it has {', '.join(overview.functions)}")
    return [function] if function else list(overview.functions)
