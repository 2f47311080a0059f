import numpy as np
import polars as pl
import pytest
import shapely

from landpulse_fusion.gazetteer import Gazetteer
from landpulse_shared.city import LABELS, LOCALITIES, Layer
from tests.unit.fusion.drawing import regions, shops
from tests.unit.patterns.scenes import CENTRE, city_of, place, street

SOHO = Layer(
    pl.DataFrame([(0, "quarter", "Soho")], LOCALITIES, orient="row"), shapely.points([CENTRE + 300])
)
HIGH_STREET = [street(name="High Street")]
NAMED = [
    place("Shoe Store", 0, 0, name="Soles"),
    place("Shoe Store", 5, 0, name="Heels", visitor_step=3),
]


def ground(kind, name):
    rows = pl.DataFrame([(0, kind, None, kind, name)], LABELS, orient="row")
    return {"ground": Layer(rows, np.array([shapely.box(*CENTRE - 200, *CENTRE + 200)]))}


@pytest.mark.parametrize(
    ("more", "streets", "layers", "name", "after"),
    [
        ([place("Shopping Mall", 30, 0, name="Arcade")], HIGH_STREET, {}, "Arcade", "place"),
        ([], HIGH_STREET, ground("Retail", "Elm Plaza"), "Elm Plaza", "area"),
        (
            [place("University", 0, 0, shapely.box(-300, -300, 300, 300), name="State U")],
            *(HIGH_STREET, {}, "State U", "area"),
        ),
        (NAMED, HIGH_STREET, {"localities": SOHO}, "High Street, Soho", "street"),
        ([], HIGH_STREET, ground("Residential", "The Smiths"), "High Street", "street"),
        (NAMED, [], {}, "Around Heels", "anchor"),
        ([], [], {"localities": SOHO}, "Soho", "neighbourhood"),
        (
            [place("Home (private)", name="Ann's")],
            [],
            {},
            "Around an unnamed shoe store",
            "category",
        ),
    ],
)
def test_a_region_takes_the_best_name_that_there_is(more, streets, layers, name, after):
    (region,) = regions([*shops(0), *more], streets=streets, layers=layers)
    assert (region.name, region.named_after) == (name, after)
    assert "Ann's" not in region.anchors


def test_a_name_outlasts_small_changes_and_the_order_of_places():
    places = [*shops(0, 12), *NAMED]
    later = [place("Shoe Store", 9, 9, name="Aardvark"), *places[:2:-1]]
    assert [regions(each)[0].name for each in (places, later)] == ["Around Heels"] * 2


def test_named_land_use_changes_nothing_but_names():
    places = [*shops(0, 30), *shops(1000)]
    plain, named = (regions(places, layers=each) for each in ({}, ground("Retail", "Elm Plaza")))
    assert [(r.id, r.confidence, r.core) for r in plain] == [
        (r.id, r.confidence, r.core) for r in named
    ]


def test_two_regions_on_one_street_are_told_apart():
    long = [street(shape=shapely.LineString([(-100, 10), (2000, 10)]), name="High Street")]
    places = [*shops(0), *NAMED, *shops(1000), place("Supermarket", 990, 0, brand="Aldi")]
    names = {region.name for region in regions(places, streets=long)}
    assert names == {"High Street (by Heels)", "High Street (by Aldi)"}


def test_a_cell_is_named_after_a_street_nearby_and_its_neighbourhood():
    streets = city_of([], [*HIGH_STREET, street(-30, "motorway", name="M1")]).streets
    found = Gazetteer(streets, SOHO).addresses(CENTRE + np.array([[0, -25], [300, 600], [9000, 0]]))
    assert found.to_list() == ["High Street, Soho", "Soho", None]
