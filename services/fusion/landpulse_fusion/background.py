"""A job for a large part of the map, which runs in a thread so that no cell waits for it."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from landpulse_shared.bus import Bus
from landpulse_shared.bus.worker import FAULTS, dead_letter
from landpulse_shared.memory import returning_memory
from landpulse_shared.store import TRANSIENT, Stale, Store
from landpulse_shared.store.due import Claim, Due

__all__ = ["BackgroundJob"]

log = logging.getLogger(__name__)


class BackgroundJob:
    def __init__(self, store: Store, bus: Bus, queue: str) -> None:
        self._store, self._bus, self._subject = store, bus, queue
        self.due = Due(store, queue)
        self._thread: threading.Thread | None = None

    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def start(self, job: Callable[[Claim], None], partition: int = 0) -> bool:
        """Run `job` if it is due, and say so. Until it finishes its claim, it stays due."""
        if claim := self.due.claim(partition, 1):
            self._thread = threading.Thread(
                target=self._guarded, args=[job, claim], name=self._subject, daemon=True
            )
            self._thread.start()
        return claim is not None

    def _guarded(self, job: Callable[[Claim], None], claim: Claim) -> None:
        try:
            with returning_memory():
                job(claim)
        except (*TRANSIENT, Stale, KeyboardInterrupt):  # Polars raises Ctrl-C in any thread
            pass  # the claim stands, or someone else has finished it
        except FAULTS as error:
            log.exception("fusion's job for %s failed", self._subject)
            with suppress(*TRANSIENT, Stale):  # the next change tries again
                self._bus.reject(dead_letter(self._subject, "fusion", error, b""))
                self.due.finish(claim)
