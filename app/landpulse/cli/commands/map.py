from pathlib import Path
from typing import TYPE_CHECKING

import click

from landpulse.cli.options import Inputs, Policy, freeze_option, input_options, policy_options
from landpulse.cli.writing import output_options
from landpulse_shared.errors import InputError

if TYPE_CHECKING:
    from landpulse.cli.writing import Outputs

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("map")
@output_options
@click.option("--save-model", type=_FILE, help="Save the land-use model, for --model.")
@click.option("--save-topic-model", type=_FILE, help="Save the topic model.")
@freeze_option
@policy_options
@input_options
def command(
    outputs: "Outputs",
    save_model: Path | None,
    save_topic_model: Path | None,
    freeze_models: bool,
    policy: Policy,
    inputs: Inputs,
) -> None:
    """Make a map file from files of places, in one go."""
    if not (inputs.files or inputs.city):
        raise click.UsageError("give a FILE of places, or --city NAME")
    outputs.check()
    saving = {
        k: path for k, path in (("land_use", save_model), ("topics", save_topic_model)) if path
    }
    for path in saving.values():
        if not path.parent.is_dir():
            raise InputError(f"cannot write the model to {path}: there is no folder {path.parent}")
    from landpulse.maps.building import live_map, settle
    from landpulse.outputs.destinations import atomically
    from landpulse_api.queries.cell_table import cell_table
    from landpulse_shared.store import DocumentKind
    from landpulse_shared.workers.training import Schedule

    with live_map(None, inputs, policy, freeze_models) as system:
        status, store, reader = settle(system), system.store, system.reader
        if not status.places:
            raise InputError("the files hold no open place, so there is nothing to map")
        edition = reader.edition()
        regions = [r for name in edition.overview.functions for r in reader.regions(name)]
        outputs.write(
            cell_table(store, edition, outputs.counts, outputs.probabilities),
            store.grid,
            status.attribution,
            [region.to_feature(store.grid) for region in regions],
        )
        for kind, path in saving.items():
            with atomically(path) as draft:
                draft.write_bytes(Schedule(store, DocumentKind(kind)).saved())
