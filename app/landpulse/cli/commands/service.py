import signal
from contextlib import ExitStack

import click

from landpulse.cli.options import (
    Inputs,
    Policy,
    freeze_option,
    grid_options,
    host_option,
    policy_options,
)

_NAMES = ["ingest", "features", "classifier", "patterns", "fusion", "api"]


@click.command("service")
@click.argument("name", type=click.Choice(_NAMES), metavar="NAME")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="Serve the service's routes, probes and metrics.  [default: 8000 for api, else none]",
)
@host_option
@freeze_option
@policy_options
@grid_options
def command(
    name: str,
    port: int | None,
    host: str | None,
    freeze_models: bool,
    policy: Policy,
    inputs: Inputs,
) -> None:
    """Run one service on Kafka and Redis.

    NAME is ingest, features, classifier, patterns, fusion or api. Reads LANDPULSE_KAFKA
    (host:port), LANDPULSE_REDIS (a URL) and LANDPULSE_SECRET.
    """
    from landpulse.wiring.serving import listen, serving, until_stopped

    with until_stopped(), ExitStack() as stack:
        from landpulse.cli.terminal import log_to_terminal, say
        from landpulse.maps.loading import adopt_models, loader_for, set_policy
        from landpulse.wiring.cluster import connect, join, run_worker

        log_to_terminal()
        system = connect(host=host)
        port = 8000 if port is None and name == "api" else port
        if port is not None:
            listener = stack.enter_context(listen(system.settings.host, port))
            app = system.app(read=name == "api", write=name == "ingest")
        if port is not None and name != "ingest":  # probes answer while the servers are awaited
            say(f"{name} is listening at {stack.enter_context(serving(app, listener))}")
        join(system, patient=True)
        loader_for(system.intake, inputs)
        set_policy(system, policy)
        adopt_models(system, policy, once=True)
        if port is not None and name == "ingest":  # no write before its grid options are known
            say(f"{name} is listening at {stack.enter_context(serving(app, listener))}")
        while name == "api":
            signal.pause()
        run_worker(system, name, freeze_models)
