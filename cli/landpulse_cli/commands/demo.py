from itertools import islice

import click

from landpulse_cli.options import Inputs, Policy, host_option, port_option

_CELL_SIZE = 75  # the extract is little more than a kilometre across


@click.command("demo")
@port_option
@host_option
def command(port: int, host: str | None) -> None:
    """Watch central Helsinki, live, with simulated check-ins."""
    from landpulse_cli.serving import until_stopped

    with until_stopped():
        import polars as pl

        from landpulse_cli.running import live_map, settle
        from landpulse_cli.simulation import helsinki, simulated_checkins
        from landpulse_cli.terminal import say
        from landpulse_ingest.loading import Loader
        from landpulse_ingest.reading import ReadOptions, read, sources

        say("Central Helsinki: the places are real (© OpenStreetMap), the check-ins simulated.")
        inputs = Inputs((helsinki(),), cell_size=_CELL_SIZE)
        (source,) = sources(inputs.files)
        batches = read(source, ReadOptions(kinds=frozenset({"places"})))
        feed = simulated_checkins(pl.concat(batch.rows for batch in batches))

        def with_history(loader: Loader) -> None:
            loader.door.set_rule("simulated", True)
            say(str(loader.feed("simulated history", islice(feed, 1))))

        with live_map(None, inputs, Policy(), False, (host, port), with_history) as system:
            settle(system)
            say("Ready. Simulated check-ins now arrive every second.")
            Loader(system.intake).feed("simulated feed", feed)
