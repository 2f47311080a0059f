from typing import TYPE_CHECKING

import click

from landpulse.errors import Conflict, TooLittleData
from landpulse_cli.client import Client, client_options
from landpulse_cli.options import Inputs, labels_option
from landpulse_cli.reading import reading_options

if TYPE_CHECKING:
    from landpulse_ingest.options import ReadOptions


@click.command("train")
@labels_option
@click.option("--model", metavar="NAME", help="The land-use model.  [default: the map's]")
@client_options
@reading_options
def command(labels: str | None, model: str | None, client: Client, reading: "ReadOptions") -> None:
    """Train a running map's models, and print their quality."""
    from landpulse_classifier.names import check_model_name
    from landpulse_cli.feeding import load, loader_for
    from landpulse_cli.target import target
    from landpulse_cli.terminal import show_models, wait_until_settled, working

    if model:
        check_model_name(model)
    running, inputs = target(client), Inputs(labels=labels, reading=reading)
    with working() as progress:
        loader = loader_for(running.door, inputs, progress)
        with loader.holding():
            load(loader, inputs)
            if model:
                running.door.set_rule("model", model)
            running.train()
        status = wait_until_settled(running.door.status, progress, models_only=True)
    if not status.places:
        raise TooLittleData("the map has no places yet; it will train when they arrive")
    show_models(status, to_stdout=True)
    if (labels or model) and status.models["land_use"].problem:
        raise Conflict("the land-use model was not trained")
