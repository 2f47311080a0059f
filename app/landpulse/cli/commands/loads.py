import json

import click

from landpulse.cli.options import connected, map_options
from landpulse.notes import printable


@click.command("loads")
@click.option("--json", "as_json", is_flag=True, help="Print them as JSON.")
@map_options
def command(as_json: bool, url: str | None, token: str | None) -> None:
    """List what has been loaded into a running map, oldest first."""
    from landpulse.maps.withdrawals import describe_load

    with connected(url, token) as city:
        loads = city.loads()
    if as_json:
        click.echo(json.dumps(loads, indent=2))
        return
    for load in loads:
        click.echo(printable(f"{load['id']:>4}  {load['time']}  {describe_load(load)}"))
    if not loads:
        click.echo("No load is on record.")
