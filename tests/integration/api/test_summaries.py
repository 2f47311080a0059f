"""Results on a user's own areas, by route and by command; and the review list."""

import json
from collections import Counter

import polars as pl
import pyproj
import pytest
import shapely

from tests.running import landpulse
from tests.town import HEIGHT, SOUTH, WEST, WIDTH, write_csv

LON, LAT = WEST + 0.75 * WIDTH, SOUTH + 0.25 * HEIGHT


def area(shape, **properties):
    return {
        "type": "Feature",
        "geometry": shapely.geometry.mapping(shape),
        "properties": properties,
    }


def summarise(live, *areas, query=""):
    found = live.post(f"/v1/summarize{query}", {"features": areas})["features"]
    return [feature["properties"] for feature in found]


def within(town, metres):
    distance = pyproj.Geod(ellps="WGS84").inv
    return [p for p in town.place_records if distance(LON, LAT, p["lon"], p["lat"])[2] < metres]


def test_a_site_counts_what_a_plain_search_finds(live, town):
    site = shapely.Point(LON, LAT)
    own, usual = summarise(live, area(site, radius=300, places="mine"), area(site))
    near = within(town, 300)
    assert (own["places"], own["landpulse_places"]) == ("mine", len(near))
    names = {place["id"] for place in near}
    assert own["checkins"] == sum(visit["place_id"] in names for visit in town.counted)
    assert own["brands"] == Counter(place["brand"] for place in near if place["brand"])
    assert own["categories"]["Shop"] == sum(p["category"].startswith("Shop") for p in near)
    assert own["land_use"] == "Retail" and 0.9 < own["share_Retail"] < 1
    assert usual["places"] == len(within(town, 500))
    assert (
        summarise(live, area(site, radius=9), query="?radius=500")[0]["places"] == usual["places"]
    )


def test_areas_that_tile_the_town_share_out_everything_once(live, town):
    cut = town.place_records[0]["lon"]
    sides = (WEST - 0.01, cut), (cut, WEST + WIDTH + 0.01)
    halves = [area(shapely.box(w, SOUTH - 0.01, e, SOUTH + HEIGHT + 0.01)) for w, e in sides]
    found = summarise(live, *halves)
    assert sum(half["places"] for half in found) == len(town.place_records)
    assert sum(half["checkins"] for half in found) == len(town.counted)
    shares = [value for name, value in found[0].items() if name.startswith("share_")]
    assert sum(shares) == pytest.approx(1, abs=1e-3)


def test_odd_areas_get_an_answer_or_a_reason(live):
    bow = shapely.Polygon(
        [(LON, LAT), (LON + 0.01, LAT + 0.01), (LON + 0.01, LAT), (LON, LAT + 0.01)]
    )
    shapes = bow, shapely.box(-180, -90, 180, 90), shapely.Point(100, 0), shapely.Polygon()
    crossed, world, *nowhere = summarise(live, *map(area, shapes), {"geometry": None})
    assert 0 < crossed["places"] < world["places"] == live.settled()["places"]
    notes = [found.pop("note") for found in nowhere]
    assert notes == ["outside the data", "no position", "no position"]
    assert {value for found in nowhere for value in found.values()} == {None}
    for wrong, reason in (
        (area(shapely.Point(500_000, 5_000_000)), "longitude and latitude"),
        (area(shapely.Point(LON, LAT), radius="far"), "metres"),
        ({"geometry": {"type": "Polygon", "coordinates": [1]}}, "not valid GeoJSON"),
    ):
        assert (
            reason in live.http.post("/v1/summarize", json={"features": [wrong]}).json()["detail"]
        )


