from typing import Any

import click

from landpulse.cli.options import (
    freeze_option,
    grid_options,
    host_option,
    policy_options,
)
from landpulse.cli.signals import on_stop, until_stopped

_NAMES = ["ingest", "features", "classifier", "patterns", "fusion", "api"]


@click.command("service")
@click.argument("name", type=click.Choice(_NAMES), metavar="NAME")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="Serve the service's routes, probes and metrics.  [default: 8000 for api, else none]",
)
@host_option
@freeze_option
@policy_options
@grid_options
def command(name: str, port: int | None, host: str | None, **options: Any) -> None:
    """Run one service on Kafka and Redis.

    NAME is ingest, features, classifier, patterns, fusion or api. Reads LANDPULSE_KAFKA
    (host:port), LANDPULSE_REDIS (a URL) and LANDPULSE_SECRET.
    """
    with until_stopped():
        from landpulse.maps.service import run_service

        run_service(name, port, host, on_stop, **options)
