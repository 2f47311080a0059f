import signal
import threading
from pathlib import Path
from typing import Any

import click

from landpulse.cli.options import (
    connected,
    input_options,
    map_options,
)


@click.command("ingest")
@map_options
@click.option("--wait", is_flag=True, help="Return only when the map has caught up.")
@click.option("--follow", is_flag=True, help="Keep reading a growing file or a drop folder.")
@click.option(
    "--poll",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Keep fetching a URL, this often.",
)
@click.option(
    "--replay",
    type=click.FloatRange(0, min_open=True),
    metavar="SPEED",
    help="Send history in time order, this many times faster than it happened.",
)
@click.option(
    "--checkpoint",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where a feed notes how far it is.  [default: in the user's state folder]",
)
@input_options
def command(
    files: tuple[str, ...],
    url: str | None,
    token: str | None,
    follow: bool,
    poll: float | None,
    replay: float | None,
    checkpoint: Path | None,
    **options: Any,
) -> None:
    """Feed files to a running map.

    They go over HTTP to --url; or, with no --url and LANDPULSE_KAFKA set, straight to Kafka.
    """
    feeds = sum(map(bool, (follow, poll, replay)))
    if feeds > 1 or (feeds and len(files) != 1):
        raise click.UsageError("--follow, --poll or --replay goes with one FILE, folder or URL")
    if not (files or options["city"] or options["labels"]):
        raise click.UsageError("give a FILE, or --city NAME")
    with connected(url, token) as city:
        if not feeds:
            city.ingest(*files, **options)
            return
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        city.feed(files[0], poll=poll, replay=replay, checkpoint=checkpoint, stop=stop, **options)
