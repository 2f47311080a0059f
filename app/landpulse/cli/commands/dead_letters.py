import json

import click

from landpulse.cli.options import (
    connected,
    map_options,
)


@click.group("dead-letters")
def command() -> None:
    """List the records that could not be applied, or send them again."""


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 10_000), default=100, show_default=True)
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many.")
@map_options
def list_letters(limit: int, offset: int, url: str | None, token: str | None) -> None:
    """Print the newest, one JSON object a line."""
    with connected(url, token) as city:
        letters = city.dead_letters(limit, offset)
    for letter in letters:
        click.echo(json.dumps(letter))


@command.command()
@click.argument("ids", nargs=-1)
@map_options
def resend(ids: tuple[str, ...], url: str | None, token: str | None) -> None:
    """Send the letters with these IDS again, or all of them."""
    with connected(url, token) as city:
        sent = city.resend(ids or None)
    click.echo(
        f"{sent.accepted:,} accepted, {sent.rejected:,} rejected again, "
        f"{sent.skipped:,} had no record to send"
    )
