"""A user's areas with a map's answers: as a frame, a file or a report."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from landpulse.maps.client import Client
from landpulse.maps.summaries.areas import Areas
from landpulse.maps.summaries.columns import asked_counts, named_apart, summary_columns
from landpulse.maps.summaries.fetching import fetch, shapes_in
from landpulse.maps.summaries.request import SummaryRequest
from landpulse.notes import counted, notes
from landpulse.options import File
from landpulse.outputs.destinations import atomically, format_of, shown
from landpulse.outputs.frames import geo_frame
from landpulse.outputs.writing import write_table
from landpulse_api.summaries.criteria import Criteria, Summary
from landpulse_api.summaries.drawings import Drawing
from landpulse_api.summaries.ranking import Ranking, ranked
from landpulse_api.summaries.report import Report
from landpulse_shared.results.columns import column_word

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

__all__ = ["SummaryTable"]

_LISTED = 5  # sites named in a note


class SummaryTable:
    def __init__(
        self,
        client: Client,
        request: SummaryRequest,
        areas: Areas,
        cell_size: float,
        attribution: list[str],
    ) -> None:
        self._request, self._areas, self._attribution = request, areas, attribution
        self._fetch = partial(fetch, client, request, cell_size=cell_size)
        self._names, self._radii = areas.names(), request.radii(areas)
        self._outlined = request.options.get("catchments", False)
        found = self._fetch(areas.shapes, self._radii, catchments=self._outlined)
        self._shapes = shapes_in(found, "catchment") if self._outlined else areas.shapes
        self._summaries = found
        _note_gaps("row", self._names, found)
        wishes = request.categories, request.brands
        self._asked = asked_counts(Criteria(found), *wishes) if any(wishes) else []
        self._ranking = self._ranked() if request.weights or request.like else None
        self._order = np.array(self._ranking.order() if self._ranking else range(len(found)), int)
        every = request.options.get("all_columns", False)
        columns = summary_columns(found, self._asked, self._ranking, every)
        self._added = named_apart(columns, areas.rows.columns)

    def frame(self) -> "GeoDataFrame":
        """A pandas frame keeps its index and its types, and a GeoDataFrame its shapes and CRS."""
        import pandas as pd
        from geopandas import GeoDataFrame, GeoSeries

        own, order = self._request.given, self._order
        if not isinstance(own, pd.DataFrame):
            rows = self._areas.rows.hstack(self._added)
            return geo_frame(rows[order], self._shapes[order], self._attribution)
        if not isinstance(own, GeoDataFrame):
            own = GeoDataFrame(own.copy(), geometry=list(self._shapes), crs="EPSG:4326")
        elif self._outlined:
            outlines = GeoSeries(self._shapes, crs="EPSG:4326")
            own = own.set_geometry(outlines.to_crs(own.crs or "EPSG:4326").array)
        found = pd.concat([own, self._added.to_pandas().set_axis(own.index)], axis=1).take(order)
        found.attrs = {**own.attrs, "attribution": self._attribution}
        return found

    def write(self, *files: File) -> None:
        """An `.html` file gets the report, and any other the table."""
        leading = 2 if self._ranking else 0  # the rank and the score
        ours, order = self._added.get_columns(), self._order
        rows = pl.DataFrame([*ours[:leading], *self._areas.rows, *ours[leading:]])
        for file in files:
            if format_of(file) == ".html":
                page = self._report()
                with atomically(file) as draft:
                    draft.write_bytes(page.encode())
                notes.info(f"Wrote the report to {file}")
            else:
                write_table(file, rows[order], self._shapes[order], self._attribution)
                notes.info(f"Wrote {counted(len(rows), 'row')} to {shown(file)}")

    def best(self) -> list[str]:
        """A line on each of the best few, if they are ranked."""
        lines = []
        for row in self._order[:_LISTED].tolist():
            if self._ranking and (one := self._ranking.rows[row])["rank"]:
                reasons = "; ".join(filter(None, (one["lifts"], one["lowers"])))
                lines.append(f"{one['rank']}. {self._names[row]}, {one['score']:.0f}: {reasons}")
        return lines

    def _ranked(self) -> Ranking:
        request, summaries, names = self._request, self._summaries, []
        own = self._areas.numbers(request.weights)
        if like := request.like:
            models, names = self._fetch(like.shapes, request.radii(like)), like.names()
            _note_gaps("--like row", names, models)
            theirs = {column_word(name): v for name, v in like.numbers(own).items()}
            blank = [None] * len(models)
            own = {name: v + theirs.get(column_word(name), blank) for name, v in own.items()}
            summaries = summaries + models
        ranking = ranked(summaries, own, request.weights, names)
        for criterion in ranking.criteria if ranking.chosen and len(ranking.reasons) > 1 else ():
            if not any(ranking.rows[row]["points"][criterion.column] for row in ranking.reasons):
                notes.warning(f"{criterion.title} makes no difference between these sites.")
        return ranking

    def _report(self) -> str:
        reach = self._request.radius, self._request.walk
        report = Report(
            self._names, self._summaries, self._ranking, *reach, self._attribution, self._asked
        )
        sites, radii = self._areas.shapes[report.shown], [self._radii[n] for n in report.shown]
        found = self._fetch(sites, radii, catchments=True, streets=True)
        drawn = shapes_in(found, "catchment"), shapes_in(found, "streets")
        return report.html(list(map(Drawing, sites, *drawn)))


def _note_gaps(noun: str, names: list[str], summaries: list[Summary]) -> None:
    missing, partly = [], []
    for name, summary in zip(names, summaries, strict=True):
        if summary["places"] is None:
            missing.append(f"{name} ({summary['note']})")
        elif summary["note"]:
            partly.append(f"{name} ({summary['coverage']:.0%} within)")
    for heading, rows in ("No results for", missing), ("The data covers only part of", partly):
        if rows:
            listed = ", ".join(rows[:_LISTED]) + " and more" * (len(rows) > _LISTED)
            notes.warning(f"{heading} {counted(len(rows), noun)}: {listed}.")
