"""Lets a process's background threads stand back while a place change is on its way to the map.

That work makes hundreds of calls that let go of the interpreter. Beside a busy thread each must
wait to get it back, and the change takes many times as long.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

__all__ = ["hurried", "hurrying", "stand_back", "yielding"]

T = TypeVar("T")

_BETWEEN = 0.005  # seconds from one service's part to the next one's
_LONGEST = 0.25  # seconds of one wait, so that a stream of changes starves nothing
_LEAST_TURN = 0.005
_LATELY = 1.0  # seconds

_hurried_until = _resumed = 0.0


@contextmanager
def hurrying() -> Iterator[None]:
    global _hurried_until
    _hurried_until = time.monotonic() + 10 * _LONGEST
    try:
        yield
    finally:
        _hurried_until = time.monotonic() + _BETWEEN


def hurried() -> bool:
    """Whether places have changed lately, so that more changes are likely."""
    return time.monotonic() < _hurried_until + _LATELY


def stand_back() -> None:
    """Wait while another thread is `hurrying`."""
    global _resumed
    if _resumed + _LEAST_TURN < (started := time.monotonic()) < _hurried_until:
        while time.monotonic() < min(_hurried_until, started + _LONGEST):
            time.sleep(_BETWEEN)
        _resumed = time.monotonic()


def yielding(items: Iterable[T]) -> Iterator[T]:
    """The items of a long loop, which stands back between them."""
    for item in items:
        stand_back()
        yield item
