import pytest

from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.scoring.scorer import Scorer
from tests.unit.patterns.scenes import CELL, city_of, place, row_of, street

PLAZA = builtin_patterns()[0]
SHOPS = row_of("Clothing Store", 5)
MOTORWAY = street(200, "motorway", walkable=False)
ALLEY = [street()]


def explain(places, streets=ALLEY):
    return Scorer([PLAZA], None).explain(city_of(places, streets), CELL)[PLAZA.name]


def states(places, streets=ALLEY):
    return {f["name"]: f["state"] for f in explain(places, streets)["functions"]}


def shops_and(*others, y=0):
    return [*SHOPS, *(place(category, 20, y) for category in others)]


# For each function, a contents where it holds and one where it fails.
SCENES = {
    "walkability": ((SHOPS,), (SHOPS, [street(31)])),
    "shopping_experience": (([place("Shopping Mall")],), (SHOPS[:4],)),
    "shopping_variety": ((SHOPS,), ([place("Shopping Mall"), *SHOPS[:4]],)),
    "shopping_attractiveness": ((shops_and("Department Store"),), (SHOPS,)),
    "shopping_orientation": (
        (shops_and(*["Jewelry Store"] * 2),),
        (shops_and(*["Jewelry Store"] * 3),),
    ),
    "special_goods": ((shops_and("Antique Shop"),), (SHOPS,)),
    "compatible_components": ((shops_and("Pawn Shop"),), (shops_and("Pawn Shop", "Gun Shop"),)),
    "shopping_opportunities": ((shops_and("Bank", "Bank"),), (shops_and("Bank", "Bank", "ATM"),)),
    "leisure": ((shops_and("Coffee Shop"),), (shops_and("Bank"),)),
    "entertainment": ((shops_and("Movie Theater"),), (shops_and("Bank"),)),
    "luxury_services": ((shops_and("Spa"),), (shops_and("Bank"),)),
    "resupply": ((SHOPS, [*ALLEY, MOTORWAY]), (SHOPS,)),
    "access_to_drivers": ((shops_and("Parking", y=-189),), (shops_and("Parking", y=-191),)),
    "access_to_non_drivers": ((shops_and("Bus Stop", y=-189),), (shops_and("Bus Stop", y=-191),)),
    "walking_safety": ((SHOPS, [*ALLEY, MOTORWAY]), (SHOPS, [*ALLEY, street(180), MOTORWAY])),
    "well_organized": ((shops_and("Bank", y=90),), (shops_and("Bank", y=110),)),
    "visually_pleasing": ((shops_and("Fountain", y=-189),), (shops_and("Fountain", y=-191),)),
}


def test_the_plaza_has_every_component_and_function_of_the_paper():
    assert len(PLAZA.components) == 19
    assert [function.name for function in PLAZA.functions] == list(SCENES)
    assert len(SCENES) == 17


@pytest.mark.parametrize("function", SCENES)
def test_each_plaza_function_holds_in_one_scene_and_fails_in_another(function):
    assert [states(*contents)[function] for contents in SCENES[function]] == ["holds", "fails"]


def test_the_score_is_the_share_of_thirteen_functions():
    found = explain(shops_and("Coffee Shop"))
    # Orientation, opportunities, leisure and organisation.
    assert found["score"] == round(4 / 13, 4)
    assert found["groups"] == {
        "Shopping": 0.5,
        "Leisure": 0.25,
        "Design": 0.25,
        "Access": 0,
        "Walking": 0,
    }
    assert explain(SHOPS[:4])["score"] == 0


def test_missing_streets_block_nothing_and_do_not_count():
    found = explain(shops_and("Coffee Shop"), [])
    unknown = [f for f in found["functions"] if f["state"] == "unknown"]
    assert [f["name"] for f in unknown] == [
        "walkability",
        "shopping_experience",
        "resupply",
        "walking_safety",
    ]
    assert "no streets are loaded" in unknown[0]["evidence"][0]
    assert found["score"] == round(4 / 11, 4)
    assert explain(SHOPS[:4], [])["score"] == 0


@pytest.mark.parametrize("streets", [[], ALLEY])
def test_unmet_rules_leave_out_the_met_and_the_unknown(streets):
    walking, shopping, *_ = explain(SHOPS[:4], streets)["functions"]
    assert walking["unmet"] == [line for line in walking["evidence"] if "not met" in line]
    assert 0 < len(walking["unmet"]) < len(walking["evidence"])
    assert shopping["unmet"][0] == "Walkability fails"


# OpenStreetMap, Foursquare in 2016 and now, Overture's old and new trees, and a flat name.
CATEGORIES = {
    "shopping_plaza": [
        "Shop > Fashion > Clothes",
        "Shop & Service > Clothing Store",
        "Retail > Fashion Retail > Clothing Store",
        "retail > shopping > fashion > clothing_store",
        "shopping > fashion_and_apparel_store > clothing_store",
        "SUPERMARKET",
    ],
    "nightlife_district": [
        "Nightlife > Drinking > Pub",
        "Nightlife Spot > Bar > Pub",
        "Dining and Drinking > Bar > Pub",
        "eat_and_drink > bar > pub",
        "food_and_drink > alcoholic_beverage_venue > bar > pub",
        "cocktail_bar",
    ],
    "office_district": [
        "Office > Business > Company",
        "Professional & Other Places > Office",
        "Business and Professional Services > Office",
        "private_establishments_and_corporates > corporate_office",
        "services_and_business > corporate_or_business_office",
        "office",
    ],
    "transit_hub": [
        "Transport > Transit > Station",
        "Travel & Transport > Metro Station",
        "Travel and Transportation > Transport Hub > Rail Station",
        "travel > transportation > train_station",
        "travel_and_transportation > ground_transport_facility_or_service"
        " > rail_facility_or_service > train_station",
        "Train Station",
    ],
    "recreation_area": [
        "Recreation > Green Space > Park",
        "Outdoors & Recreation > Park",
        "Landmarks and Outdoors > Park",
        "attractions_and_activities > park",
        "sports_and_recreation > park",
        "park",
    ],
}


@pytest.mark.parametrize(
    ("function", "category"), [(f, name) for f, names in CATEGORIES.items() for name in names]
)
def test_each_pattern_and_no_other_knows_every_providers_category(function, category):
    places = [each | {"name": f"Place {i}"} for i, each in enumerate(row_of(category, 12))]
    scores = Scorer(builtin_patterns(), None).score(city_of(places, ALLEY), [CELL])
    assert [name for name in CATEGORIES if scores[f"{name}_pattern"][0] > 0] == [function]


@pytest.mark.parametrize("category", ["Coffee Shop", "Shop & Service > Bank", "cafe"])
def test_some_things_called_shops_are_none(category):
    assert explain(row_of(category, 12))["score"] == 0
