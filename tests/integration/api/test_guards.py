"""Who may read and write, and how refusals and failures are told."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from landpulse_ingest.routes import posting
from landpulse_shared.store.offsets import Offsets

PLACE = [{"id": "a", "lon": 10, "lat": 50, "category": "Shop"}]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def refusal(reply, status):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def operations(http):
    """A request for every documented route of the map."""
    values = {"cell_id": "1_1", "z": 0, "x": 0, "y": 0, "kind": "topics", "name": "a", "load": 1}
    for path, methods in http.app.openapi()["paths"].items():
        for method, operation in methods.items():
            if path.startswith("/v1"):
                query = {"lat": 50, "lon": 10} if (method, path) == ("get", "/v1/cells/at") else {}
                request = http.build_request(method, path.format(**values), params=query, json=[])
                yield request, "write" in operation["tags"]


def test_loopback_needs_no_token(serve):
    assert serve().post("/v1/places", json=PLACE).json()["accepted"] == 1


def test_beyond_loopback_nothing_is_written_until_there_is_a_token(serve):
    http = serve(host="0.0.0.0")
    for headers in ({}, {"Authorization": "Bearer"}, bearer("None")):
        reply = http.post("/v1/places", json=PLACE, headers=headers)
        assert "LANDPULSE_TOKEN" in refusal(reply, 403)
    assert http.get("/v1/status").status_code == 200


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_token_that_is_set_guards_every_write(serve, host):
    http = serve(host=host, token="w")
    writes = [request for request, writing in operations(http) if writing]
    assert len(writes) >= 8
    for request in (*writes, http.build_request("POST", "/v1/load")):
        refusal(reply := http.send(request), 401)
        assert reply.headers["www-authenticate"] == "Bearer"
    refusal(http.post("/v1/places", json=PLACE, headers=bearer("wrong")), 401)
    assert http.post("/v1/places", json=PLACE, headers=bearer("w")).json()["accepted"] == 1


def test_a_read_token_guards_all_but_the_page_the_manual_and_the_probes(serve):
    http = serve(token="w", read_token="r")
    for request in (http.build_request("GET", "/metrics"), *(r for r, _ in operations(http))):
        refusal(http.send(request), 401)
    for path in ("/", "/docs", "/openapi.json", "/healthz", "/readyz"):
        assert http.get(path).status_code == 200
    assert [http.get("/metrics", headers=bearer(t)).status_code for t in "rwx"] == [200, 200, 401]
    refusal(http.post("/v1/places", json=PLACE, headers=bearer("r")), 403)


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_name_that_dns_could_rebind_is_refused(serve, host):
    http = serve(host=host, allowed_hosts="Maps.example.org, other.example")
    for name in ("localhost:8000", "[::1]:8000", "192.0.2.7", "api:8000", "maps.example.org:443"):
        assert http.get("/v1/status", headers={"Host": name}).status_code == 200, name
    for name in ("rebound.example:8000", "localhost.rebound.example", "127.0.0.1.rebound.example"):
        assert "ALLOWED_HOSTS" in refusal(http.get("/v1/status", headers={"Host": name}), 403)
    # A proxy in front of loopback is beyond loopback.
    refusal(http.post("/v1/places", json=PLACE, headers={"Host": "maps.example.org"}), 403)


def test_with_a_read_token_a_public_service_answers_to_any_name(serve):
    headers = {"Host": "maps.example.org", **bearer("r")}
    assert serve(host="0.0.0.0", read_token="r").get("/v1/status", headers=headers).is_success


def test_a_page_of_another_origin_can_neither_read_nor_write(serve):
    http = serve()
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ):
        refusal(reply := http.get("/v1/status", headers=headers), 403)
        assert "access-control-allow-origin" not in reply.headers
        refusal(http.post("/v1/places", json=PLACE, headers=headers), 403)
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert http.get("/", headers=link).status_code == 200
    refusal(http.post("/v1/places", json=PLACE, headers=link), 403)
    assert http.post("/v1/places", json=PLACE, headers={"Origin": str(http.base_url)}).is_success


def test_an_allowed_origin_passes_its_preflight_and_reads(serve):
    http = serve(allowed_origins="https://app.example/", read_token="r")
    page = {"Origin": "https://app.example", "Sec-Fetch-Site": "cross-site"}
    asks = {
        "Access-Control-Request-Method": "GET",
        "Access-Control-Request-Headers": "authorization",
    }
    assert http.options("/v1/status", headers=page | asks).is_success
    reply = http.get("/v1/status", headers=page | bearer("r")).raise_for_status()
    assert reply.headers["access-control-allow-origin"] == "https://app.example"
    refusal(http.get("/v1/status", headers={"Origin": "https://b.example", **bearer("r")}), 403)


def test_an_emptied_redis_is_never_an_empty_map(serve, system):
    http = serve()
    http.post("/v1/places", json=PLACE)
    assert http.get("/v1/cells/at?lat=50&lon=10").json()["properties"]["places"] == 0
    system.store.redis.flushall()
    for request in (http.build_request("GET", "/readyz"), *(r for r, _ in operations(http))):
        assert "rebuild" in refusal(reply := http.send(request), 503), request
        assert reply.headers["retry-after"]
    assert http.get("/healthz").is_success
    assert "landpulse_map_readable 0" in http.get("/metrics").text


@pytest.mark.parametrize(
    ("error", "status"), [(redis.ConnectionError("at /secret"), 503), (KeyError("secret"), 500)]
)
def test_a_failure_does_not_say_what_was_raised(serve, monkeypatch, error, status):
    def fail(*_):
        raise error

    monkeypatch.setattr(Offsets, "read", fail)
    assert "secret" not in refusal(serve().get("/v1/status"), status)


def test_a_backlog_is_429_with_retry_after(serve):
    http = serve(max_backlog=1)
    http.post("/v1/places", json=PLACE)
    refusal(reply := http.post("/v1/places", json=PLACE), 429)
    assert reply.headers["retry-after"] == "1"


def test_a_long_body_is_refused_whether_or_not_it_states_its_length(serve, monkeypatch):
    monkeypatch.setattr(posting, "MAX_BODY_BYTES", 1000)
    http = serve()
    refusal(http.post("/v1/places", content=b" " * 1001), 413)
    refusal(http.post("/v1/places", content=iter([b" " * 600] * 2)), 413)
    refusal(http.post("/v1/cells/at", json=[{"lat": 1, "lon": 1}] * 10_001), 413)
    refusal(http.post("/v1/summarize", json={"features": [{"geometry": None}] * 10_001}), 413)
    refusal(http.post("/v1/summarize", content=b'{"x":' + b"[" * 100_000), 400)


def test_errors_name_the_field_and_never_repeat_its_value(serve):
    http = serve()
    area = {"features": [{"geometry": {"type": "user-77", "coordinates": []}}]}
    for reply, status, field in (
        (http.get("/v1/cells/at?lat=user-77&lon=1"), 422, "lat"),
        (http.get("/v1/cells?limit=10001"), 422, "limit"),
        (http.get("/v1/cells?bbox=user-77"), 400, "bbox"),
        (http.post("/v1/cells/at", json=[{"lat": "user-77", "lon": 1}]), 400, "[0].lat"),
        (http.post("/v1/summarize", json=area), 400, "geometry.type"),
    ):
        assert field in refusal(reply, status)
        assert "user-77" not in reply.text
    refusal(http.get("/nowhere"), 404)
    refusal(reply := http.delete("/v1/cells/at"), 405)
    assert {"GET", "POST"} <= set(reply.headers["allow"].split(", "))


def test_a_new_map_answers_with_nothing(serve):
    http = serve()
    assert http.get("/v1/status").json()["bounds"] is None
    for path in ("cells", "cells?bbox=0,0,1,1", "regions", "disagreements", "review", "recent"):
        assert http.get(f"/v1/{path}").json()["features"] == []
    assert http.get("/v1/topics").json()["topics"] == []
    assert {http.get(f"/v1/{kind}/0/0/0.mvt").status_code for kind in ("tiles", "streets")} == {204}
    assert http.get("/v1/export").is_success
    assert "empty" in refusal(http.get("/v1/cells/at?lat=1&lon=1"), 404)
    (point,) = http.post("/v1/cells/at", json=[{"lat": 1, "lon": 1}]).json()["features"]
    assert point["properties"]["places"] is None


def test_the_manual_loads_nothing_from_outside(serve):
    http = serve()
    files = re.findall(r'(?:src|href)="([^"]+)"', http.get("/docs").text)
    assert len(files) == 3
    assert all("//" not in name and http.get(name).is_success for name in files)


def test_lookups_outlive_a_dropped_connection_and_keep_their_own_cells(serve, system):
    http = serve()
    http.post("/v1/places", json=PLACE)

    def cell_id(lon):
        return http.get("/v1/cells/at", params={"lon": lon, "lat": 50.0}).json()["id"]

    longitudes = [10 + step / 100 for step in range(40)]
    expected = list(map(cell_id, longitudes))
    assert len(set(expected)) == len(longitudes)
    system.store.redis.client_kill_filter(_type="normal")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(cell_id, longitudes)) == expected
    assert http.get("/v1/cells/at?lat=50.0&lat=10.0").status_code == 422
    assert http.get("/v1/cells/at?lat=90.5&lon=10.0").status_code == 422
