import signal
from pathlib import Path
from typing import Any

import click

import landpulse
from landpulse.cli.options import (
    freeze_option,
    host_option,
    input_options,
    policy_options,
    port_option,
)
from landpulse.cli.signals import until_stopped
from landpulse.cli.terminal import agreed, working
from landpulse.notes import notes


@click.command("up")
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="landpulse-data",
    envvar="LANDPULSE_DATA_DIR",
    show_default=True,
    help="Where the map is kept.",
)
@port_option
@host_option
@freeze_option
@policy_options
@input_options
def command(files: tuple[str, ...], **options: Any) -> None:
    """Run a live map, with its page and API, and keep its data. Ctrl-C stops it."""
    options["confirm"] = options["confirm"] or agreed
    with until_stopped():
        with working() as progress:
            city = landpulse.build(*files, progress=progress, **options)
        with city:
            if (status := city.intake.status()).places:
                notes.info(f"Ready: {status.places:,} places and {status.checkins:,} check-ins.")
            else:
                notes.info(
                    "The map is empty. Feed it with `landpulse ingest FILE` or POST /v1/places."
                )
            while True:
                signal.pause()
