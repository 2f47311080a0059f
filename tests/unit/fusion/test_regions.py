import numpy as np
import polars as pl
import pytest
import shapely

from benchmarks.regions import RANKINGS, judge
from landpulse.studies.city import read_city
from landpulse_fusion.regions.finding import Region, find_regions
from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.scoring.scorer import Scorer
from tests.unit.patterns.scenes import CENTRE, GRID, cells_around, city_of, place

F = "shopping_plaza"


def shops(x, count=6, step=15):
    return [place("Shoe Store", x + i * step, 0) for i in range(count)]


def regions(places, previous=(), pattern=0.8, topic=0.8, **options):
    city = city_of(places)
    cells = Scorer(builtin_patterns()[:1], None).score(city, cells_around(city))
    fused = {
        f"{F}_fused_pattern": pattern * (pl.col(f"{F}_pattern") > 0),
        f"{F}_fused_topic": topic,
    }
    return find_regions(F, cells.with_columns(**fused).reverse(), GRID, previous, **options)


def test_the_core_follows_the_components_inside_a_wider_area():
    mall = shapely.box(100, -40, 220, 40)
    (region,) = regions([*shops(0), place("Shopping Mall", 160, 0, mall), place("Bank", 0, 80)])
    core, area = (
        shapely.transform(shapely.from_wkb(wkb), lambda xy: xy - CENTRE)
        for wkb in (region.core, region.area)
    )
    assert core.geom_type == "Polygon"
    assert core.contains(mall)
    assert core.bounds == pytest.approx((-10, -50, 230, 50), abs=3)
    assert area.covers(core)
    assert area.area > 10 * core.area
    assert "shopping_attractiveness" in region.satisfies


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"pattern": 0.5, "topic": 0.5}, 1),
        ({"pattern": 0.49}, 0),
        ({"topic": 0.49}, 0),
        ({"topic": pl.lit(None)}, 0),
        ({"threshold": 0.9}, 0),
    ],
)
def test_both_fused_values_must_reach_the_threshold(options, count):
    assert len(regions(shops(0), **options)) == count


def test_a_stray_shop_is_no_region_and_no_part_of_one():
    (region,) = regions([*shops(0), place("Shoe Store", -150, 0)])
    assert region.places == 6


def test_shops_that_share_one_address_make_a_region():
    (region,) = regions(shops(0, step=0))
    assert shapely.from_wkb(region.core).contains(shapely.Point(CENTRE))


def test_regions_are_ranked_by_confidence():
    east = pl.col("cell") > int(GRID.cells_at(CENTRE[0] + 1000, CENTRE[1]))
    found = regions(shops(0, 9) + shops(2000), topic=0.6 + 0.4 * east)
    assert [(r.rank, r.confidence, r.places) for r in found] == [(1, 0.54, 6), (2, 0.4846, 9)]


def test_a_lone_place_ranks_below_many_whose_cells_score_less():
    east = pl.col("cell") > int(GRID.cells_at(CENTRE[0] + 1000, CENTRE[1]))
    found = regions([*shops(0, 36), place("Shopping Mall", 2000, 0)], topic=0.6 + 0.4 * east)
    assert [(r.places, r.confidence) for r in found] == [(36, 0.63), (1, 0.45)]


def test_a_region_keeps_its_id_as_it_grows_splits_and_merges():
    (first,) = regions(shops(0, 12))
    (grown,) = regions(shops(0, 30), [first])
    larger, smaller = regions(shops(0, 12) + shops(350), [grown])
    (merged,) = regions(shops(0, 30), [larger, smaller])
    assert first.id == grown.id == larger.id == merged.id != smaller.id
    assert grown.core == regions(shops(0, 30))[0].core
    assert regions(shops(0, 12), [first]) == [first]


def test_a_region_where_another_started_out_gets_an_id_of_its_own():
    (first,) = regions(shops(0))
    moved = regions(shops(350), regions(shops(0, 30), [first]))
    assert len({region.id for region in regions(shops(0) + shops(350), moved)}) == 2


def test_a_centre_too_wide_to_walk_is_split_where_it_is_thinnest():
    found = regions(shops(0, 50, 20) + shops(1060, 50, 20))
    assert [region.places for region in found] == [50, 50]


def test_a_region_is_stored_as_json_and_shown_in_degrees():
    (region,) = regions(shops(0))
    feature = Region.from_json(region.to_json()).to_feature(GRID)
    core = shapely.geometry.shape(feature["geometry"])
    assert core.contains(shapely.Point(GRID.unproject(*CENTRE)))
    assert core.exterior.is_ccw
    assert feature["properties"]["function"] == F


def test_a_map_with_no_scores_has_no_regions():
    assert find_regions(F, pl.DataFrame({"cell": np.arange(3)}), GRID) == []


@pytest.mark.parametrize("city", ["tempe", "vancouver"])
def test_plazas_match_the_known_shopping_areas_of_a_real_city(data, city):
    result = judge(read_city(data / f"osm/{city}.osm.pbf"))
    found = result["landpulse"]
    assert found["touched"] >= 0.9 * result["known"] > 0
    assert found["malls"] == result["named_malls"]
    assert found["on_retail"] >= 0.55
    pattern, topic, *fused = (result["precision"][name] for name in RANKINGS)
    assert max(fused) > max(pattern, topic)
