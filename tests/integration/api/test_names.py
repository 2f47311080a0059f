"""Search, and the other routes that the page asks for names and reasons."""

import gzip
import io

import polars as pl
import pytest

import landpulse
from tests.integration.api.test_reading import SHOPS, every
from tests.running import landpulse as command
from tests.town import SOUTH, WEST

HERE = {"lon": WEST + 0.5, "lat": SOUTH - 0.5}


def names(live, text, **query):
    reply = live.http.get("/v1/search", params={"q": text, **query}).raise_for_status()
    return [one["properties"]["name"] for one in reply.json()["features"]]


def test_search_follows_places_as_they_open_change_and_close(live):
    assert names(live, "zebra") == []
    for change, expected in [
        ({"name": "Zebra Café"}, ["Zebra Café"]),
        ({"name": "Zebrawood", "lon": HERE["lon"] + 0.1}, ["Zebrawood"]),
        ({"closed": True}, []),
    ]:
        live.post("/v1/places", [{"id": "zebra", "category": "Food > Cafe", **HERE, **change}])
        live.settled()
        assert names(live, "zebra") == expected


def test_search_never_lists_a_home(live):
    kinds = "Residence > Home (private)", "Private House", "Private Amenity > Garden", "Shop"
    places = [{"id": k, "category": k, "name": f"Quince {k}", "brand": "Q", **HERE} for k in kinds]
    live.post("/v1/places", places)
    live.settled()
    assert names(live, "quince") == ["Quince Shop"]
    assert names(live, "home private") == names(live, "residence") == []


def test_search_counts_and_pages_its_answers_and_prefers_the_near(live, town):
    public = [p for p in town.place_records if "Home" not in p["category"]]
    expected = sorted(p["name"] for p in public if p["name"].startswith("Place 11"))
    found = [one["properties"] for one in every(live, "/v1/search", q="pla 11", limit=30)]
    assert sorted(p["name"] for p in found if p["kind"] == "place") == expected

    twins = [
        {"id": f"t{n}", "name": "Twin", "category": "Shop", **HERE, "lat": 49 + n} for n in (0, 2)
    ]
    live.post("/v1/places", twins)
    live.settled()
    for twin in twins:
        query = {"q": "twin", "lat": twin["lat"], "lon": twin["lon"]}
        first = live.http.get("/v1/search", params=query).json()["features"][0]
        assert first["geometry"]["coordinates"] == pytest.approx([twin["lon"], twin["lat"]])


def test_python_and_the_command_find_regions_coordinates_and_cells(live):
    cell = live.cell_at(*SHOPS)["cell_id"]
    with landpulse.connect(live.url) as city:
        for text in (f"{SHOPS[1]}, {SHOPS[0]}", f"{SHOPS[0]} {SHOPS[1]}", cell):
            assert city.search(text)["cell_id"].tolist() == [cell]
        region = city.regions().iloc[0]
        assert region["id"] in city.search(region["name"], 100)["region_id"].tolist()
        assert city.search("?!").empty
    assert "Place 1199 (" in command("search", "place", "1199", "--url", live.url).stdout


def test_a_doubted_cell_has_its_row_of_the_review_list_and_reasons(live):
    row = every(live, "/v1/review")[0]["properties"]
    doubt = live.http.get(f"/v1/cells/{row['cell_id']}/details").json()["doubt"]
    assert all(doubt[name] == row[name] for name in ("official", "predicted", "confidence"))
    assert doubt["categories"][0]["category"].startswith("Shop")
    assert (
        live.http.get(f"/v1/cells/{live.cell_at(*SHOPS)['cell_id']}/details").json()["doubt"]
        is None
    )


def test_rejections_are_counted_by_reasons_that_quote_nothing(serve):
    http, shop = serve(), {"category": "Shop", "lon": 10, "lat": 50}
    bad = [
        {"lat": 91.5},
        {"lat": 92.5},
        {"time": "SECRET 1"},
        {"time": "it's SECRET"},
        {"lon": None},
    ]
    http.post("/v1/places", json=[{"id": str(n), **shop, **one} for n, one in enumerate(bad)])
    reasons = http.get("/v1/rejections").json()["reasons"]
    assert [one["count"] for one in reasons] == [2, 2, 1]
    assert not any(word in str(reasons) for word in ("SECRET", "91", "92"))


def test_a_file_of_sites_becomes_features_or_a_reason(serve):
    http = serve()
    saved = "Standort;Breite;Länge;lat;lon\r\nMühle;1;2;50,5;10,25\r\nNone;;;;\r\n".encode("cp1252")
    first, second = http.post("/v1/areas", content=saved).json()["features"]
    assert first["geometry"]["coordinates"] == [10.25, 50.5]
    assert first["properties"]["Standort"] == "Mühle" and second["geometry"] is None
    pl.DataFrame({"lat": [50.5], "lon": [10.25]}).write_excel(book := io.BytesIO())
    (site,) = http.post("/v1/areas", content=book.getvalue()).json()["features"]
    assert site["geometry"] == first["geometry"]
    for content, why in [
        (b"", "empty"),
        (b"name,staff\nMill,12\n", "lat"),
        (b"<kml></kml>", "only CSV"),
        (gzip.compress(saved), "only CSV"),
    ]:
        refused = http.post("/v1/areas", content=content)
        assert refused.status_code == 400 and why in refused.json()["detail"]
