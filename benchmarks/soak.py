"""Twenty minutes of steady load on New York with a two-minute window: memory and lag stay flat."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.harness import Row, gigabytes
from benchmarks.load import Load, embedded_store
from tests.running import Running

_RATE = 2000
_QUARTERS, _SAMPLES = 4, 60  # a sample every five seconds


def run(data: Path) -> Iterator[Row]:
    venues = data / "nyc/venues.csv.gz"
    places = pl.read_csv(venues).rename({"venueId": "id", "longitude": "lon", "latitude": "lat"})
    inputs = venues, "--taxonomy", data / "taxonomies/foursquare_2016.csv", "--window", "2min"
    labels = "--labels", data / "nyc/mappluto_16v2_manhattan.csv.gz"
    with (
        tempfile.TemporaryDirectory() as kept,
        Running("up", *inputs, *labels, "--data-dir", kept) as live,
    ):
        live.settled(600)
        with Load(live.url, embedded_store(kept), places, _RATE, churn=True):
            for quarter in range(_QUARTERS):
                memory, lags = [], []
                for _ in range(_SAMPLES):
                    time.sleep(5)
                    status = live.status()
                    memory.append(gigabytes(live.process.pid))
                    lags.append(sum(status["lag"].values()))
                minutes = f"Minutes {quarter * 5} to {quarter * 5 + 5}"
                held = f"{status['checkins']:,} check-ins held, lag at most {max(lags)} messages"
                yield Row(f"{minutes}: {held}; peak memory", max(memory), unit="GB")
