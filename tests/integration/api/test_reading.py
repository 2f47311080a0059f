"""The read routes agree with each other, and with a recount of what was sent."""

import io
import math
from collections import Counter
from itertools import combinations

import mapbox_vector_tile
import polars as pl
import pytest
import shapely

from tests.town import HEIGHT, SOUTH, WEST, WIDTH

SHOPS = WEST + 0.75 * WIDTH, SOUTH + 0.25 * HEIGHT
TOWN = f"{WEST - 0.02},{SOUTH - 0.02},{WEST + WIDTH + 0.02},{SOUTH + HEIGHT + 0.02}"


def every(live, path, **query):
    page = live.http.get(path, params=query).raise_for_status().json()
    found, matched = page["features"], page["numberMatched"]
    while page["next"]:
        assert page["links"][0] == {
            "rel": "next",
            "href": page["next"],
            "type": "application/geo+json",
        }
        page = live.http.get(page["next"]).raise_for_status().json()
        found += page["features"]
    assert len(found) == matched
    return found


def flat(features):
    return [feature["properties"] for feature in features]


def metres_between(one, other):
    return 200 * math.dist(*([*map(int, cell["cell_id"].split("_"))] for cell in (one, other)))


@pytest.fixture(scope="module")
def cells(live):
    live.settled()
    return every(live, "/v1/cells", bbox=TOWN, limit=70)


def test_pages_hold_every_place_and_checkin_once(cells, town):
    assert len({cell["id"] for cell in cells}) == len(cells) > 140
    assert sum(cell["places"] for cell in flat(cells)) == len(town.place_records)
    assert sum(cell["checkins"] for cell in flat(cells)) == len(town.counted)


def test_a_cell_is_the_same_by_box_id_position_and_export(live, cells):
    centres = [shapely.geometry.shape(cell["geometry"]).centroid for cell in cells]
    points = [{"lon": centre.x, "lat": centre.y} for centre in centres]
    *many, far = live.post("/v1/cells/at", [*points, {"lon": 100, "lat": 0}])["features"]
    assert many == cells
    assert far["geometry"] is None and set(far["properties"].values()) == {None}
    for cell, point in list(zip(cells, points, strict=True))[::5]:
        one = live.http.get("/v1/cells/at", params=point).json()
        assert one == live.http.get(f"/v1/cells/{cell['id']}").json()
        assert set(one.pop("meta")["models"]) == {"land_use", "topics"}
        assert one == cell
    table = pl.read_parquet(io.BytesIO(live.http.get("/v1/export").content)).drop("cell")
    assert table.filter(pl.col("cell_id").is_in([c["id"] for c in cells])).to_dicts() == flat(cells)


def test_an_empty_cell_has_nulls_and_a_far_one_is_not_found(live):
    empty = live.cell_at(WEST - 1, SOUTH)
    assert (empty.pop("places"), empty.pop("checkins")) == (0, 0)
    assert empty.pop("cell_id") and set(empty.values()) == {None}
    for path in (f"at?lat={WEST}&lon={SOUTH}", "at?lat=0&lon=99", "9999999_1", "9999999_1/details"):
        assert live.http.get(f"/v1/cells/{path}").status_code == 404


def test_filters_and_order(live, cells):
    query = {"land_use": ["retail", "Commercial"], "score": "places", "min": 3, "max": 7}
    found = flat(every(live, "/v1/cells", bbox=TOWN, limit=9, sort="-places", **query))
    wanted = [
        c
        for c in flat(cells)
        if c["land_use"] in ("Retail", "Commercial") and 3 <= c["places"] <= 7
    ]
    assert len(found) > 30
    assert found == sorted(wanted, key=lambda cell: -cell["places"])
    by_confidence = flat(every(live, "/v1/cells", bbox=TOWN, limit=25, sort="land_use_confidence"))
    assert by_confidence == sorted(flat(cells), key=lambda c: c["land_use_confidence"] or math.inf)
    assert "shopping_plaza_topic" in live.http.get("/v1/cells?score=plaza").json()["detail"]
    assert live.http.get("/v1/cells?min=1").status_code == 400


def test_a_tile_holds_its_cells_values(live, cells):
    z, lat = 12, math.radians(SHOPS[1])
    x, y = (SHOPS[0] + 180) / 360, 0.5 - math.asinh(math.tan(lat)) / (2 * math.pi)
    path = f"/v1/tiles/{z}/{int(x * 2**z)}/{int(y * 2**z)}.mvt"
    drawn = flat(mapbox_vector_tile.decode(live.http.get(path).content)["cells"]["features"])
    known = {c["cell_id"]: {k: v for k, v in c.items() if v is not None} for c in flat(cells)}
    assert len(drawn) > 50
    assert all(cell == known[cell["cell_id"]] for cell in drawn)
    few = mapbox_vector_tile.decode(live.http.get(f"{path}?fields=places").content)["cells"]
    assert {name for cell in flat(few["features"]) for name in cell} == {"cell_id", "places"}
    assert live.http.get("/v1/tiles/12/0/0.mvt").status_code == 204
    assert live.http.get("/v1/tiles/1/2/0.mvt").status_code == 404


