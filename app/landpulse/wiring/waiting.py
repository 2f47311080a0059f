"""Waiting for a map to catch up with what it has accepted."""

import time
from collections.abc import Callable
from math import inf

from landpulse_shared.errors import Unavailable
from landpulse_shared.progress import Progress
from landpulse_shared.store import TRANSIENT
from landpulse_shared.workers.status import Status

__all__ = ["wait_until_settled"]

_SILENCE = 180  # seconds
_TRAINERS = {"land_use": "classifier", "topics": "patterns"}


def wait_until_settled(
    read: Callable[[], Status], progress: Progress, models_only: bool = False
) -> Status:
    """Gives up if Redis, or a service that has work to do, stays silent."""
    started = answered = time.monotonic()
    while True:
        try:
            status, answered = read(), time.monotonic()
        except TRANSIENT:
            if time.monotonic() - answered > _SILENCE / 6:
                raise
        else:
            due = [_TRAINERS[kind] for kind, model in status.models.items() if model.due]
            if status.settled or (models_only and not due):
                return status
            for name, lag in status.lag.items():
                busy = lag or status.waiting.get(name) or name in due
                if busy and min(status.silent_for.get(name, inf), answered - started) > _SILENCE:
                    raise Unavailable(f"the {name} service has work to do, but is down or failing")
            progress(_doing(status))
        # Reading the status takes time from the services, if they are in this process.
        time.sleep(min(0.05 + (time.monotonic() - started) / 50, 0.5))


def _doing(status: Status) -> str:
    if doing := [model.doing for model in status.models.values() if model.doing]:
        return f"training: {'; '.join(doing).lower()}"
    waiting = max(status.waiting.values())
    return f"scoring: {waiting:,} cells to go" if waiting > 100 else "catching up"
