"""The `live` suite on a city with ten times the places, over ten times the area."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import live
from benchmarks.harness import Row


def run(data: Path) -> Iterator[Row]:
    return live.run(data, times=10)
