"""The embedded map from start to settled: what `up`, `demo` and `map` have in common."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from landpulse.cli.options import Inputs, Policy
from landpulse.cli.terminal import log_to_terminal, say, show_models, wait_until_settled, working
from landpulse.maps.loading import adopt_models, load, loader_for, set_policy
from landpulse.wiring.system import PIPELINE, System, embedded
from landpulse_ingest.loading.loader import Loader
from landpulse_shared.workers.status import Status, read_status

__all__ = ["live_map", "settle"]


@contextmanager
def live_map(
    data_dir: Path | None,
    inputs: Inputs,
    policy: Policy,
    frozen: bool,
    address: tuple[str | None, int] | None = None,
    then: Callable[[Loader], None] = lambda loader: None,
) -> Iterator[System]:
    """Start everything, load the inputs, and give the running map. It may still be training.

    `then` can load more before training starts.
    """
    log_to_terminal()
    with ExitStack() as stack:
        system = stack.enter_context(embedded(data_dir, host=address and address[0]))
        if address:
            from landpulse.wiring.serving import listen, serving

            listener = stack.enter_context(listen(system.settings.host, address[1]))
        with working() as progress:
            loader = loader_for(system.intake, inputs, progress)
            with loader.holding():
                set_policy(system, policy)
                stack.enter_context(system.running(PIPELINE, frozen))
                if address:
                    url = stack.enter_context(serving(system.app(read=True, write=True), listener))
                    say(f"The map is at {url} and the API at {url}/docs. Ctrl-C stops it.")
                load(loader, inputs)
                then(loader)
                while policy.model and _no_place_shown_yet(system):
                    time.sleep(0.05)  # a saved model is checked against the places
                adopt_models(system, policy)
        yield system


def _no_place_shown_yet(system: System) -> bool:
    status = read_status(system.store)
    return not status.places and bool(status.lag["features"] or status.waiting["features"])


def settle(system: System) -> Status:
    """Wait for the map to catch up, and say what it came to."""
    with working() as progress:
        status = wait_until_settled(lambda: read_status(system.store), progress)
    show_models(status)
    if status.unplaced:
        say(f"{status.unplaced:,} check-ins are at places that the map does not have yet.")
    return status
