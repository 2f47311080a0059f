"""Keeps a recurring job to a share of the time, however large the map grows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["Pace"]

_PATIENCE = 1.0  # seconds


class Pace:
    """After working for t seconds, rest for `rest` times t, and for at least `least` seconds."""

    def __init__(self, rest: float, least: float = 0) -> None:
        self._rest, self._least, self._until = rest, least, 0.0
        self.took = 0.0  # the last time

    def ready(self) -> bool:
        return time.monotonic() >= self._until

    def overdue(self) -> bool:
        """Whether the job has been ready for so long that more urgent work must let it go first."""
        return time.monotonic() >= self._until + _PATIENCE

    @contextmanager
    def working(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.took = time.monotonic() - started
        self._until = time.monotonic() + max(self._rest * self.took, self._least)
