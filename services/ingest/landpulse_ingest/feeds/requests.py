"""A feed's requests: how it names itself, who is shown its keys, and when it asks again."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any

import httpx
import tenacity

from landpulse_ingest.formats.sources import public_url, user_agent
from landpulse_ingest.records.limits import MAX_BODY_BYTES
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["Fetcher", "Refused", "client_for"]

log = logging.getLogger(__name__)

_LONGEST_BACK_OFF, _LONGEST_RETRY_AFTER = 300, 86_400
_TRANSIENT = (408, 425, 429)
# What a server that has had too much says, and the pause that Overpass asks for after it.
_OVERLOADED, _OVERLOAD_PAUSE = (429, 504), 30


class Refused(InputError):
    """The server answered, and asking again will not help."""


class _Trouble(Exception):
    """Asking again may help, after at least `asked` seconds."""

    def __init__(self, why: str, asked: float = 0, overloaded: bool = False) -> None:
        super().__init__(why)
        self.asked, self.overloaded = asked, overloaded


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

    agent = user_agent()

    def introduce(request: httpx.Request) -> None:
        for name in headers:
            request.headers.pop(name, None)
        request.headers.update(agent)
        if (request.url.scheme, request.url.netloc) == (own.scheme, own.netloc):
            request.headers.update({name: value.strip() for name, value in headers.items()})

    return httpx.Client(follow_redirects=True, timeout=60, event_hooks={"request": [introduce]})


@dataclass
class Fetcher:
    client: httpx.Client
    stop: Event
    every: float  # seconds between the feed's rounds

    def fetch(self, url: str, etag: str | None) -> tuple[httpx.Response, bytes] | None:
        """A reply and its body, however many attempts that takes. None if stopped first."""

        def wait(attempt: Any) -> float:
            trouble = attempt.outcome.exception()
            first = _OVERLOAD_PAUSE if trouble.overloaded else min(self.every, 1)
            back_off = tenacity.wait_exponential_jitter(first, _LONGEST_BACK_OFF, jitter=first / 4)
            seconds = max(trouble.asked, back_off(attempt))
            log.warning("%s: %s; trying again in %.0f s", public_url(url), trouble, seconds)
            return seconds

        retrying = tenacity.Retrying(
            tenacity.sleep_using_event(self.stop),
            retry=tenacity.retry_if_exception_type(_Trouble),
            wait=wait,
        )
        return retrying(lambda: None if self.stop.is_set() else self._get(url, etag))

    def _get(self, url: str, etag: str | None) -> tuple[httpx.Response, bytes]:
        name, headers = public_url(url), {"If-None-Match": etag} if etag else {}
        try:
            with self.client.stream("GET", url, headers=headers) as reply:
                if reply.is_success or reply.status_code == 304:
                    return reply, _body(reply, name)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
            raise Refused(f"{name}: {error}") from None
        except httpx.HTTPError as error:
            raise _Trouble(str(error) or type(error).__name__) from None
        why = f"the server said {reply.status_code} {reply.reason_phrase}"
        if reply.is_server_error or reply.status_code in _TRANSIENT:
            asked = _retry_after(reply.headers.get("retry-after", ""))
            raise _Trouble(why, asked, overloaded=reply.status_code in _OVERLOADED and asked <= 0)
        raise Refused(f"{name}: {why}")


def _body(reply: httpx.Response, name: str) -> bytes:
    body = bytearray()
    for part in reply.iter_bytes():
        body += part
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(f"{name}: a page is larger than {MAX_BODY_BYTES >> 20} MB")
    return bytes(body)


def _retry_after(value: str) -> float:
    """Seconds, from a number of them or from a date (RFC 9110, section 10.2.3)."""
    try:
        seconds = (
            float(value)
            if value[:1].isdecimal() and " " not in value
            else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        return 0
    return min(seconds, _LONGEST_RETRY_AFTER)
