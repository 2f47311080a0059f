"""The one middleware that every request passes: it is guarded, timed, and always answered."""

import logging
import time
from functools import cache

from polars.exceptions import PanicException
from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from landpulse_shared.errors import LandpulseError
from landpulse_shared.web.guards import Guards
from landpulse_shared.web.problems import problem

__all__ = ["Middleware"]

log = logging.getLogger(__name__)

REQUEST_SECONDS = Histogram(
    "landpulse_request_seconds",
    "From a request to the start of its reply",
    ["operation", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
_timer = cache(REQUEST_SECONDS.labels)
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Middleware:
    def __init__(self, app: ASGIApp, guards: Guards) -> None:
        self._app, self._guards = app, guards

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, answered = time.perf_counter(), False

        async def timed(message: Message) -> None:
            nonlocal answered
            if not answered:
                answered = True
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
                _timer(_operation(scope), message["status"]).observe(time.perf_counter() - began)
            await send(message)

        try:
            self._guards.admit(scope["method"], scope["path"], dict(scope["headers"]))
            await self._app(scope, receive, timed)
        except (Exception, PanicException) as error:
            if answered:
                raise
            if not isinstance(error, LandpulseError):
                log.exception("%s failed", _operation(scope))
            await problem(error)(scope, receive, timed)
        return None


def _operation(scope: Scope) -> str:
    """The route's name, never the URL, which anyone can vary without end."""
    return getattr(scope.get("route"), "name", None) or "other"
