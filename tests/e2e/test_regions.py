"""Regions and scores of a running map."""

import geopandas
import pandas as pd
import pytest
import shapely

import landpulse

CAFES = 'pattern: {}\nradius: 1 km\ncore function f: count(type("{}")) >= 1\n'


def park(width, **more):
    outline = shapely.box(10, 50, 10 + width, 50.006)
    row = {"id": "park", "category": "Park", "name": "Long Park", **more}
    return geopandas.GeoDataFrame([row], geometry=[outline], crs=4326)


def test_a_large_place_counts_far_from_its_point_until_it_shrinks_or_closes():
    shop = pd.DataFrame([{"id": "s", "lon": 10.001, "lat": 50.003, "category": "Bakery"}])
    with landpulse.build(shop) as city:

        def at_the_far_end():
            city.wait()
            return city.cell_at(lon=10.049, lat=50.003)

        city.ingest(park(0.05, time="2025-01-01"))
        cell = at_the_far_end()
        assert cell["recreation_area_score"] > 0.2
        why = city.explain(cell["cell_id"])["functions"]["recreation_area"]
        assert why["score"] == cell["recreation_area_pattern"]
        city.ingest(park(0.005, time="2025-01-02"))
        assert at_the_far_end()["recreation_area_score"] is None
        city.ingest(park(0.05, time="2025-01-03"))
        assert at_the_far_end()["recreation_area_score"] == cell["recreation_area_score"]
        city.ingest(park(0.05, time="2025-01-04", closed=True))
        assert at_the_far_end()["recreation_area_score"] is None


@pytest.fixture(scope="module")
def helsinki():
    with landpulse.build(landpulse.helsinki()) as city:
        yield city.cells(), city.regions()


def test_cells_and_regions_are_named(helsinki):
    cells, regions = helsinki
    assert cells["name"][cells["places"] > 0].notna().all()
    assert "Pohjoisesplanadi, Kluuvi" in set(cells["name"])
    forum = regions.set_index("name").loc["Forum"]
    assert (forum["anchors"][0], forum["function"]) == ("Forum", "shopping_plaza")
    assert forum["why"].startswith(f"Ranks {forum['rank']} of ")
    assert forum["categories"][0].startswith("Clothes (")


def test_other_patterns_and_another_run_change_no_score_and_no_id(helsinki, tmp_path):
    (cells, regions), files = helsinki, []
    for name, kind in (("cafes", "cafe"), ("volcanoes", "volcano")):
        files.append(tmp_path / name)
        files[-1].write_text(CAFES.format(name, kind))
    with landpulse.build(landpulse.helsinki(), patterns=files) as city:
        again, more, notes = city.cells().set_index("cell_id"), city.regions(), city.status().notes
    before = cells.set_index("cell_id").filter(regex="^(shopping|transit)")
    pd.testing.assert_frame_equal(again.loc[before.index, before.columns], before)
    assert list(more["id"][more["function"] != "cafes"]) == list(regions["id"])
    assert again["cafes_score"].max() > 0.5
    assert "matches nowhere" in notes["volcanoes"]
    assert "matches in 100%" in notes["cafes"]


def test_a_regions_visitors_are_those_of_its_places_and_never_a_homes():
    kinds = [
        *["Shoe Store"] * 8,
        "Supermarket",
        "Cafe",
        "Bus Stop",
        "Jewelry Store",
        "Home (private)",
    ]
    places = pd.DataFrame(
        {"id": i, "lon": 10 + i / 9000, "lat": 50, "category": kind} for i, kind in enumerate(kinds)
    )
    visits = pd.DataFrame(
        {"place_id": place, "user_id": user, "time": f"2025-01-0{day}T12:00:00Z"}
        for place in (0, 12)
        for user in range(7)
        for day in (1, 2)
    )
    with landpulse.build(places, visits) as city:
        plaza = city.regions("shopping_plaza").iloc[0]
    assert (plaza["visitors"], plaza["checkins"]) == (7, 14)


def test_a_region_on_the_border_of_two_districts_is_drawn_whole_and_once(tmp_path):
    def stalls(name, east, count=40):
        points = [shapely.Point(500_000 + east + 15 * n, 5_540_000) for n in range(count)]
        rows = {"id": [f"{name}{n}" for n in range(count)], "category": "Bakery"}
        return geopandas.GeoDataFrame(rows, geometry=points, crs=32632)

    # The median place is the map's home, and the first district ends 25 km from it.
    rows = stalls("home", -1500, 200), stalls("border", 25_000), stalls("far", 80_000)
    (market := tmp_path / "market").write_text(CAFES.format("market", "Bakery"))
    with landpulse.build(pd.concat(rows)) as city:
        city.add_pattern(market)
        city.wait()
        regions = city.regions("market")
    by_start = regions.to_crs(32632).bounds["minx"].round(-3) - 500_000
    assert regions["places"][by_start > 10_000].tolist() == [40, 40]
    assert sorted(regions["rank"]) == list(range(1, len(regions) + 1))
