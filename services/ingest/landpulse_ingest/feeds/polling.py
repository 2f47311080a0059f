"""Polls an HTTP endpoint: every page of it, in rounds, passing over the pages already seen."""

import hashlib
import logging
import random
import shutil
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from threading import Event
from typing import Any

import httpx
import msgspec

from landpulse.errors import InputError, TooLarge
from landpulse_ingest.batch import Batch
from landpulse_ingest.feeds import checkpoints
from landpulse_ingest.feeds.deliveries import read_or_reject
from landpulse_ingest.formats.objects import decode
from landpulse_ingest.limits import MAX_BODY_BYTES
from landpulse_ingest.reading import ReadOptions, Source
from landpulse_ingest.sources import public_url, scratch_file

__all__ = ["poll"]

log = logging.getLogger(__name__)

_LONGEST_BACK_OFF, _LONGEST_RETRY_AFTER = 300, 86_400
_TRANSIENT = (408, 425, 429)
_LINKS = ("next", "next_url", "nextUrl", "nextLink", "@odata.nextLink", "next_page_url")
# A reply's field, and the query parameter that it goes back in.
_CURSORS = {
    "next_cursor": "cursor",
    "nextCursor": "cursor",
    "next_page_token": "page_token",
    "nextPageToken": "pageToken",
    "next_page": "page",
}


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


def poll(
    url: str, options: ReadOptions, checkpoint: Path, stop: Event, every: float = 60
) -> Iterator[Batch]:
    """The records that an endpoint serves, then what is new there `every` few seconds."""
    state = checkpoints.load(checkpoint, _Round)
    page_file = scratch_file("")
    try:
        with httpx.Client(follow_redirects=True, timeout=60) as client:
            poller = _Poller(url, client, Source(public_url(url), page_file), options, stop, every)
            while not stop.is_set():
                yield from poller.round(state, checkpoint)
                stop.wait(every)
    finally:
        shutil.rmtree(page_file.parent, ignore_errors=True)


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
            if (
                url == self.start
                and page is known
                and state.last not in (None, url)
                and not any(p.changeable for p in state.pages.values())
            ):
                # A log of check-ins whose start is unchanged can only have grown at its end.
                url = state.last
                continue
            # An empty page that links on is the end of a log, which gives a fresh cursor each time.
            ended = (
                not page.following
                or page.following in visited
                or (not page.rows and page is not known and not page.changeable)
            )
            state.due, state.last = (None, url) if ended else (page.following, state.last)
            if ended:
                state.pages = _chain(state.pages, self.start, url)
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
                known.following = _following(reply, body)
            return known
        page = _Page(digest, _following(reply, body), reply.headers.get("etag"))
        if body.strip():
            self.source.path.write_bytes(body)
            for batch in read_or_reject(self.source, self.options):
                page.changeable |= batch.kind != "checkins" and batch.rows.height > 0
                page.rows += batch.rows.height + batch.rejected.height
                yield batch
        return page

    def _fetch(self, url: str, etag: str | None) -> tuple[httpx.Response, bytes] | None:
        name, failures = public_url(url), 0
        while not self.stop.is_set():
            asked = 0.0
            try:
                with self.client.stream(
                    "GET", url, headers={"If-None-Match": etag} if etag else {}
                ) as reply:
                    if reply.is_success or reply.status_code == 304:
                        return reply, _body(reply, name)
                    trouble = f"the server said {reply.status_code} {reply.reason_phrase}"
                    if not reply.is_server_error and reply.status_code not in _TRANSIENT:
                        raise _Refused(f"{name}: {trouble}")
                    asked = _retry_after(reply.headers.get("retry-after", ""))
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
                raise _Refused(f"{name}: {error}") from None
            except httpx.HTTPError as error:
                trouble = str(error) or type(error).__name__
            back_off = min(min(self.every, 1) * 2 ** min(failures, 20), _LONGEST_BACK_OFF)
            wait = max(asked, back_off * random.uniform(0.75, 1))
            log.warning("%s: %s; trying again in %.0f s", name, trouble, wait)
            failures += 1
            self.stop.wait(wait)
        return None


def _chain(pages: dict[str, _Page], start: str, last: str) -> dict[str, _Page]:
    """The pages worth remembering: the two ends of a log, or all that a listing still links to."""
    kept = {url: pages[url] for url in (start, last) if url in pages}
    if any(page.changeable for page in pages.values()):
        url, kept = start, {}
        while url in pages and url not in kept:
            kept[url] = pages[url]
            url = pages[url].following or start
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


def _following(reply: httpx.Response, body: bytes) -> str | None:
    """The next page's URL. A reply cannot send us to another server."""
    try:
        link = reply.links.get("next", {}).get("url") or _stated_link(reply.url, decode(body))
        url = link and reply.url.join(link)
    except (httpx.InvalidURL, ValueError):
        return None
    if url and (url.scheme, url.netloc) != (reply.url.scheme, reply.url.netloc):
        log.warning("not following a page link to another server, %s", public_url(str(url)))
        return None
    return str(url) if url else None


def _stated_link(url: httpx.URL, document: Any) -> str | None:
    if not isinstance(document, dict):
        return None
    parts = [document.get(key) for key in ("links", "_links", "paging", "pagination", "meta")]
    for link in parts[0] if isinstance(parts[0], list) else ():  # OGC API and STAC
        if isinstance(link, dict) and link.get("rel") == "next":
            parts.append({"next": link})
    for part in (part for part in (document, *parts) if isinstance(part, dict)):
        for key in (*_LINKS, *_CURSORS):
            value = part.get(key)
            value = value.get("href") if isinstance(value, dict) else value
            if type(value) is str and value and (key in _LINKS or value.startswith(("http", "/"))):
                return value
            if key in _CURSORS and type(value) in (str, int) and value != "":
                return str(url.copy_set_param(_CURSORS[key], value))
    return None
