import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.needs import need
from tests.reference import Reference
from tests.town import build_town

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real cities, which is not part of the project."""
    folder = os.environ.get("LANDPULSE_DATA")
    need(folder and Path(folder).is_dir(), "LANDPULSE_DATA does not name the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    return build_town(tmp_path_factory.mktemp("town"))


@pytest.fixture(scope="session")
def town_map(town, tmp_path_factory):
    """The town as `landpulse map` makes it in one go, with the models it trained."""
    return Reference(town.inputs, tmp_path_factory.mktemp("reference"))
