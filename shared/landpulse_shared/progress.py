"""How long work says what it is doing."""

from collections.abc import Callable

__all__ = ["Progress", "silent"]

Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The `Progress` of a caller that shows none."""
