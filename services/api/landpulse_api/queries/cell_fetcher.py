"""Fetches single cells for the event loop. Lookups that wait together share one round trip."""

import asyncio

import hiredis
import redis

from landpulse_shared.errors import Unavailable
from landpulse_shared.store import LOST, Store

__all__ = ["CellFetcher"]

# A cell's record, the map's overview, and when the map was last updated.
Fetched = tuple[bytes | None, bytes | None, bytes | None]

_AT_ONCE = 1000
# An HMGET, with the proof that Redis still has the map.
_FETCH = b"""
if redis.call('EXISTS', KEYS[1]) == 0 then return nil end
return redis.call('HMGET', KEYS[2], 'overview', 'updated', unpack(ARGV))
"""


class CellFetcher:
    """A read is always sent after the request for it came, so no answer is stale."""

    def __init__(self, store: Store) -> None:
        # One connection of its own: a pool would cost as much as the read.
        self._connection = store.asynchronous().connection_pool.make_connection()
        # One timer for the whole exchange, where the client would start a task to time each write.
        self._patience, self._connection.socket_timeout = self._connection.socket_timeout, None
        self._command = b"EVAL", _FETCH, b"2", store.keys.identity.encode(), store.keys.map.encode()
        self._waiting: list[tuple[int, asyncio.Future[Fetched]]] = []
        self._task: asyncio.Task[None] | None = None

    def fetch(self, cell: int) -> asyncio.Future[Fetched]:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((cell, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        return future

    async def close(self) -> None:
        await self._connection.disconnect()

    async def _run(self) -> None:
        while batch := self._waiting[:_AT_ONCE]:
            del self._waiting[:_AT_ONCE]
            try:
                if (found := await self._read([cell for cell, _ in batch])) is None:
                    raise Unavailable(LOST)
            except Exception as error:
                for _, future in batch:
                    if not future.cancelled():
                        future.set_exception(error)
            else:
                overview, updated, *records = found
                for (_, future), record in zip(batch, records, strict=True):
                    if not future.cancelled():
                        future.set_result((record, overview, updated))

    async def _read(self, cells: list[int]) -> list[bytes | None] | None:
        was_open = self._connection.is_connected
        try:
            async with asyncio.timeout(self._patience):
                command = hiredis.pack_command((*self._command, *cells))  # type: ignore[arg-type]
                await self._connection.send_packed_command(command, check_health=False)
                return await self._connection.read_response()
        except TimeoutError:
            await self._connection.disconnect(nowait=True)
            raise Unavailable("Redis does not answer") from None
        except redis.ConnectionError:
            await self._connection.disconnect()
            if not was_open:
                raise
        return await self._read(cells)  # Redis has restarted, or closed an idle connection
