"""What each worker spends on one load, with 1, 2 and 4 workers a service.

The workers share this machine's cores, so the figures are CPU time and memory, and not speed.
Models are trained beforehand, since one worker does that however many there are. What a worker
spends on starting, on its first small load and on idling is left out.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.cities import many_tempes
from benchmarks.harness import Row, spent
from tests.cluster import WORKERS, Cluster
from tests.running import landpulse
from tests.servers import RedisServer, broker

_COPIES, _CHECKINS, _PARTITIONS = 9, 3_000_000, 12
_REBALANCE, _IDLE = 8, 10  # seconds


def run(data: Path) -> Iterator[Row]:
    loads = many_tempes(data, 1, 10_000), many_tempes(data, _COPIES, _CHECKINS)
    with tempfile.TemporaryDirectory() as folder:
        models = {option: Path(folder) / option for option in ("model", "topic-model")}
        saving = [part for option, file in models.items() for part in (f"--save-{option}", file)]
        landpulse("map", data / "osm/tempe.osm.pbf", "-o", Path(folder) / "cells.csv", *saving)
        alone: dict[str, np.ndarray] = {}
        for count in (1, 2, 4):
            for name, used in _gains(loads, list(models.values()), count):
                first = alone.setdefault(name, used[0])
                for at, (what, unit) in enumerate((("CPU", "s"), ("memory gained", "MB"))):
                    most = f"; the most is {used[:, at].max():,.1f}" * (len(used) > 1)
                    each = f"{name}, {count} workers a service: {what}{most}"
                    yield Row(each, used[:, at].mean(), first[at], "one worker", unit, len(used))


def _gains(
    loads: Sequence[list[Path]], models: list[Path], count: int
) -> Iterator[tuple[str, np.ndarray]]:
    """For each service and for Redis: the CPU seconds and megabytes that each process gains."""
    with (
        tempfile.TemporaryDirectory() as folder,
        broker() as kafka,
        RedisServer(folder) as redis,
        Cluster(kafka, redis.url, count, ["--freeze-models"], True, partitions=_PARTITIONS) as one,
    ):
        watched = {name: [worker.ready() for worker in one.workers[name]] for name in WORKERS}
        watched["Redis"] = [redis]
        time.sleep(_REBALANCE)
        for kind, model in zip(("land_use", "topics"), models, strict=True):
            one.ingest.http.put(f"/v1/models/{kind}", content=model.read_bytes()).raise_for_status()
        readings = []
        for files in (loads[0], None, loads[1]):
            if files:
                one.run("ingest", *files, timeout=1800)
                one.settled(1800)
            else:
                time.sleep(_IDLE)
            readings.append((time.monotonic(), {n: _used(some) for n, some in watched.items()}))
        (_, warm), (started, before), (ended, after) = readings
        for name in watched:
            idling = (before[name] - warm[name]) * [(ended - started) / _IDLE, 0]
            yield name, after[name] - before[name] - idling


def _used(processes: list) -> np.ndarray:
    return spent(one.process.pid for one in processes)
