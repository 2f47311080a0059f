"""The patterns that ship with Landpulse, and the user's own."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from landpulse_patterns.language.parser import MAX_CHARACTERS, Pattern, parse_pattern
from landpulse_shared.errors import InputError

__all__ = ["BUILTIN_NAMES", "builtin_patterns", "read_pattern", "with_builtins"]

BUILTIN_NAMES = (
    "shopping_plaza",
    "nightlife_district",
    "office_district",
    "transit_hub",
    "recreation_area",
)


def builtin_patterns() -> list[Pattern]:
    return [_builtin(name) for name in BUILTIN_NAMES]


def with_builtins(texts: Iterable[bytes]) -> list[Pattern]:
    """The built-in patterns and these, which replace any of the same name."""
    own = (parse_pattern(text.decode("utf-8-sig", "replace")) for text in texts)
    return list({pattern.name: pattern for pattern in (*builtin_patterns(), *own)}.values())


@cache
def _builtin(name: str) -> Pattern:
    path = files(__package__) / "builtin" / f"{name}.pattern"
    return parse_pattern(path.read_text(encoding="utf-8"))


def read_pattern(name: str) -> Pattern:
    """The pattern in a file, or else the built-in pattern of that name."""
    path = Path(name)
    if name in BUILTIN_NAMES and not path.is_file():
        return _builtin(name)
    if not path.exists():
        known = ", ".join(BUILTIN_NAMES)
        raise InputError(f"{name} is no file, and none of these patterns: {known}")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_CHARACTERS + 1)
    try:
        return parse_pattern(text)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
