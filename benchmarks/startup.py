"""Whole commands, from the prompt to their result, with Numba's compilation cached."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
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
    yield Row("`demo`, to its first labelled map", min(_demo(), _demo()))
    with tempfile.TemporaryDirectory() as folder:
        for what, arguments in {
            "`map`, Tempe": f"map osm/tempe.osm.pbf -o {folder}/cells.geojson",
            "`map`, New York": f"map {NEW_YORK} -o {folder}/cells.geojson",
            "`evaluate`, `context` on Tempe": "evaluate osm/tempe.osm.pbf --models context --json",
        }.items():
            words = [data / word if (data / word).is_file() else word for word in arguments.split()]
            with Process([*LANDPULSE, *words]) as one, PeakMemory(one.process.pid) as memory:
                seconds = timed(one.process.wait)
                assert one.process.returncode == 0, one.output()
            yield Row(f"{what} (peak {memory.gigabytes:.1f} GB)", seconds)


def _demo() -> float:
    started = time.perf_counter()
    with Running("demo") as demo:
        eventually(lambda: demo.status().get("classes"))
        return time.perf_counter() - started
