"""When a model is due, and the one worker at a time that trains it."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from landpulse_shared.bus import Bus
from landpulse_shared.bus.worker import FAULTS
from landpulse_shared.errors import Conflict, LandpulseError, NotFound, TooLittleData
from landpulse_shared.memory import returning_memory
from landpulse_shared.messages import Topic
from landpulse_shared.progress import Progress
from landpulse_shared.store import TRANSIENT, DocumentKind, Store
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.facts import Basis, LandUseFacts, ModelFacts, TopicFacts
from landpulse_shared.store.offsets import documents_behind
from landpulse_shared.store.rules import MODEL, TRAINING_REQUEST, Rules

__all__ = ["MODELS", "Schedule", "Trainer"]

log = logging.getLogger(__name__)

MODELS: dict[DocumentKind, type[ModelFacts]] = {
    DocumentKind.LAND_USE_MODEL: LandUseFacts,
    DocumentKind.TOPIC_MODEL: TopicFacts,
}
_LOCK_SECONDS = 15
_PATIENCE = 10  # seconds to wait for a lull in the feed before taking a snapshot anyway

# Gives the model's bytes, and what the status should say about it.
Train = Callable[[Progress], tuple[bytes, ModelFacts]]


class Failure(msgspec.Struct):
    """An attempt that gave no model. The next waits until the places have grown by this factor."""

    basis: Basis
    reason: str
    growth: float


class Notes(msgspec.Struct):
    """What the trainer leaves for other processes to see."""

    frozen: bool = False
    doing: str | None = None
    failure: Failure | None = None


class Schedule:
    """One kind of model's standing. It is worked out from Redis, so every process agrees."""

    def __init__(self, store: Store, kind: DocumentKind) -> None:
        self._store, self.kind = store, kind

    def notes(self) -> Notes:
        stored: Mapping[bytes, bytes] = self._store.redis.hgetall(self._store.keys.training)
        fields = ((field.decode().partition("/"), value) for field, value in stored.items())
        own = {n: msgspec.json.decode(value) for (kind, _, n), value in fields if kind == self.kind}
        return msgspec.convert(own, Notes)

    def note(self, name: Literal["frozen", "doing", "failure"], value: Any) -> None:
        field = f"{self.kind}/{name}"
        self._store.redis.hset(self._store.keys.training, field, msgspec.json.encode(value))

    def request(self, bus: Bus) -> None:
        if self.notes().frozen:
            raise Conflict("the models are frozen; restart without --freeze-models to train")
        bus.publish_rule(TRAINING_REQUEST[self.kind], secrets.token_hex(8))

    def adopt(self, bus: Bus, model: bytes, facts: ModelFacts) -> None:
        """Serve a model that was trained elsewhere, until training is next asked for."""
        basis = Basis(0, "", self._store.documents.rules()[TRAINING_REQUEST[self.kind]])
        bus.publish_document(self.kind, "model", model, replace(facts, basis=basis, imported=True))
        self.note("failure", None)

    def saved(self) -> bytes:
        """The current model, as a file."""
        self._store.check()
        if not (found := self._store.documents.model(self.kind)):
            raise NotFound(f"the map has no {self.kind} model yet")
        return self._store.documents.read(found)

    def due(self) -> Basis | None:
        """What to train on now, if a model is due."""
        documents, notes = self._store.documents, self.notes()
        rules = documents.rules()
        places = sum(tally.places for tally in self._store.features.tallies().values())
        now = Basis(places, self._inputs(rules), rules[TRAINING_REQUEST[self.kind]])
        if not notes.frozen and self.misled():
            return now
        if notes.frozen or not places:
            return None
        if failure := notes.failure:
            tried = failure.basis
            same = (tried.inputs, tried.request) == (now.inputs, now.request)
            if same and places <= tried.places * failure.growth:
                return None
        if not (model := documents.model(self.kind)):
            return now
        facts = model.facts(ModelFacts)
        if not (trained := facts.basis) or trained.request != now.request:
            return now
        outgrown = trained.inputs != now.inputs or places >= 2 * trained.places
        return now if outgrown and not facts.imported else None

    def misled(self) -> bool:
        model = self._store.documents.model(self.kind)
        return bool(model and self._store.documents.misled(model))

    def _inputs(self, rules: Rules) -> str:
        """What calls for a new model when it changes. A few edited streets do not."""
        of, parts = self._store.documents.of, []
        if self.kind is DocumentKind.LAND_USE_MODEL:
            kinds = DocumentKind.INPUT_LABELS, DocumentKind.STREETS, DocumentKind.BUILDINGS
            layers = {layer.kind for layer in of(*kinds)}
            parts = [rules[MODEL], *sorted(layers), *(d.digest for d in of(DocumentKind.LABELS))]
        return digest_of("/".join(parts).encode())


