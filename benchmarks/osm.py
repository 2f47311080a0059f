"""An OSM file to counts by category, in each cell and around it."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row

SRAI = Path(".venv-srai/bin/python")


def peer_keys() -> list[str]:
    """Roads and tracks are not places, so the peer is spared them."""
    from landpulse_ingest.osm.tree import PLACE_KEYS

    return [key for key in PLACE_KEYS if key not in ("highway", "railway")]


def run(data: Path) -> Iterator[Row]:
    keys = json.dumps(peer_keys())
    for city in ("tempe", "vancouver"):
        file = data / f"osm/{city}.osm.pbf"
        ours = _times(sys.executable, "-m", "benchmarks.osm", file)
        theirs = _times(SRAI, Path(__file__).with_name("srai_counts.py"), file, keys)
        for how, *seconds in zip(("from a cold start", "once imported"), ours, theirs, strict=True):
            what = f"OSM file to cell and neighbourhood counts, {city.title()}, {how}"
            yield Row(what, *seconds, "pyrosm with srai", "s", 2)


def _times(*command: str | Path) -> tuple[float, float]:
    """Each program does the job three times, and prints the clock after each."""
    started = time.time()
    done = subprocess.run(command, check=True, capture_output=True)
    first, second, third = map(float, done.stdout.split())
    return first - started, min(second - first, third - second)


def count(file: str) -> None:
    """Through ingest and features, as on any map, and then as the `context` model counts."""
    from landpulse.studies.city import read_city
    from landpulse_classifier.features.measures import Measurer
    from landpulse_classifier.trees.geotrees import Taxonomy
    from landpulse_shared.categories import node_counts

    city = read_city(file, kinds=["places"]).city
    nodes = node_counts(dict(city.places["category"].value_counts().iter_rows()))
    cells = city.occupied_cells()
    counts = Measurer(city, cells, Taxonomy.of(list(nodes)), {}).counts(*city.grid.centres(cells))
    assert counts[:, 0, 0].sum() == len(city.places)


if __name__ == "__main__":
    for _ in range(3):
        count(sys.argv[1])
        print(time.time())
