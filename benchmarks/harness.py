"""One comparison of Landpulse with a baseline, measured in the same run."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import psutil

__all__ = ["PeakMemory", "Row", "gigabytes", "spent", "timed"]

_LESS_IS_BETTER = ("s", "ms", "µs", "us", "seconds", "MB", "GB", "nats")


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    baseline: float | None = None
    baseline_name: str = ""
    unit: str = "s"  # a time or size, of which less is better; anything else is a rate
    target: float | str | None = None  # the ratio to reach

    @property
    def ratio(self) -> float | None:
        """How many times better than the baseline."""
        if not self.baseline or not self.ours:
            return None
        less_is_better = self.unit.split()[0] in _LESS_IS_BETTER
        return self.baseline / self.ours if less_is_better else self.ours / self.baseline


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def gigabytes(pid: int) -> float:
    """The resident memory of a process and its descendants, Valkey among them."""
    total, process = 0, psutil.Process(pid)
    for one in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            if "aof" not in "".join(one.cmdline()[:1]):  # a fork that shares its parent's pages
                total += one.memory_info().rss
    return total / 1e9


def spent(pids: Iterable[int]) -> np.ndarray:
    """For each process: its CPU seconds so far, and its resident megabytes."""
    found = map(psutil.Process, pids)
    return np.array([(sum(one.cpu_times()[:2]), one.memory_info().rss / 1e6) for one in found])


class PeakMemory:
    """Samples `gigabytes` four times a second."""

    def __init__(self, pid: int) -> None:
        self.gigabytes, self._pid, self._done = 0.0, pid, threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._sample, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def _sample(self) -> None:
        with suppress(psutil.Error):
            while not self._done.wait(0.25):
                self.gigabytes = max(self.gigabytes, gigabytes(self._pid))
