import click

from landpulse.cli.options import connected, map_options


@click.command("forget")
@click.option("--user", "users", metavar="ID", multiple=True, help="A user id. May be repeated.")
@click.option("--file", metavar="FILE", help="One id a line, or a table with a user_id column.")
@map_options
def command(users: tuple[str, ...], file: str | None, url: str | None, token: str | None) -> None:
    """Erase visitors from a running map, for good."""
    if not (users or file):
        raise click.UsageError("give --user ID, or --file FILE")
    with connected(url, token) as city:
        city.forget(users, file=file)
