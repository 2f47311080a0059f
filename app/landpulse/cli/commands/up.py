import signal
from pathlib import Path

import click

from landpulse.cli.options import (
    Inputs,
    Policy,
    freeze_option,
    host_option,
    input_options,
    policy_options,
    port_option,
)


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
def command(
    data_dir: Path, port: int, host: str | None, freeze_models: bool, policy: Policy, inputs: Inputs
) -> None:
    """Run a live map, with its page and API, and keep its data."""
    from landpulse.wiring.serving import until_stopped

    with until_stopped():
        from landpulse.cli.terminal import say
        from landpulse.maps.building import live_map, settle

        with live_map(data_dir, inputs, policy, freeze_models, (host, port)) as system:
            status = settle(system)
            if status.places:
                say(f"Ready: {status.places:,} places and {status.checkins:,} check-ins.")
            else:
                say("The map is empty. Feed it with `landpulse ingest FILE` or POST /v1/places.")
            while True:
                signal.pause()
