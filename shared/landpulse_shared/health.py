"""Why a process cannot do its work just now, for its readiness probe to say."""

import time

from landpulse_shared.errors import Unavailable

__all__ = ["Health"]

_STEADY = 2  # seconds: work that fails every other time has not recovered


class Health:
    """
    >>> health = Health()
    >>> health.failed("features", "the disk is full")
    >>> health.check()
    Traceback (most recent call last):
    landpulse_shared.errors.Unavailable: the disk is full
    """

    def __init__(self) -> None:
        self._failing: dict[str, tuple[str, float]] = {}  # by part: why, and when it last did

    def failed(self, part: str, why: str) -> None:
        self._failing[part] = why, time.monotonic()

    def worked(self, part: str) -> None:
        if part in self._failing and time.monotonic() - self._failing[part][1] > _STEADY:
            self.recovered(part)

    def recovered(self, part: str) -> None:
        self._failing.pop(part, None)

    def cause(self, part: str) -> str | None:
        return self._failing.get(part, (None,))[0]

    def check(self) -> None:
        if failing := list(self._failing.values()):
            raise Unavailable("; ".join(dict.fromkeys(why for why, _ in failing)))
