"""The map page: its files, its colours, and a policy that keeps it to this server."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from landpulse_shared.errors import InputError
from landpulse_shared.results.palette import DIVERGING, SEQUENTIAL, land_use_colours
from landpulse_shared.settings import Settings
from landpulse_shared.week import RHYTHMS

__all__ = ["page_routes"]


def page_routes(settings: Settings) -> APIRouter:
    """`/` and `/static/...`. They hold no data, so they need no token."""
    router = APIRouter(include_in_schema=False)
    own = StaticFiles(directory=Path(__file__).parents[1] / "static")
    maplibre = StaticFiles(directory=_maplibre_folder())
    headers = {
        "Content-Security-Policy": _policy(settings.basemap),
        "Cache-Control": "no-cache",
        "Referrer-Policy": "strict-origin",  # public tile servers refuse requests with no referrer
        "X-Content-Type-Options": "nosniff",
    }

    async def send(files: StaticFiles, path: str, request: Request) -> Response:
        response = await files.get_response(path, request.scope)
        response.headers.update(headers)
        return response

    @router.get("/")
    async def page(request: Request) -> Response:
        return await send(own, "index.html", request)

    @router.get("/static/palette.json")
    async def palette(land_use: Annotated[list[str], Query(default_factory=list)]) -> Response:
        classes, rhythms = (list(land_use_colours(names).items()) for names in (land_use, RHYTHMS))
        ramps = {"sequential": SEQUENTIAL, "diverging": DIVERGING}
        return JSONResponse({"land_use": classes, "rhythm": rhythms, **ramps})

    @router.get("/static/{path:path}")
    async def static(path: str, request: Request) -> Response:
        borrowed = path in ("maplibre-gl.js", "maplibre-gl.css")
        return await send(maplibre if borrowed else own, path, request)

    return router


def _maplibre_folder() -> Path:
    """Found without importing the package, which would load pandas and more."""
    spec = find_spec("maplibre")
    if not (spec and spec.origin):
        raise ModuleNotFoundError("the map page needs the maplibre package")
    return Path(spec.origin).with_name("srcjs")


def _policy(basemap: str | None) -> str:
    outside = _basemap_sources(basemap) if basemap else ""
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; worker-src blob:; "
        f"connect-src 'self'{outside}; img-src 'self' data: blob:{outside}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


def _basemap_sources(basemap: str) -> str:
    """The basemap's host and its subdomains, where a style commonly keeps its tiles."""
    scheme, host, *_ = urlsplit(basemap)
    host = host.removeprefix("{s}.")
    if scheme not in ("http", "https") or not re.fullmatch(r"[A-Za-z0-9.-]+(:[0-9]+)?", host):
        raise InputError(
            "the basemap must be a URL such as https://tiles.example.org/{z}/{x}/{y}.png"
        )
    return f" {scheme}://{host} {scheme}://*.{host}"
