"""Changed cells in; pattern and topic scores out."""

from collections.abc import Collection

import polars as pl

from landpulse_patterns.language.library import builtin_patterns, with_builtins
from landpulse_patterns.scoring.large_places import LargePlaces
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.topics.model import TopicModel
from landpulse_patterns.topics.training import train_topics
from landpulse_shared.bus import Bus
from landpulse_shared.grid import Cells
from landpulse_shared.messages import Change, Topic
from landpulse_shared.progress import Progress
from landpulse_shared.store import Document, DocumentKind, Store
from landpulse_shared.store.city_reader import CityReader, Loaded
from landpulse_shared.store.due import Claim
from landpulse_shared.store.facts import TopicFacts
from landpulse_shared.workers.rescoring import Rescoring, cells_with
from landpulse_shared.workers.training import Trainer

__all__ = ["PatternService", "current_scorer", "facts_of"]


def current_scorer(store: Store) -> Loaded[tuple[Scorer, str | None]]:
    """Gives a scorer of the map's patterns, and the version of its topic model."""

    def load(found: list[Document]) -> tuple[Scorer, str | None]:
        read = store.documents.read
        own = sorted((d for d in found if d.kind is DocumentKind.PATTERN), key=lambda d: d.name)
        model = next((d for d in found if d.kind is DocumentKind.TOPIC_MODEL), None)
        patterns = with_builtins(map(read, own))
        topics = TopicModel.from_bytes(read(model)).labelled(patterns) if model else None
        return Scorer(patterns, topics, store.grid.size), model.digest if model else None

    return Loaded(store, [DocumentKind.PATTERN, DocumentKind.TOPIC_MODEL], load)


def facts_of(model: TopicModel) -> TopicFacts:
    return TopicFacts(len(model.alpha), model.radius, cell_size=model.cell_size)


class PatternService(Rescoring):
    name = "patterns"
    depends_on = frozenset(
        {
            DocumentKind.TOPIC_MODEL,
            DocumentKind.PATTERN,
            DocumentKind.STREETS,
            DocumentKind.BUILDINGS,
        }
    )

    def __init__(self, store: Store, bus: Bus, city_reader: CityReader, frozen: bool) -> None:
        super().__init__(store, bus, store.scores)
        self._city_reader, self.scorer = city_reader, current_scorer(store)
        self._large = LargePlaces(store, city_reader)
        self._trainer = Trainer(store, bus, DocumentKind.TOPIC_MODEL, self._train, frozen)

    def work(self, partitions: Collection[int]) -> bool:
        if 0 in partitions:
            self._trainer.tick()
        return super().work(partitions)

    def can_wait(self) -> bool:
        return self._trainer.first_is_due()

    def affected(self, topic: Topic, changed: pl.DataFrame) -> Cells:
        cells = cells_with(changed, Change.PLACES | Change.VISITORS)
        return self._large.reached(cells, self.scorer()[0].reach)

    def occupied_cells(self, partition: int) -> Cells:
        self._city_reader.confine(self._owned, self.scorer()[0].reach)
        return self._city_reader.occupied_cells(partition)

    def compute(self, cells: Cells) -> pl.DataFrame:
        scorer, version = self.scorer()
        self._city_reader.confine(self._owned, scorer.reach)
        scores = scorer.score(self._large.around(cells, scorer.reach), cells)
        return scores.with_columns(model=pl.lit(version, pl.String))

    def commit(self, claim: Claim, differences: dict[int, bytes | None]) -> None:
        self._pass_on(Topic.SCORES, claim, differences)

    def _train(self, progress: Progress) -> tuple[bytes, TopicFacts]:
        # Users' patterns are no part of the prior, or adding one would move the others' scores.
        model = train_topics(self._city_reader.city(), builtin_patterns(), progress)
        return model.to_bytes(), facts_of(model)