def test_outside_the_data_no_count_is_zero(live):
    east = WEST + WIDTH
    sites = (
        area(shapely.Point(lon, LAT)) for lon in (LON, east - 0.002, east + 0.004, east + 0.02)
    )
    inside, edge, fringe, beyond = summarise(live, *sites)
    assert (inside["coverage"], inside["note"]) == (1, None)
    assert 0.5 < edge["coverage"] < 0.95 and "too low" in edge["note"]
    assert 0 < fringe["coverage"] < 0.5 and fringe["places"] > 0 and "only" in fringe["note"]
    corner = area(shapely.Point(WEST + 0.001, SOUTH + 0.001), radius=1500)
    assert not fringe["covered"] and summarise(live, corner)[0]["covered"]
    known = {name: value for name, value in beyond.items() if value is not None}
    assert known.keys() == {"coverage", "covered", "note", "area_m2"} and known["coverage"] == 0


def test_the_route_ranks_draws_and_reports(live):
    shops = area(shapely.Point(LON, LAT), name="<b>Shops", rent=30)
    homes = area(shapely.Point(WEST + 0.01, LAT), name="Homes", rent="10")
    by_rent = summarise(live, shops, homes, query="?weight=rent=-2&weight=Shop&catchments=true")
    assert [(one["rank"], one["score"]) for one in by_rent] == [(2, 33.3), (1, 66.7)]
    assert shapely.geometry.shape(by_rent[0]["catchment"]).contains(shapely.Point(LON, LAT))
    body = {"features": [homes, shops], "like": [area(shapely.Point(LON, LAT), store="Best")]}
    alike = live.post("/v1/summarize", body)["features"][1]["properties"]
    assert (alike["rank"], alike["score"], alike["most_like"]) == (1, 100, "Best")
    report = live.http.post("/v1/summarize/report", json=body)
    assert report.headers["content-type"].startswith("text/html")
    assert 0 < report.text.index("&lt;b&gt;Shops") < report.text.index("Homes")
    for query, status, reason in (
        ("walk=10min", 409, "no streets"),
        ("walk=10min&radius=5", 400, "not both"),
        ("weight=name", 400, "must hold numbers"),
        ("weight=zoo", 400, "nothing in these areas is called"),
    ):
        reply = live.http.post(f"/v1/summarize?{query}", json=body)
        assert reply.status_code == status and reason in reply.json()["detail"]


def test_the_command_widens_the_users_own_table(live, town, tmp_path):
    sites = [{"Site": f"{n:03}", "lat": LAT, "lon": LON, "Radius": 300} for n in range(300)]
    sites[1]["Radius"], sites[2]["lat"] = "", ""
    table, output = write_csv(tmp_path / "sites.csv", sites), tmp_path / "out.parquet"
    wishes = "--category", "bakery", "--brand", "corner & co"
    done = landpulse("summarize", table, "-o", output, *wishes, "--url", live.url)
    assert "No results for 1 row" in done.stderr
    rows, near = pl.read_parquet(output), within(town, 300)
    assert rows["Site"].to_list() == [site["Site"] for site in sites]
    assert rows["places"].to_list() == [len(near), len(within(town, 500)), None, *[len(near)] * 297]
    assert rows["count_bakery"][0] == sum(p["category"].endswith("Bakery") for p in near) > 0
    assert rows["brand_corner_co"][0] == sum(p["brand"] == "Corner & Co" for p in near) > 0
    assert rows["share_retail"][0] > 0.9 and rows["count_shop"][2] is None
    again = landpulse("summarize", table, "-o", table, "--url", live.url, check=False)
    assert again.returncode and "input too" in again.stderr


def test_the_review_file_holds_the_routes_list(live, tmp_path):
    landpulse("review", "-o", tmp_path / "review.geojson", "--url", live.url)
    written = json.loads((tmp_path / "review.geojson").read_text())["features"]
    served = live.http.get("/v1/review?limit=10000").json()["features"]
    names = "cell_id", "official", "predicted", "confidence"
    rows, expected = ([[f["properties"][n] for n in names] for f in fs] for fs in (written, served))
    assert rows == expected
    assert rows and all(official != predicted for _, official, predicted, _ in rows)
