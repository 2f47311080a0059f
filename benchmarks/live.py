"""The 200,000-place city in `landpulse up`: loading, memory, delay under load, and restarting."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cities import PLACES, big_city
from benchmarks.harness import PeakMemory, Row, gigabytes, timed
from benchmarks.load import Load
from tests.running import Running, landpulse

_SECONDS = 40


def run(data: Path, times: int = 1) -> Iterator[Row]:
    city, size = big_city(data, times), f"{PLACES * times:,} places"
    inputs = city.places, city.checkins, "--taxonomy", city.taxonomy, "--labels", city.labels
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with Running("up", *inputs, "--data-dir", folder) as live:
            with PeakMemory(live.process.pid) as memory:
                cells = live.settled(3600)["cells"]
                yield Row(
                    f"`up`, {size}: files to {cells:,} settled cells", time.perf_counter() - started
                )
                whole = timed(lambda: _rescore(live))
                with Load(live, folder, pl.read_csv(city.places), 10_000) as load:
                    time.sleep(_SECONDS)
            under = f"{load.sent / _SECONDS:,.0f} check-ins/s; {load.unseen} changes never seen"
            median, worst = np.percentile(load.delays, [50, 99])
            what = f"Event to map, {size}, 99th percentile of {len(load.delays)} ({under})"
            yield Row(what, worst, whole, "recomputing the map", "s", 20)
            yield Row("The same, median", median)
            yield Row(f"Memory with Valkey, {size}, peak", memory.gigabytes, unit="GB")
            yield Row("The same, after the load", gigabytes(live.process.pid), unit="GB")
            if times == 1:
                yield Row(
                    "`train`, both models", timed(lambda: landpulse("train", "--url", live.url))
                )
        started = time.perf_counter()
        with Running("up", "--data-dir", folder) as live:
            yield Row(f"Restart, {size}, to the first answer", time.perf_counter() - started)


def _rescore(live: Running) -> None:
    """Serving the same models anew makes every cell due."""
    for path in ("/v1/models/land_use", "/v1/models/topics"):
        live.http.put(path, content=live.http.get(path).content).raise_for_status()
    live.settled(3600)
