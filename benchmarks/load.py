"""A steady load on a running map, and how soon its place changes show."""

import json
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import httpx
import numpy as np
import polars as pl

from landpulse_shared.settings import Settings
from landpulse_shared.store import Store
from tests.running import Running

__all__ = ["Load"]

_CHANGES_A_SECOND = 10
_GIVE_UP = 20  # seconds


class Load:
    """Check-ins five times a second, and ten new places a second, each beside a random old one.

    A change has shown when its cell counts the place and has a new confidence and a new topic
    score. `delays` has the seconds from each request until then. The fused records are watched
    in Redis, where the API reads them, because polling the API would be a load of its own.
    """

    def __init__(
        self, live: Running, data_dir: str, places: pl.DataFrame, rate: int, churn: bool = False
    ) -> None:
        self.delays: list[float] = []
        self._store = Store(Settings(redis=f"unix://{Path(data_dir) / 'valkey/socket'}"))
        self.sent = self.unseen = 0
        self._url, self._places, self._rate, self._churn = live.url, places, rate, churn
        self._random, self._stop = np.random.default_rng(2), threading.Event()
        self._open: dict[int, tuple[float, dict[str, Any]]] = {}
        self._opened = 0
        jobs = (self._check_in, 0.2), (self._open_place, 1 / _CHANGES_A_SECOND), (self._look, 0.02)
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
        cell = int(self._store.grid.cells_at(*self._store.grid.project(*where.values())))
        (before,) = self._records([cell])
        self._opened += 1
        # With `churn` the same 500 places keep moving, so that the city does not grow.
        number = self._opened % 500 if self._churn else time.time_ns()
        record, sent = {"id": f"new-{number}", "category": "Shopping Mall"}, time.perf_counter()
        http.post("/v1/places", json=[record | where]).raise_for_status()
        self._open.setdefault(cell, (sent, before))

    def _look(self, http: httpx.Client) -> None:
        watched = dict(self._open)
        for (cell, (sent, before)), now in zip(
            watched.items(), self._records(watched), strict=True
        ):
            changed = {name for name in now if now[name] != before.get(name)}
            rescored = any(name.endswith("_topic") for name in changed)
            waited = time.perf_counter() - sent
            if rescored and {"places", "land_use_confidence"} <= changed:
                self.delays.append(waited)
            elif waited > _GIVE_UP:
                self.unseen += 1
            else:
                continue
            del self._open[cell]

    def _records(self, cells: Iterable[int]) -> list[dict[str, Any]]:
        stored = self._store.map.records(np.array(list(cells), dtype=np.int64))
        return [json.loads(record or "{}") for record in stored]
