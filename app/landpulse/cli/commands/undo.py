import click

from landpulse.cli.options import connected, map_options


@click.command("undo")
@click.argument("load")
@map_options
def command(load: str, url: str | None, token: str | None) -> None:
    """Take back a LOAD, as if it had never been sent.

    Give its number from `landpulse loads`, or `last`.
    """
    with connected(url, token) as city:
        city.undo(load)
