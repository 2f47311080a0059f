"""A query parameter is heeded or refused."""


def test_every_route_refuses_a_parameter_that_it_does_not_know(serve):
    http, parts = serve(), {"cell_id": "1_1", "kind": "topics", "z": 0, "x": 0, "y": 0}
    paths = http.get("/openapi.json").json()["paths"]
    tried = [(method, path) for path in paths if path.startswith("/v1/") for method in paths[path]]
    assert len(tried) > 20
    for method, path in tried:
        filled = path.format_map(type("Parts", (dict,), {"__missing__": lambda *_: "a"})(parts))
        reply = http.request(method, filled, params={"minute": 23})
        assert reply.status_code == 400 and "'minute'" in reply.json()["detail"], path
    assert "bbox, land_use, limit, max, min" in http.get("/v1/cells?minute=23").json()["detail"]


def test_a_cache_breaker_and_the_pages_own_address_are_let_through(serve):
    http = serve()
    assert http.get("/v1/cells?_=1777636800&limit=5").status_code == 200
    assert http.get("/?utm_source=letter").status_code == 200
