"""The 200,000-place city, live: loading, memory, the delay of a change, and restarting."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cities import PLACES, big_city
from benchmarks.harness import PeakMemory, Row, gigabytes, timed
from benchmarks.load import Load, embedded_store
from landpulse_shared.store import Store
from tests.running import Running, landpulse

__all__ = ["delays", "run"]

_QUIET, _LOADED = 12, 40  # seconds
_RATE = 10_000


def run(data: Path, times: int = 1) -> Iterator[Row]:
    city, size = big_city(data, times), f"{PLACES * times:,} places"
    inputs = city.places, city.checkins, "--taxonomy", city.taxonomy, "--labels", city.labels
    with tempfile.TemporaryDirectory() as folder:
        started, live = time.perf_counter(), Running("up", *inputs, "--data-dir", folder)
        with live, PeakMemory(live.process.pid) as memory:
            cells = live.settled(3600)["cells"]
            yield Row(f"`up`, {size}: to {cells:,} settled cells", time.perf_counter() - started)
            store = embedded_store(folder)
            yield Row("Its peak memory with Valkey until then", memory.gigabytes, unit="GB")
            yield Row("What Valkey holds", store.redis.info()["used_memory"] / 1e9, unit="GB")
            yield from delays(size, live, live, store, pl.read_csv(city.places))
            yield Row(f"Memory with Valkey, {size}, peak", memory.gigabytes, unit="GB")
            yield Row("The same, after the load", gigabytes(live.process.pid), unit="GB")
            if times == 1:
                live.settled(3600)
                train = partial(landpulse, "train", "--url", live.url)
                yield Row("`train`, both models", timed(train))
        started = time.perf_counter()
        with Running("up", "--data-dir", folder):
            yield Row(f"Restart, {size}, to the first answer", time.perf_counter() - started)


def delays(
    name: str, api: Running, ingest: Running, store: Store, places: pl.DataFrame
) -> Iterator[Row]:
    """How soon a settled map shows a change, when it is quiet and under load."""
    whole = timed(lambda: _rescore(api, ingest))
    with Load(ingest.url, store, places, rate=0, changes=4) as load:
        time.sleep(_QUIET)
    change, write = (float(np.median(seconds)) * 1000 for seconds in (load.delays, load.writes))
    what = f"Place change to map, {name}, quiet: median of {_counted(load)}"
    yield Row(what, change, write, "its durable write", "ms", 0.2)
    with Load(ingest.url, store, places, _RATE) as load:
        time.sleep(_LOADED)
    median, worst = np.percentile(load.delays, [50, 99]) * 1000
    what = f"Under {load.sent / _LOADED:,.0f} check-ins/s: 99th percentile of {_counted(load)}"
    yield Row(what, worst, whole * 1000, "rescoring the map", "ms", 50)
    yield Row("The same, median", median, unit="ms")
    yield Row(f"Check-in to its cell's count, the longest of {len(load.trails)}", max(load.trails))


def _counted(load: Load) -> str:
    unseen = "".join(f"; {count} with no new {what}" for what, count in load.unseen.items())
    return f"{len(load.delays)}{unseen}"


def _rescore(api: Running, ingest: Running) -> None:
    """Serving the same models anew makes every cell due."""
    for path in ("/v1/models/land_use", "/v1/models/topics"):
        model = ingest.http.get(path).raise_for_status().content
        ingest.http.put(path, content=model).raise_for_status()
    api.settled(3600)
