"""Polls an HTTP endpoint: every page of it, in rounds, passing over the pages already seen."""

import hashlib
import logging
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import msgspec

from landpulse_ingest.feeds import checkpoints
from landpulse_ingest.feeds.deliveries import read_or_reject
from landpulse_ingest.feeds.paging import next_page
from landpulse_ingest.feeds.requests import Fetcher, Refused, client_for
from landpulse_ingest.formats.sources import Source, public_url, scratch_folder
from landpulse_ingest.records.batch import Batch
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.store.documents import digest_of

__all__ = ["poll", "poll_whole"]

log = logging.getLogger(__name__)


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


class _Whole(msgspec.Struct, tag="whole"):
    digest: str = ""  # of the pages of the last round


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
        page = Source(public_url(url), folder / "page")
        poller = _Poller(url, Fetcher(client, stop, every), page, options)
        while not stop.is_set():
            yield from poller.round(state, checkpoint)
            stop.wait(every)


def poll_whole(
    url: str, checkpoint: Path, stop: Event, every: float, headers: Mapping[str, str]
) -> Iterator[list[Source]]:
    """All the pages of each round that reached its last, and differs from the round before."""
    state = checkpoints.load(checkpoint, _Whole)
    with client_for(url, headers) as client:
        while not stop.is_set():
            with scratch_folder() as folder:
                pages = _all_pages(url, Fetcher(client, stop, every), folder)
                digest = digest_of("".join(page.digest() for page in pages).encode())
                if pages and digest != state.digest:
                    yield pages
                    checkpoints.save(checkpoint, state := _Whole(digest))
            stop.wait(every)


def _all_pages(start: str, fetcher: Fetcher, folder: Path) -> list[Source]:
    """None at all unless every one could be had."""
    url: str | None = start
    pages, visited = [], set()
    while url and url not in visited:
        visited.add(url)
        try:
            if not (fetched := fetcher.fetch(url, None)):
                return []
        except Refused as error:
            if url == start:
                raise
            log.warning("%s; starting again from the first page", error)
            return []
        reply, body = fetched
        if body.strip():
            pages.append(
                Source(f"{public_url(start)} ({len(visited)})", folder / str(len(visited)))
            )
            pages[-1].path.write_bytes(body)
        url = next_page(reply, body)
    return pages


@dataclass
class _Poller:
    start: str
    fetcher: Fetcher
    source: Source
    options: ReadOptions

    def round(self, state: _Round, checkpoint: Path) -> Iterator[Batch]:
        url: str | None = state.due or self.start
        visited = set()
        while url and url not in visited:
            visited.add(url)
            known = state.pages.get(url)
            try:
                page = yield from self._page(url, known)
            except Refused as error:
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
        fetched = self.fetcher.fetch(url, known.etag if known else None)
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


def _linked(pages: dict[str, _Page], url: str) -> dict[str, _Page]:
    """The pages that can still be reached from `url`."""
    kept: dict[str, _Page] = {}
    while url in pages and url not in kept:
        kept[url] = pages[url]
        url = pages[url].following or url
    return kept
