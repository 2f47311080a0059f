"""The span for which a check-in counts. Setting it can delete history, so it is asked twice."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from landpulse.notes import counted
from landpulse.wiring.system import System
from landpulse_shared.errors import Conflict, InputError
from landpulse_shared.store.features import horizon
from landpulse_shared.store.rules import WINDOW

__all__ = ["set_window", "window_seconds"]

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_UNIT = r"(s)(?:ec|econds?)?|(min)(?:s|utes?)?|(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?"


def window_seconds(window: str | timedelta) -> int | None:
    """
    >>> [window_seconds(span) for span in ("2h", "6 min", timedelta(days=1), "none")]
    [7200, 360, 86400, None]
    """
    span = f"{window.total_seconds():.0f}s" if isinstance(window, timedelta) else str(window)
    if (span := span.strip().lower()) == "none":
        return None
    if unclear := re.fullmatch(r"([0-9]{1,9}) ?m", span):
        number = int(unclear[1])
        raise InputError(
            f"--window {window} could be minutes or months; write {number}min or {number * 30}d"
        )
    if not (found := re.fullmatch(rf"([1-9][0-9]{{0,9}}) ?(?:{_UNIT})", span)):
        raise InputError("--window takes a number and s, min, h, d or w, as in 180d; or none")
    return int(found[1]) * _SECONDS[found[found.lastindex or 0]]


def set_window(system: System, seconds: int | None, confirm: bool | Callable[[str], bool]) -> None:
    from landpulse_features.storage.journal import count_checkins

    store, standing = system.store, system.settings.confirmed_window
    tallies = store.features.tallies().values()
    now, then = horizon(tallies, store.documents.rules()[WINDOW]), horizon(tallies, seconds)
    confirmed = confirm is True or (standing and window_seconds(standing) == seconds)
    if then > now and not confirmed and (lost := count_checkins(store, now, then)):
        edge = datetime.fromtimestamp(then, UTC)
        loss = f"--window deletes {counted(lost, 'check-in')} before {edge:%F %R} UTC, for good"
        if not (callable(confirm) and confirm(loss)):
            raise Conflict(
                f"{loss}. To go ahead, give --yes (in Python, confirm=True), "
                "or set LANDPULSE_CONFIRMED_WINDOW to the same span"
            )
    system.intake.set_rule(WINDOW, seconds)
