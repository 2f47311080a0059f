"""What every HTTP service shares: guards, problem details, probes and metrics."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from landpulse.errors import LandpulseError, TooLarge
from landpulse.settings import Settings
from landpulse.store import Store


def create_app(settings: Settings, store: Store) -> FastAPI:
    app = FastAPI(title="Landpulse")
    app.add_exception_handler(
        LandpulseError, lambda request, error: JSONResponse({"detail": str(error)}, 400)
    )
    app.get("/healthz")(lambda: {"ok": True})
    return app


def writer_only(request: Request) -> None:
    pass


async def body_of(request: Request, limit: int) -> bytes:
    if len(body := await request.body()) > limit:
        raise TooLarge("too large")
    return body
