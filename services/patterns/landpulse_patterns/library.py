"""The patterns that ship with Landpulse."""

from functools import cache
from importlib.resources import files

from landpulse_patterns.language import Pattern, parse_pattern

__all__ = ["builtin_patterns"]

_NAMES = (
    "shopping_plaza",
    "nightlife_district",
    "office_district",
    "transit_hub",
    "recreation_area",
)


def builtin_patterns() -> list[Pattern]:
    return [_builtin(name) for name in _NAMES]


@cache
def _builtin(name: str) -> Pattern:
    path = files("landpulse_patterns") / "builtin" / f"{name}.pattern"
    return parse_pattern(path.read_text(encoding="utf-8"))
