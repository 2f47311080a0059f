"""Why records were rejected, without anything that they held."""

import threading

import polars as pl

from landpulse_shared.store import Store
from landpulse_shared.store.dead_letters import general_reasons

__all__ = ["Rejections"]

_AT_ONCE = 5000


class Rejections:
    """Counts the dead letters by reason, and reads each of them only once."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._known: dict[bytes, tuple[str, str]] = {}

    def by_reason(self) -> pl.DataFrame:
        """`kind`, `reason` and `count`, the commonest first."""
        with self._lock:
            ids = self._store.redis.zrange(self._store.keys.letter_order, 0, -1)
            new = [one for one in ids if one not in self._known]
            for start in range(0, len(new), _AT_ONCE):
                letters = self._store.letters.get(new[start : start + _AT_ONCE])
                self._known |= {one.id.encode(): (one.kind, one.reason) for one in letters}
            self._known = {one: self._known[one] for one in ids if one in self._known}
            rows = list(self._known.values())
        found = pl.DataFrame(rows, {"kind": pl.String, "reason": pl.String}, orient="row")
        counted = found.group_by("kind", reason=general_reasons(found["reason"])).len("count")
        return counted.sort("count", "kind", "reason", descending=[True, False, False])
