import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.needs import need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real cities, which is not part of the project."""
    folder = os.environ.get("LANDPULSE_DATA")
    need(folder and Path(folder).is_dir(), "LANDPULSE_DATA does not name the folder of real data")
    return Path(folder).resolve()
