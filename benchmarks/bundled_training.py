"""Trains the model that ships with Landpulse: `python -m benchmarks.bundled_training`."""

from pathlib import Path

import click

from benchmarks.extracts import training_samples
from landpulse_classifier.bundled.files import FOLDER, save_bundled
from landpulse_classifier.bundled.training import train_bundled


@click.command()
@click.option("--data", envvar="LANDPULSE_DATA", required=True, type=Path)
@click.option(
    "--output", type=click.Path(file_okay=False, exists=True, path_type=Path), default=FOLDER
)
def main(data: Path, output: Path) -> None:
    model = train_bundled(*training_samples(data), progress=click.echo)
    save_bundled(model, output)
    click.echo(f"Wrote {output}. On the extracts that each member left out: {model.quality}")


if __name__ == "__main__":
    main()
