"""Whole commands, from the prompt to their result, and what a first run adds by compiling."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import PeakMemory, Row, timed
from tests.running import LANDPULSE, Process, Running, eventually

NEW_YORK = (
    "nyc/venues.csv.gz nyc/checkins.txt.gz --taxonomy taxonomies/foursquare_2016.csv "
    "--labels nyc/mappluto_16v2_manhattan.csv.gz"
)


def run(data: Path) -> Iterator[Row]:
    def best(*command: str) -> float:
        return min(timed(lambda: subprocess.run(command, capture_output=True)) for _ in range(9))

    numpy = best(sys.executable, "-c", "import numpy")
    yield Row("`landpulse --help`", best(*LANDPULSE, "--help"), numpy, "`import numpy`", "s", 0.5)
    with tempfile.TemporaryDirectory() as folder:
        tempe = f"map osm/tempe.osm.pbf -o {folder}/cells.geojson"
        for what, job in {
            "`demo`, to its first labelled map": _demo,
            "`map`, Tempe": partial(_command, data, tempe),
        }.items():
            fresh = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
            (first, _), (second, gigabytes) = job(fresh), job(fresh)
            yield Row(f"{what} (peak {gigabytes:.1f} GB)", second)
            yield Row("The same, first run after installing", first)
            yield Row("What the first run adds", first - second, target="at most 5 s")
        for what, arguments in {
            "`map`, New York": f"map {NEW_YORK} -o {folder}/cells.geojson",
            "`evaluate`, `context` on Tempe": "evaluate osm/tempe.osm.pbf --models context --json",
        }.items():
            seconds, gigabytes = min(_command(data, arguments, fresh) for _ in range(2))
            yield Row(f"{what} (peak {gigabytes:.1f} GB)", seconds)


def _command(data: Path, arguments: str, env: dict[str, str]) -> tuple[float, float]:
    """Seconds and gigabytes."""
    words = [data / word if (data / word).is_file() else word for word in arguments.split()]
    with Process([*LANDPULSE, *words], env) as one, PeakMemory(one.process.pid) as memory:
        seconds = timed(one.process.wait)
        assert one.process.returncode == 0, one.output()
    return seconds, memory.gigabytes


def _demo(env: dict[str, str]) -> tuple[float, float]:
    started = time.perf_counter()
    with Running("demo", env=env) as demo, PeakMemory(demo.process.pid) as memory:
        eventually(lambda: demo.status().get("classes"))
        seconds = time.perf_counter() - started
        demo.settled()  # so that the next run finds everything compiled
    return seconds, memory.gigabytes
