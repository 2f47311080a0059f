"""What can be asked of a map."""

import io
import json
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, Literal, Unpack
from urllib.parse import quote

import msgspec
import polars as pl
import shapely

from landpulse.maps.client import Client
from landpulse.maps.summaries.hexagons import hexagons
from landpulse.maps.summaries.request import SummaryRequest
from landpulse.maps.summaries.table import SummaryTable
from landpulse.notes import counted, notes
from landpulse.options import Data, File, SummaryOptions, several
from landpulse.outputs.destinations import check_outputs, shown
from landpulse.outputs.difference import Difference
from landpulse.outputs.document import html_map
from landpulse.outputs.export import Export
from landpulse.outputs.frames import NotebookPage, geo_frame
from landpulse.outputs.geometry import Shapes, outlines
from landpulse.outputs.layout import Layout
from landpulse.outputs.writing import event_rows, region_rows, write_events, write_table
from landpulse.wiring.waiting import wait_until_settled
from landpulse_classifier.names import BUNDLED_MODEL
from landpulse_shared.errors import TooLittleData
from landpulse_shared.grid import Grid
from landpulse_shared.progress import Progress
from landpulse_shared.results.columns import COUNT, PROBABILITY, SHARE
from landpulse_shared.results.scores import COUNTS, LAND_USE, NAME
from landpulse_shared.store.facts import LandUseFacts
from landpulse_shared.workers.status import Status

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

__all__ = ["MapView"]


