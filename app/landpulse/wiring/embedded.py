"""A map in this process, on a Valkey server of its own."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from landpulse.wiring.system import System
from landpulse.wiring.upgrade import upgrade
from landpulse.wiring.valkey import valkey
from landpulse_shared.bus.streams import StreamBus
from landpulse_shared.health import Health
from landpulse_shared.settings import Settings
from landpulse_shared.store import DocumentKind, Store

__all__ = ["embedded"]


@contextmanager
def embedded(data_dir: Path | None, **given: Any) -> Iterator[System]:
    """A map on its own Valkey. With no `data_dir`, it lasts only as long as the block."""
    with ExitStack() as stack:
        folder = data_dir or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = Settings.from_environment(**given)
        health = Health()
        url = stack.enter_context(valkey(folder / "valkey", data_dir is not None, health))
        settings = msgspec.structs.replace(
            settings,
            prefix="landpulse",
            redis=url,
            redis_password=None,
            secret=_secret(folder / "valkey" / "secret", settings.secret),
        )
        store = Store(settings)
        store.health = health
        stack.callback(store.redis.close)
        store.create(partitions=1)
        store.redis.delete(*(store.keys.trainer(kind) for kind in DocumentKind))  # of a killed run
        upgrade(system := System(settings, store, StreamBus(store)))
        yield system


def _secret(file: Path, given: str | None) -> str:
    """The key that hashes user ids, kept beside the data. A map refuses any but its first."""
    if not file.exists() or not file.stat().st_size:
        file.touch(mode=0o600)
        with file.open("w") as out:
            out.write(given or secrets.token_hex(32))
            out.flush()
            os.fsync(out.fileno())
    return given or file.read_text()
