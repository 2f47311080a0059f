import click

import landpulse
from landpulse.cli.terminal import working
from landpulse.notes import notes


@click.command("rebuild")
@click.option("--force", is_flag=True, help="Discard what Redis holds of the map first.")
@click.option("--partial", is_flag=True, help="Go ahead even if Kafka has dropped part of the map.")
def command(force: bool, partial: bool) -> None:
    """Restore a lost Redis from Kafka.

    Services may keep running: they wait, and carry on when the map is whole.
    """
    with working() as progress:
        status = landpulse.rebuild(force, progress, partial)
    notes.info(f"Restored {status.places:,} places and {status.checkins:,} check-ins.")
