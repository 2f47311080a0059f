import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import landpulse
from landpulse.cli.options import input_options, together
from landpulse.cli.terminal import working
from landpulse.notes import notes, printable
from landpulse.options import files_named

if TYPE_CHECKING:
    from landpulse import TopicStudy

_FILE = click.Path(exists=True, dir_okay=False)
_OPTIONS = (
    click.option(
        "--centres", metavar="FILE", help="Points to study, in place of the grid's cells."
    ),
    click.option("--radius", type=float, metavar="METRES", help="Of a window.  [default: 500]"),
    click.option("--topics", type=int, metavar="N", help="How many.  [default: by measurement]"),
    click.option(
        "--weighting",
        type=click.Choice(["default", "printed"]),
        help="printed: as in the paper, a place weighs the logarithm of its visitors.",
    ),
    click.option(
        "--pattern", "patterns", metavar="FILE", multiple=True, help="Seed a topic from this too."
    ),
    click.option("--no-seeds", is_flag=True, help="Train with no pattern's seeds."),
    click.option("--topic-model", type=_FILE, help="A saved model to use, in place of training."),
)
_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_studying = together(*_OPTIONS, input_options)


def _study(
    output: tuple[Path | None, str], files: tuple[str, ...], no_seeds: bool, **options: Any
) -> "TopicStudy":
    from landpulse.outputs.destinations import check_outputs

    check_outputs([output], files_named(files, options))
    with working() as progress:
        return landpulse.study_topics(*files, seeds=not no_seeds, progress=progress, **options)


@click.group("topics")
def command() -> None:
    """Find the mixes of places that recur in a city, and compare areas by them."""


@command.command("list")
@_studying
@click.option(
    "--top", type=click.IntRange(1), default=8, show_default=True, help="Categories each."
)
@click.option("--save", type=Path, metavar="FILE", help="Write the model, for --topic-model.")
@_JSON
def list_topics(top: int, save: Path | None, as_json: bool, **options: Any) -> None:
    """List the topics of FILEs, each with its likeliest categories."""
    from landpulse_shared.categories import split_path

    study = _study((save, "model"), **options)
    if save:
        study.save_model(save)
    if as_json:
        click.echo(json.dumps({"topics": study.topics(top), "perplexity": study.perplexities}))
        return
    for topic in study.topics(top):
        click.echo(f"Topic {topic['topic']}" + f": {topic['function']}" * bool(topic["function"]))
        for entry in topic["categories"]:
            name = printable(split_path(entry["category"])[-1])
            click.echo(f"  {entry['probability']:.3f}  {name}")
    if tried := ", ".join(f"{count} topics {score:g}" for count, score in study.perplexities):
        notes.info(f"Held-out perplexity: {tried}")


def _position(context: click.Context, option: click.Parameter, given: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, given.split(","))
    except ValueError:
        raise click.BadParameter("write two numbers, as in 40.723,-74.000") from None
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise click.BadParameter("the order is latitude,longitude, in degrees")
    return lon, lat


@command.command()
@_studying
@click.option("--at", required=True, metavar="LAT,LON", callback=_position, help="What to match.")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="How many.")
@_JSON
def similar(at: tuple[float, float], limit: int, as_json: bool, **options: Any) -> None:
    """List the areas most like the one at a position, with no windows that overlap."""
    found = _study((None, "table"), **options).similar(lon=at[0], lat=at[1], limit=limit)
    table = found.drop(columns="geometry")
    if as_json:
        click.echo(table.to_json(orient="records", date_format="iso"))
        return
    for row in table.to_dict("records"):
        name = printable(str(row[table.columns[0]]))
        click.echo(f"{row['similarity']:.3f}  {row['lat']:.5f},{row['lon']:.5f}  {name}")


@command.command()
@_studying
@click.option("--count", type=int, default=8, show_default=True, help="How many zones.")
@click.option(
    "--method",
    type=click.Choice(["kmeans", "delaunay"]),
    default="kmeans",
    show_default=True,
    help="delaunay keeps each zone in one piece.",
)
@click.option(
    "-o", "--output", required=True, type=Path, help="A .geojson, .gpkg, .parquet or .csv file."
)
def zones(count: int, method: Any, output: Path, **options: Any) -> None:
    """Cluster areas into zones by their topics, and write each area with its zone and mixture."""
    for line in _study((output, "table"), **options).export_zones(output, count, method):
        click.echo(line)
