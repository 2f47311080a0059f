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


def _headers(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    texts = (Path(one[1:]).read_text("utf-8-sig") if one[:1] == "@" else one for one in given)
    lines = [line.partition(":") for text in texts for line in text.splitlines() if line.strip()]
    if not all(colon for _, colon, _ in lines):
        raise click.BadParameter("write 'Name: value'")
    return {name.strip(): value.strip() for name, _, value in lines}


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
    "--header",
    "headers",
    metavar="'NAME: VALUE'|@FILE",
    multiple=True,
    callback=_headers,
    help="Send this with each request of --poll. A file, of one a line, keeps a key private.",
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
    headers: dict[str, str],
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
    if headers and not poll:
        raise click.UsageError("--header goes with --poll")
    if not (files or options["city"] or options["labels"]):
        raise click.UsageError("give a FILE, or --city NAME")
    with connected(url, token) as city:
        if not feeds:
            city.ingest(*files, **options)
            return
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        city.feed(
            files[0],
            poll=poll,
            headers=headers,
            replay=replay,
            checkpoint=checkpoint,
            stop=stop,
            **options,
        )
