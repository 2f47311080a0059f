"""The stream of changes, on a map with counts but no models."""

import json
from contextlib import ExitStack, contextmanager

import pytest

from landpulse_api.queries import limits
from tests.running import eventually


@pytest.fixture
def http(system, serve):
    with system.running(["features", "fusion"]):
        yield serve()


@contextmanager
def listening(http, last=None, **query):
    def events():
        event = {}
        for line in reply.iter_lines():
            if line:
                name, _, value = line.partition(": ")
                event[name] = value
            elif "data" in event:
                yield {"event": event["event"], "id": event.get("id"), **json.loads(event["data"])}
                event = {}

    headers = {"Last-Event-ID": last} if last else {}
    with http.stream("GET", "/v1/changes", params=query, headers=headers, timeout=12) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        yield events()


def post(http, *longitudes, **fields):
    places = [
        {"id": lon, "lon": lon, "lat": 50, "category": "Shop", **fields} for lon in longitudes
    ]
    http.post("/v1/places", json=[place | {"id": str(place["id"])} for place in places])

    def shown():
        cell = http.get("/v1/cells/at", params={"lon": longitudes[-1], "lat": 50}).json()
        return cell["properties"]["places"] == (0 if fields else 1) and cell["id"]

    return eventually(shown, 30)


def ids(event):
    return {cell["id"] for cell in event["cells"]}


def test_cells_that_change_and_go_reach_every_listener(http):
    with listening(http) as one, listening(http) as other:
        assert next(one)["event"] == next(other)["event"] == "map"
        cell = post(http, 10.0)
        told = next(one)
        assert told == next(other)
        assert (ids(told), told["removed"], told["more"]) == ({cell}, [], False)
        assert told["bbox"][0] <= 10 <= told["bbox"][2] and told["meta"]["updated"]
        post(http, 10.0, closed=True)
        assert next(one)["removed"] == [cell]


def test_a_box_hears_only_its_own_cells(http):
    with listening(http, bbox="10.09,49.99,10.11,50.01") as events:
        next(events)
        post(http, 10.0)
        cell = post(http, 10.1)
        assert ids(next(events)) == {cell}


def test_a_client_that_comes_back_gets_exactly_what_it_missed(http):
    post(http, 10.0)
    with listening(http) as events:
        last = next(events)["id"]
    missed = {post(http, 10.1), post(http, 10.2)}
    with listening(http, last) as events:
        told = next(events)
        assert ids(told) == missed and int(told["id"]) > int(last)
        assert next(events)["event"] == "map"
        assert {post(http, 10.3)} == ids(next(events))


def test_too_many_changes_become_a_box_to_fetch(http, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CHANGES", 2)
    post(http, 10.0, 10.1, 10.2)
    with listening(http, "0") as events:
        told = next(events)
    assert (told["more"], told["cells"]) == (True, [])
    assert told["bbox"] == pytest.approx([10, 50, 10.2, 50], abs=0.003)


def test_listeners_past_the_limit_wait_until_one_leaves(http, monkeypatch):
    def status():
        with http.stream("GET", "/v1/changes") as reply:
            return reply.status_code

    monkeypatch.setattr(limits, "MAX_STREAMS", 2)
    with listening(http), ExitStack() as second:
        second.enter_context(listening(http))
        assert status() == 429
        second.close()
        eventually(lambda: status() == 200, 10)


def test_streams_end_when_the_server_stops(serve):
    http = serve(host="0.0.0.0")  # which compresses replies, and must not hold events back
    with listening(http) as events:
        next(events)
        http.app.state.stopping.set()
        assert list(events) == []


def test_streams_end_when_redis_loses_the_map(http, system):
    with listening(http) as events:
        next(events)
        system.store.redis.flushall()
        assert list(events) == []


def test_an_event_source_is_told_to_come_back_where_others_are_refused(system, serve, monkeypatch):
    def told(status):
        assert http.get("/v1/changes").status_code == status
        reply = http.get("/v1/changes", headers={"Accept": "text/event-stream"})
        assert reply.status_code == 200 and "event-stream" in reply.headers["content-type"]
        fields = dict(line.split(": ", 1) for line in reply.text.strip().splitlines())
        assert json.loads(fields.pop("data"))["status"] == status
        return fields

    http = serve()
    monkeypatch.setattr(limits, "MAX_STREAMS", 0)
    assert told(429) == {"retry": "1000", "event": "unavailable"}
    system.store.redis.flushall()
    assert told(503) == {"retry": "5000", "event": "unavailable"}
