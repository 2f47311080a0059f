import click

from landpulse.cli.options import connected, map_options


@click.group("labels")
def command() -> None:
    """A running map's labels. `landpulse train --labels FILE` gives it new ones."""


@command.command()
@map_options
def remove(url: str | None, token: str | None) -> None:
    """Remove the labels that --labels gave, and train without them."""
    with connected(url, token) as city:
        city.remove_labels()
    click.echo("Removed the labels.")
