"""Changed cells in, land-use labels out."""

from collections.abc import Collection

import numpy as np
import polars as pl

from landpulse_classifier.features.ground import cells_under
from landpulse_classifier.features.labels import has_own_classes, label_cells
from landpulse_classifier.models.land_use import LandUseModel
from landpulse_classifier.models.training import train
from landpulse_classifier.names import DEFAULT_MODEL
from landpulse_shared.bus import Bus
from landpulse_shared.errors import Conflict
from landpulse_shared.grid import Cells, distinct
from landpulse_shared.messages import Change, Topic
from landpulse_shared.progress import Progress
from landpulse_shared.store import Document, DocumentKind, Store
from landpulse_shared.store.city_reader import CityReader, Loaded
from landpulse_shared.store.due import Claim
from landpulse_shared.store.facts import LandUseFacts
from landpulse_shared.store.rules import MODEL
from landpulse_shared.workers.rescoring import Rescoring, cells_with
from landpulse_shared.workers.training import Trainer

__all__ = ["ClassifierService", "check_model", "current_model"]

_LABELS = [DocumentKind.LABELS, DocumentKind.INPUT_LABELS]


def current_model(store: Store) -> Loaded[tuple[LandUseModel, str] | None]:
    """Gives the map's model and its version, swapping when a new one is published."""

    def load(found: list[Document]) -> tuple[LandUseModel, str] | None:
        if not found:
            return None
        return LandUseModel.from_bytes(store.documents.read(found[0])), found[0].digest

    return Loaded(store, [DocumentKind.LAND_USE_MODEL], load)


def check_model(content: bytes, city_reader: CityReader | None) -> LandUseFacts:
    """What to record about a saved model, if it suits the places that a map has."""
    model = LandUseModel.from_bytes(content)
    if city_reader and (known := model.knows(city_reader.city().places["category"])) < 0.5:
        raise Conflict(
            f"the model was trained on another taxonomy: it knows the categories of {known:.0%} "
            "of this map's places"
        )
    return facts_of(model)


def facts_of(model: LandUseModel) -> LandUseFacts:
    return LandUseFacts(model.name, list(model.classes), model.quality, cell_size=model.cell_size)


class ClassifierService(Rescoring):
    name = "classifier"
    depends_on = frozenset(
        {DocumentKind.LAND_USE_MODEL, DocumentKind.STREETS, DocumentKind.BUILDINGS, *_LABELS}
    )

    def __init__(self, store: Store, bus: Bus, city_reader: CityReader, frozen: bool) -> None:
        super().__init__(store, bus, store.labels)
        self._city_reader, self.model = city_reader, current_model(store)
        self._given = Loaded(store, _LABELS, self._label_cells)
        self._trainer = Trainer(store, bus, DocumentKind.LAND_USE_MODEL, self._train, frozen)

    def work(self, partitions: Collection[int]) -> bool:
        if 0 in partitions:
            self._trainer.tick()
        return super().work(partitions)

    def affected(self, topic: Topic, changed: pl.DataFrame) -> Cells:
        if not (current := self.model()):
            return np.empty(0, np.int64)  # the first model will make every cell due
        model, _ = current
        kinds = Change.PLACES | (Change.VISITORS | Change.RHYTHM if model.uses_activity else 0)
        return self._store.grid.within_reach(cells_with(changed, kinds), model.reach)

    def occupied_cells(self, partition: int) -> Cells:
        if not (current := self.model()):
            return np.empty(0, np.int64)
        self._city_reader.confine(self._owned, current[0].reach)
        mapped = cells_under(self._city_reader.ground(), self._store.grid)
        labelled = self._given()["cell"].to_numpy()
        return distinct(self._city_reader.occupied_cells(partition), mapped, labelled)

    def compute(self, cells: Cells) -> pl.DataFrame:
        if not (current := self.model()):
            return pl.DataFrame(schema={"cell": pl.Int64})
        model, version = current
        self._city_reader.confine(self._owned, model.reach)
        labels = model.predict(self._city_reader.around(cells, model.reach), cells, self._given())
        return labels.with_columns(model=pl.lit(version))

    def commit(self, claim: Claim, differences: dict[int, bytes | None]) -> None:
        self._pass_on(Topic.LABELS, claim, differences)

    def _label_cells(self, _: list[Document]) -> pl.DataFrame:
        return label_cells(self._city_reader.labels(), self._store.grid)

    def _train(self, progress: Progress) -> tuple[bytes, LandUseFacts]:
        progress("labelling cells")
        name = self._store.documents.rules()[MODEL] or DEFAULT_MODEL
        own_classes = has_own_classes(self._city_reader.labels())
        model = train(self._city_reader.city(), self._given(), name, progress, own_classes)
        return model.to_bytes(), facts_of(model)
