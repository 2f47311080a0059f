"""The wiring of the read side: the API's backend, built from the services that it cannot import."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from landpulse_api.queries.backend import Backend, Method
from landpulse_api.service import add_read_routes
from landpulse_fusion.agreement import objection
from landpulse_fusion.records import record_schema
from landpulse_shared.grid import Cells, Floats
from landpulse_shared.store import Document, DocumentKind
from landpulse_shared.store.city_reader import Loaded

if TYPE_CHECKING:
    from fastapi import FastAPI

    from landpulse.wiring.system import System
    from landpulse_classifier.models.land_use import LandUseModel
    from landpulse_patterns.scoring.scorer import Scorer

__all__ = ["add_read_side"]

_NO_DOUBTS = pl.DataFrame(
    schema={"cell": pl.Int64, "official": pl.String, "predicted": pl.String, "confidence": float}
)


def add_read_side(app: "FastAPI", system: "System") -> None:
    backend = Backend(system.store, system.city_reader, system.reader, CurrentModels(system))
    add_read_routes(app, backend, system.settings)


class CurrentModels:
    """The API's `Models`. Each library is imported when a request first needs it."""

    def __init__(self, system: "System") -> None:
        self._store, self._city_reader, self._reader = (
            system.store,
            system.city_reader,
            system.reader,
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

    def probabilities(self, cell: int) -> dict[str, float] | None:
        label = self._store.labels.read(np.array([cell]))
        return label["probabilities"][0] if len(label) else None

    def why(self, cell: int) -> dict[str, Any] | None:
        if not (current := self._model()):
            return None
        model, _ = current
        return model.explain(self._city_reader.around(np.array([cell]), model.reach), cell)

    def titles(self) -> dict[str, dict[str, str]]:
        return self._titles()

    def functions(self, cell: int) -> dict[str, dict[str, Any]]:
        cells, (scorer, _), overview = np.array([cell]), self._scorer(), self._reader.overview()
        explained = scorer.explain(self._city_reader.around(cells, scorer.reach), cell)
        stored = self._store.map.read(cells, record_schema(overview.functions)).to_dicts()
        flat = self._reader.flat(cells, overview).to_dicts()
        scores = {name: value for row in (*stored, *flat) for name, value in row.items()}
        found = {}
        for pattern in scorer.patterns:
            name, reasons = pattern.name, explained[pattern.name]
            best, topic, gap = (
                scores.get(f"{name}_{score}") for score in ("pattern_max", "topic", "disagreement")
            )
            objects = objection(best, topic, gap, reasons)
            found[name] = {"title": pattern.title, **reasons, "objection": objects}
        return found

    def review(self) -> pl.DataFrame:
        models = self._store.documents.of(DocumentKind.LAND_USE_MODEL)
        # A model from another map doubts that map's labels, not ours.
        if not models or models[0].about.get("imported") or not (current := self._model()):
            return _NO_DOUBTS
        return current[0].review.with_columns(pl.col("confidence").cast(pl.Float64).round(4))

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

    def _window(self) -> float:
        """The radius of a topic window; with no model, one that just fits in a cell."""
        models = self._store.documents.of(DocumentKind.TOPIC_MODEL)
        return models[0].about["radius"] if models else self._store.grid.size / 2

    def _read_titles(self, documents: list[Document]) -> dict[str, dict[str, str]]:
        from landpulse_patterns.language.library import with_builtins

        patterns = with_builtins(map(self._store.documents.read, documents))
        return {p.name: {f.name: f.title for f in p.functions} for p in patterns}
