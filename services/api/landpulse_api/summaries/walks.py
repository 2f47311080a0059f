"""How far a site reaches: by a walk, or by default."""

import re

from landpulse_shared.errors import InputError

__all__ = ["DEFAULT_RADIUS", "PACE", "WALK", "walk_metres"]

DEFAULT_RADIUS = 500  # metres around a site that is given none
PACE = 80  # metres a minute, or 4.8 km/h
MAX_WALK = 60 * PACE
WALK = r"^ *([0-9]{1,4}(?:\.[0-9]{1,2})?) *(min|mins|minutes?|m|km|h) *$"
_METRES = {"m": 1, "km": 1000, "h": 60 * PACE}


def walk_metres(walk: str | None, radius: float | None = None) -> float | None:
    """
    >>> walk_metres("10min"), walk_metres("0.5 km")
    (800.0, 500.0)
    """
    if walk is None:
        return None
    if radius is not None:
        raise InputError("give a radius or a walk, and not both")
    match = re.match(WALK, str(walk).lower())
    metres = float(match[1]) * _METRES.get(match[2], PACE) if match else 0
    # The lower limit also catches 10m meant as minutes.
    if not PACE <= metres <= MAX_WALK:
        raise InputError(
            f"a walk is 1min to 60min, or {PACE}m to {MAX_WALK}m, and not {str(walk)[:40]!r}"
        )
    return metres
