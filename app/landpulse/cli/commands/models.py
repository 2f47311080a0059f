from pathlib import Path

import click

from landpulse.maps.client import Client, client_options

_KIND = click.option(
    "--kind",
    type=click.Choice(["land_use", "topics"]),
    default="land_use",
    show_default=True,
    help="Which model.",
)


@click.group("models")
def command() -> None:
    """Save a running map's model to a file, or load one."""


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_KIND
@client_options
def save(file: Path, kind: str, client: Client) -> None:
    """Write the current model to FILE."""
    from landpulse.cli.terminal import say
    from landpulse.maps.connecting import target
    from landpulse.outputs.destinations import atomically

    with atomically(file) as draft:
        draft.write_bytes(target(client).model(kind))
    say(f"Wrote the {kind} model to {file}")


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_KIND
@client_options
def load(file: Path, kind: str, client: Client) -> None:
    """Serve the model in FILE, until `landpulse train` replaces it."""
    from landpulse.cli.terminal import say
    from landpulse.maps.connecting import target

    target(client).adopt(kind, file.read_bytes())
    say(f"Loaded the {kind} model from {file}")
