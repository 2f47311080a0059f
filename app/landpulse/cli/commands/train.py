from typing import Any

import click

from landpulse.cli.options import (
    connected,
    labels_option,
    map_options,
)
from landpulse.cli.reading import reading_options
from landpulse.notes import printable


@click.command("train")
@labels_option
@click.option("--model", metavar="NAME", help="The land-use model.  [default: the map's]")
@map_options
@reading_options
def command(url: str | None, token: str | None, **options: Any) -> None:
    """Train a running map's models, and print their quality."""
    from landpulse.maps.outcome import describe_model

    with connected(url, token) as city:
        status = city.train(wait=False, **options)
    for line in filter(None, map(describe_model, status.models, status.models.values())):
        click.echo(printable(line))
