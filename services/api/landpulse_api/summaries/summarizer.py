"""From a user's shapes to their figures, which say only what the data can."""

from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from landpulse_api.queries.backend import Backend, Edition
from landpulse_api.queries.cell_table import by_class
from landpulse_api.summaries.coverage import Extent, coverages
from landpulse_api.summaries.criteria import Summary
from landpulse_api.summaries.ground import Shapes, projected, widened
from landpulse_api.summaries.overlay import Overlay, blurred_places, rows_under
from landpulse_api.summaries.week import weeks_in
from landpulse_shared.results.columns import SHARE
from landpulse_shared.store import DocumentKind
from landpulse_shared.store.city_reader import Loaded
from landpulse_shared.week import FIGURES

if TYPE_CHECKING:
    from landpulse_api.summaries.network import Network

__all__ = ["Summarizer"]

_OF_THE_GROUND = ("land_use", "labelled", SHARE)  # how the figures that need no places begin
_MOST_STREETS = 3000
_MOSTLY = 0.5


class Summarizer:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._extent = backend, Extent(backend)
        kinds = [DocumentKind.STREETS, DocumentKind.BUILDINGS]
        self._network = Loaded(backend.store, kinds, lambda _: self._built())

    def summarize(
        self, edition: Edition, shapes: Shapes, radii: Any, walk: float | None
    ) -> tuple[list[Summary], Shapes]:
        """The figures of shapes in WGS 84, and the ground in grid metres that they are of."""
        sites = projected(grid := self._backend.store.grid, shapes)
        dead_ends: list[Any] = [None] * len(sites)
        if walk:
            from landpulse_api.summaries.catchments import catchments

            walks = catchments(self._network(), sites, walk)
            ground = np.array([found and found.shape for found in walks], object)
            dead_ends = [found and found.dead_ends for found in walks]
        else:
            ground = widened(sites, radii)
        extent, summaries = self._extent(edition), []
        shares = coverages(extent, ground, dead_ends, grid.size).tolist()
        centred = shapely.contains(extent, shapely.centroid(sites))
        for n, figures in enumerate(self._figures(edition, ground)):
            if ground[n] is not None:
                coverage = shares[n]
                # On a shore, most of a circle may be sea though the data is complete.
                covered = coverage >= _MOSTLY or bool(figures["places"] and centred[n])
                about = {"coverage": coverage, "covered": covered, "note": None}
                summaries.append(_as_known(about | figures))
            else:
                why = _why_none(shapes[n], sites[n], extent, walk)
                summaries.append({"coverage": None, "covered": None, "note": why, **figures})
        return summaries, ground

    def streets_around(self, ground: Shapes) -> Shapes:
        """The longest streets in a box around each shape, in grid metres."""
        return np.array([shape and self._streets_around(shape) for shape in ground], object)

    def _streets_around(self, shape: shapely.Geometry) -> shapely.Geometry:
        west, south, east, north = shape.bounds
        margin = max(east - west, north - south) * 0.6
        box = west - margin, south - margin, east + margin, north + margin
        lines = self._backend.city_reader.streets().near(np.array([shapely.box(*box)])).shapes
        lines = lines[shapely.get_dimensions(lines) == 1]
        lines = lines[np.argsort(-shapely.length(lines))[:_MOST_STREETS]]
        lines = shapely.simplify(shapely.clip_by_rect(lines, *box), margin / 200)
        parts = shapely.get_parts(lines)
        return shapely.MultiLineString(list(parts[shapely.length(parts) > 0]))

    def _built(self) -> "Network":
        from landpulse_api.summaries.network import Network  # Numba is slow to import

        city_reader = self._backend.city_reader
        return Network(city_reader.streets(), city_reader.buildings().shapes)

    def _figures(self, edition: Edition, ground: Shapes) -> list[Summary]:
        store, grid = self._backend.store, self._backend.store.grid
        rows = rows_under(grid, edition.ids, ground)
        visits = store.features.read("visits", np.unique(grid.tiles_of(edition.ids[rows])))
        places = blurred_places(grid, self._backend.city_reader.places(edition.ids[rows]), visits)
        cells, classes = edition.take(rows), list(edition.overview.classes)
        overlay = Overlay(grid, cells, places, classes, by_class(store, cells, "shares"))
        figures = list(overlay.summaries(ground))
        return [one | week for one, week in zip(figures, weeks_in(store, ground), strict=True)]


def _as_known(summary: Summary) -> Summary:
    """Where an area is not `covered`, what is found there stands, but no zero does."""
    coverage = summary["coverage"]
    share = f"{coverage:.0%}" if coverage >= 0.01 else "under 1%"
    if summary["covered"]:
        partly = f"{share} of the area is within the data, so counts may be too low"
        return summary | {"note": partly if coverage < 0.95 else None}
    if summary["places"]:
        unknown = dict.fromkeys(name for name in ("checkins", *FIGURES) if not summary[name])
        return summary | unknown | {"note": f"only {share} of the area is within the data"}
    kept = ["coverage", "covered", "area_m2"]
    if summary["labelled"] >= _MOSTLY:
        kept += [name for name in summary if name.startswith(_OF_THE_GROUND)]
    note = "mostly outside the data" if coverage else "outside the data"
    return {name: summary[name] if name in kept else None for name in summary} | {"note": note}


def _why_none(shape: Any, site: Any, extent: shapely.Geometry, walk: float | None) -> str:
    if shape is None or shape.is_empty:
        return "no position"
    if walk and site is not None and extent.intersects(site):
        return "no street to walk on is near"
    return "outside the data"
