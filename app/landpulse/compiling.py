"""Shares a first run's compiling with a second process, since Numba does one kernel at a time.

That process compiles the kernels that a map needs last, and leaves them in Numba's cache.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
import numpy as np
from numba.core import event

__all__ = ["compiling_ahead"]


class _Starter(event.Listener):
    """Starts the process when a kernel of ours turns out not to be in the cache."""

    process: "subprocess.Popen[bytes] | None" = None

    def on_start(self, happening: Any) -> None:
        ours = happening.data["dispatcher"].py_func.__module__.startswith("landpulse")
        if ours and not self.process and numba.config.NUMBA_NUM_THREADS > 1:  # type: ignore[attr-defined]
            with suppress(OSError):  # then this process compiles them all
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )

    def on_end(self, happening: Any) -> None:
        pass


@contextmanager
def compiling_ahead() -> Iterator[None]:
    with event.install_listener("numba:compile", starter := _Starter()):
        try:
            yield
        finally:
            if starter.process:
                starter.process.kill()
                starter.process.communicate()


def rehearse() -> None:
    """Calls each kernel with arrays of the types that a map gives it."""
    from landpulse_patterns.rules.measures import between, count
    from landpulse_patterns.topics.documents import Documents
    from landpulse_patterns.topics.inference import masses
    from landpulse_patterns.windows.geometry import distances_to, lay_out
    from landpulse_patterns.windows.nearby import Windows

    starts, first, one = np.arange(2), np.arange(1), np.ones(1)
    windows, shapes = Windows(starts, first), lay_out(1, one, one, first[:0], [])
    between("distance", windows, first, shapes, (one > 0, one, one > 0, one), 1, 1)
    distances_to(shapes, first, one, one)
    count(windows, first, one > 0)
    masses(Documents(starts, first, one), np.ones((1, 1)), one)

    from landpulse_classifier.learners.boosting import boost
    from landpulse_classifier.trees.kernels import tree_kernel

    boost(np.ones((2, 2), np.float32), np.eye(2), np.random.default_rng(0), rounds=1)
    tree_kernel([["Shop"]], kind="stkb")


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    rehearse()
