"""Errors as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import msgspec
import redis
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from landpulse_shared import errors
from landpulse_shared.health import Health
from landpulse_shared.web.openapi import gives

__all__ = ["PROBLEMS", "Forbidden", "Unauthorised", "add_problems", "problem"]

_MEDIA = "application/problem+json"
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")


class Unauthorised(errors.LandpulseError):
    """A token is needed, and none that is known came."""


class Forbidden(errors.LandpulseError):
    """The request is understood, and not allowed."""


class ProblemDetails(msgspec.Struct):
    """An error, as RFC 9457 lays it out. `detail` is written for people."""

    type: str
    title: str
    status: int
    detail: str


# An exception's nearest class gives its status and, unless its own message is for users, its words.
_REPLIES: dict[type[BaseException], tuple[int, str | None]] = {
    errors.LandpulseError: (400, None),
    ClientDisconnect: (400, "the body was cut short"),
    Unauthorised: (401, None),
    Forbidden: (403, None),
    errors.NotFound: (404, None),
    errors.Conflict: (409, None),
    errors.TooLittleData: (409, None),
    errors.TooLarge: (413, None),
    errors.Busy: (429, None),
    BaseException: (500, "Landpulse failed on this request; its log has the cause"),
    errors.Unavailable: (503, None),
    redis.RedisError: (503, "Redis is out of reach, or is refusing commands"),
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}
_EXAMPLE = ProblemDetails("about:blank", "Not Found", 404, "the map has no such function")
PROBLEMS = {
    **gives(ProblemDetails, _EXAMPLE, _MEDIA, "4XX", "Refused. After a 429, heed Retry-After."),
    **gives(ProblemDetails, None, _MEDIA, "503", "Redis is out of reach or has lost the map."),
}


def problem(error: BaseException) -> Response:
    headers: Mapping[str, str] = {}
    if isinstance(error, RequestValidationError):
        # Only where and why: the input itself may be a user id.
        status, detail = 422, "; ".join(_fault(fault) for fault in error.errors()[:10])
    elif isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers or {}
    else:
        status, words = next(_REPLIES[kind] for kind in type(error).__mro__ if kind in _REPLIES)
        detail = words or str(error)
    body = ProblemDetails("about:blank", HTTPStatus(status).phrase, status, detail)
    headers = {**_HEADERS.get(status, {}), **headers}
    return Response(msgspec.json.encode(body), status, headers, _MEDIA)


def add_problems(app: FastAPI, health: Health) -> None:
    """The errors that are expected. `Middleware` logs and answers any other."""

    async def handle(request: Request, error: Exception) -> Response:
        if isinstance(error, redis.RedisError) and (cause := health.cause("redis")):
            error = errors.Unavailable(cause)
        reply = problem(error)
        if reply.status_code == 405:  # the router names the methods of one route only
            reply.headers["allow"] = ", ".join(m for m in _METHODS if _takes(app, request, m))
        return reply

    for kind in (*_REPLIES, RequestValidationError, HTTPException):
        if issubclass(kind, Exception):
            app.add_exception_handler(kind, handle)


def _takes(app: FastAPI, request: Request, method: str) -> bool:
    scope = {**request.scope, "method": method}
    return any(route.matches(scope)[0] is Match.FULL for route in app.routes)


def _fault(fault: Mapping[str, Any]) -> str:
    return f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}"
