"""The routes that take things back."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from landpulse_ingest.loading.intake import Intake
from landpulse_ingest.records.limits import MAX_BODY_BYTES
from landpulse_ingest.routes import schemas
from landpulse_ingest.state.loads import LoadEntry
from landpulse_shared.errors import NotFound
from landpulse_shared.store import DocumentKind, Store
from landpulse_shared.web import body_of, gives, json_of, json_reply, takes, writer_only

__all__ = ["withdrawal_routes"]


def withdrawal_routes(store: Store, intake: Intake) -> APIRouter:
    guards = [Depends(writer_only), Depends(store.check)]
    router = APIRouter(prefix="/v1", dependencies=guards, tags=["write"])

    @router.get("/loads", responses=gives(list[LoadEntry]))
    def loads() -> Response:
        """What has been loaded, oldest first."""
        return json_reply(intake.loads.entries())

    @router.delete("/loads/{load}", responses=gives(LoadEntry))
    def undo(load: Annotated[str, Path(max_length=20)]) -> Response:
        """Take back a load, by its `id` or as `last`. `/v1/status` follows the work."""
        return json_reply(intake.loads.undo(load))

    @router.post(
        "/forget", status_code=202, openapi_extra=takes(schemas.Visitors, {"user_ids": []})
    )
    async def forget(request: Request) -> None:
        """Erase some visitors for good. `erasing` in `/v1/status` follows the work."""
        users = json_of(await body_of(request, MAX_BODY_BYTES), schemas.Visitors).user_ids
        await run_in_threadpool(intake.forget, list(map(str, users)))

    @router.delete("/patterns/{name}", status_code=202)
    def remove_pattern(name: Annotated[str, Path(max_length=64)]) -> None:
        """Remove a pattern that was added. A built-in one that it replaced comes back."""
        if not intake.loads.remove(DocumentKind.PATTERN, name):
            raise NotFound(f"no pattern named {name!r} has been added to this map")

    @router.delete("/labels", status_code=202)
    def remove_labels() -> None:
        """Remove the labels that `--labels` gave."""
        if not intake.loads.remove(DocumentKind.LABELS):
            raise NotFound("this map has no labels from --labels; `landpulse undo` removes others")

    return router
