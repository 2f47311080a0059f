import numpy as np
import polars as pl
import pytest
import shapely

from landpulse_fusion.regions.finding import Region, find_regions
from landpulse_fusion.regions.notes import note_on, too_thin
from tests.unit.fusion.drawing import F, namer_of, regions, shops
from tests.unit.patterns.scenes import CENTRE, GRID, city_of, place, street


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
        ({"topic": pl.lit(None), "pattern": 0.5}, 1),
        ({"topic": pl.lit(None), "pattern": 0.49}, 0),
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


def test_a_strip_of_five_shops_ranks_far_below_a_regional_mall_whose_cells_score_less():
    east = pl.col("cell") > int(GRID.cells_at(CENTRE[0] + 1000, CENTRE[1]))
    mall = place("Shopping Mall", 0, 0, shapely.box(-150, -150, 150, 150), name="The Galleria")
    first, second = regions([mall, *shops(2000, 5)], topic=0.6 + 0.4 * east)
    assert (first.name, first.rank, second.rank) == ("The Galleria", 1, 2)
    assert first.confidence > 0.7 > 0.2 > second.confidence
    assert second.why == (
        "Ranks 2 of 2 with 5 places on 0.1 ha, which is 1.2 times a minimal region, and meets "
        "80% of the pattern with a topic score of 1.00; The Galleria has more."
    )


def test_with_equal_amounts_the_better_evidence_ranks_first():
    east = pl.col("cell") > int(GRID.cells_at(CENTRE[0] + 1000, CENTRE[1]))
    first, second = regions(shops(0) + shops(2000), topic=0.6 + 0.4 * east)
    assert shapely.from_wkb(first.core).bounds[0] > CENTRE[0] + 1000
    assert second.why.endswith("fits as well or better.")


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
    assert find_regions(F, pl.DataFrame({"cell": np.arange(3)}), namer_of(city_of([]))) == []


def test_a_region_keeps_its_id_when_it_gains_the_place_that_would_name_it():
    draft = regions([place("Hotel"), *shops(0, 30)[1:]])
    assert regions(shops(0, 30), draft)[0].id == draft[0].id != regions(shops(0, 30))[0].id


def test_a_dense_centre_divides_along_its_streets_and_malls():
    streets = [street(y + 5, name=name) for y, name in ((0, "High Street"), (70, "Low Street"))]
    rows = [place("Shoe Store", x, y) for y in (0, 70) for x in range(-190, 190, 19)]
    mall = place("Shopping Mall", 0, -80, shapely.box(-60, -140, 60, -25), name="Arcade")
    inside = [place("Shoe Store", x, -35) for x in range(-50, 50, 10)]
    found = regions([*rows, mall, *inside], streets=streets)
    assert {r.name: r.places for r in found} == {"High Street": 20, "Low Street": 20, "Arcade": 11}


def test_a_big_park_is_one_region_beside_its_neighbour():
    park = place("Park", 0, 0, shapely.box(-1500, -400, 1500, 400), name="Great Park")
    next_door = place("Park", 0, 550, shapely.box(-150, 420, 150, 700), name="Little Park")
    inside = [place("Playground", x, 0) for x in (-1400, -700, 1400)]
    lawn = place("Park", 900, 0, shapely.box(700, -200, 1100, 200), name="The Lawn")
    found = regions([park, next_door, lawn, *inside], function="recreation_area")
    assert [(r.name, r.places) for r in found] == [("Great Park", 5), ("Little Park", 1)]


def test_workshops_and_car_repair_make_no_plaza():
    kinds = ["Car Repair", "Car Parts", "Carpenter", "Tyres", "Flooring", "Doors"] * 4
    assert not regions([place(kind, 10 * i, 0) for i, kind in enumerate(kinds)])


def test_a_region_counts_its_visitors_and_categories():
    places = [*shops(0), place("Cafe", 10, 10), place("Home (private)", 5, 5)]
    visits = pl.DataFrame({"key": [0, 6, 7], "checkins": [10, 5, 900], "visitors": [4, 3, 80]})
    (region,) = regions(places, visits=visits)
    assert (region.checkins, region.visitors) == (15, 7)
    assert list(region.categories.items()) == [("Shoe Store", 6), ("Cafe", 1)]
    assert regions(places)[0].visitors is None


def test_thin_data_is_said_to_be_so_instead_of_crowning_four_offices():
    def offices(count):
        places = [place("Office", 20 * i, 0, name=f"Firm {i}") for i in range(count)]
        return regions([*places, place("Cafe")], function="office_district")

    assert (too_thin(offices(4), 5000), too_thin(offices(12), 5000)) == (True, False)
    assert not too_thin(offices(4), 100)
    assert "too thin" in note_on(offices(4), np.array([1.0, 0]), np.array([4, 5000]))


@pytest.mark.parametrize(
    ("scoring", "said"), [(0, "matches nowhere"), (95, "matches in 95%"), (40, None)]
)
def test_a_pattern_that_matches_nothing_or_nearly_everywhere_says_so(scoring, said):
    found = regions(shops(0, 12)) if scoring else []
    note = note_on(found, 1.0 * (np.arange(100) < scoring), np.ones(100))
    assert said in note if said else note is None
