"""Nothing that leaves the map tells who was where."""

import io

import polars as pl

from tests.town import SOUTH, WEST

LON, LAT = WEST - 0.5, SOUTH + 0.5
HOME = {"lon": LON, "lat": LAT, "category": "Residence > Home (private)"}
NAMED = {"name": "SECRET household", "brand": "SECRET family"}


def visit(live, place, users):
    times = [f"2025-04-07T10:{minute:02}:00Z" for minute in range(6)]
    checkins = [{"place_id": place, "user_id": user, "time": t} for user in users for t in times]
    live.post("/v1/checkins", checkins)
    live.settled()


def test_hours_are_withheld_until_five_visitors_stand_behind_them(live):
    def hours():
        cell = live.cell_at(LON, LAT + 0.1)["cell_id"]
        return live.http.get(f"/v1/cells/{cell}/details").json()["hours"]

    live.post("/v1/places", [{**HOME, "id": n, "lat": LAT + 0.1, "category": "Shop"} for n in "ab"])
    visit(live, "a", "wxyz")
    visit(live, "b", "wxyz")
    assert hours() is None
    visit(live, "b", "v")
    assert hours()[12] == sum(hours()) == 54  # Monday noon, in Central European Summer Time


def test_no_output_holds_a_user_id_or_the_name_of_a_home(live):
    live.post(
        "/v1/places", [{"id": "home", **HOME, **NAMED}, {"id": "b", **HOME, **NAMED, "lat": 99}]
    )
    visit(live, "home", [f"SECRET-{n}" for n in range(6)])
    bad = b'{"place_id": "home", "user_id": "SECRET-0", "time": "soon"}\n{"user_id": "SECRET-1", ]'
    receipt = live.http.post("/v1/checkins", content=bad)
    assert receipt.json()["rejected"] == 2
    live.settled()
    cell = live.cell_at(LON, LAT)["cell_id"]
    paths = [f"/v1/cells/{cell}{part}" for part in ("", "/details", "/similar")]
    paths += [f"/v1/{name}" for name in ("status", "cells", "regions", "topics", "recent")]
    paths += ["/v1/dead-letters", "/v1/tiles/0/0/0.mvt", "/v1/tiles/11/1078/689.mvt", "/metrics"]
    site = {"features": [{"geometry": {"type": "Point", "coordinates": [LON, LAT]}}]}
    outputs = [live.http.get(path).raise_for_status().content for path in paths]
    outputs += [receipt.content, live.http.post("/v1/summarize", json=site).content]
    export = live.http.get("/v1/export?counts=true&probabilities=true").content
    outputs += [pl.read_parquet(io.BytesIO(export)).write_csv().encode(), live.output().encode()]
    for output in outputs:
        assert not any(
            word in output for word in (b"SECRET", b"visitor-", b"witness", b'"visitor"')
        )


def test_a_small_area_cannot_single_out_a_home(live):
    lat = LAT + 0.2
    live.post("/v1/places", [{"id": "flat", **HOME, "lat": lat}])
    visit(live, "flat", "uv")
    site = {"features": [{"geometry": {"type": "Point", "coordinates": [LON, lat]}}]}
    for radius, expected in ((3, (0, 0)), (300, (1, 0))):
        found = live.post(f"/v1/summarize?radius={radius}", site)["features"][0]["properties"]
        assert (found["places"], found["checkins"]) == expected