class MapView:
    """Frames are in WGS 84, and have the data's credit in `attrs["attribution"]`."""

    def __init__(self, client: Client, progress: Progress, inputs: Sequence[File]) -> None:
        self._client, self._progress = client, progress
        self._inputs = list(inputs)  # which no output may replace

    def status(self) -> Status:
        """Totals, models, and whether the map has `settled`."""
        return msgspec.convert(self._client.get("/v1/status"), Status)

    def wait(self) -> Status:
        """Return once everything that the map has accepted shows in it."""
        return wait_until_settled(self.status, self._progress)

    def cells(
        self, counts: bool = False, probabilities: bool = False, shares: bool = False
    ) -> "GeoDataFrame":
        """Every cell; on request with places by category, class probabilities and shares."""
        cells, grid, attribution = self._cells(counts, probabilities, shares)
        shapes = shapely.from_wkb(outlines(grid, cells["cell"].to_numpy()).wkb().to_numpy())
        return geo_frame(cells.drop("cell"), shapes, attribution)

    def regions(self, function: str | None = None) -> "GeoDataFrame":
        """The regions of every function or of one, the best first."""
        rows, cores = region_rows(self._client.features("/v1/regions", function=function))
        status = self.status()
        if function in status.notes:
            notes.warning(f"{function}: {status.notes[function]}.")
        return geo_frame(rows, cores.shapes, status.attribution)

    def unusual(
        self,
        since: str | date | None = None,
        until: str | date | None = None,
        direction: Literal["up", "down"] | None = None,
        ongoing: bool | None = None,
    ) -> "GeoDataFrame":
        """Surges and drops in the number of people, the earliest first. Times are in UTC."""
        times = {"since": since and str(since), "until": until and str(until)}
        found = self._client.features("/v1/unusual", **times, direction=direction, ongoing=ongoing)
        rows, outlined = event_rows(found)
        rows = rows.with_columns(pl.col("start", "end").str.to_datetime("%FT%TZ", time_zone="UTC"))
        return geo_frame(rows, outlined.shapes, self.status().attribution)

    def diff(self, since: str | date) -> Difference:
        """What has changed in the city since a date. Today's models judge both dates."""
        status = self._client.get("/v1/status")
        found = (
            self._client.features(f"/v1/diff/{of}", since=str(since)) for of in ("cells", "regions")
        )
        cells, regions = found
        return Difference(
            cells, regions, list(status["functions"]), status["attribution"], self._inputs
        )

    def cell_at(self, *, lat: float, lon: float) -> dict[str, Any]:
        """The columns of the cell at a position."""
        return self._client.get("/v1/cells/at", lat=lat, lon=lon)["properties"]

    def search(self, text: str, limit: int = 10) -> "GeoDataFrame":
        """The places, streets, neighbourhoods and regions that a text names, the best first.

        Coordinates and cell ids are found too. Homes and other private places never are.
        """
        found = self._client.get("/v1/search", q=text, limit=limit)["features"]
        columns = "name", "kind", "category", "address", "cell_id", "region_id", "function"
        rows = pl.DataFrame([one["properties"] for one in found], dict.fromkeys(columns, str))
        shapes = Shapes.from_geojson([one["geometry"] for one in found]).shapes
        return geo_frame(rows, shapes, self.status().attribution)

    def rejections(self) -> list[dict[str, Any]]:
        """The dead letters counted by `kind` and `reason`, the commonest first."""
        return self._client.get("/v1/rejections")["reasons"]

    def explain(self, cell_id: str) -> dict[str, Any]:
        """All that is known of a cell, and why it has its land use and its scores."""
        return self._client.get(f"/v1/cells/{quote(cell_id, safe='')}/details")

    def similar(self, cell_id: str, limit: int = 10) -> "GeoDataFrame":
        """The cells whose mix of places is most like this one's."""
        path = f"/v1/cells/{quote(cell_id, safe='')}/similar"
        return geo_frame(*self._listed(path, {"similarity": float}, limit=limit))

    def topics(self) -> list[dict[str, Any]]:
        """Each topic with its likeliest categories, and the function that it stands for."""
        return self._client.get("/v1/topics")["topics"]

    def zones(
        self, count: int = 8, method: Literal["kmeans", "delaunay"] = "kmeans"
    ) -> "GeoDataFrame":
        """Cells with their `zone`, clustered by topics. `delaunay` keeps a zone in one piece."""
        return geo_frame(*self._listed("/v1/zones", {"zone": int}, count=count, method=method))

    def disagreements(self, function: str | None = None, threshold: float = 0.5) -> "GeoDataFrame":
        """The cells where pattern and topic disagree most, one for each cluster."""
        columns = {"function": str, "disagreement": float}
        return geo_frame(
            *self._listed("/v1/disagreements", columns, function=function, threshold=threshold)
        )

    def review(self) -> "GeoDataFrame":
        """The cells whose official label the model disputes, the surest first."""
        return geo_frame(*self._review())

    def summarize(
        self,
        areas: Data | None = None,
        radius: float | None = None,
        categories: str | Iterable[str] = (),
        brands: str | Iterable[str] = (),
        **options: Unpack[SummaryOptions],
    ) -> "GeoDataFrame":
        """Your polygons or sites, each with land-use shares, scores, visits and counts of places.

        A point stands for a `walk` or `radius` metres around it, else its own `radius` column's,
        else 500. With `weights` or sites that do well as `like`, the rows are ranked.
        """
        request = SummaryRequest(areas, radius, categories, brands, options)
        return self.summary_table(request).frame()

    def summary_table(self, request: SummaryRequest) -> SummaryTable:
        """`summarize`, for a caller that has had its areas checked before making the map."""
        status = self._noted_status()
        if not status.grid:
            raise TooLittleData("the map is empty; send it some places first")
        if (areas := request.areas) is None:
            cells, grid, _ = self._cells(False, False, False)
            assert grid
            areas = hexagons(grid, cells["cell"].to_numpy(), request.options["h3"])
        cell_size = status.grid["cell_size"]
        return SummaryTable(self._client, request, areas, cell_size, status.attribution)

    def show(self, column: str | None = None, height: int = 600) -> NotebookPage:
        """The map for a notebook, coloured by a column of `cells`."""
        extras = (
            bool(column and column.startswith(start)) for start in (COUNT, PROBABILITY, SHARE)
        )
        layout = Layout.of(*self._cells(*extras), self._client.features("/v1/regions"), column)
        return NotebookPage(html_map(layout), height)

    def export(
        self,
        *cells: File,
        regions: File | None = None,
        counts: bool = False,
        probabilities: bool = False,
        show: str | None = None,
        shares: bool = False,
        unusual: File | None = None,
    ) -> None:
        """Write the cells to each of some files, and the regions and unusual activity to others."""
        export = Export(cells, regions, counts, probabilities, show, shares, unusual)
        export.check(self._inputs)
        status = self._noted_status()
        if unusual:
            events = self._client.features("/v1/unusual")
            write_events(unusual, events, status.attribution)
            notes.info(f"Wrote {counted(len(events), 'unusual event')} to {shown(unusual)}")
        found = self._client.features("/v1/regions") if export.needs_regions else []
        export.write(*self._cells(counts, probabilities, shares), found)

    def export_review(self, file: File) -> None:
        """Write what `review` gives."""
        check_outputs([(file, "table")], self._inputs)
        rows, shapes, attribution = self._review()
        write_table(file, rows, shapes, attribution)
        notes.info(f"Wrote {counted(len(rows), 'cell')} to review to {shown(file)}")

    def export_summary(
        self,
        areas: Data | None,
        file: File | Iterable[File],
        radius: float | None = None,
        categories: str | Iterable[str] = (),
        brands: str | Iterable[str] = (),
        **options: Unpack[SummaryOptions],
    ) -> None:
        """Write what `summarize` gives to one file or several. An `.html` file is a report."""
        request = SummaryRequest(areas, radius, categories, brands, options)
        request.check_outputs(files := several(file), self._inputs)
        self.summary_table(request).write(*files)

    def _repr_html_(self) -> str | None:
        return None if self._client.closed else self.show()._repr_html_()

    def _noted_status(self) -> Status:
        if not (status := self.status()).settled:
            notes.warning(
                "The system is still at work, so this is the map as it stood a moment ago."
            )
        return status

    def _cells(
        self, counts: bool, probabilities: bool, shares: bool
    ) -> tuple[pl.DataFrame, Grid | None, list[str]]:
        extras = {"counts": counts, "probabilities": probabilities, "shares": shares}
        content = self._client.request("GET", "/v1/export", params=extras).content
        about = json.loads(pl.read_parquet_metadata(io.BytesIO(content))["landpulse"])
        grid = Grid(**about["grid"]) if about["grid"] else None
        return pl.read_parquet(content), grid, about["attribution"]

    def _review(self) -> tuple[pl.DataFrame, Any, list[str]]:
        model = self.status().models["land_use"]
        facts = msgspec.convert(model.about, LandUseFacts) if model.version else None
        if not facts or facts.imported or facts.name == BUNDLED_MODEL:
            raise TooLittleData(
                "the map has no land-use model trained on its own labels; "
                "run `landpulse train --labels FILE`"
            )
        columns = {"official": str, "predicted": str, "confidence": float}
        rows, shapes, attribution = self._listed("/v1/review", columns)
        return rows.drop(*LAND_USE), shapes, attribution

    def _listed(
        self, path: str, columns: dict[str, Any], **query: Any
    ) -> tuple[pl.DataFrame, Any, list[str]]:
        """A list of cells, with its own `columns`: rows, shapes and attribution."""
        found = self._client.features(path, **query)
        schema = {"cell_id": str, **columns, **COUNTS, **LAND_USE, **NAME}
        rows = pl.DataFrame([feature["properties"] for feature in found], schema)
        shapes = Shapes.from_geojson([feature["geometry"] for feature in found]).shapes
        return rows, shapes, self.status().attribution
