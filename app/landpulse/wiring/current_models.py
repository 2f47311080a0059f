"""The map's models, for the API, which cannot import the services that own them."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from landpulse_api.queries.backend import Method
from landpulse_fusion.agreement import objection
from landpulse_fusion.reader import MapReader
from landpulse_fusion.records import record_schema
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.results.scores import Score
from landpulse_shared.store import Document, DocumentKind, Store
from landpulse_shared.store.city_reader import CityReader, Loaded
from landpulse_shared.store.facts import ModelFacts

if TYPE_CHECKING:
    from landpulse_classifier.models.land_use import LandUseModel
    from landpulse_patterns.scoring.large_places import LargePlaces
    from landpulse_patterns.scoring.scorer import Scorer

__all__ = ["CurrentModels"]

_NO_DOUBTS = pl.DataFrame(
    schema={"cell": pl.Int64, "official": pl.String, "predicted": pl.String, "confidence": float}
)


class CurrentModels:
    """The API's `Models`. Each library is imported when a request first needs it."""

    def __init__(self, store: Store, city_reader: CityReader, reader: MapReader) -> None:
        self._store, self._city_reader, self._reader = (
            store,
            city_reader,
            reader,
        )
        self._titles = Loaded(self._store, [DocumentKind.PATTERN], self._read_titles)

    @cached_property
    def _model(self) -> "Loaded[tuple[LandUseModel, str] | None]":
        from landpulse_classifier.service import current_model

        return current_model(self._store)

    @cached_property
    def _scorer(self) -> "Loaded[tuple[Scorer, str | None]]":
        from landpulse_patterns.service import current_scorer

        return current_scorer(self._store)

    @cached_property
    def _large_places(self) -> "LargePlaces":
        from landpulse_patterns.scoring.large_places import LargePlaces

        return LargePlaces(self._store, self._city_reader)

    def probabilities(self, cell: int) -> dict[str, float] | None:
        return self._by_class(cell, "probabilities")

    def shares(self, cell: int) -> dict[str, float] | None:
        return self._by_class(cell, "shares")

    def why(self, cell: int) -> dict[str, Any] | None:
        if not (current := self._model()):
            return None
        from landpulse_classifier.models.explanation import explain

        model, _ = current
        return explain(model, self._city_reader.around(np.array([cell]), model.reach), cell)

    def titles(self) -> dict[str, dict[str, str]]:
        return self._titles()

    def functions(self, cell: int) -> dict[str, dict[str, Any]]:
        cells, (scorer, _), overview = np.array([cell]), self._scorer(), self._reader.overview()
        explained = scorer.explain(self._large_places.around(cells, scorer.reach), cell)
        stored = self._store.map.read(cells, record_schema(overview.functions)).to_dicts()
        flat = self._reader.flat(cells, overview).to_dicts()
        scores = {name: value for row in (*stored, *flat) for name, value in row.items()}
        found = {}
        for pattern in scorer.patterns:
            name, reasons = pattern.name, explained[pattern.name]
            best, topic, gap = (
                scores.get(score.of(name))
                for score in (Score.PATTERN_MAX, Score.TOPIC, Score.DISAGREEMENT)
            )
            objects = objection(best, topic, gap, reasons)
            found[name] = {"title": pattern.title, **reasons, "objection": objects}
        return found

    def review(self) -> pl.DataFrame:
        model = self._store.documents.model(DocumentKind.LAND_USE_MODEL)
        # A model from another map doubts that map's labels, not ours.
        if not model or model.facts(ModelFacts).imported or not (current := self._model()):
            return _NO_DOUBTS
        return current[0].review.with_columns(pl.col("confidence").cast(pl.Float64).round(4))

    def doubt(self, cell: int) -> dict[str, Any] | None:
        rows = self.review().filter(cell=cell).drop("cell").to_dicts()
        if not rows or not (current := self._model()):
            return None
        from landpulse_classifier.models.explanation import reasons_to_doubt

        (model, _), (row,) = current, rows
        city = self._city_reader.around(np.array([cell]), model.reach)
        return row | reasons_to_doubt(model, city, cell, row["predicted"], row["official"])

    def changes_since(self, seconds: float) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
        from landpulse.wiring.comparison import Comparison
        from landpulse.wiring.past import places_at

        today = self._city_reader.city()
        then = replace(today, places=places_at(self._store, round(seconds * 1e6), today.places))
        return Comparison(self._store, self._city_reader, self._reader).of(then, today)

    def topics(self) -> list[dict[str, Any]]:
        model = self._scorer()[0].topics if self._store.has_grid() else None
        return model.describe() if model else []

    def most_like(
        self, cells: Cells, mixtures: Floats, row: int, limit: int
    ) -> tuple[Cells, Floats]:
        from landpulse_patterns.topics.similarity import most_like

        return most_like(*self._store.grid.centres(cells), mixtures, row, self._window(), limit)

    def apart(self, cells: Cells) -> list[int]:
        from landpulse_patterns.topics.similarity import apart

        return list(apart(*self._store.grid.centres(cells), self._window()))

    def zones(self, cells: Cells, mixtures: Floats, count: int, method: Method) -> Cells:
        from landpulse_patterns.topics.similarity import zones

        return zones(self._store.grid, cells, mixtures, count, method)

    def _by_class(self, cell: int, figure: str) -> dict[str, float] | None:
        label = self._store.labels.read(np.array([cell]))
        return label[figure][0] if figure in label else None

    def _window(self) -> float:
        """The radius of a topic window; with no model, one that just fits in a cell."""
        return self._store.documents.topic_radius() or self._store.grid.size / 2

    def _read_titles(self, documents: list[Document]) -> dict[str, dict[str, str]]:
        from landpulse_patterns.language.library import with_builtins

        patterns = with_builtins(map(self._store.documents.read, documents))
        return {p.name: {f.name: f.title for f in p.functions} for p in patterns}
