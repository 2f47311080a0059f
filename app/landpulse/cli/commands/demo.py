import click

import landpulse
from landpulse.cli.options import (
    host_option,
    map_options,
    port_option,
)
from landpulse.cli.signals import until_stopped
from landpulse.cli.terminal import working
from landpulse.notes import notes


@click.command("demo")
@port_option
@host_option
@click.option("--feed", is_flag=True, help="Feed a running, empty map instead of starting one.")
@map_options
def command(port: int, host: str | None, feed: bool, url: str | None, token: str | None) -> None:
    """Watch central Helsinki, live, with simulated check-ins."""
    with until_stopped():
        from landpulse.maps.simulation import Simulation

        notes.info(
            "Central Helsinki: the places are real (© OpenStreetMap), the check-ins simulated."
        )
        with working() as progress:
            if feed:
                Simulation().fill(city := landpulse.connect(url, token), progress)
            else:
                city = landpulse.demo(port, host, progress)
        with city:
            Simulation().run(city)
