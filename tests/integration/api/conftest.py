import json
import shutil
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import shapely
from msgspec.structs import replace

from landpulse.wiring.embedded import embedded
from landpulse.wiring.serving import listen, serving
from landpulse.wiring.system import System
from tests.running import Running, eventually
from tests.town import build_town, write_csv

MISLABELLED = 10.0385, 50.0090, 10.0415, 50.0110


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """The made-up town, with a brand for every supermarket."""
    town = build_town(tmp_path_factory.mktemp("town"))
    for number, place in enumerate(town.place_records):
        chain = ["Corner & Co", "=Mart"][number % 2]
        place["brand"] = chain if place["category"].endswith("Supermarket") else None
    write_csv(town.places, town.place_records)
    # A block among the shops is officially a park, for the review list to find.
    labels = json.loads(town.labels.read_text())
    shops, wrong = labels["features"][0], shapely.box(*MISLABELLED)
    rest = shapely.geometry.shape(shops["geometry"]) - wrong
    shops["geometry"] = shapely.geometry.mapping(rest)
    park = {"geometry": shapely.geometry.mapping(wrong), "properties": {"land_use": "Open Space"}}
    labels["features"].append({"type": "Feature", **park})
    town.labels.write_text(json.dumps(labels))
    return town


@pytest.fixture(scope="session")
def built(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("map")
    with Running("up", *town.inputs, "--data-dir", folder) as running:
        eventually(lambda: "Ready" in running.output(), 300, running.output)
    return folder


@pytest.fixture
def map_copy(built, tmp_path):
    """A data directory with the trained town, to do anything to."""
    return shutil.copytree(built, tmp_path / "map")


@pytest.fixture(scope="session")
def live(built, tmp_path_factory):
    """The town behind a real `landpulse up`. Tests that write keep well away from it."""
    folder = shutil.copytree(built, tmp_path_factory.mktemp("live") / "map")
    with Running("up", "--data-dir", folder, "--freeze-models") as running:
        running.settled()
        yield running


@pytest.fixture
def system():
    """An empty map in this process, with no worker running."""
    with embedded(None) as system:
        yield system


@contextmanager
def served(app):
    with listen("127.0.0.1", 0) as listener, serving(app, listener) as url:  # noqa: SIM117
        with httpx.Client(base_url=url, timeout=30) as http:
            http.app = app
            yield http
            app.state.stopping.set()


@pytest.fixture
def serve(system):
    """Gives a client of that map, served on loopback under some settings."""
    with ExitStack() as stack:

        def start(**settings):
            changed = System(replace(system.settings, **settings), system.store, system.bus)
            return stack.enter_context(served(changed.app(read=True, write=True)))

        yield start
