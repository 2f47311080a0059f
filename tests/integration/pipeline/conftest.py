import itertools

import pytest

from landpulse.wiring.valkey import valkey
from tests.integration.pipeline.bench import Bench


@pytest.fixture(autouse=True)
def _no_waiting_for_features(monkeypatch):
    """Here it runs only when a test says so."""
    monkeypatch.setattr("landpulse_ingest.state.loads._PATIENCE", 0)


@pytest.fixture(scope="module")
def new_map(tmp_path_factory):
    """Makes empty maps on one real Valkey, each under its own prefix."""
    numbers = itertools.count()
    with valkey(tmp_path_factory.mktemp("valkey"), durable=False) as url:
        yield lambda **settings: Bench(url, f"map{next(numbers)}", **settings)
