"""The HTTP write routes, other than those for places and check-ins."""

from typing import Annotated, Protocol

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from landpulse_ingest.loading.intake import Intake
from landpulse_ingest.loading.remote import answer
from landpulse_ingest.loading.resending import Resent, resend
from landpulse_ingest.routes import schemas
from landpulse_shared.bus import Bus
from landpulse_shared.errors import InputError
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.store.facts import ModelFacts, PatternFacts
from landpulse_shared.store.rules import ModelKind
from landpulse_shared.web import body_of, gives, json_of, json_reply, takes, writer_only
from landpulse_shared.workers.training import Schedule

__all__ = ["Checks", "write_routes"]

MAX_UPLOAD_BYTES = 512 << 20  # a model, or one batch of `landpulse ingest`
MAX_PATTERN_BYTES = MAX_CHOICE_BYTES = 1 << 20
_FILE = "application/octet-stream"


class Checks(Protocol):
    """Refuses a pattern or model that cannot be used, and else gives what to record about it."""

    def check_pattern(self, content: bytes) -> PatternFacts: ...
    def check_model(self, kind: DocumentKind, content: bytes) -> ModelFacts: ...


def write_routes(store: Store, bus: Bus, intake: Intake, checks: Checks) -> APIRouter:
    guards = [Depends(writer_only), Depends(store.check)]
    router = APIRouter(prefix="/v1", dependencies=guards, tags=["write"])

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
