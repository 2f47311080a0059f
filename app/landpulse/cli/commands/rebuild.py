import click

import landpulse
from landpulse.cli.terminal import working
from landpulse.notes import notes


@click.command("rebuild")
@click.option("--force", is_flag=True, help="Discard what Redis holds of the map first.")
def command(force: bool) -> None:
    """Restore a lost Redis from Kafka.

    Services may keep running: they wait, and carry on when the map is whole.
    """
    with working() as progress:
        status = landpulse.rebuild(force, progress)
    notes.info(f"Restored {status.places:,} places and {status.checkins:,} check-ins.")
