from typing import TYPE_CHECKING

import click

from landpulse.cli.options import Inputs, labels_option
from landpulse.cli.reading import reading_options
from landpulse.maps.client import Client, client_options
from landpulse_shared.errors import Conflict, TooLittleData

if TYPE_CHECKING:
    from landpulse_ingest.records.options import ReadOptions


@click.command("train")
@labels_option
@click.option("--model", metavar="NAME", help="The land-use model.  [default: the map's]")
@client_options
@reading_options
def command(labels: str | None, model: str | None, client: Client, reading: "ReadOptions") -> None:
    """Train a running map's models, and print their quality."""
    from landpulse.cli.terminal import show_models, wait_until_settled, working
    from landpulse.maps.connecting import target
    from landpulse.maps.loading import load, loader_for
    from landpulse_classifier.names import check_model_name

    if model:
        check_model_name(model)
    running, inputs = target(client), Inputs(labels=labels, reading=reading)
    with working() as progress:
        loader = loader_for(running.target, inputs, progress)
        with loader.holding():
            load(loader, inputs)
            if model:
                running.target.set_rule("model", model)
            running.train()
        status = wait_until_settled(running.target.status, progress, models_only=True)
    if not status.places:
        raise TooLittleData("the map has no places yet; it will train when they arrive")
    show_models(status, to_stdout=True)
    if (labels or model) and status.models["land_use"].problem:
        raise Conflict("the land-use model was not trained")
