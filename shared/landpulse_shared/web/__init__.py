"""What every HTTP service shares: guards, problem details, probes, metrics and its own manual."""

import threading
from importlib.metadata import version

from fastapi import Depends, FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware

from landpulse_shared.settings import Settings
from landpulse_shared.store import Store
from landpulse_shared.web.bodies import body_of, json_of, json_reply
from landpulse_shared.web.guards import Guards, writer_only
from landpulse_shared.web.middleware import Middleware
from landpulse_shared.web.openapi import add_manual, gives, takes
from landpulse_shared.web.problems import PROBLEMS, add_problems
from landpulse_shared.web.queries import known_parameters

__all__ = ["body_of", "create_app", "gives", "json_of", "json_reply", "takes", "writer_only"]

_HEALTHY = {"ok": True}


def create_app(settings: Settings, store: Store) -> FastAPI:
    """An app with probes and metrics, for a service to add its routes to.

    Collectors registered with `app.state.metrics` join `/metrics`. A server sets
    `app.state.stopping` as it begins to shut down, which ends the replies that never would.
    """
    app = FastAPI(
        title="Landpulse",
        summary="A live map of what each part of a city is used for.",
        version=version("landpulse"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Looking for OpenTelemetry takes a quarter of a quick request's time. We have /metrics.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        responses=PROBLEMS,
        dependencies=[Depends(known_parameters)],
        generate_unique_id_function=lambda route: route.name,
    )
    guards = app.state.guards = Guards(settings)
    app.state.metrics, app.state.stopping = CollectorRegistry(), threading.Event()
    add_problems(app, store.health)
    add_manual(app)
    app.add_middleware(Middleware, guards=guards)
    if not guards.local:  # on loopback, compressing takes longer than sending
        app.add_middleware(GZipMiddleware, minimum_size=4000, compresslevel=1)
    if guards.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=sorted(guards.origins),
            allow_methods=["GET", "POST", "PUT", "DELETE"],
            allow_headers=["Authorization", "If-None-Match", "Last-Event-ID"],
            expose_headers=["ETag", "Retry-After", "Landpulse-Models", "Landpulse-Updated"],
        )

    @app.get("/healthz", tags=["operations"], responses=gives(dict[str, bool], _HEALTHY))
    async def healthz() -> Response:
        """The process is alive."""
        return json_reply(_HEALTHY)

    @app.get("/readyz", tags=["operations"], responses=gives(dict[str, bool], _HEALTHY))
    def readyz() -> Response:
        """Redis holds the map, and the process can apply what it is sent. A 503 says why not."""
        store.health.check()
        store.check()
        return json_reply(_HEALTHY)

    @app.get("/metrics", tags=["operations"], responses=gives(str, media="text/plain"))
    def metrics() -> Response:
        """Prometheus metrics."""
        text = generate_latest(REGISTRY) + generate_latest(app.state.metrics)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    return app
