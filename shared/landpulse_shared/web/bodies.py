"""Request bodies, read up to a limit, and JSON replies."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from fastapi import Request, Response

from landpulse_shared.errors import InputError, TooLarge

__all__ = ["body_of", "json_of", "json_reply"]

T = TypeVar("T")


async def body_of(request: Request, limit: int) -> bytes:
    """The body, refused unread if it says it is over `limit` bytes, or as soon as it is."""
    size, parts = 0, []
    if int(request.headers.get("content-length") or 0) <= limit:
        async for part in request.stream():
            if (size := size + len(part)) > limit:
                break
            parts.append(part)
        else:
            return b"".join(parts)
    raise TooLarge(f"the body is larger than {limit >> 20} MB, the limit of this route")


def json_of(body: bytes, shape: type[T]) -> T:
    """A JSON body as `shape`. The error says where it differs, and repeats nothing of it."""
    try:
        return msgspec.json.decode(body.decode("utf-8-sig"), type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        why = str(error) if isinstance(error, msgspec.DecodeError) else "it is not readable JSON"
        if why.startswith("Invalid"):  # goes on to quote the value
            why = "Invalid value" + "".join(why.rpartition(" - at ")[1:] * (" - at " in why))
        raise InputError(f"the body does not fit this route: {why}") from None


def json_reply(value: Any, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), headers=headers, media_type="application/json")
