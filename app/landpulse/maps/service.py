"""One service of a map on Kafka and Redis."""

import asyncio
import gc
import signal
from collections.abc import Callable
from contextlib import ExitStack
from typing import Unpack

from landpulse.maps.loading import Load
from landpulse.maps.policy import Policy
from landpulse.notes import notes
from landpulse.options import MapOptions, checked
from landpulse.wiring.cluster import cluster, join
from landpulse.wiring.serving import listen, serving
from landpulse.wiring.system import tuned_for_threads
from landpulse_shared.bus.groups import Member, consume
from landpulse_shared.bus.kafka import KafkaBus

__all__ = ["run_service"]


def run_service(
    name: str,
    port: int | None,
    host: str | None,
    on_start: Callable[[Callable[[], None]], None],
    **options: Unpack[MapOptions],
) -> None:
    """Run until interrupted. `on_start` is given what makes a worker leave its group and end."""
    options = checked(options, MapOptions)
    policy, system = Policy(options), cluster(host=host)
    port = 8000 if port is None and name == "api" else port

    def set_up() -> None:
        Load(system.intake, options)
        policy.apply(system)
        policy.adopt_models(system, once=True)

    with ExitStack() as stack:
        if port is not None:
            listener = stack.enter_context(listen(system.settings.host, port))
            app = system.app(read=name == "api", write=name == "ingest")
        if port is not None and name != "ingest":  # probes answer while the servers are awaited
            notes.info(f"{name} is listening at {stack.enter_context(serving(app, listener))}")
        join(system, patient=True, set_up=set_up)
        if port is not None and name == "ingest":  # no write before its grid options are known
            notes.info(f"{name} is listening at {stack.enter_context(serving(app, listener))}")
        while name == "api":
            signal.pause()

        assert isinstance(system.bus, KafkaBus)
        worker = system.worker(name, options.get("freeze_models", False))
        on_start(worker.stopping.set)
        consuming = consume(worker, system.store, system.bus, _client_of(name))
        stack.enter_context(tuned_for_threads())
        gc.set_threshold(50_000)  # or each batch of messages would set off walks of itself
        asyncio.new_event_loop().run_until_complete(consuming)


def _client_of(name: str) -> Callable[[KafkaBus, str], Member]:
    if name == "ingest":
        from landpulse_shared.bus.raw_topics import RawMember

        return RawMember
    from landpulse_shared.bus.agents import FaustMember

    return FaustMember
