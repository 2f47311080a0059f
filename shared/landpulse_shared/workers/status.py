"""A map's totals, and whether it has caught up with everything it accepted."""

import time
from typing import Any

import msgspec
from msgspec.structs import replace

from landpulse_shared.errors import Unavailable
from landpulse_shared.store import LOST, Store
from landpulse_shared.store.due import QUEUES
from landpulse_shared.store.features import Tally, up_to_date
from landpulse_shared.store.offsets import documents_behind, lag
from landpulse_shared.store.rules import SIMULATED, WINDOW
from landpulse_shared.workers.training import MODELS, Schedule

__all__ = ["ModelStatus", "Status", "read_status"]


class ModelStatus(msgspec.Struct):
    version: str | None
    trained: float | None  # seconds since 1970
    about: dict[str, Any]  # `LandUseFacts` or `TopicFacts`
    due: bool
    frozen: bool
    doing: str | None  # the training step under way
    problem: str | None  # why the last attempt gave no model


class Status(msgspec.Struct):
    map_id: str
    places: int
    checkins: int
    unplaced: int
    rejected: int
    dead_letters: int
    settled: bool
    loading: bool
    erasing: bool  # Redis or its files may still hold an erased visitor's check-ins
    lag: dict[str, int]  # messages, by service
    waiting: dict[str, int]  # cells by queue, and partitions whose features are unwritten
    silent_for: dict[str, float]  # seconds since a worker of each service last ran
    last_event: float | None  # when it was accepted, in seconds since 1970
    newest_checkin: int | None
    window: int | None  # seconds
    models: dict[str, ModelStatus]
    grid: dict[str, Any] | None
    timezone: str | None
    simulated: bool  # the check-ins are the demo's
    attribution: list[str]
    notes: dict[str, str]  # by function: why its regions are missing, or say little


def read_status(store: Store) -> Status:
    keys, partitions = store.keys, range(store.partitions)
    # A document on its way may call for a model or be the one that was due, so this is first.
    awaited = documents_behind(store.offsets.read())
    with store.documents.pinned():
        before = store.documents.revision(), store.features.tallies()
        rules, erasures = store.documents.rules(), store.erasures()
        models = {
            str(kind): _model_status(store, Schedule(store, kind), awaited) for kind in MODELS
        }
    # One transaction, because work is only ever handed on, never absent from every counter.
    with store.redis.pipeline() as pipe:
        pipe.exists(keys.loading).get(keys.revision).get(keys.rejected).zcard(keys.letter_order)
        pipe.hgetall(store.offsets_key).hgetall(keys.tallies).hgetall(keys.heartbeats)
        pipe.get(keys.purged).exists(*map(keys.relinked, partitions))
        for queue in QUEUES:
            for partition in partitions:
                pipe.zcard(keys.due(queue, partition)).exists(keys.claim(queue, partition))
        loading, revision, rejected, letters, offsets, stored, beats, *rest = pipe.execute()
    purged, relinked, *due = rest
    erasing = (purged or b"").decode() != erasures
    if not store.exists():
        raise Unavailable(LOST)
    revision, by_partition = (revision or b"").decode(), store.features.parse_tallies(stored)
    tallies = [by_partition.get(partition, Tally()) for partition in partitions]
    behind = lag(store.offsets.parse(offsets))
    span = 2 * len(partitions)
    waiting = {queue: sum(due[i * span : (i + 1) * span]) for i, queue in enumerate(QUEUES)}
    waiting["features"] = sum(tally.owing for tally in tallies) + relinked
    unfinished = (
        erasing,
        loading,
        before != (revision, by_partition),  # the models' standing may be out of date
        *behind.values(),
        *waiting.values(),
        not up_to_date(tallies, revision, rules[WINDOW]),
        *(model.due for model in models.values()),
    )
    return Status(
        map_id=store.identity.map_id,
        places=sum(tally.places for tally in tallies),
        checkins=sum(tally.checkins for tally in tallies),
        unplaced=sum(tally.unplaced for tally in tallies),
        rejected=int(rejected or 0),
        dead_letters=letters,
        settled=not any(unfinished),
        loading=bool(loading),
        erasing=erasing,
        lag=behind,
        waiting=waiting,
        silent_for={k.decode(): round(time.time() - float(at), 1) for k, at in beats.items()},
        last_event=max(tally.accepted for tally in tallies) or None,
        newest_checkin=max(tally.newest for tally in tallies) or None,
        window=rules[WINDOW],
        models=models,
        grid={"crs": store.grid.crs, "cell_size": store.grid.size} if store.has_grid() else None,
        timezone=store.timezone(),
        simulated=rules[SIMULATED],
        attribution=rules.attribution(),
        notes=msgspec.json.decode(store.redis.hget(keys.map, "notes") or b"{}"),
    )


def _model_status(store: Store, schedule: Schedule, awaited: bool) -> ModelStatus:
    due = awaited or schedule.due() is not None
    notes = schedule.notes()
    model = store.documents.model(schedule.kind)
    return ModelStatus(
        version=model.digest if model else None,
        trained=model.stamp / 1e6 if model else None,
        about=msgspec.to_builtins(replace(model.facts(MODELS[model.kind]), basis=None))
        if model
        else {},
        due=due,
        frozen=notes.frozen,
        doing=notes.doing if due else None,
        problem=notes.failure.reason if notes.failure else None,
    )
