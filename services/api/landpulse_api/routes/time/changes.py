"""The map's changes as server-sent events.

One poller serves all clients, and none has a queue. A client knows only the sequence it has
seen; one that is slow, or has come back, catches up from there in a single event.
"""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from redis import RedisError
from starlette.types import Receive, Scope, Send

from landpulse_api.queries import limits
from landpulse_api.queries.backend import Backend
from landpulse_api.queries.boxes import Box, BoxQuery, rows_touching, touching
from landpulse_api.routes.replies import Stamp, features
from landpulse_shared.errors import Busy, Unavailable
from landpulse_shared.grid import Cells, cell_names
from landpulse_shared.web import gives
from landpulse_shared.web.problems import problem

__all__ = ["change_routes"]

_POLL_SECONDS, _HEARTBEAT_SECONDS = 0.1, 15
_LATEST = 2**62
_EXAMPLE = (
    'event: cells\nid: 1777636800000000\ndata: {"cells": [], "removed": ["1928_33360"], '
    '"more": false, "bbox": [24.9382, 60.1691, 24.9419, 60.171], "meta": {...}}\n\n'
)


class Update:
    """What has happened since a sequence. Each event is rendered once, for all who want it."""

    def __init__(self, backend: Backend, since: int) -> None:
        backend.store.check()
        self._backend, self.since = backend, since
        self.sequence, self.changed = backend.reader.changed_since(since)
        moved = self.sequence > since
        self._unusual = backend.store.unusual.changed(since, self.sequence) if moved else ([], [])
        self._overview, updated = backend.reader.heading()
        self.stamp = Stamp(self._overview, updated)
        self.figures = {
            name: {"title": function.title, **function.figures._asdict()}
            for name, function in self._overview.functions.items()
        }
        self._events: dict[Box | None, bytes] = {}
        self._lock = threading.Lock()

    @property
    def map_wide(self) -> object:
        """What applies to every cell without changing its record."""
        return self.figures, self._overview.models

    def map_event(self) -> bytes:
        told = {**self.stamp.meta, "figures": self.figures, "meta": self.stamp.meta}
        return self._event("map", told)

    def events(self, box: Box | None) -> bytes:
        with self._lock:
            if box not in self._events:
                cells = self.changed
                if box and len(cells):
                    cells = cells[rows_touching(self._backend.store.grid, cells, box)]
                told = self._event("cells", self._told(cells)) if len(cells) else b""
                self._events[box] = self._unusual_event(box, numbered=not told) + told
            return self._events[box]

    def _unusual_event(self, box: Box | None, numbered: bool) -> bytes:
        events, withdrawn = self._unusual
        events = touching(events, box) if box else events
        told = {"unusual": events, "withdrawn": withdrawn, "meta": self.stamp.meta}
        return self._event("unusual", told, numbered) if events or withdrawn else b""

    def _told(self, cells: Cells) -> dict[str, Any]:
        store, more = self._backend.store, len(cells) > limits.MAX_CHANGES
        listed = cells[:0] if more else cells
        found = self._backend.reader.flat(listed, self._overview)
        # The ends of each column are enough to bound them all.
        breaks = np.flatnonzero(np.diff(store.grid.centres(cells)[0]))
        corners = store.grid.rings(cells[np.r_[0, breaks, breaks + 1, -1]]).reshape(-1, 2)
        return {
            "cells": features(store, found),
            "removed": cell_names(np.setdiff1d(listed, found["cell"])).to_list(),
            "more": more,
            "bbox": [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()],
            "meta": self.stamp.meta,
        }

    def _event(self, name: str, told: dict[str, Any], numbered: bool = True) -> bytes:
        number = b"id: %d\n" % self.sequence if numbered else b""
        return b"event: %b\n%bdata: %b\n\n" % (name.encode(), number, msgspec.json.encode(told))


