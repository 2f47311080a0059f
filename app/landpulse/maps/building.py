"""A map that lives in this process."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from landpulse.maps.client import Client
from landpulse.maps.loading import Load
from landpulse.maps.map import Map
from landpulse.maps.outcome import note_outcome
from landpulse.maps.policy import Policy
from landpulse.notes import notes
from landpulse.options import Data, File, MapOptions, checked, files_named
from landpulse.wiring.embedded import embedded
from landpulse.wiring.serving import listen, serving
from landpulse.wiring.system import PIPELINE, System
from landpulse.wiring.waiting import wait_until_settled
from landpulse_shared.progress import Progress, silent

__all__ = ["build", "started"]


def build(
    *inputs: Data,
    data_dir: File | None = None,
    port: int | None = None,
    host: str | None = None,
    wait: bool = True,
    progress: Progress = silent,
    **options: Unpack[MapOptions],
) -> Map:
    """A map of some paths, URLs, GeoDataFrames or DataFrames, as `landpulse map` and `up` make.

    It runs until it is closed, and then is gone unless it has a `data_dir`. With a `port` (0 picks
    one) it also serves the page and the API. Unless `wait`, it may still be training.
    """
    options = checked(options, MapOptions)
    with ExitStack() as stack:
        system, url = started(stack, inputs, options, progress, data_dir, port, host, wait=False)
        client, files = Client.local(system), files_named(inputs, options)
        stack.callback(client.close)
        if wait:
            client.open()  # half a second of imports, while the models train
            note_outcome(wait_until_settled(system.intake.status, progress))
        return Map(client, system.intake, progress, url, files, stack.pop_all())


def started(
    stack: ExitStack,
    inputs: Sequence[Data],
    options: MapOptions,
    progress: Progress,
    data_dir: File | None = None,
    port: int | None = None,
    host: str | None = None,
    wait: bool = True,
) -> tuple[System, str | None]:
    """The system behind `build`, which runs until `stack` is closed, and where it is served."""
    policy, url = Policy(options), None
    system = stack.enter_context(embedded(Path(data_dir) if data_dir else None, host=host))
    if port is not None:
        listener = stack.enter_context(listen(system.settings.host, port))
    load = Load(system.intake, options, progress)
    with load.loader.holding():
        policy.apply(system)
        stack.enter_context(system.running(PIPELINE, options.get("freeze_models", False)))
        if port is not None:
            url = stack.enter_context(serving(system.app(read=True, write=True), listener))
            notes.info(f"The map is at {url} and the API at {url}/docs.")
        load.send(inputs)
        while policy.model_files and _no_place_shown_yet(system):
            time.sleep(0.05)  # a saved model is checked against the places
        policy.adopt_models(system)
    if wait:
        note_outcome(wait_until_settled(system.intake.status, progress))
    return system, url


def _no_place_shown_yet(system: System) -> bool:
    status = system.intake.status()
    return not status.places and bool(status.lag["features"] or status.waiting["features"])
