"""Notes, logs and progress on the terminal. All of it goes to standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

from landpulse.notes import notes, printable
from landpulse_shared.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status

__all__ = ["agreed", "log_to_terminal", "working"]

_spinners: list["Status"] = []


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Plainly(logging.Handler):
    """Prints a note as it is, above any spinner."""

    def emit(self, record: logging.LogRecord) -> None:
        _console().print(record.getMessage())


def log_to_terminal() -> None:
    """While a broker is away its clients complain at every retry; each is heard once in a while."""
    heard: dict[str, float] = {}

    def worth_showing(record: logging.LogRecord) -> bool:
        library = record.name.partition(".")[0]
        if library not in ("kafka", "aiokafka", "faust", "mode"):
            return True
        if record.levelno < logging.ERROR or record.created - heard.get(library, 0) < 30:
            return False
        heard[library], record.exc_info = record.created, None
        return True

    handler = logging.StreamHandler()
    handler.addFilter(worth_showing)
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s", handlers=[handler])
    notes.handlers, notes.propagate = [_Plainly()], False
    notes.setLevel(logging.INFO)


@contextmanager
def working() -> Iterator[Progress]:
    """A spinner on a terminal; elsewhere, a line every few seconds."""
    said = time.monotonic()

    def plainly(message: str) -> None:
        nonlocal said
        if time.monotonic() - said > 4:
            said = time.monotonic()
            notes.info(f"  {message}")

    if not _console().is_terminal:
        yield plainly
        return
    from rich.text import Text

    with _console().status("starting") as spinner:
        _spinners.append(spinner)
        try:
            yield lambda message: spinner.update(Text(printable(message)))
        finally:
            _spinners.remove(spinner)


def agreed(consequence: str) -> bool:
    """Ask, if there is anyone to answer."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    for spinner in _spinners:
        spinner.stop()
    answer = click.confirm(f"{consequence}. Go ahead?", err=True)
    for spinner in _spinners:
        spinner.start()
    return answer
