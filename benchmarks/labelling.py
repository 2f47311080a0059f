"""The classifier's part of one place change, and the bundled model from an OSM file to labels."""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import osmium

from benchmarks.cities import big_city
from benchmarks.harness import Row, timed
from benchmarks.osm import SRAI, peer_keys
from landpulse.maps.loading import Load
from landpulse.wiring.embedded import embedded
from landpulse_classifier.service import ClassifierService
from landpulse_shared.store.due import Due
from tests.running import LANDPULSE, eventually

_CHANGES = 60
_IN_PYTHON = """import landpulse, sys
with landpulse.build(sys.argv[1], model="bundled") as city:
    assert city.cells()["land_use"].notna().any()"""
# The map's own steps as far as the labels, without its patterns, topics and regions.
_LABELS_ALONE = """import sys
from landpulse.studies.city import read_city
from landpulse_classifier.models.training import train
city = read_city(sys.argv[1]).city
train(city, name="bundled").predict(city, city.occupied_cells()).write_parquet(sys.argv[2])"""


def run(data: Path) -> Iterator[Row]:
    large = big_city(data)
    cities: dict[str, tuple[Path, dict[str, Any]]] = {
        "Tempe": (data / "osm/tempe.osm.pbf", {}),
        "200,000 places": (large.places, {"taxonomy": large.taxonomy, "labels": large.labels}),
    }
    for name, (file, options) in cities.items():
        what = f"Labelling the cells around a change, from claim to write, {name}, median"
        yield Row(what, 1e3 * float(np.median(one_change(file, options))), unit="ms")
    town = data / "cities/lauf.osm.pbf"
    with tempfile.TemporaryDirectory() as folder:
        for name, file in {"Lauf": town, "ten times Lauf": _tenfold(town)}.items():
            script, cells = Path(__file__).with_name("srai_labels.py"), f"{folder}/cells.parquet"
            theirs = _seconds(SRAI, script, file, json.dumps(peer_keys()), cells)
            for how, command in {
                "`map`, which also finds functions": [
                    *LANDPULSE,
                    "map",
                    file,
                    "--model",
                    "bundled",
                    "-o",
                    cells,
                ],
                "`build`, which does too": [sys.executable, "-c", _IN_PYTHON, file],
                "the classifier alone": [sys.executable, "-c", _LABELS_ALONE, file, cells],
            }.items():
                what = f"OSM file to the bundled model's labels, {name}, by {how}"
                yield Row(what, _seconds(*command), theirs, "pyrosm with srai", "s", 3)


def one_change(file: Path, options: Any) -> list[float]:
    """Seconds, with every write synced. The cells have lost their labels, so all are written."""
    with tempfile.TemporaryDirectory() as folder, embedded(Path(folder)) as system:
        store, reader = system.store, system.city_reader
        service, due = ClassifierService(store, system.bus, reader, False), Due(store, "classifier")
        system.bus.watched = ("features",)
        with system.running(["features"]):
            load = Load(system.intake, options)
            with load.loader.holding():
                load.send([file], quiet=True)
            model, _ = eventually(lambda: service.work([0]) or service.model())
        due.mark(store.grid, service.occupied_cells(0), None, urgent=False)
        while service.work([0]):
            pass
        seconds = []
        for cell in np.random.default_rng(0).choice(reader.city().places["cell"], _CHANGES):
            cells = store.grid.within_reach(np.array([cell]), model.reach)
            store.redis.hdel(store.labels.key, *cells.tolist())
            due.mark(store.grid, cells, time.time(), urgent=True)
            seconds.append(timed(lambda: service.work([0])))
            assert store.labels.records(np.array([cell]))[0]
        return seconds


def _seconds(*command: str | Path) -> float:
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))


def _tenfold(file: Path) -> Path:
    """Ten copies from west to east. The file is kept for reuse."""
    tiled = Path(tempfile.gettempdir()) / "landpulse-benchmarks" / f"tenfold-{file.name}"
    if tiled.exists():
        return tiled
    draft = tiled.with_name(f"part-{tiled.name}")
    ids = [(one.type_str(), one.id) for one in osmium.FileProcessor(file)]
    # Like real ids, the new ones are spread over billions, which makes a set of them dearer.
    steps = {kind: 10**9 // count for kind, count in Counter(kind for kind, _ in ids).items()}
    numbers, seen = {}, Counter[str]()
    for kind, old in ids:
        seen[kind] += 1
        numbers[kind, old] = seen[kind] * steps[kind]
    with osmium.SimpleWriter(draft, overwrite=True) as writer:
        for one in osmium.FileProcessor(file):
            for copy in range(10):
                writer.add(_moved(one, numbers, copy))
    return draft.rename(tiled)


def _moved(one: Any, numbers: dict[tuple[str, int], int], copy: int) -> Any:
    def new(kind: str, old: int) -> int:
        return numbers.get((kind, old), 1) + copy

    if one.is_node():
        return one.replace(id=new("n", one.id), location=(one.lon + copy * 0.15, one.lat))
    if one.is_way():
        return one.replace(id=new("w", one.id), nodes=[new("n", node.ref) for node in one.nodes])
    members = [(member.type, new(member.type, member.ref), member.role) for member in one.members]
    return one.replace(id=new("r", one.id), members=members)
