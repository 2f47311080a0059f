import click

from landpulse_cli.client import Client, client_options
from landpulse_cli.options import Inputs, Policy, host_option, port_option

_CELL_SIZE = 75  # the extract is little more than a kilometre across


@click.command("demo")
@port_option
@host_option
@click.option("--feed", is_flag=True, help="Feed a running, empty map instead of starting one.")
@client_options
def command(port: int, host: str | None, feed: bool, client: Client) -> None:
    """Watch central Helsinki, live, with simulated check-ins."""
    from landpulse_cli.serving import until_stopped

    with until_stopped():
        from landpulse_cli.simulation import Simulation, helsinki
        from landpulse_cli.terminal import say

        say("Central Helsinki: the places are real (© OpenStreetMap), the check-ins simulated.")
        inputs, simulation = Inputs((helsinki(),), cell_size=_CELL_SIZE), Simulation()
        if feed:
            from landpulse_cli.feeding import load, loader_for
            from landpulse_cli.target import target

            door = target(client).door
            if (status := door.status()).checkins + status.places and not status.simulated:
                raise click.ClickException("this map holds real data; the demo needs an empty one")
            door.set_rule("simulated", True)
            loader = loader_for(door, inputs)
            with loader.holding():
                load(loader, inputs)
                simulation.send_history(loader)
            simulation.run(door)
        from landpulse_cli.running import live_map, settle

        with live_map(None, inputs, Policy(), False, (host, port), simulation.send_history) as live:
            settle(live)
            simulation.run(live.intake)
