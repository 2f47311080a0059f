"""Holds bulk work back while the features service gets through a load.

Work that is done sooner takes time from the load, and most of it has to be done again.
"""

import time
from collections.abc import Callable

from landpulse_shared.store import Store
from landpulse_shared.store.offsets import lag

__all__ = ["Backlog"]

_FEW = 4  # messages that a live feed may have on their way
_ENDED = 0.3  # seconds since the last event was accepted
_LONGEST = 20  # seconds, since features may be overloaded or down


def _under_load(store: Store) -> bool:
    tallies = store.features.tallies().values()
    ended = all(time.time() - tally.accepted > _ENDED for tally in tallies)
    writing = ended and any(tally.owing for tally in tallies)
    return writing or lag(store.offsets.read())["features"] > _FEW


class Backlog:
    def __init__(self, store: Store, behind: Callable[[Store], bool] = _under_load) -> None:
        self._store, self._behind = store, behind
        self._since: float | None = None

    def holds_back(self) -> bool:
        """Ask only when there is work to do."""
        if (loading := self._store.loading()) or not self._behind(self._store):
            self.start_over()
            return loading
        self._since = self._since or time.monotonic()
        return time.monotonic() - self._since < _LONGEST

    def start_over(self) -> None:
        """Wait for as long again."""
        self._since = None
