from typing import Any

import click

from landpulse.cli.options import (
    connected,
    export_options,
    url_options,
)


@click.command("export")
@export_options
@url_options
def command(output: tuple[str, ...], url: str, token: str | None, **options: Any) -> None:
    """Write a running system's map to a file."""
    with connected(url, token) as city:
        city.export(*output, **options)
