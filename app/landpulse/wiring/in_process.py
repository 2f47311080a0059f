"""A map's HTTP routes, called with no socket, so that one client serves near and far maps alike."""

from contextlib import ExitStack

import httpx
from anyio.from_thread import start_blocking_portal
from msgspec.structs import replace

from landpulse.wiring.system import System

__all__ = ["InProcess"]


class InProcess(httpx.BaseTransport):
    """The routes run on a loop in a thread of their own, since the caller's may be running."""

    def __init__(self, system: System) -> None:
        # Whoever holds the store needs no token.
        settings = replace(system.settings, host="127.0.0.1", token=None, read_token=None)
        app = system.app(read=True, write=True, settings=settings)
        self._routes, self._open = httpx.ASGITransport(app), ExitStack()
        self._portal = self._open.enter_context(start_blocking_portal())
        lifespan = app.router.lifespan_context(app)
        self._open.enter_context(self._portal.wrap_async_context_manager(lifespan))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        async def exchange() -> httpx.Response:
            reply = await self._routes.handle_async_request(request)
            content = await reply.aread()
            return httpx.Response(reply.status_code, headers=reply.headers, content=content)

        return self._portal.call(exchange)

    def close(self) -> None:
        self._open.close()
