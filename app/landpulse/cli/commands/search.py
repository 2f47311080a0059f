import click

from landpulse.cli.options import connected, map_options
from landpulse.notes import printable


@click.command("search")
@click.argument("text", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="Answers.")
@map_options
def command(text: tuple[str, ...], limit: int, url: str | None, token: str | None) -> None:
    """Find places, streets, neighbourhoods and regions on a running map."""
    with connected(url, token) as city:
        found = city.search(" ".join(text), limit)
    found = found.fillna({"category": found["kind"]})
    for row, point in zip(found.itertuples(), found.representative_point(), strict=True):
        click.echo(printable(f"{point.y:.5f}, {point.x:.5f}  {row.name} ({row.category})"))
    if found.empty:
        click.echo("Nothing on the map has that name.")
