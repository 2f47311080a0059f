"""A filter that a route does not know is refused: ignored, it would give a wrong answer."""

from collections.abc import Iterator
from typing import Any

from fastapi import Request

from landpulse_shared.errors import InputError

__all__ = ["known_parameters"]


async def known_parameters(request: Request) -> None:
    """A dependency. Names that start with `_` are left to clients, to get past a cache."""
    if not (request.scope["query_string"] and request.scope["path"].startswith("/v1/")):
        return
    known = set(_names(request.scope["route"].dependant))
    for name in request.query_params:
        if name not in known and not name.startswith("_"):
            takes = ", ".join(sorted(known)) or "none"
            raise InputError(f"this route has no parameter {name[:80]!r}; it takes {takes}")


def _names(dependant: Any) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _names(inner)
