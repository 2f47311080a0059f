"""Two maps for the page to show: central Helsinki, and a made-up street with check-ins."""

import pytest

from landpulse.maps.simulation import helsinki
from tests.browser import browser, visit  # noqa: F401
from tests.crowds import PLACES, crowd, steady
from tests.running import Running


class Served(Running):
    def listed(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()["features"]

    def first_cell(self, sort, **filters):
        """A cell's properties and its centre."""
        (feature,) = self.listed("/v1/cells", sort=sort, limit=1, **filters)
        corners = feature["geometry"]["coordinates"][0][:4]
        return feature["properties"], [sum(axis) / 4 for axis in zip(*corners, strict=True)]

    def over(self, centre, rest="", zoom=16):
        return f"{self.url}/#view={zoom}/{centre[1]:.5f}/{centre[0]:.5f}{rest}"


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("helsinki")
    with Served("up", helsinki(), "--cell-size", 75, "--data-dir", folder) as running:
        running.settled()
        yield running


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    """It has no models."""
    with Served(
        "up", "--data-dir", tmp_path_factory.mktemp("street"), "--freeze-models"
    ) as running:
        running.post("/v1/places", PLACES)
        running.post("/v1/checkins", steady() + crowd())
        running.settled()
        yield running
