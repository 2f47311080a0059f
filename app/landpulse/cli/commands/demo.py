import click

from landpulse.cli.options import Inputs, Policy, host_option, port_option
from landpulse.maps.client import Client, client_options

_CELL_SIZE = 75  # the extract is little more than a kilometre across


@click.command("demo")
@port_option
@host_option
@click.option("--feed", is_flag=True, help="Feed a running, empty map instead of starting one.")
@client_options
def command(port: int, host: str | None, feed: bool, client: Client) -> None:
    """Watch central Helsinki, live, with simulated check-ins."""
    from landpulse.wiring.serving import until_stopped

    with until_stopped():
        from landpulse.cli.terminal import say
        from landpulse.maps.simulation import Simulation, helsinki

        say("Central Helsinki: the places are real (© OpenStreetMap), the check-ins simulated.")
        inputs, simulation = Inputs((helsinki(),), cell_size=_CELL_SIZE), Simulation()
        if feed:
            from landpulse.maps.connecting import target
            from landpulse.maps.loading import load, loader_for

            target = target(client).target
            if (status := target.status()).checkins + status.places and not status.simulated:
                raise click.ClickException("this map holds real data; the demo needs an empty one")
            target.set_rule("simulated", True)
            loader = loader_for(target, inputs)
            with loader.holding():
                load(loader, inputs)
                simulation.send_history(loader)
            simulation.run(target)
        from landpulse.maps.building import live_map, settle

        with live_map(None, inputs, Policy(), False, (host, port), simulation.send_history) as live:
            settle(live)
            simulation.run(live.intake)
