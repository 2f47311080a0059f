import click


@click.command("rebuild")
@click.option("--force", is_flag=True, help="Discard what Redis holds of the map first.")
def command(force: bool) -> None:
    """Restore a lost Redis from Kafka.

    Services may keep running: they wait, and carry on when the map is whole.
    """
    from landpulse.cli.terminal import log_to_terminal, say, working
    from landpulse.wiring.cluster import connect, rebuild
    from landpulse_shared.workers.status import read_status

    log_to_terminal()
    system = connect()
    with working() as progress:
        rebuild(system, progress, force)
    status = read_status(system.store)
    say(f"Restored {status.places:,} places and {status.checkins:,} check-ins.")
