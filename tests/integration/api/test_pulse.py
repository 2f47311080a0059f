"""Rhythm and unusual activity over HTTP."""

import mapbox_vector_tile
import pytest

from tests.crowds import DAY, FRIDAY_NIGHT, PLACES, crowd, steady
from tests.integration.api.test_changes import listening
from tests.running import eventually

TILE = "/v1/tiles/12/2161/1389.mvt"


@pytest.fixture
def http(system, serve):
    with system.running(["features", "fusion"]):
        http = serve()
        http.post("/v1/places", json=PLACES)
        http.post("/v1/checkins", json=steady())
        eventually(lambda: len(features(http, "/v1/cells", rhythm="Office hours")) == 19, 30)
        yield http


def features(http, path, **query):
    return [one["properties"] for one in http.get(path, params=query).json()["features"]]


def test_cells_tiles_and_areas_have_parts_of_the_week(http):
    assert features(http, "/v1/cells", rhythm="nightlife") == []
    cells = features(http, "/v1/cells", score="visitors_working_hours", min=1)
    assert len(cells) == 19
    assert all(c["checkins_morning"] + c["checkins_working_hours"] == c["checkins"] for c in cells)

    def drawn(hour):
        tile = http.get(TILE, params={"hour": hour, "fields": "rhythm"}).content
        return [one["properties"] for one in mapbox_vector_tile.decode(tile)["cells"]["features"]]

    assert max(cell.get("hour_level", 0) for cell in drawn(35)) > 0.5
    assert {cell.get("hour_checkins") for cell in drawn(3)} == {0, None}
    assert http.get(TILE, params={"hour": 168}).status_code == 422

    site = {"geometry": {"type": "Point", "coordinates": [10.04, 50]}}
    reply = http.post("/v1/summarize", params={"radius": 5000}, json={"features": [site]})
    area = reply.json()["features"][0]["properties"]
    assert area["checkins_working_hours"] == sum(c["checkins_working_hours"] for c in cells)
    people = {
        v["user_id"]
        for v in steady()
        if v["place_id"] != "p4" and (v["time"] + 3600) % DAY >= 36_000
    }
    assert (area["visitors_working_hours"], area["rhythm"]) == (len(people), "office hours")


def test_an_event_reaches_the_stream_the_route_and_the_metrics(http):
    with listening(http) as events:
        last = next(events)["id"]
        http.post("/v1/checkins", json=crowd())
        told = next(event for event in events if event["event"] == "unusual")
    (event,) = [one["properties"] for one in told["unusual"]]
    (listed,) = features(http, "/v1/unusual", ongoing=True, since="2025-03-21", direction="up")
    assert listed == event | {"cell_id": listed["cell_id"], "name": None}
    assert http.get(f"/v1/cells/{listed['cell_id']}").json()["properties"]["checkins"]
    for query in (
        {"until": "2025-03-21"},
        {"direction": "down"},
        {"id": "x"},
        {"bbox": "10.02,49,11,51"},
    ):
        assert features(http, "/v1/unusual", **query) == []
    assert 'landpulse_unusual_observed{direction="up"} 12.0' in http.get("/metrics").text

    http.post("/v1/checkins", json=crowd(0, FRIDAY_NIGHT + DAY, people=1))
    eventually(lambda: features(http, "/v1/unusual", ongoing=False), 30)
    http.post("/v1/forget", json={"user_ids": [visit["user_id"] for visit in crowd()]})
    eventually(lambda: not features(http, "/v1/unusual"), 30)
    with listening(http, last) as events:
        assert next(events)["withdrawn"] == [event["id"]]


def test_the_week_and_its_busiest_cells_add_up_what_cells_show(http):
    cells = features(http, "/v1/cells")
    weeks = [http.get(f"/v1/cells/{c['cell_id']}/details").json()["hours"] for c in cells]
    weeks, found = [week for week in weeks if week], http.get("/v1/week").json()
    assert found["hours"] == [sum(hour) for hour in zip(*weeks, strict=True)]
    assert found["most"] == max(map(max, weeks))
    busiest = [cell["hour_checkins"] for cell in features(http, "/v1/busiest", hour=35)]
    assert busiest and busiest == sorted((week[35] for week in weeks if week[35]), reverse=True)
