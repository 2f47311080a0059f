"""A steady load on a running map, and how soon its place changes show."""

import threading
import time
from collections.abc import Callable
from typing import Any, Self

import httpx
import numpy as np
import polars as pl

from tests.running import Running

__all__ = ["Load"]

_CHANGES_A_SECOND = 10
_GIVE_UP = 20  # seconds


class Load:
    """Check-ins five times a second, and ten new places a second, each beside a random old one.

    A change has shown when its cell counts the place and has a new confidence and a new fused
    score. `delays` has the seconds from each request until then.
    """

    def __init__(self, live: Running, places: pl.DataFrame, rate: int, churn: bool = False) -> None:
        self.delays: list[float] = []
        self.sent = self.unseen = 0
        self._url, self._places, self._rate, self._churn = live.url, places, rate, churn
        self._random, self._stop = np.random.default_rng(2), threading.Event()
        self._open: dict[str, tuple[float, dict[str, Any]]] = {}
        self._opened = 0
        jobs = (self._check_in, 0.2), (self._open_place, 1 / _CHANGES_A_SECOND), (self._look, 0.04)
        self._threads = [threading.Thread(target=self._every, args=job) for job in jobs]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _every(self, job: Callable[[httpx.Client], None], seconds: float) -> None:
        with httpx.Client(base_url=self._url, timeout=60) as http:
            due = time.monotonic()
            while not self._stop.wait(max(due - time.monotonic(), 0)):
                job(http)
                due = max(due + seconds, time.monotonic() - 5 * seconds)

    def _check_in(self, http: httpx.Client) -> None:
        count = self._rate // 5
        chosen = (self._random.random(count) ** 3 * len(self._places)).astype(int)
        users = "u" + pl.Series(self._random.integers(0, 300_000, count)).cast(str)
        rows = pl.DataFrame({"place_id": self._places["id"].gather(chosen), "user_id": users})
        body = rows.with_columns(time=int(time.time())).write_ndjson()
        self.sent += http.post("/v1/checkins", content=body).raise_for_status().json()["accepted"]

    def _open_place(self, http: httpx.Client) -> None:
        beside = self._places.row(int(self._random.integers(len(self._places))), named=True)
        where = {"lon": beside["lon"], "lat": beside["lat"]}
        before = http.get("/v1/cells/at", params=where).json()["properties"]
        self._opened += 1
        # With `churn` the same 500 places keep moving, so that the city does not grow.
        id = f"new-{self._opened % 500 if self._churn else self._opened}"
        sent = time.perf_counter()
        http.post(
            "/v1/places", json=[{"id": id, "category": "Shopping Mall", **where}]
        ).raise_for_status()
        self._open.setdefault(before["cell_id"], (sent, before))

    def _look(self, http: httpx.Client) -> None:
        for cell_id, (sent, before) in list(self._open.items()):
            now = http.get(f"/v1/cells/{cell_id}").json()["properties"]
            changed = {name for name in now if now[name] != before[name]}
            waited = time.perf_counter() - sent
            if {"places", "land_use_confidence"} <= changed and changed & _topics(now):
                self.delays.append(waited)
            elif waited > _GIVE_UP:
                self.unseen += 1
            else:
                continue
            del self._open[cell_id]


def _topics(cell: dict[str, Any]) -> set[str]:
    """Fused values also move with R, so the topic score that they are made from is watched."""
    return {name for name in cell if name.endswith("_topic") and "fused" not in name}
