"""A map that runs elsewhere: behind a URL, or on Kafka and Redis."""

import os
from contextlib import ExitStack, closing

from landpulse.maps.client import Client
from landpulse.maps.map import Map
from landpulse.options import DEFAULT_URL
from landpulse_ingest.loading.remote import RemoteIntake
from landpulse_shared.progress import Progress, silent
from landpulse_shared.workers.status import Status

__all__ = ["connect", "rebuild"]


def connect(url: str | None = None, token: str | None = None, progress: Progress = silent) -> Map:
    """The running map at `url`. Closing the result leaves that map running.

    With no `url`, it is the one at LANDPULSE_URL, else the one on LANDPULSE_KAFKA, else the one on
    this machine's port 8000. The token is LANDPULSE_TOKEN unless one is given.
    """
    url = url or os.environ.get("LANDPULSE_URL")
    if not url and os.environ.get("LANDPULSE_KAFKA"):
        from landpulse.wiring.cluster import cluster, join

        join(system := cluster(), patient=False)
        held = ExitStack()
        held.callback(system.close)
        return Map(Client.local(system), system.intake, progress, held=held)
    url = url or DEFAULT_URL
    client = Client.remote(url, token or os.environ.get("LANDPULSE_TOKEN"))
    intake = RemoteIntake(lambda body: client.request("POST", "/v1/load", content=body).json())
    return Map(client, intake, progress, url)


def rebuild(force: bool = False, progress: Progress = silent, partial: bool = False) -> Status:
    """Restore the environment's map from Kafka. `force` first discards what Redis has of it.

    If Kafka has dropped events that no checkpoint stands for, only a `partial` one goes ahead.
    """
    from landpulse.wiring.cluster import cluster
    from landpulse.wiring.recovery import restore

    with closing(cluster()) as system:
        restore(system, progress, force, partial)
        return system.intake.status()
