"""The HTTP write routes."""

import time
from typing import Annotated, Literal, Protocol

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from landpulse_ingest.formats.json_bodies import parse_records
from landpulse_ingest.loading.events import Origin
from landpulse_ingest.loading.intake import Intake, Receipt
from landpulse_ingest.loading.listings import prefixed
from landpulse_ingest.loading.remote import answer
from landpulse_ingest.loading.resending import Resent, resend
from landpulse_ingest.records.limits import MAX_BODY_BYTES
from landpulse_ingest.routes import schemas
from landpulse_shared.bus import Bus
from landpulse_shared.errors import InputError
from landpulse_shared.sources import OWN
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.documents import digest_of
from landpulse_shared.store.facts import ModelFacts, PatternFacts
from landpulse_shared.store.rules import ModelKind
from landpulse_shared.web import body_of, gives, json_of, json_reply, takes, writer_only
from landpulse_shared.workers.training import Schedule

__all__ = ["Checks", "write_routes"]

MAX_UPLOAD_BYTES = 512 << 20  # a model, or one batch of `landpulse ingest`
MAX_PATTERN_BYTES = MAX_CHOICE_BYTES = 1 << 20
_FILE = "application/octet-stream"
_Source = Annotated[str, Query(min_length=1, max_length=200, description="Whose ids these are.")]


class Checks(Protocol):
    """Refuses a pattern or model that cannot be used, and else gives what to record about it."""

    def check_pattern(self, content: bytes) -> PatternFacts: ...
    def check_model(self, kind: DocumentKind, content: bytes) -> ModelFacts: ...


def write_routes(store: Store, bus: Bus, intake: Intake, checks: Checks) -> APIRouter:
    guards = [Depends(writer_only), Depends(store.check)]
    router = APIRouter(prefix="/v1", dependencies=guards, tags=["write"])
    receipt = gives(Receipt, schemas.RECEIPT_EXAMPLE)

    async def take(kind: Literal["places", "checkins"], source: str, request: Request) -> Response:
        arrived = time.time_ns() // 1000
        await run_in_threadpool(intake.check_room)
        body = await body_of(request, MAX_BODY_BYTES)

        def accept() -> Receipt:
            batch = prefixed(parse_records(kind, body), intake.id_prefix(source))
            digest = digest_of(body) if len(batch.rejected) else ""
            return intake.accept(batch, Origin("http", arrived, source, digest=digest)).receipt()

        return json_reply(await run_in_threadpool(accept))

    @router.post("/places", responses=receipt, openapi_extra=schemas.PLACES)
    async def post_places(request: Request, source: _Source = OWN) -> Response:
        """Open, move, change or close places: a JSON array, one object, or NDJSON.

        The answer comes once the accepted ones are durable.
        """
        return await take("places", source, request)

    @router.post("/checkins", responses=receipt, openapi_extra=schemas.CHECKINS)
    async def post_checkins(request: Request, source: _Source = OWN) -> Response:
        """Add check-ins, sent like places. Sending one twice counts it once."""
        return await take("checkins", source, request)

    @router.post("/load", include_in_schema=False)
    async def load(request: Request) -> Response:
        body = await body_of(request, MAX_UPLOAD_BYTES)
        return json_reply(await run_in_threadpool(answer, intake, body))

    @router.post("/train", status_code=202)
    def train(models: Annotated[list[ModelKind], Query()] = ["land_use", "topics"]) -> None:  # noqa: B006
        """Train again. `/v1/status` follows the work."""
        for kind in models:
            Schedule(store, DocumentKind(kind)).request(bus)

    @router.put("/patterns/{name}", status_code=202, openapi_extra=takes(str, media=["text/plain"]))
    async def put_pattern(name: Annotated[str, Path(max_length=64)], request: Request) -> None:
        """Add or replace a function. The body is the text of its pattern file."""
        body = await body_of(request, MAX_PATTERN_BYTES)
        facts = await run_in_threadpool(checks.check_pattern, body)
        if facts.name != name:
            raise InputError(f"the pattern is named {facts.name!r}, not {name!r}")
        await run_in_threadpool(bus.publish_document, DocumentKind.PATTERN, name, body, facts)

    @router.put("/models/{kind}", status_code=202, openapi_extra=takes(bytes, media=[_FILE]))
    async def put_model(kind: ModelKind, request: Request) -> None:
        """Serve a saved model. Only `/v1/train` replaces it."""
        body = await body_of(request, MAX_UPLOAD_BYTES)
        facts = await run_in_threadpool(checks.check_model, DocumentKind(kind), body)
        await run_in_threadpool(Schedule(store, DocumentKind(kind)).adopt, bus, body, facts)

    @router.get("/models/{kind}", responses=gives(bytes, media=_FILE))
    def get_model(kind: ModelKind) -> Response:
        """The current model, as a file."""
        return Response(Schedule(store, DocumentKind(kind)).saved(), media_type=_FILE)

    @router.get("/dead-letters", responses=gives(list[schemas.DeadLetter]))
    def dead_letters(
        limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
        offset: Annotated[int, Query(ge=0, le=1_000_000)] = 0,
    ) -> Response:
        """Records that could not be applied, newest first."""
        return json_reply(list(map(schemas.DeadLetter.of, store.letters.newest(limit, offset))))

    @router.post(
        "/dead-letters/resend", responses=gives(Resent), openapi_extra=takes(schemas.Chosen, {})
    )
    async def resend_letters(request: Request) -> Response:
        """Send dead letters again: those with the given ids, or all."""
        ids = json_of(await body_of(request, MAX_CHOICE_BYTES), schemas.Chosen).ids

        def send() -> Resent:
            letters = store.letters.newest() if ids is None else store.letters.get(ids)
            return resend(letters, store, bus, intake)

        return json_reply(await run_in_threadpool(send))

    return router
