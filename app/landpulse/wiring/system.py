"""Which store, bus and services make up a running Landpulse."""

import gc
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from landpulse_ingest.loading.intake import Intake
from landpulse_ingest.state.placement import MapSettings
from landpulse_shared.bus import Bus
from landpulse_shared.bus.streams import StreamBus
from landpulse_shared.bus.worker import Service, Worker
from landpulse_shared.errors import Conflict
from landpulse_shared.settings import Settings
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.city_reader import CityReader
from landpulse_shared.store.facts import ModelFacts, PatternFacts

if TYPE_CHECKING:
    from fastapi import FastAPI

    from landpulse_fusion.reader import MapReader

__all__ = ["PIPELINE", "System", "tuned_for_threads"]

PIPELINE = ("features", "classifier", "patterns", "fusion")


@dataclass
class System:
    """One process's view of a map. A service's libraries are imported only where it runs."""

    settings: Settings
    store: Store
    bus: Bus

    @cached_property
    def intake(self) -> Intake:
        return Intake(self.store, self.bus, str(self.settings.secret), self.settings.max_backlog)

    @cached_property
    def city_reader(self) -> CityReader:
        return CityReader(self.store)

    @cached_property
    def reader(self) -> "MapReader":
        from landpulse_fusion.reader import MapReader
        from landpulse_patterns.language.library import builtin_patterns

        return MapReader(
            self.store, {pattern.name: pattern.title for pattern in builtin_patterns()}
        )

    def service(self, name: str, frozen: bool = False) -> Service:
        match name:
            case "ingest":
                from landpulse_ingest.service import IngestService

                return IngestService(self.intake, self.bus)
            case "features":
                from landpulse_features.service import FeatureService

                return FeatureService(self.store, self.bus)
            case "classifier":
                from landpulse_classifier.service import ClassifierService

                return ClassifierService(self.store, self.bus, self.city_reader, frozen)
            case "patterns":
                from landpulse_patterns.service import PatternService

                return PatternService(self.store, self.bus, self.city_reader, frozen)
        from landpulse_fusion.service import FusionService

        return FusionService(self.store, self.bus, self.reader, self.city_reader)

    def worker(self, name: str, frozen: bool = False) -> Worker:
        return Worker(self.service(name, frozen), self.store, self.bus)

    def app(self, read: bool, write: bool, settings: Settings | None = None) -> "FastAPI":
        """Probes and metrics, with the API's routes, ingest's, both or neither."""
        from landpulse_shared.web import create_app

        app = create_app(settings or self.settings, self.store)
        if write:
            from landpulse_ingest.routes.posting import add_post_routes
            from landpulse_ingest.routes.withdrawing import withdrawal_routes
            from landpulse_ingest.routes.writing import write_routes

            add_post_routes(app, self.intake)
            app.include_router(write_routes(self.store, self.bus, self.intake, self))
            app.include_router(withdrawal_routes(self.store, self.intake))
        if read:
            from landpulse.wiring.current_models import CurrentModels
            from landpulse.wiring.uploads import uploaded_areas
            from landpulse_api.queries.backend import Backend
            from landpulse_api.service import add_read_routes

            sources = self.store, self.city_reader, self.reader
            backend = Backend(*sources, CurrentModels(*sources), uploaded_areas)
            add_read_routes(app, backend, self.settings)
        return app

    def close(self) -> None:
        self.bus.close()
        self.store.redis.close()

    def check_pattern(self, content: bytes) -> PatternFacts:
        from landpulse_patterns.language.parser import parse_pattern

        pattern = parse_pattern(content.decode("utf-8-sig", "replace"))
        return PatternFacts(pattern.name, pattern.title)

    def check_model(self, kind: DocumentKind, content: bytes) -> ModelFacts:
        """Refuses a saved model that does not suit this map."""
        facts: ModelFacts
        if kind is DocumentKind.TOPIC_MODEL:
            from landpulse_patterns.service import facts_of
            from landpulse_patterns.topics.model import TopicModel

            facts = facts_of(TopicModel.from_bytes(content))
        else:
            from landpulse_classifier.service import check_model

            facts = check_model(content, self.city_reader if self.store.has_grid() else None)
        try:
            self.intake.require(MapSettings(cell_size=facts.cell_size))
        except Conflict:
            documents = self.store.documents
            size = float(documents.fixed(documents.placing("cell-size")) or 0)
            raise Conflict(
                f"the model is for cells of {facts.cell_size:g} m, not {size:g} m"
            ) from None
        return facts

    @contextmanager
    def running(self, names: Collection[str], frozen: bool = False) -> Iterator[None]:
        """Run services in a thread of this process, on the embedded bus."""
        assert isinstance(self.bus, StreamBus)
        workers = [self.worker(name, frozen) for name in names]
        thread = threading.Thread(target=self.bus.run, args=[workers], name="services", daemon=True)
        from landpulse.compiling import compiling_ahead

        ahead = compiling_ahead() if "patterns" in names else nullcontext()
        with tuned_for_threads(), ahead:
            thread.start()
            try:
                yield
            finally:
                for worker in workers:
                    worker.stopping.set()
                thread.join(1)  # whatever is cut short is redone at the next start


_intervals: list[float] = []  # what each running map found, so that the last can put it back


@contextmanager
def tuned_for_threads() -> Iterator[None]:
    _intervals.append(sys.getswitchinterval())
    # Each Redis call gives up the interpreter, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # so that no collection stops every thread to walk the imported libraries
    try:
        yield
    finally:
        sys.setswitchinterval(_intervals.pop())
        gc.unfreeze()
