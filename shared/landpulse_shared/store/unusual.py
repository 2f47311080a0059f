"""The events of unusual activity, as fusion leaves them."""

from datetime import datetime
from typing import Any

import msgspec

from landpulse_shared.store.connection import Connection

__all__ = ["EVENTS_KEPT", "Feature", "Unusual", "is_ongoing"]

Feature = dict[str, Any]
EVENTS_KEPT = 5000  # the latest


def is_ongoing(event: Feature, newest_checkin: int | None) -> bool:
    """By the check-ins' own clock, so that replayed history has a present too."""
    end = datetime.fromisoformat(event["properties"]["end"]).timestamp()
    return newest_checkin is not None and end > newest_checkin - 3600


class Unusual:
    def __init__(self, connection: Connection) -> None:
        self._redis, self._keys = connection.redis, connection.keys

    def events(self) -> list[Feature]:
        """The latest first."""
        found = map(msgspec.json.decode, self._redis.hvals(self._keys.unusual))
        return sorted(found, key=lambda one: (one["properties"]["start"], one["id"]), reverse=True)

    def changed(self, after: int, until: int) -> tuple[list[Feature], list[str]]:
        """Between two of the map's sequences: new or corrected events, and ids that went."""
        ids = self._redis.zrangebyscore(self._keys.unusual_changed, f"({after}", until)
        found = self._redis.hmget(self._keys.unusual, ids) if ids else []
        gone = [name.decode() for name, event in zip(ids, found, strict=True) if not event]
        return [msgspec.json.decode(event) for event in found if event], gone
