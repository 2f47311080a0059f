import click

from landpulse.maps.client import Client, client_options


@click.group("dead-letters")
def command() -> None:
    """List the records that could not be applied, or send them again."""


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 10_000), default=100, show_default=True)
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many.")
@client_options
def list_letters(limit: int, offset: int, client: Client) -> None:
    """Print the newest, one JSON object a line."""
    import json

    from landpulse.maps.connecting import target

    for letter in target(client).letters(limit, offset):
        click.echo(json.dumps(letter))


@command.command()
@click.argument("ids", nargs=-1)
@client_options
def resend(ids: tuple[str, ...], client: Client) -> None:
    """Send the letters with these IDS again, or all of them."""
    from landpulse.maps.connecting import target

    counts = target(client).resend(list(ids) or None)
    click.echo(
        f"{counts['accepted']:,} accepted, {counts['rejected']:,} rejected again, "
        f"{counts['skipped']:,} had no record to send"
    )
