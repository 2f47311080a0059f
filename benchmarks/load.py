"""A steady load on a running map, and how soon its place changes and its counts show."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

import httpx
import numpy as np
import polars as pl

from landpulse_shared.settings import Settings
from landpulse_shared.store import Store
from landpulse_shared.tree import with_property

__all__ = ["Load", "embedded_store"]

_BATCHES = 5  # of check-ins, a second
_USERS, _TURNS = 300_000, 50  # each batch has other users, so that no check-in is a repeat
_GIVE_UP = 20  # seconds


class _Change(NamedTuple):
    sent: float
    record: dict[str, Any]
    label: dict[str, Any]


def embedded_store(data_dir: str) -> Store:
    folder = Path(data_dir) / "valkey"
    return Store(Settings(redis=f"unix://{folder}/socket", secret=(folder / "secret").read_text()))


class Load:
    """`rate` check-ins and `changes` new malls a second, each mall beside a random old place.

    A mall has shown when its cell counts it, has a new shopping score and has the classifier's new
    label. `delays` has the seconds from each request until then, `writes` those until its answer,
    and `trails` those from a batch of check-ins until one of its cells counts them. The records
    are watched in Redis, where the API reads them, because polling the API would be a load of its
    own. With `churn` the same 500 malls keep moving, so that the city does not grow.
    """

    def __init__(
        self,
        url: str,
        store: Store,
        places: pl.DataFrame,
        rate: int,
        changes: float = 10,
        churn: bool = False,
    ) -> None:
        self.delays: list[float] = []
        self.writes: list[float] = []
        self.trails: list[float] = []
        self.unseen: Counter[str] = Counter()  # by what was missing
        self.sent = self._opened = self._batches = 0
        self._url, self._store, self._places = url, store, places
        self._rate, self._churn = rate, churn
        self._random, self._stop = np.random.default_rng(time.time_ns()), threading.Event()
        x, y = store.grid.project(places["lon"].to_numpy(), places["lat"].to_numpy())
        self._cells, self._cell_of = np.unique(
            store.grid.cells_at(x.round(2), y.round(2)), return_inverse=True
        )
        self._open: dict[int, _Change] = {}
        self._awaited: dict[int, tuple[float, int]] = {}  # by cell: since when, and what count
        jobs = [(self._open_place, 1 / changes), (self._look, 0.005 if rate else 0.001)]
        if rate:
            jobs.append((self._check_in, 1 / _BATCHES))
        if rate and not churn:  # there, check-ins age out
            self._public = ~places.select(with_property(pl.col("category"), "home")).to_numpy()[
                :, 0
            ]
            self._counts = store.features.counts(self._cells)["checkins"].to_numpy().copy()
        self._threads = [threading.Thread(target=self._every, args=job) for job in jobs]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Waits for what is still on its way."""
        self._stop.set()
        for thread in self._threads:
            thread.join()
        with httpx.Client() as http:
            while self._open or self._awaited:
                self._look(http)
                time.sleep(0.005)

    def _every(self, job: Callable[[httpx.Client], None], seconds: float) -> None:
        with httpx.Client(base_url=self._url, timeout=60) as http:
            due = time.monotonic()
            while not self._stop.wait(max(due - time.monotonic(), 0)):
                job(http)
                due = max(due + seconds, time.monotonic() - 5 * seconds)

    def _check_in(self, http: httpx.Client) -> None:
        count, self._batches = self._rate // _BATCHES, self._batches + 1
        chosen = (self._random.random(count) ** 3 * len(self._places)).astype(int)
        users = self._random.choice(_USERS // _TURNS, count, replace=False) * _TURNS
        names = "u" + pl.Series(users + self._batches % _TURNS).cast(str)
        rows = pl.DataFrame({"place_id": self._places["id"].gather(chosen), "user_id": names})
        body, sent = rows.with_columns(time=int(time.time())).write_ndjson(), time.perf_counter()
        self.sent += http.post("/v1/checkins", content=body).raise_for_status().json()["accepted"]
        if not self._churn:
            np.add.at(self._counts, cells := self._cell_of[chosen[self._public[chosen]]], 1)
            self._awaited.setdefault(int(self._cells[cells[0]]), (sent, self._counts[cells[0]]))

    def _open_place(self, http: httpx.Client) -> None:
        row = int(self._random.integers(len(self._places)))
        cell, self._opened = int(self._cells[self._cell_of[row]]), self._opened + 1
        number = self._opened % 500 if self._churn else time.time_ns()
        where = self._places.select("lon", "lat").row(row, named=True)
        record = {"id": f"new-{number}", "category": "Shopping Mall", **where}
        (before,), (label,) = self._read("map", [cell]), self._read("labels", [cell])
        sent = time.perf_counter()
        http.post("/v1/places", json=[record]).raise_for_status()
        self.writes.append(time.perf_counter() - sent)
        self._open.setdefault(cell, _Change(sent, before, label))

    def _look(self, http: httpx.Client) -> None:
        changes, counts = dict(self._open), dict(self._awaited)
        cells = [*changes, *counts]
        records, now = dict(zip(cells, self._read("map", cells), strict=True)), time.perf_counter()
        for cell, change in changes.items():
            if not (missing := self._missing(cell, change, records[cell])):
                self.delays.append(now - change.sent)
            elif now - change.sent > _GIVE_UP:
                self.unseen[missing] += 1
            else:
                continue
            del self._open[cell]
        for cell, (sent, count) in counts.items():
            if records[cell]["checkins"] >= count or now - sent > _GIVE_UP:
                self.trails.append(now - sent)
                del self._awaited[cell]

    def _missing(self, cell: int, change: _Change, record: dict[str, Any]) -> str | None:
        for field in ("places", "shopping_plaza_amount"):
            if record.get(field) == change.record.get(field):
                return field
        (label,) = self._read("labels", [cell])
        fused = record.get("land_use_confidence") == label.get("land_use_confidence")
        return None if fused and label != change.label else "label"

    def _read(self, results: str, cells: Iterable[int]) -> list[dict[str, Any]]:
        stored = getattr(self._store, results).records(np.array(list(cells), dtype=np.int64))
        return [json.loads(record or "{}") for record in stored]
