"""An earlier city against a map's present one. The map's current models judge both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features.ground import cells_under
from landpulse_classifier.features.labels import label_cells
from landpulse_classifier.service import current_model
from landpulse_features.matching import groups
from landpulse_fusion.differences.tables import changed_cells, changed_regions
from landpulse_fusion.differences.turnover import turnover
from landpulse_fusion.gazetteer import Gazetteer
from landpulse_fusion.reader import MapReader
from landpulse_fusion.records import best_patterns, flat_cells, record_schema
from landpulse_fusion.regions.finding import find_regions
from landpulse_fusion.regions.naming import Namer
from landpulse_fusion.regions.region import Region
from landpulse_patterns.service import current_scorer
from landpulse_shared.city import PLACES, City, Layer
from landpulse_shared.grid import Cells, Grid, distinct
from landpulse_shared.messages import conformed
from landpulse_shared.results.scores import Score, score_columns
from landpulse_shared.store import Store
from landpulse_shared.store.city_reader import CityReader
from landpulse_shared.store.rules import THRESHOLD

__all__ = ["Comparison"]

_ACTIVITY = "visitor_step", "rhythm"
_SCORED = Score.PATTERN, Score.TOPIC, Score.AMOUNT, Score.HOLDS, Score.MEMBERS
_NO_LABELS = pl.Schema(
    {
        "cell": pl.Int64,
        "land_use": pl.String,
        "land_use_confidence": float,
        "probabilities": pl.Null,
    }
)


@dataclass(frozen=True)
class _Date:
    city: City
    given: pl.DataFrame  # the labels of cells


class Comparison:
    def __init__(self, store: Store, city_reader: CityReader, reader: MapReader) -> None:
        self._store, self._city_reader, self._overview = store, city_reader, reader.overview()
        self._model = (current_model(store)() or (None,))[0]
        self._scorer, _ = current_scorer(store)()
        known = {pattern.name for pattern in self._scorer.patterns}
        self.functions = [name for name in self._overview.functions if name in known]
        self._reach = max(self._scorer.reach, self._model.reach if self._model else 0)

    def of(
        self, before: City, after: City, labels: Layer | None = None
    ) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
        """The cells and regions that differ. `labels` are the earlier ones, if they were others."""
        grid, given = after.grid, label_cells(self._city_reader.labels(), after.grid)
        before = replace(before, places=_visited_as(before.places, after.places))
        changes = turnover(grid, before.places, after.places, groups)
        real = changes.filter("real")
        undone = after.places.join(real.filter("opened"), "key", "anti")
        undone = pl.concat([undone, real.filter(~pl.col("opened")).select(PLACES.names())])
        old = _Date(before, given if labels is None else label_cells(labels, grid))
        new = _Date(after, given)

        both = pl.concat([before.places, after.places])
        touched = _covered(grid, both.filter(both.drop("key").is_unique()))
        if not (_same_shapes(before, after) and old.given.equals(given)):
            cities = before, after
            ground = (cells_under(city.ground, grid) for city in cities)
            touched = distinct(*(city.occupied_cells() for city in cities), *ground)
        cells = grid.within_reach(touched, self._reach)
        near = grid.within_reach(_covered(grid, real), self._reach)
        was, now = self._results(old, cells), self._results(new, cells)
        if len(near):
            remapped = self._results(_Date(replace(after, places=undone), given), near)
            remapped = pl.concat([now.join(remapped, "cell", "anti"), remapped])
        else:
            remapped = now
        gazetteer = Gazetteer(after.streets, after.localities)
        rows = changed_cells(was, now, remapped, changes, self.functions)
        centres = np.column_stack(grid.centres(rows["cell"].to_numpy()))
        rows.insert_column(2, pl.Series("name", gazetteer.addresses(centres), pl.String))
        if not len(cells):
            return rows, []
        elsewhere = np.setdiff1d(self._store.scores.cells(), cells).astype(np.int64)
        rest = self._store.scores.read(elsewhere, score_columns(self.functions, *_SCORED))
        later = self._regions(Namer(after, gazetteer), now, rest)
        earlier = self._regions(Namer(before, gazetteer), was, rest, later)
        return rows, changed_regions(grid, earlier, later, changes)

    def _results(self, date: _Date, cells: Cells) -> pl.DataFrame:
        rows, city = pl.DataFrame({"cell": cells}), date.city
        scored = score_columns(self.functions, *_SCORED)
        labels = _NO_LABELS.to_frame()
        scores = pl.DataFrame(schema={"cell": pl.Int64, **scored})
        if len(cells):
            scores = self._scorer.score(city, cells).select(scores.columns).cast(scored)
            if self._model:
                labels = self._model.predict(city, cells, date.given).select(labels.columns)
        for part in (city.places.group_by("cell").len("places"), labels, scores):
            rows = rows.join(part, "cell", "left", maintain_order="left")
        overall = self._flat(rows).select(map(Score.SCORE.of, self.functions))
        return rows.with_columns(pl.col("places").cast(pl.Int64), *overall)

    def _flat(self, rows: pl.DataFrame) -> pl.DataFrame:
        schema = pl.Schema({"cell": pl.Int64(), **record_schema(self._overview.functions)})
        return flat_cells(conformed(rows, schema), self._overview)

    def _regions(
        self, namer: Namer, own: pl.DataFrame, rest: pl.DataFrame, later: Sequence[Region] = ()
    ) -> list[Region]:
        """From a date's `own` scores near the changes, and the map's for the `rest`."""
        store, rows = self._store, pl.concat([own.select(rest.columns), rest]).sort("cell")
        cells, window = rows["cell"].to_numpy(), store.documents.topic_radius() or 0.0
        rows = rows.with_columns(best_patterns(store.grid, cells, rows, self.functions, window))
        lists = score_columns(self.functions, Score.HOLDS, Score.MEMBERS)
        flat = self._flat(rows).hstack(rows.select(*lists))
        threshold = store.documents.rules()[THRESHOLD]
        return [
            region
            for name in self.functions
            for region in find_regions(name, flat, namer, later, threshold)
        ]


def _visited_as(places: pl.DataFrame, today: pl.DataFrame) -> pl.DataFrame:
    """More check-ins are no change in the city, so a place has today's at both dates."""
    return places.update(today.select("key", *_ACTIVITY), "key")


def _covered(grid: Grid, places: pl.DataFrame) -> Cells:
    """The cells of some places, and those under their footprints."""
    outlined = shapely.from_wkb(places["footprint"].drop_nulls().to_numpy())
    under = cells_under(Layer(pl.DataFrame(), outlined), grid)
    return distinct(places["cell"].to_numpy(), under)


def _same_shapes(one: City, other: City) -> bool:
    return all(
        a is b or (a.rows.equals(b.rows) and shapely.equals_identical(a.shapes, b.shapes).all())
        for a, b in (
            (one.streets, other.streets),
            (one.buildings, other.buildings),
            (one.ground, other.ground),
        )
    )