def test_details_add_up_and_say_why(live):
    cell = live.cell_at(*SHOPS)
    details = live.http.get(f"/v1/cells/{cell['cell_id']}/details").json()
    assert details["cell"] == cell
    assert details["tree"]["places"] == sum(details["boc"].values()) == cell["places"] > 0
    assert sum(details["hours"] or ()) <= cell["checkins"]
    assert details["probabilities"]["Retail"] == cell["land_use_confidence"]
    assert details["why"]["similar"]
    assert details["history"][-1]["land_use"] == "Retail"
    plaza = details["functions"]["shopping_plaza"]
    assert plaza["score"] == cell["shopping_plaza_pattern"] and len(plaza["functions"]) == 17
    similar = flat(every(live, f"/v1/cells/{cell['cell_id']}/similar", limit=5))
    assert [c["cell_id"] for c in details["similar"]] == [c["cell_id"] for c in similar]
    assert all(each["places"] for each in similar)
    assert similar[0]["land_use"] in {"Retail", None}
    assert min(metres_between(*pair) for pair in combinations([cell, *similar], 2)) >= 1000
    assert details["problems"] == []
    assert live.http.get(f"/v1/cells/{live.cell_at(WEST - 1, SOUTH)['cell_id']}/details").is_success


def test_disagreements_are_ranked_and_each_has_an_objection(live):
    found = flat(every(live, "/v1/disagreements", threshold=0.6, limit=50))
    sizes = [(abs(cell["disagreement"]), cell["places"]) for cell in found]
    assert sizes == sorted(sizes, reverse=True) and sizes[-1][0] >= 0.6
    first = found[0]
    assert first["disagreement"] == first[f"{first['function']}_disagreement"]
    details = live.http.get(f"/v1/cells/{first['cell_id']}/details").json()
    side = details["functions"][first["function"]]["objection"]["side"]
    assert side == ("pattern" if first["disagreement"] > 0 else "topic")


def test_one_cell_stands_for_each_cluster_of_disagreement(live, cells):
    column = "shopping_plaza_disagreement"
    listed = flat(every(live, "/v1/disagreements", function="shopping_plaza", threshold=0.3))
    disagreeing = [cell for cell in flat(cells) if abs(cell[column] or 0) >= 0.3]
    disagreeing = [cell for cell in disagreeing if cell["places"]]
    assert all(cell["places"] for cell in listed)

    def standing_for(cell):
        same_sign = (other for other in listed if other[column] * cell[column] > 0)
        return [other for other in same_sign if metres_between(cell, other) < 1000]

    assert len(disagreeing) > len(listed) > 1
    assert all(standing_for(cell) == [cell] for cell in listed)
    for cell in disagreeing:
        best = standing_for(cell)[0]
        assert (abs(best[column]), best["places"]) >= (abs(cell[column]), cell["places"])


def test_regions_are_ranked_and_paged(live):
    regions = flat(every(live, "/v1/regions", limit=1))
    assert regions == sorted(regions, key=lambda region: -region["confidence"])
    function = regions[0]["function"]
    own = flat(every(live, "/v1/regions", function=function))
    assert own == [region for region in regions if region["function"] == function]
    plaza = flat(every(live, "/v1/regions", function="shopping_plaza"))[0]
    titles = dict(zip(plaza["satisfies"], plaza["satisfies_titles"], strict=True))
    assert titles["well_organized"] == "Well organised"
    assert "shopping_plaza" in live.http.get("/v1/regions?function=zoo").json()["detail"]


@pytest.mark.parametrize("method", ["kmeans", "delaunay"])
def test_zones_follow_the_districts(live, method):
    zoned = flat(every(live, "/v1/zones", count=4, method=method, limit=200))
    shops = Counter(
        cell["zone"] for cell in zoned if cell["land_use"] == "Retail" and cell["places"]
    )
    assert {cell["zone"] for cell in zoned} == {0, 1, 2, 3}
    assert shops.most_common(1)[0][1] > 0.6 * shops.total()


def test_topics_list_their_categories(live):
    topics = live.http.get("/v1/topics").json()["topics"]
    plaza = next(topic for topic in topics if topic["function"] == "shopping_plaza")
    assert plaza["categories"][0]["category"].startswith("Shop")


def test_a_stray_place_does_not_widen_the_bounds(live):
    live.post("/v1/places", [{"id": "stray", "lon": WEST + 2, "lat": SOUTH, "category": "Shop"}])
    expected = WEST, SOUTH, WEST + WIDTH, SOUTH + HEIGHT
    assert live.settled()["bounds"] == pytest.approx(expected, abs=0.004)


def test_answers_are_current_once_settled_and_etags_follow_them(live):
    lon, lat = WEST + 1, SOUTH + 1
    x, y = (lon + 180) / 360, 0.5 - math.asinh(math.tan(math.radians(lat))) / (2 * math.pi)
    paths = [
        f"/v1/cells/at?lon={lon}&lat={lat}",
        f"/v1/cells?bbox={lon},{lat},{lon},{lat}",
        f"/v1/tiles/13/{int(x * 2**13)}/{int(y * 2**13)}.mvt",
    ]
    tags = {path: {"If-None-Match": live.http.get(path).headers["etag"]} for path in paths}

    def statuses(records):
        live.post("/v1/places", records)
        live.settled()
        return {live.http.get(path, headers=tags[path]).status_code for path in paths}

    shops = [{"id": f"n{n}", "lon": lon, "lat": lat, "category": "Shop > Bakery"} for n in range(9)]
    assert statuses([shops[0] | {"id": "elsewhere", "lon": lon + 0.5}]) == {304}
    assert statuses(shops) == {200}
    cell = live.cell_at(lon, lat)
    assert cell["places"] == 9 and cell["land_use"]
    assert live.http.get(f"/v1/cells/{cell['cell_id']}/similar").json()["features"]
    assert statuses([{"id": shop["id"], "closed": True} for shop in shops]) == {304}
    assert live.http.get(f"/v1/cells/{cell['cell_id']}/similar").status_code == 404
    recent = {c["cell_id"]: c for c in flat(every(live, "/v1/recent"))}[cell["cell_id"]]
    assert (recent["was"], recent["land_use"]) == (cell["land_use"], None)