class Trainer:
    """Trains in the background, so that old results are served until they are replaced."""

    def __init__(
        self, store: Store, bus: Bus, kind: DocumentKind, train: Train, frozen: bool
    ) -> None:
        self._store, self._bus, self._train, self._frozen = store, bus, train, frozen
        self._schedule = Schedule(store, kind)
        self._lock = store.redis.lock(store.keys.trainer(kind), _LOCK_SECONDS, thread_local=False)
        self._thread: threading.Thread | None = None
        self._looked = 0.0
        self._waiting: tuple[float, int] | None = None  # since when, and at what offsets

    def tick(self) -> None:
        if time.monotonic() - self._looked < 0.2:
            return
        self._looked = time.monotonic()
        if self._thread and self._thread.is_alive():
            self._store.redis.expire(self._lock.name, _LOCK_SECONDS)
            return
        if self._schedule.notes().frozen != self._frozen:
            self._schedule.note("frozen", self._frozen)
        if self._store.loading() or not self._schedule.due():
            self._waiting = None
        elif self._ready() and self._lock.acquire(blocking=False):
            self._waiting = None
            self._thread = threading.Thread(target=self._run, name="trainer", daemon=True)
            self._thread.start()

    def first_is_due(self) -> bool:
        return not self._store.documents.of(self._schedule.kind) and bool(self._schedule.due())

    def _ready(self) -> bool:
        """Wait for features to catch up, unless a live feed never lets them."""
        positions = self._store.offsets.read()
        events = Topic.PLACES, Topic.CHECKINS
        written = sum(
            n + 1 for (who, topic, _), n in positions.items() if not who and topic in events
        )
        since, written_then = self._waiting = self._waiting or (self._looked, written)
        if documents_behind(positions):  # one of them may be the very model that seems due
            return False
        fed = written > written_then and self._looked - since > _PATIENCE
        return fed or self._store.features_settled()

    def _run(self) -> None:
        try:
            try:
                if basis := self._schedule.due():
                    with returning_memory():
                        self._attempt(basis)
            finally:
                self._schedule.note("doing", None)
                if self._lock.owned():
                    self._lock.release()
        except KeyboardInterrupt:  # Polars raises Ctrl-C in any thread; the model is still due
            pass
        except TRANSIENT as error:
            log.warning("training will start again: %s", error)

    def _attempt(self, basis: Basis) -> None:
        started = time.time_ns() // 1000  # a model that a user loads meanwhile is the later one
        try:
            if not basis.places:
                raise TooLittleData("the map has no places")
            content, facts = self._train(lambda message: self._schedule.note("doing", message))
        except TRANSIENT:
            raise
        except FAULTS as error:
            expected = isinstance(error, LandpulseError)
            if not expected:
                log.exception("training failed")
            reason = str(error) if expected else f"training raised {type(error).__name__}"
            # A small map tries again with each new place; a large one, when it has grown.
            growth = 1 if expected and basis.places < 5000 else 1.25
            self._schedule.note("failure", Failure(basis, reason, growth))
            if self._schedule.misled():  # no model is better than that one
                self._bus.publish_document(
                    self._schedule.kind, "model", stamp=started, removed=True
                )
        else:
            self._bus.publish_document(
                self._schedule.kind, "model", content, replace(facts, basis=basis), started
            )
            self._schedule.note("failure", None)
