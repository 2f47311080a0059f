from pathlib import Path
from typing import Any

import click

import landpulse
from landpulse.cli.options import (
    export_options,
    freeze_option,
    input_options,
    policy_options,
    require_input,
)
from landpulse.cli.terminal import working
from landpulse.options import files_named

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("map")
@export_options
@click.option("--save-model", type=_FILE, help="Save the land-use model, for --model.")
@click.option("--save-topic-model", type=_FILE, help="Save the topic model.")
@freeze_option
@policy_options
@input_options
def command(
    files: tuple[str, ...],
    output: tuple[str, ...],
    save_model: Path | None,
    save_topic_model: Path | None,
    **options: Any,
) -> None:
    """Make a map file from files of places, in one go."""
    from landpulse.outputs.export import Export

    require_input(files, options)
    written = {
        name: options.pop(name)
        for name in ("regions", "unusual", "counts", "probabilities", "shares", "show")
    }
    Export(output, **written).check(files_named(files, options), [save_model, save_topic_model])
    with working() as progress, landpulse.build(*files, progress=progress, **options) as city:
        if not city.status().places:
            raise click.ClickException("the files hold no open place, so there is nothing to map")
        city.export(*output, **written)
        if save_model:
            city.save_model(save_model)
        if save_topic_model:
            city.save_model(save_topic_model, "topics")
