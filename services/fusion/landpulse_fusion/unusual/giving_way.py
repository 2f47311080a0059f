"""Lets the search for unusual activity wait for features, so that it slows no ingest."""

import time

from landpulse_shared.store import Store

__all__ = ["GivingWay"]

_LONGEST = 20  # seconds, since a busy feed never pauses


class GivingWay:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._since: float | None = None

    def waits(self) -> bool:
        """Ask only when there is work to do."""
        now = time.monotonic()
        if (loading := self._store.loading()) or self._since is None:
            self._since = now
        if loading or (now - self._since < _LONGEST and not self._store.features_settled()):
            return True
        self._since = None
        return False
