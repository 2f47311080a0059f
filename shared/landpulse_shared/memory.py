"""Gives the system back the memory that a long job has freed."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["returning_memory"]

_LONG = 1.0  # seconds
# glibc keeps what each thread frees for that thread alone. Other allocators need no telling.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


@contextmanager
def returning_memory() -> Iterator[None]:
    started = time.monotonic()
    yield
    if _trim and time.monotonic() - started > _LONG:
        _trim(0)
