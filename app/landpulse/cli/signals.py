"""Ending a long-running command promptly."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

__all__ = ["on_stop", "until_stopped"]

_LAST_SECONDS = 4


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C or SIGTERM unwinds the block and ends the process, with status 0.

    Threads that are training or waiting for a server are not waited for: all that was
    acknowledged is durable, and the rest is redone at the next start.
    """

    def interrupt() -> None:
        raise KeyboardInterrupt

    on_stop(interrupt)
    with suppress(KeyboardInterrupt):
        yield
    _leave()


def on_stop(action: Callable[[], None]) -> None:
    """What the first signal to stop does. Soon after it, the process ends in any case."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)

    def handle(number: int, frame: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        threading.Timer(_LAST_SECONDS, _leave).start()
        action()

    for number in numbers:
        signal.signal(number, handle)


def _leave() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
