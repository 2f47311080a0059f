"""The wiring: which store, bus and services make up a running Landpulse."""

import gc
import os
import secrets
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from landpulse.wiring.valkey import valkey
from landpulse_ingest.loading.intake import Intake, MapSettings
from landpulse_shared.bus import Bus
from landpulse_shared.bus.streams import StreamBus
from landpulse_shared.errors import Conflict
from landpulse_shared.settings import Settings
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.city_reader import CityReader
from landpulse_shared.workers.worker import Service, Worker

if TYPE_CHECKING:
    from fastapi import FastAPI

    from landpulse_fusion.reader import MapReader

__all__ = ["PIPELINE", "System", "embedded"]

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

                return IngestService(self.intake)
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

        return FusionService(self.store, self.bus, self.reader)

    def worker(self, name: str, frozen: bool = False) -> Worker:
        return Worker(self.service(name, frozen), self.store, self.bus)

    def app(self, read: bool, write: bool) -> "FastAPI":
        """Probes and metrics, with the API's routes, ingest's, both or neither."""
        from landpulse_shared.web import create_app

        app = create_app(self.settings, self.store)
        if write:
            from landpulse_ingest.routes.writing import write_routes

            app.include_router(write_routes(self.store, self.bus, self.intake, self.vet))
        if read:
            from landpulse.wiring.current_models import add_read_side

            add_read_side(app, self)
        return app

    def vet(self, kind: DocumentKind, content: bytes) -> dict[str, Any]:
        """Check a pattern or model that a user brings, and give what to record about it."""
        if kind is DocumentKind.PATTERN:
            from landpulse_patterns.language.parser import parse_pattern

            pattern = parse_pattern(content.decode("utf-8-sig", "replace"))
            return {"name": pattern.name, "title": pattern.title}
        if kind is DocumentKind.TOPIC_MODEL:
            from landpulse_patterns import service as patterns

            about = patterns.about(patterns.TopicModel.from_bytes(content))
        else:
            from landpulse_classifier import service as classifier

            about = classifier.vet(content, self.city_reader if self.store.has_grid() else None)
        try:
            self.intake.agree(MapSettings(cell_size=about["cell_size"]))
        except Conflict:
            size = float(self.store.documents.fixed("cell-size") or 0)
            raise Conflict(
                f"the model is for cells of {about['cell_size']:g} m, not {size:g} m"
            ) from None
        return about

    @contextmanager
    def running(self, names: Iterable[str], frozen: bool = False) -> Iterator[None]:
        """Run services in a thread of this process, on the embedded bus."""
        assert isinstance(self.bus, StreamBus)
        workers = [self.worker(name, frozen) for name in names]
        # Each Redis call gives up the interpreter, and by default waits 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        gc.freeze()  # so that no collection stops every thread to walk the imported libraries
        thread = threading.Thread(target=self.bus.run, args=[workers], name="services", daemon=True)
        thread.start()
        try:
            yield
        finally:
            for worker in workers:
                worker.stopping.set()
            thread.join(1)  # whatever is cut short is redone at the next start


@contextmanager
def embedded(data_dir: Path | None, **given: Any) -> Iterator[System]:
    """A map on its own Valkey. With no `data_dir`, it lasts only as long as the block."""
    with ExitStack() as stack:
        folder = data_dir or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = Settings.from_environment(**given)
        url = stack.enter_context(valkey(folder / "valkey", durable=data_dir is not None))
        settings = msgspec.structs.replace(
            settings,
            prefix="landpulse",
            redis=url,
            redis_password=None,
            secret=_secret(folder / "valkey" / "secret", settings.secret),
        )
        store = Store(settings)
        store.create(partitions=1)
        store.redis.delete(*(store.keys.trainer(kind) for kind in DocumentKind))  # of a killed run
        yield System(settings, store, StreamBus(store))


def _secret(file: Path, given: str | None) -> str:
    """The key that hashes user ids: made once, and kept beside the data."""
    if not file.exists() or not file.stat().st_size:
        file.touch(mode=0o600)
        with file.open("w") as out:
            out.write(given or secrets.token_hex(32))
            out.flush()
            os.fsync(out.fileno())
    return file.read_text()
