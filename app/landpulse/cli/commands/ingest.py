from pathlib import Path

import click

from landpulse.cli.options import Inputs, input_options
from landpulse.maps.client import Client, client_options


@click.command("ingest")
@client_options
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
    client: Client,
    wait: bool,
    follow: bool,
    poll: float | None,
    replay: float | None,
    checkpoint: Path | None,
    inputs: Inputs,
) -> None:
    """Feed files to a running map.

    They go over HTTP to --url; or, with no --url and LANDPULSE_KAFKA set, straight to Kafka.
    """
    feeds = sum(map(bool, (follow, poll, replay)))
    if feeds > 1 or (feeds and len(inputs.files) != 1):
        raise click.UsageError("--follow, --poll or --replay goes with one FILE, folder or URL")
    if poll and not inputs.files[0].lower().startswith(("http://", "https://")):
        raise click.UsageError("--poll takes an http(s) URL; for a file or folder, use --follow")
    if not (inputs.files or inputs.city or inputs.labels):
        raise click.UsageError("give a FILE, or --city NAME")
    from landpulse.cli.terminal import wait_until_settled, working
    from landpulse.maps.connecting import target
    from landpulse.maps.loading import load, loader_for, run_feed

    running = target(client)
    with working() as progress:
        loader = loader_for(running.target, inputs, progress)
        if feeds:
            run_feed(loader, inputs.files[0], checkpoint, poll, replay)
        else:
            with loader.holding():
                load(loader, inputs)
        if wait:
            wait_until_settled(running.target.status, progress)