class Poller:
    """Looks for changes while anyone listens, and wakes them all when it finds some."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.clients = backend, 0
        self.latest: Update | None = None  # none while nothing polls
        self.news = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self, update: Update, stopping: threading.Event) -> None:
        if self.latest is None:
            self.latest = update
            self._task = asyncio.create_task(self._poll(update, stopping))

    async def _poll(self, last: Update, stopping: threading.Event) -> None:
        try:
            with suppress(RedisError, Unavailable):  # clients come back, and are told why
                while self.clients and not stopping.is_set():
                    update = await run_in_threadpool(Update, self._backend, last.sequence)
                    if (update.sequence, update.map_wide) != (last.sequence, last.map_wide):
                        self._announce(last := update)
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            self._announce(None)

    def _announce(self, update: Update | None) -> None:
        self.latest, waited, self.news = update, self.news, asyncio.Event()
        waited.set()

    async def events(self, update: Update, box: Box | None) -> AsyncIterator[bytes]:
        map_wide = None
        yield b"retry: 1000\n\n"
        with suppress(RedisError, Unavailable):
            while True:
                news = self.news
                # Cells first: a client that has an event's id must have all that came before it.
                if event := await run_in_threadpool(update.events, box):
                    yield event
                if map_wide != update.map_wide:
                    map_wide = update.map_wide
                    yield update.map_event()
                while self.latest and not _is_news(self.latest, update, news):
                    try:
                        await asyncio.wait_for(news.wait(), _HEARTBEAT_SECONDS)
                    except TimeoutError:
                        yield b": heartbeat\n\n"
                if not (latest := self.latest):
                    return
                if latest.since != update.sequence:
                    latest = await run_in_threadpool(Update, self._backend, update.sequence)
                update = latest


def _is_news(latest: Update, seen: Update, news: asyncio.Event) -> bool:
    later = latest.sequence - seen.sequence
    return news.is_set() or later > 0 or (later == 0 and latest.map_wide != seen.map_wide)


class Stream(StreamingResponse):
    """Holds one of the places for stream clients for as long as it is being sent."""

    media_type = "text/event-stream"

    def __init__(self, poller: Poller, first: Update, box: Box | None) -> None:
        headers = {**first.stamp.headers, "x-accel-buffering": "no"}
        super().__init__(poller.events(first, box), headers=headers)
        self._poller, self._first = poller, first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._poller.clients >= limits.MAX_STREAMS:
            full = Busy(f"{limits.MAX_STREAMS} clients are listening, which is the limit")
            await _come_back(Request(scope), full)(scope, receive, send)
            return
        self._poller.clients += 1
        try:
            self._poller.start(self._first, scope["app"].state.stopping)
            await super().__call__(scope, receive, send)
        finally:
            self._poller.clients -= 1


def _come_back(request: Request, error: Exception) -> Response:
    """A standard `EventSource` gives up for good on any status but 200, so it gets an event."""
    refusal = problem(error)
    if Stream.media_type not in request.headers.get("accept", ""):
        return refusal
    wait = int(refusal.headers["retry-after"]) * 1000
    event = b"retry: %d\nevent: unavailable\ndata: %b\n\n" % (wait, bytes(refusal.body))
    return Response(event, headers={"cache-control": "no-store"}, media_type=Stream.media_type)


def change_routes(backend: Backend) -> APIRouter:
    router, poller = APIRouter(tags=["cells"]), Poller(backend)

    @router.get("/v1/changes", responses=gives(str, _EXAMPLE, Stream.media_type))
    def changes(
        request: Request,
        box: BoxQuery,
        last_event_id: Annotated[
            int | None, Header(ge=0, lt=2**53, description="Carry on after this event.")
        ] = None,
    ) -> Response:
        """Server-sent events, without end.

        `cells` has the changed `cells` as Features and the ids of those `removed`. If there are
        too many to list, `more` is true: fetch what lies in its `bbox`. `map` comes first, and
        whenever the models, functions or map-wide figures change, which alters every cell.
        `unusual` has new or corrected `unusual` activity, and the ids of events `withdrawn`.
        A client that accepts `text/event-stream` gets `unavailable` in place of a 429 or 503.
        """
        try:
            first = Update(backend, _LATEST if last_event_id is None else last_event_id)
        except (RedisError, Unavailable) as error:
            return _come_back(request, error)
        return Stream(poller, first, box)

    return router
