"""What a command tells the person who is waiting for it. All of it goes to standard error."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from landpulse_shared.errors import Unavailable
from landpulse_shared.progress import Progress

if TYPE_CHECKING:
    from landpulse_ingest.loading.loader import Report
    from landpulse_shared.workers.status import Status

__all__ = ["log_to_terminal", "say", "show_models", "show_report", "wait_until_settled", "working"]

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_SILENCE = 180  # seconds
_TRAINERS = {"land_use": "classifier", "topics": "patterns"}
_MODELS = {"land_use": "Land use", "topics": "Topics"}


def say(message: str) -> None:
    """Names from files may hold control characters, which a terminal would obey."""
    _console.print("".join(c if c.isprintable() or c == "\n" else "?" for c in message))


def log_to_terminal() -> None:
    """While a broker is away its clients complain at every retry; each is heard once in a while."""
    heard: dict[str, float] = {}

    def worth_saying(record: logging.LogRecord) -> bool:
        library = record.name.partition(".")[0]
        if library not in ("kafka", "aiokafka", "faust", "mode"):
            return True
        if record.levelno < logging.ERROR or record.created - heard.get(library, 0) < 30:
            return False
        heard[library], record.exc_info = record.created, None
        return True

    handler = logging.StreamHandler()
    handler.addFilter(worth_saying)
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s", handlers=[handler])


@contextmanager
def working() -> Iterator[Progress]:
    """A spinner on a terminal; elsewhere, a line every few seconds."""
    said = time.monotonic()

    def plainly(message: str) -> None:
        nonlocal said
        if time.monotonic() - said > 4:
            said = time.monotonic()
            say(f"  {message}")

    if not _console.is_terminal:
        yield plainly
        return
    with _console.status("starting") as spinner:
        yield lambda message: spinner.update(Text(message))


def show_report(report: "Report", flat: bool) -> None:
    say(str(report))
    for error in report.errors:
        say(f"  {error}")
    if report.rejected > len(report.errors):
        say(f"  and {report.rejected - len(report.errors):,} more; `landpulse inspect` lists them")
    if report.prefix:
        say(f"  An earlier file has other places by these ids, so they now start {report.prefix!r}")
    if report.unknown:
        names = ", ".join(name for name, _ in report.unknown.most_common(3))
        if flat:
            say(
                f"  Categories such as {names} have no hierarchy. With --taxonomy FILE, related "
                "ones would share parents, which tree kernels and patterns use."
            )
        else:
            say(
                f"  Kept, though not in the taxonomy: {names}"
                + " and more" * (len(report.unknown) > 3)
            )


def show_models(status: "Status", to_stdout: bool = False) -> None:
    tell = print if to_stdout else say
    for kind, model in status.models.items():
        about = model.about
        if model.problem and not model.due:
            tell(f"{_MODELS[kind]}: no {'new ' * bool(model.version)}model, as {model.problem}")
        elif quality := about.get("quality"):
            tell(
                f"{_MODELS[kind]}: {about['name']} model {model.version}, cross-validated "
                f"accuracy {quality['accuracy']:.3f} and macro-F1 {quality['macro_f1']:.3f}"
            )
        elif "topics" in about:
            tell(f"{_MODELS[kind]}: model {model.version}, with {about['topics']} topics")


def wait_until_settled(
    read: Callable[[], "Status"], progress: Progress, models_only: bool = False
) -> "Status":
    """Gives up if Redis, or a service that has work to do, stays silent."""
    from landpulse_shared.store import TRANSIENT

    started = answered = time.monotonic()
    while True:
        try:
            status, answered = read(), time.monotonic()
        except TRANSIENT:
            if time.monotonic() - answered > _SILENCE / 6:
                raise
        else:
            due = [_TRAINERS[kind] for kind, model in status.models.items() if model.due]
            if status.settled or (models_only and not due):
                return status
            for name, lag in status.lag.items():
                busy = lag or status.waiting.get(name) or name in due
                if busy and min(status.silent_for.get(name, inf), answered - started) > _SILENCE:
                    raise Unavailable(f"the {name} service has work to do, but is down or failing")
            progress(_doing(status))
        time.sleep(0.1)


def _doing(status: "Status") -> str:
    if doing := [model.doing for model in status.models.values() if model.doing]:
        return f"training: {'; '.join(doing).lower()}"
    waiting = max(status.waiting.values())
    return f"scoring: {waiting:,} cells to go" if waiting > 100 else "catching up"
