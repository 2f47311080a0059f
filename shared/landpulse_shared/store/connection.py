"""One map's Redis: its identity, and writes that a stale worker cannot make."""

import hmac
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import hiredis
import msgspec
import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.retry import Retry

from landpulse_shared.errors import Conflict, InputError, Unavailable
from landpulse_shared.health import Health
from landpulse_shared.settings import Settings
from landpulse_shared.store.keys import Keys

__all__ = ["FORMAT", "LOST", "TRANSIENT", "Connection", "Identity", "Stale"]

FORMAT = 2
LOST = "Redis has lost the map; `landpulse rebuild` restores it from Kafka"
# Failures that say nothing about the message at hand: wait, and try it again.
TRANSIENT = (
    Unavailable,
    redis.ConnectionError,
    redis.TimeoutError,
    redis.ReadOnlyError,
    redis.OutOfMemoryError,
    redis.ResponseError,  # such as a full disk
)


class Stale(Exception):
    """Another worker has written since this one read."""


class Identity(msgspec.Struct, frozen=True):
    map_id: str
    partitions: int
    key_check: str  # tells one secret from another without revealing it
    format: int = FORMAT


class _Packer:
    """redis-py's own goes through a command's arguments three times in Python."""

    def pack(self, name: str, *arguments: Any) -> list[bytes]:
        words: Any = (*name.split(), *arguments)
        return [hiredis.pack_command(words)]


class Connection:
    def __init__(self, settings: Settings, *, rebuilding: bool = False) -> None:
        settings.require("redis")
        self._url = str(settings.redis)
        self._options: dict[str, Any] = {
            "password": settings.redis_password,
            "protocol": 2,
            "socket_timeout": 30,
            "socket_connect_timeout": 2,
        }
        check = hmac.digest(str(settings.secret).encode(), b"landpulse key check", "sha256")
        self._key_check = check.hex()[:16]
        self.keys, self.health = Keys(settings.prefix), Health()
        self._identity_key = self.keys.rebuilding if rebuilding else self.keys.identity
        self.offsets_key = self.keys.own_offsets if rebuilding else self.keys.offsets
        try:
            # Typed as Any because redis-py's hints mix its sync and async replies.
            self.redis: Any = redis.Redis.from_url(
                self._url,
                retry=Retry(NoBackoff(), 0),
                max_connections=1024,
                command_packer=_Packer(),
                **self._options,
            )
        except ValueError:
            raise InputError(
                "LANDPULSE_REDIS must be a redis://, rediss:// or unix:// URL"
            ) from None

    def asynchronous(self) -> Any:
        """A second client, for an event loop."""
        pool = redis.asyncio.BlockingConnectionPool.from_url(self._url, **self._options)
        return redis.asyncio.Redis.from_pool(pool)

    def exists(self) -> bool:
        return bool(self.redis.exists(self._identity_key))

    def check(self) -> None:
        self.recognise(self.redis.get(self._identity_key))

    def create(self, partitions: int, map_id: str | None = None, format: int = FORMAT) -> None:
        """Start a map if Redis has none, and make sure that the one there is ours."""
        identity = Identity(map_id or secrets.token_hex(8), partitions, self._key_check, format)
        self.redis.set(self._identity_key, msgspec.json.encode(identity), nx=True)
        self.check()

    def recognise(self, stored: bytes | None) -> Identity:
        if stored is None:
            raise Unavailable(LOST)
        if (version := msgspec.json.decode(stored)["format"]) > FORMAT:
            raise Conflict(f"this map has format {version}; this release reads up to {FORMAT}")
        identity = msgspec.json.decode(stored, type=Identity)
        if identity.key_check != self._key_check:
            raise Conflict(
                "LANDPULSE_SECRET is not the key that this map was made with; "
                "with another, every visitor would count twice"
            )
        return identity

    def mark_upgraded(self) -> None:
        """From here on, workers of an earlier release refuse the map."""
        upgraded = msgspec.structs.replace(self.identity, format=FORMAT)
        self.redis.set(self._identity_key, msgspec.json.encode(upgraded), xx=True)
        del self.identity

    def erase(self) -> None:
        self.redis.delete(self.keys.identity)  # first, so that workers stop writing
        for key in self.redis.scan_iter(self.keys.everything, count=1000):
            self.redis.unlink(key)

    @cached_property
    def identity(self) -> Identity:
        return self.recognise(self.redis.get(self._identity_key))

    @property
    def partitions(self) -> int:
        return self.identity.partitions

    @contextmanager
    def fenced(self, fences: Mapping[str, bytes | None]) -> Iterator[Any]:
        """A transaction that commits only while these keys hold these values, or raises `Stale`."""
        with self.redis.pipeline() as pipe:
            try:
                pipe.watch(*fences, self._identity_key)
                *found, identity = pipe.mget(*fences, self._identity_key)
                if identity is None:
                    raise Unavailable(LOST)
                if found != list(fences.values()):
                    raise Stale
                pipe.multi()
                yield pipe
                pipe.execute()
            except redis.WatchError:
                raise Stale from None
