"""`POST /v1/places` and `/v1/checkins`. Small requests that wait together share one batch."""

import asyncio
import re
import time
from contextlib import nullcontext
from typing import Annotated, Any, NamedTuple

import msgspec
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from redis import RedisError
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from landpulse_ingest.formats.json_bodies import EventKind
from landpulse_ingest.loading.bodies import accept_requests
from landpulse_ingest.loading.intake import Intake, Receipt
from landpulse_ingest.records.limits import MAX_BODY_BYTES
from landpulse_ingest.routes import schemas
from landpulse_shared.bus.worker import FAULTS
from landpulse_shared.errors import Busy
from landpulse_shared.sources import OWN
from landpulse_shared.store import TRANSIENT
from landpulse_shared.web import body_of, gives, json_reply, writer_only
from landpulse_shared.workers.urgency import hurrying

__all__ = ["add_post_routes"]

_SMALL = 32 << 10  # bytes. A larger body is a batch already, and would keep the others waiting.
_MOST = 1000  # requests in one batch
_GATHERING = 4  # milliseconds for which a batch waits for the clients that were just answered
_CROWD = 8  # requests in a batch, from which the process's background work gives way to them
_SHARED = (*TRANSIENT, Busy)  # failures that say nothing about any one request
_PLAIN_QUERY = re.compile(rb"(?:source=([\w.-]{1,200}))?")
_Source = Annotated[str, Query(min_length=1, max_length=200, description="Whose ids these are.")]


class _Post(NamedTuple):
    body: bytes
    arrived: int  # microseconds


class _Batcher:
    """One batch of a kind and source is under way at a time. What comes meanwhile is the next."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._waiting: dict[tuple[EventKind, str], list[tuple[_Post, asyncio.Future[Any]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # the loop holds them only weakly

    async def take(self, kind: EventKind, source: str, request: Request) -> Response:
        arrived = time.time_ns() // 1000
        await run_in_threadpool(self._intake.check_room)  # before the body takes any memory
        post = _Post(await body_of(request, MAX_BODY_BYTES), arrived)
        if len(post.body) > _SMALL:
            (answer,) = await run_in_threadpool(self._answers, kind, source, [post])
        else:
            answer = await self.queued(kind, source, post)
        if isinstance(answer, BaseException):
            raise answer
        return json_reply(answer)

    def queued(self, kind: EventKind, source: str, post: _Post) -> asyncio.Future[Any]:
        """Its receipt or exception."""
        if (kind, source) not in self._waiting:
            self._waiting[kind, source] = []
            self._tasks.add(task := asyncio.create_task(self._drain(kind, source)))
            task.add_done_callback(self._tasks.discard)
        answer = asyncio.get_running_loop().create_future()
        self._waiting[kind, source].append((post, answer))
        return answer

    async def _drain(self, kind: EventKind, source: str) -> None:
        waiting = self._waiting[kind, source]
        try:
            while waiting:
                posts, futures = zip(*waiting[:_MOST], strict=True)
                del waiting[:_MOST]
                with hurrying() if len(posts) >= _CROWD else nullcontext():
                    answers = await run_in_threadpool(self._answers, kind, source, list(posts))
                for future, answer in zip(futures, answers, strict=True):
                    if not future.cancelled():
                        future.set_result(answer)
                # Busy clients come straight back. Unawaited, they would split into two batches.
                clients = len(posts) + len(waiting)
                for _ in range(_GATHERING):
                    if clients > 1 and len(waiting) < clients:
                        await asyncio.sleep(0.001)
        finally:
            del self._waiting[kind, source]

    def _answers(self, kind: EventKind, source: str, posts: list[_Post]) -> list[Any]:
        """A receipt or an exception for each. One that raises fails alone."""
        try:
            self._intake.check_room()
            return accept_requests(self._intake, kind, source, *zip(*posts, strict=True))
        except FAULTS as error:
            if len(posts) == 1 or isinstance(error, _SHARED):
                return [error] * len(posts)
        halves = posts[: len(posts) // 2], posts[len(posts) // 2 :]
        return [answer for half in halves for answer in self._answers(kind, source, half)]


class _Shortcut:
    """FastAPI's routing and validation cost more than storing a check-in does. So a small post with
    a plainly written query, once past the guards, goes straight to its batch."""

    def __init__(self, app: ASGIApp, batcher: _Batcher, routes: dict[str, Any]) -> None:
        self._app, self._batcher, self._routes = app, batcher, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope.get("method") == "POST" and self._routes.get(scope["path"])
        if not (found and (plain := _PLAIN_QUERY.fullmatch(scope["query_string"]))):
            return await self._app(scope, receive, send)
        headers, arrived = dict(scope["headers"]), time.time_ns() // 1000
        size = int(headers.get(b"content-length") or 0)
        if not 0 < size <= min(_SMALL, MAX_BODY_BYTES) or b"transfer-encoding" in headers:
            return await self._app(scope, receive, send)
        kind, scope["route"] = found
        scope["app"].state.guards.admit_writer(headers)
        body = b""
        while len(body) < size:
            if (part := await receive())["type"] == "http.disconnect":
                return None
            body += part["body"]
        source = plain[1].decode() if plain[1] else OWN
        answer = await self._batcher.queued(kind, source, _Post(body, arrived))
        if isinstance(answer, Receipt):
            body = msgspec.json.encode(answer)
            sent = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": 200, "headers": sent})
            return await send({"type": "http.response.body", "body": body})
        if not isinstance(answer, RedisError):
            raise answer
        # The app's handler knows why Redis is away.
        reply = await scope["app"].exception_handlers[RedisError](Request(scope), answer)
        return await reply(scope, receive, send)


def add_post_routes(app: FastAPI, intake: Intake) -> None:
    batcher, routes = _Batcher(intake), {}

    async def post_places(request: Request, source: _Source = OWN) -> Response:
        """Open, move, change or close places: a JSON array, one object, or NDJSON.

        The answer comes once the accepted ones are durable.
        """
        return await batcher.take("places", source, request)

    async def post_checkins(request: Request, source: _Source = OWN) -> Response:
        """Add check-ins, sent like places. Sending one twice counts it once."""
        return await batcher.take("checkins", source, request)

    for kind, endpoint, body in (
        ("places", post_places, schemas.PLACES),
        ("checkins", post_checkins, schemas.CHECKINS),
    ):
        path = f"/v1/{kind}"
        app.post(
            path,
            dependencies=[Depends(writer_only)],
            responses=gives(Receipt, schemas.RECEIPT_EXAMPLE),
            openapi_extra=body,
            tags=["write"],
        )(endpoint)
        routes[path] = kind, app.routes[-1]
    app.user_middleware.append(Middleware(_Shortcut, batcher=batcher, routes=routes))  # innermost
