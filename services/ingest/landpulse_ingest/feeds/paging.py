"""The ways in which an HTTP reply says where its next page is."""

import logging
from typing import Any

import httpx

from landpulse_ingest.formats.json_objects import decode
from landpulse_ingest.formats.sources import public_url

__all__ = ["next_page"]

log = logging.getLogger(__name__)

_LINKS = ("next", "next_url", "nextUrl", "nextLink", "@odata.nextLink", "next_page_url")
# A reply's field, and the query parameter that it goes back in.
_CURSORS = {
    "next_cursor": "cursor",
    "nextCursor": "cursor",
    "next_page_token": "page_token",
    "nextPageToken": "pageToken",
    "next_page": "page",
}


def next_page(reply: httpx.Response, body: bytes) -> str | None:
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
