"""Polls an HTTP endpoint: every page of it, in rounds, passing over the pages already seen."""

import hashlib
import logging
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from threading import Event
from typing import Any

import httpx
import msgspec
import tenacity

from landpulse_ingest.feeds import checkpoints
from landpulse_ingest.feeds.deliveries import read_or_reject
from landpulse_ingest.feeds.paging import next_page
from landpulse_ingest.feeds.requests import client_for
from landpulse_ingest.formats.sources import Source, public_url, scratch_folder
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.limits import MAX_BODY_BYTES
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.errors import InputError, TooLarge

__all__ = ["poll"]

log = logging.getLogger(__name__)

_LONGEST_BACK_OFF, _LONGEST_RETRY_AFTER = 300, 86_400
_TRANSIENT = (408, 425, 429)
# What a server that has had too much says, and the pause that Overpass asks for after it.
_OVERLOADED, _OVERLOAD_PAUSE = (429, 504), 30


class _Page(msgspec.Struct):
    digest: str
    following: str | None
    etag: str | None = None
    rows: int = 0
    changeable: bool = False  # it holds more than check-ins, which never change


class _Round(msgspec.Struct, tag="poll"):
    pages: dict[str, _Page] = {}  # by URL, in the order read
    due: str | None = None  # the next page of a round that was interrupted
    last: str | None = None  # the page on which the last round ended


class _Refused(InputError):
    """The server answered, and asking again will not help."""


class _Trouble(Exception):
    """Asking again may help, after at least `asked` seconds."""

    def __init__(self, why: str, asked: float = 0, overloaded: bool = False) -> None:
        super().__init__(why)
        self.asked, self.overloaded = asked, overloaded


def poll(
    url: str,
    options: ReadOptions,
    checkpoint: Path,
    stop: Event,
    every: float = 60,
    headers: Mapping[str, str] | None = None,
) -> Iterator[Batch]:
    """The records that an endpoint serves, then what is new there `every` few seconds."""
    state = checkpoints.load(checkpoint, _Round)
    with scratch_folder() as folder, client_for(url, headers or {}) as client:
        poller = _Poller(
            url, client, Source(public_url(url), folder / "page"), options, stop, every
        )
        while not stop.is_set():
            yield from poller.round(state, checkpoint)
            stop.wait(every)


@dataclass
class _Poller:
    start: str
    client: httpx.Client
    source: Source
    options: ReadOptions
    stop: Event
    every: float

    def round(self, state: _Round, checkpoint: Path) -> Iterator[Batch]:
        url: str | None = state.due or self.start
        visited = set()
        while url and url not in visited:
            visited.add(url)
            known = state.pages.get(url)
            try:
                page = yield from self._page(url, known)
            except _Refused as error:
                if url == self.start:
                    raise
                log.warning("%s; starting again from the first page", error)  # cursors expire
                state.due = state.last = None
                checkpoints.save(checkpoint, state)
                return
            if page is None:
                return
            state.pages[url] = page
            is_log = not any(seen.changeable for seen in state.pages.values())
            if is_log and url == self.start and page is known and state.last not in (None, url):
                # A log of check-ins whose start is unchanged can only have grown at its end.
                url = state.last
                continue
            # A log may end in an empty page that links on, with a fresh cursor each time.
            dry = is_log and not page.rows and page is not known
            if dry or not page.following or page.following in visited:
                state.due, state.last = None, url
            else:
                state.due = page.following
            if is_log:
                state.pages = {
                    at: seen for at, seen in state.pages.items() if at in (self.start, url)
                }
            elif state.due is None:
                state.pages = _linked(state.pages, self.start)
            checkpoints.save(checkpoint, state)
            url = state.due

    def _page(self, url: str, known: _Page | None) -> Generator[Batch, None, _Page | None]:
        """Yields what is new on a page. Gives `known` itself if nothing is, and none if stopped."""
        fetched = self._fetch(url, known.etag if known else None)
        if fetched is None:
            return None
        reply, body = fetched
        digest = hashlib.sha256(body).hexdigest()[:32]
        if known and (reply.status_code == 304 or digest == known.digest):
            if reply.status_code != 304:
                known.following = next_page(reply, body)
            return known
        page = _Page(digest, next_page(reply, body), reply.headers.get("etag"))
        if body.strip():
            self.source.path.write_bytes(body)
            for batch in read_or_reject(self.source, self.options):
                page.changeable |= batch.kind != "checkins" and batch.rows.height > 0
                page.rows += batch.rows.height + batch.rejected.height
                yield batch
        return page

    def _fetch(self, url: str, etag: str | None) -> tuple[httpx.Response, bytes] | None:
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
            raise _Refused(f"{name}: {error}") from None
        except httpx.HTTPError as error:
            raise _Trouble(str(error) or type(error).__name__) from None
        why = f"the server said {reply.status_code} {reply.reason_phrase}"
        if reply.is_server_error or reply.status_code in _TRANSIENT:
            asked = _retry_after(reply.headers.get("retry-after", ""))
            raise _Trouble(why, asked, overloaded=reply.status_code in _OVERLOADED and asked <= 0)
        raise _Refused(f"{name}: {why}")


def _linked(pages: dict[str, _Page], url: str) -> dict[str, _Page]:
    """The pages that can still be reached from `url`."""
    kept: dict[str, _Page] = {}
    while url in pages and url not in kept:
        kept[url] = pages[url]
        url = pages[url].following or url
    return kept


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
