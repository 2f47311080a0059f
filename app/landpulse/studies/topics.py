"""The mixes of places that recur in a city, and areas compared by them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import polars as pl
import shapely

from landpulse.inputs import as_input
from landpulse.notes import notes
from landpulse.options import Data, File, LoadOptions, files_named, several
from landpulse.outputs.destinations import check_outputs
from landpulse.outputs.frames import geo_frame
from landpulse.outputs.writing import write_model, write_table
from landpulse.studies.city import CityData, read_city
from landpulse_ingest.formats.areas import read_areas
from landpulse_patterns.language.library import builtin_patterns, read_pattern
from landpulse_patterns.topics.model import TopicModel
from landpulse_patterns.topics.similarity import most_like, zones_at
from landpulse_patterns.topics.training import mixtures_at, train_topics
from landpulse_shared.errors import InputError
from landpulse_shared.grid import Floats, cell_names
from landpulse_shared.progress import Progress, silent

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

__all__ = ["TopicStudy", "study_topics"]

Method = Literal["kmeans", "delaunay"]


@dataclass(frozen=True, repr=False)
class TopicStudy:
    """A topic model, and the mixture of each area that has a place in its window."""

    _data: CityData
    _model: TopicModel
    _areas: pl.DataFrame
    _shapes: Any  # in WGS 84
    _x: Floats
    _y: Floats
    _mixtures: Floats
    _inputs: list[File]

    @property
    def perplexities(self) -> list[tuple[int, float]]:
        """What each number of topics that was tried scored on held-out areas."""
        return self._model.perplexities

    def topics(self, top: int = 15) -> list[dict[str, Any]]:
        """Each topic with its `top` categories, and the function that it stands for."""
        return self._model.describe(top)

    def similar(self, *, lat: float, lon: float, limit: int = 10) -> "GeoDataFrame":
        """The areas most like the one at a position, with no windows that overlap."""
        city, radius = self._data.city, self._model.radius
        x, y = city.grid.project(lon, lat)
        here = mixtures_at(self._model, city, [x], [y]) if city.grid.covers(x, y) else [[np.nan]]
        if np.isnan(here[0][0]):
            raise InputError(f"no place lies within {radius:g} m of {lat},{lon} (lat,lon)")
        centres = np.append(self._x, x), np.append(self._y, y)
        mixtures = np.concatenate([self._mixtures, here])
        rows, similarity = most_like(*centres, mixtures, len(self._x), radius, limit)
        if not len(rows):
            notes.warning(
                f"Every area is within {2 * radius:g} m of there. Try a smaller --radius."
            )
        lons, lats = city.grid.unproject(self._x[rows], self._y[rows])
        table = self._areas[rows].with_columns(
            lat=lats.round(6), lon=lons.round(6), similarity=similarity
        )
        return geo_frame(table, self._shapes[rows], self._data.attribution)

    def zones(self, count: int = 8, method: Method = "kmeans") -> "GeoDataFrame":
        """Each area with its `zone` and mixture. `delaunay` keeps each zone in one piece."""
        return geo_frame(self._zoned(count, method), self._shapes, self._data.attribution)

    def export_zones(self, file: File, count: int = 8, method: Method = "kmeans") -> list[str]:
        """Write what `zones` gives, and describe each zone in a line."""
        check_outputs([(file, "table")], self._inputs)
        write_table(file, zoned := self._zoned(count, method), self._shapes, self._data.attribution)
        labels, usual, lines = zoned["zone"].to_numpy(), self._mixtures.mean(axis=0), []
        for zone in range(labels.max() + 1):
            topic = (self._mixtures[labels == zone].mean(axis=0) - usual).argmax()
            function = self._model.functions[topic]
            mark = f"topic {topic}" + f" ({function})" * bool(function)
            lines.append(f"Zone {zone}: {(labels == zone).sum():,} areas, marked by {mark}")
        return lines

    def save_model(self, file: File) -> None:
        check_outputs([(file, "model")], self._inputs)
        write_model(file, self._model.to_bytes())

    def _zoned(self, count: int, method: Method) -> pl.DataFrame:
        shares = {f"topic_{i}": column for i, column in enumerate(self._mixtures.round(4).T)}
        zones = zones_at(self._x, self._y, self._mixtures, count, method)
        return self._areas.with_columns(zone=zones, **shares)


def study_topics(
    *inputs: Data,
    centres: Data | None = None,
    radius: float | None = None,
    topics: int | None = None,
    weighting: Literal["default", "printed"] | None = None,
    patterns: File | Iterable[File] = (),
    seeds: bool = True,
    topic_model: File | None = None,
    progress: Progress = silent,
    **options: Unpack[LoadOptions],
) -> TopicStudy:
    """Train a topic model, or read a saved one, for the grid's cells or your own `centres`."""
    asked = {"radius": radius, "topics": topics, "weighting": weighting}
    training: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    own_patterns = several(patterns)
    if topic_model and (training or own_patterns or not seeds):
        raise InputError("a saved model is trained already, so it takes no training options")
    every = [*builtin_patterns(), *map(read_pattern, map(os.fspath, own_patterns))]
    seeding = list({pattern.name: pattern for pattern in every}.values()) if seeds else []
    model = TopicModel.from_bytes(Path(topic_model).read_bytes()) if topic_model else None
    own = None if centres is None else read_areas(as_input(centres))
    data = read_city(*inputs, progress=progress, **options)
    city, grid = data.city, data.city.grid
    if own:
        areas, shapes = own
        middles = shapely.centroid(shapes)
        x, y = grid.project(shapely.get_x(middles), shapely.get_y(middles))
    else:
        cells = city.places["cell"].unique().sort().to_numpy()
        areas, shapes = cell_names(cells).to_frame(), shapely.polygons(grid.rings(cells))
        x, y = grid.centres(cells)
    if not len(rows := np.flatnonzero(grid.covers(x, y))):
        raise InputError("none of the centres is near the places")
    chosen = (x[rows], y[rows]) if own else None
    model = model or train_topics(city, seeding, progress, centres=chosen, **training)
    mixtures = mixtures_at(model, city, x[rows], y[rows])
    rows, mixtures = rows[known := ~np.isnan(mixtures[:, 0])], mixtures[known]
    if left_out := len(areas) - len(rows):
        notes.warning(
            f"Left out {left_out:,} of {len(areas):,} areas, which have no place in their window."
        )
    if not len(rows):
        raise InputError(f"no area has a place within {model.radius:g} m")
    areas = areas[rows] if areas.width else pl.DataFrame({"row": rows + 1})
    files = files_named([*inputs, centres, topic_model, *own_patterns], options)
    return TopicStudy(data, model, areas, shapes[rows], x[rows], y[rows], mixtures, files)
