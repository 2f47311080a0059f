"""A running map as commands see it: behind a URL, or on Kafka and Redis."""

import os
from typing import TYPE_CHECKING, Any

import msgspec

from landpulse.maps.client import Client
from landpulse_ingest.loading.remote import RemoteIntake
from landpulse_ingest.loading.resending import resend
from landpulse_shared.store import DocumentKind
from landpulse_shared.workers.training import MODELS, Schedule

if TYPE_CHECKING:
    from landpulse.wiring.system import System

__all__ = ["target"]


def target(client: Client) -> "OverHttp | OnKafka":
    if client.chosen or not os.environ.get("LANDPULSE_KAFKA"):
        return OverHttp(client)
    from landpulse.wiring.cluster import connect, join

    system = connect()
    join(system, patient=False)
    return OnKafka(system)


class OverHttp:
    def __init__(self, client: Client) -> None:
        self._request = client.request
        self.target = RemoteIntake(lambda body: self._json("POST", "/v1/load", content=body))

    def train(self) -> None:
        self._request("POST", "/v1/train")

    def model(self, kind: str) -> bytes:
        return self._request("GET", f"/v1/models/{kind}").content

    def adopt(self, kind: str, model: bytes) -> None:
        self._request("PUT", f"/v1/models/{kind}", content=model)

    def letters(self, limit: int, offset: int) -> list[dict[str, Any]]:
        return self._json("GET", "/v1/dead-letters", params={"limit": limit, "offset": offset})

    def resend(self, ids: list[str] | None) -> dict[str, int]:
        return self._json("POST", "/v1/dead-letters/resend", json={"ids": ids})

    def _json(self, method: str, path: str, **options: Any) -> Any:
        return self._request(method, path, **options).json()


class OnKafka:
    def __init__(self, system: "System") -> None:
        self._system, self._store, self._bus = system, system.store, system.bus
        self.target = system.intake

    def train(self) -> None:
        for kind in MODELS:
            Schedule(self._store, kind).request(self._bus)

    def model(self, kind: str) -> bytes:
        return Schedule(self._store, DocumentKind(kind)).saved()

    def adopt(self, kind: str, model: bytes) -> None:
        about = self._system.vet(DocumentKind(kind), model)
        Schedule(self._store, DocumentKind(kind)).adopt(self._bus, model, about)

    def letters(self, limit: int, offset: int) -> list[dict[str, Any]]:
        return msgspec.to_builtins(self._store.letters.newest(limit, offset))

    def resend(self, ids: list[str] | None) -> dict[str, int]:
        letters = self._store.letters.newest() if ids is None else self._store.letters.get(ids)
        return msgspec.to_builtins(resend(letters, self._store, self._bus, self._system.intake))
