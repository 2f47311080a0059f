from pathlib import Path
from typing import Any

import click

from landpulse.cli.options import (
    connected,
    map_options,
)

_KIND = click.option(
    "--kind",
    type=click.Choice(["land_use", "topics"]),
    default="land_use",
    show_default=True,
    help="Which model.",
)


@click.group("models")
def command() -> None:
    """Save a running map's model to a file, or load one."""


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_KIND
@map_options
def save(file: Path, kind: Any, url: str | None, token: str | None) -> None:
    """Write the current model to FILE."""
    with connected(url, token) as city:
        city.save_model(file, kind)


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_KIND
@map_options
def load(file: Path, kind: Any, url: str | None, token: str | None) -> None:
    """Serve the model in FILE, until `landpulse train` replaces it."""
    with connected(url, token) as city:
        city.load_model(file, kind)
