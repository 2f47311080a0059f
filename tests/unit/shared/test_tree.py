import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landpulse_shared.taxonomy import Taxonomy
from landpulse_shared.tree import has_property, nodes, own_path, translate, with_property
from landpulse_shared.tree.crosswalk import CROSSWALKS, entries
from landpulse_shared.tree.nodes import read_data

PIZZA = "Food and Drink > Restaurant > Pizza"
HOME_ID = "4bf58dd8d48988d103941735"


@pytest.mark.parametrize("crosswalk", CROSSWALKS)
def test_every_name_and_id_leads_where_its_crosswalk_says(crosswalk):
    assert set(read_data(f"crosswalks/{crosswalk}")) <= {*nodes(), "Uncategorised"}
    for name, ids, path in entries(crosswalk):
        assert translate(name, None) == translate(path, None) == (path, True), name
        assert all(translate(None, key).path == path for key in ids if len(key) > 3), name


def test_properties_are_given_to_nodes_of_the_tree():
    assert {node for listed in read_data("properties").values() for node in listed} <= set(nodes())


@pytest.mark.parametrize(
    "category",
    [
        "pizza_restaurant",
        "PIZZA RESTAURANTS",
        "eat_and_drink > restaurant > pizza_restaurant",
        "Food > Pizza Place",
        "Dining and Drinking > Restaurant > Pizzeria",
        "4bf58dd8d48988d1ca941735",
        "Restaurants, Pizza, Italian",
        "point_of_interest | food | restaurant | pizza_restaurant",
    ],
)
def test_every_providers_pizzeria_is_one_category(category):
    assert translate(category, None) == (PIZZA, True)


@pytest.mark.parametrize(
    ("category", "key", "path", "known"),
    [
        ("szechuan_restaurant", None, "Restaurant > Chinese > Szechuan Restaurant", True),
        ("Martian restaurant", None, "Drink > Restaurant > Martian Restaurant", True),
        ("Food > Pizza Place > By the Slice", None, "Pizza > By the Slice", False),
        ("Shopping > Home > Furniture", None, "Home and Garden > Furniture", True),
        ("Shop > Coffee", None, "Groceries > Coffee", True),
        ("Beer, Wine & Spirits", None, "Groceries > Alcohol", True),
        (None, "722511", "Food and Drink > Restaurant", True),
        (None, "332710", "Works > Fabricated Metal Product Manufacturing", True),
        ("Restaurants and Other Eating Places", "722513", "Fast Food", True),
        ("Restaurant", "13065", "Food and Drink > Restaurant", True),
        ("Bakery", "5411", "Groceries > Bakery", True),  # a table's own number
        ("Lebensmittel", "5411", "Lebensmittel", False),
        ("餐饮服务 > 中餐厅 > 川菜", "050102", "Restaurant > Chinese > 川菜", False),
        ("美食 > 中餐厅", None, "Food and Drink > Restaurant > Chinese", True),
        ("科教文化服务 > 学校 > 高等院校", "141201", "Higher Education > University", True),
        ("风景名胜 > 公园广场 > 公园", "110101", "Green Space > Park", True),
        (None, "110101", "110101", False),  # Amap's park is not NAICS's agriculture
        (None, "220100", "220100", False),
        (None, "991401", "991401", False),
        ("Caterers, Event Planning & Services, Restaurants, Mexican", None, "Mexican", True),
        ("Event Planning & Services, Caterers, Food", None, "Caterer", True),
        ("Kneipe | Lokal", None, "Kneipe", False),
    ],
)
def test_translations(category, key, path, known):
    found = translate(category, key)
    assert (found.path[-len(path) :], found.known) == (path, known)


@pytest.mark.parametrize(
    ("category", "home"),
    [
        *(
            (name, True)
            for name in (
                *("Private House", "Dwelling", HOME_ID, "Residence > Home (private)", "homes"),
                "Residential Building (Apartment / Condo)",
                "Community and Government > Residential Building > Apartment or Condo",
                "services_and_business > housing_or_property_service > apartment",
                *("Places > Home", "Residence > Garden", "Home > Bedroom"),
                *("商务住宅 > 住宅区 > 住宅小区", "商务住宅 > 住宅区 > 别墅", "房地产 > 宿舍"),
            )
        ),
        *(
            (name, False)
            for name in (
                *("Shopping > Home > Furniture", "Shopping > Home", "Home > Furniture"),
                *("Funeral Home", "Restaurant > Steak House", "Lodging > Hotel > Holiday Flat"),
                *("商务住宅 > 楼宇 > 商务写字楼", "商务住宅 > 产业园区", "房地产 > 写字楼"),
            )
        ),
    ],
)
def test_homes_are_known_in_any_tree(category, home):
    assert has_property(category, "home") == home
    frame = pl.DataFrame({"category": [category, None]})
    assert frame.select(with_property(pl.col("category"), "home")).rows() == [(home,), (False,)]


WORDS = [
    "Shop",
    "Home",
    "food",
    "Bar",
    "Other",
    "Residence",
    "x store",
    "7225",
    "",
    ",",
    " | ",
    "é",
]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" > ".join))
def test_any_text_has_a_path_that_stays_a_home_or_not(category):
    path = own_path(category)
    assert path and has_property(path, "home") == has_property(category, "home")


def test_a_stored_tree_keeps_its_own_paths():
    stored = b'{"paths":["Food","Food > Bakery"],"ids":[]}'
    names, ids = pl.Series(["Bakery", "Shop | Bakery"]), pl.Series([None, None])
    assert set(Taxonomy.from_json(stored).resolve(names, ids)["path"]) == {"Food > Bakery"}
    own = Taxonomy.from_json(Taxonomy.own().to_json())
    assert set(own.resolve(names, ids)["path"]) == {"Shop > Groceries > Bakery"}
