"""How a feed introduces itself to a server, and to which server it shows its keys."""

import re
from collections.abc import Mapping
from importlib.metadata import version

import httpx

from landpulse_shared.errors import InputError

__all__ = ["client_for"]


def client_for(url: str, headers: Mapping[str, str]) -> httpx.Client:
    """A client that sends `headers` to the server of `url`, and to none that it redirects to."""
    for name, value in headers.items():
        # The value is left out of the message, as it is usually a key.
        if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch(r"[ -~]*", value)):
            raise InputError("a header is `Name: value`, in printable ASCII on one line")
    try:
        own = httpx.URL(url)
    except httpx.InvalidURL:
        raise InputError("--poll takes an http(s) URL, and this one is malformed") from None

    def introduce(request: httpx.Request) -> None:
        for name in headers:
            request.headers.pop(name, None)
        request.headers["User-Agent"] = f"landpulse/{version('landpulse')}"
        if (request.url.scheme, request.url.netloc) == (own.scheme, own.netloc):
            request.headers.update({name: value.strip() for name, value in headers.items()})

    return httpx.Client(follow_redirects=True, timeout=60, event_hooks={"request": [introduce]})
