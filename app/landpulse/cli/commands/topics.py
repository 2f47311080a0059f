import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from landpulse.cli.options import Inputs, input_options
from landpulse_shared.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from landpulse_patterns.topics.training import TopicModel
    from landpulse_shared.city import City
    from landpulse_shared.grid import Floats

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
    click.option("--pattern", metavar="FILE", multiple=True, help="Seed a topic from this too."),
    click.option("--no-seeds", is_flag=True, help="Train with no pattern's seeds."),
    click.option("--topic-model", type=_FILE, help="A saved model to use, in place of training."),
)
_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@dataclass(frozen=True)
class Study:
    """A model, and the areas that have a place in their window, with their topic mixtures."""

    city: "City"
    model: "TopicModel"
    areas: "pl.DataFrame"
    x: "Floats"
    y: "Floats"
    mixtures: "Floats"
    shapes: Any  # in WGS 84
    attribution: list[str]


def _studying(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options for files and training. The command receives `study`, to call."""

    @functools.wraps(command)
    def with_study(**given: Any) -> Any:
        names = ("inputs", "centres", "pattern", "no_seeds", "topic_model")
        sources = [given.pop(name) for name in names]
        training = {name: given.pop(name) for name in ("radius", "topics", "weighting")}
        chosen = {name: value for name, value in training.items() if value is not None}
        return command(study=lambda: _study(*sources, **chosen), **given)

    return input_options(functools.reduce(lambda f, add: add(f), reversed(_OPTIONS), with_study))


def _study(
    inputs: Inputs,
    centres: str | None,
    patterns: tuple[str, ...],
    no_seeds: bool,
    saved: str | None,
    **training: Any,
) -> Study:
    import numpy as np
    import polars as pl
    import shapely

    from landpulse.cli.terminal import say, working
    from landpulse.studies.city import survey_inputs
    from landpulse_ingest.formats.files import read_areas
    from landpulse_patterns.language.library import builtin_patterns, read_pattern
    from landpulse_patterns.topics.training import TopicModel, mixtures_at, train_topics
    from landpulse_shared.grid import cell_names

    if not (inputs.files or inputs.city):
        raise click.UsageError("give a FILE of places, or --city")
    if saved and (training or patterns or no_seeds):
        raise click.UsageError("a saved model is trained already, so it takes no training options")
    seeding = {p.name: p for p in [*builtin_patterns(), *map(read_pattern, patterns)]}
    model = TopicModel.from_bytes(Path(saved).read_bytes()) if saved else None
    own = read_areas(centres) if centres else None
    with working() as progress:
        surveyed = survey_inputs(inputs, progress)
        city, grid = surveyed.city, surveyed.city.grid
        if own:
            areas, shapes = own
            middles = shapely.centroid(shapes)
            x, y = grid.project(shapely.get_x(middles), shapely.get_y(middles))
        else:
            cells = city.places["cell"].unique().sort().to_numpy()
            areas, shapes = cell_names(cells).to_frame(), shapely.polygons(grid.rings(cells))
            x, y = grid.centres(cells)
        if not len(rows := np.flatnonzero(grid.covers(x, y))):
            raise InputError("none of the centres is near the places")
        model = model or train_topics(
            city,
            [] if no_seeds else list(seeding.values()),
            progress,
            centres=(x[rows], y[rows]) if own else None,
            **training,
        )
        mixtures = mixtures_at(model, city, x[rows], y[rows])
    rows, mixtures = rows[known := ~np.isnan(mixtures[:, 0])], mixtures[known]
    if left_out := len(areas) - len(rows):
        say(f"Left out {left_out:,} of {len(areas):,} areas, which have no place in their window.")
    if not len(rows):
        raise InputError(f"no area has a place within {model.radius:g} m")
    areas = areas[rows] if areas.width else pl.DataFrame({"row": rows + 1})
    return Study(city, model, areas, x[rows], y[rows], mixtures, shapes[rows], surveyed.attribution)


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
def list_topics(study: Callable[[], Study], top: int, save: Path | None, as_json: bool) -> None:
    """List the topics of FILEs, each with its likeliest categories."""
    from landpulse.cli.terminal import say
    from landpulse.outputs.destinations import atomically
    from landpulse_shared.categories import split_path

    _refuse_an_input(save)
    model = study().model
    if save:
        with atomically(save) as draft:
            draft.write_bytes(model.to_bytes())
    if as_json:
        click.echo(json.dumps({"topics": model.describe(top), "perplexity": model.perplexities}))
        return
    for topic in model.describe(top):
        click.echo(f"Topic {topic['topic']}" + f": {topic['function']}" * bool(topic["function"]))
        for entry in topic["categories"]:
            name = "".join(filter(str.isprintable, split_path(entry["category"])[-1]))
            click.echo(f"  {entry['probability']:.3f}  {name}")
    if tried := ", ".join(f"{count} topics {score:g}" for count, score in model.perplexities):
        say(f"Held-out perplexity: {tried}")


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
def similar(study: Callable[[], Study], at: tuple[float, float], limit: int, as_json: bool) -> None:
    """List the areas most like the one at a position, with no windows that overlap."""
    import numpy as np

    from landpulse.cli.terminal import say
    from landpulse_patterns.topics.similarity import most_like
    from landpulse_patterns.topics.training import mixtures_at

    found = study()
    grid, radius = found.city.grid, found.model.radius
    x, y = grid.project(*at)
    here = mixtures_at(found.model, found.city, [x], [y]) if grid.covers(x, y) else [[np.nan]]
    if np.isnan(here[0][0]):
        raise InputError(f"no place lies within {radius:g} m of {at[1]},{at[0]} (lat,lon)")
    centres = np.append(found.x, x), np.append(found.y, y)
    mixtures = np.concatenate([found.mixtures, here])
    rows, similarity = most_like(*centres, mixtures, len(found.x), radius, limit)
    if not len(rows):
        say(f"Every area is within {2 * radius:g} m of there. Try a smaller --radius.")
    lon, lat = grid.unproject(found.x[rows], found.y[rows])
    table = found.areas[rows].with_columns(
        lat=lat.round(6), lon=lon.round(6), similarity=similarity
    )
    if as_json:
        click.echo(table.write_json())
        return
    for name, row in zip(table.to_series(), table.iter_rows(named=True), strict=True):
        shown = "".join(filter(str.isprintable, str(name)))
        click.echo(f"{row['similarity']:.3f}  {row['lat']:.5f},{row['lon']:.5f}  {shown}")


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
def zones(study: Callable[[], Study], count: int, method: Any, output: Path) -> None:
    """Cluster areas into zones by their topics, and write each area with its zone and mixture."""
    from landpulse.outputs import check_output, write_table
    from landpulse_patterns.topics.similarity import zones_at

    check_output(output, "table")
    _refuse_an_input(output)
    found = study()
    labels = zones_at(found.x, found.y, found.mixtures, count, method)
    shares = {f"topic_{i}": column for i, column in enumerate(found.mixtures.round(4).T)}
    write_table(
        output, found.areas.with_columns(zone=labels, **shares), found.shapes, found.attribution
    )
    usual = found.mixtures.mean(axis=0)
    for zone in range(labels.max() + 1):
        topic = (found.mixtures[labels == zone].mean(axis=0) - usual).argmax()
        function = found.model.functions[topic]
        mark = f"topic {topic}" + f" ({function})" * bool(function)
        click.echo(f"Zone {zone}: {(labels == zone).sum():,} areas, marked by {mark}")


def _refuse_an_input(output: Path | None) -> None:
    given = click.get_current_context().params
    others = (given[name] for name in ("centres", "taxonomy", "labels", "boundary"))
    for name in filter(None, [*given["files"], *given["pattern"], *others]):
        if output and output.exists() and Path(name).exists() and output.samefile(name):
            raise InputError(f"{output} is an input too; give the output another name")
