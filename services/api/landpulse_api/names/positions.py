"""Positions as people type and paste them."""

import re

__all__ = ["positions_in"]

_NUMBER = r"\d{1,3}(?:[.,]\d+)?"
_ANGLE = (
    rf"([-+]?{_NUMBER})\s*(?:°\s*(?:({_NUMBER})\s*['′]\s*(?:({_NUMBER})\s*[\"″])?)?)?"
    r"\s*([NSEW])?"
)
_PAIR = re.compile(rf"[(\[]?\s*{_ANGLE}(?:\s*[,;/]\s*|\s+){_ANGLE}\s*[)\]]?", re.IGNORECASE)


def positions_in(text: str) -> list[tuple[float, float]]:
    """The longitudes and latitudes that a text may mean, the likelier first.

    >>> positions_in("60.17, 24.94"), positions_in("-111.9 33.4"), positions_in("5 Main")
    ([(24.94, 60.17), (60.17, 24.94)], [(-111.9, 33.4)], [])
    >>> positions_in("33°30'0\\"S 70°45'W")
    [(-70.75, -33.5)]
    """
    if not (found := _PAIR.fullmatch(text.strip().replace("−", "-"))):
        return []
    first, second = _degrees(*found.groups("")[:4]), _degrees(*found.groups("")[4:])
    orders = [(second, first), (first, second)]
    if side := (found[4] or "").upper():
        del orders[side in "NS"]
    return [(lon, lat) for lon, lat in orders if abs(lon) <= 180 and abs(lat) <= 90]


def _degrees(whole: str, minutes: str, seconds: str, side: str) -> float:
    parts = (abs(float(part.replace(",", ".") or 0)) for part in (whole, minutes, seconds))
    size = sum(part / 60**power for power, part in enumerate(parts))
    return -size if whole.startswith("-") or side.upper() in ("S", "W") else size
