import numpy as np
import polars as pl
import pytest

from landpulse_features.matching import CONTEXT, REACH, groups, leading_pairs, pairs
from landpulse_features.matching.candidates import CROWD, candidates
from landpulse_features.matching.records import Records

CAFE, CLOTHES = "Food and Drink > Cafe", "Shop > Fashion > Clothes"
MALL, STATION = "Shop > Shopping Centre > Mall", "Transport > Transit > Station"
TEXTS = dict.fromkeys(("name", "category", "address"), pl.String)


def place(source, name, x=0, category=None, address=None):
    return {
        "source": source,
        "x": x,
        "y": 0,
        "name": name,
        "category": category,
        "address": address,
    }


def frame(*places):
    return pl.DataFrame(places, schema_overrides=TEXTS).with_row_index("id")


def score(one, other):
    return pairs(frame(one, other))["score"].sum()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café Müller", "CAFE MULLER"),
        ("Mint Leaf", "Mintleaf"),
        ("The Black Bull", "Black Bull Tavern"),
        ("Saint Paul's Church", "St. Pauls Church"),
        ("Tollbooth Tavern", "Tolbooth Tavern"),
        ("Кафе «Ромашка»", "Ромашка"),
        ("Пятёрочка", "Pyaterochka"),
        ("Старбакс", "Starbucks"),
        ("مطعم الشام", "الشام"),
        ("ستاربكس", "Starbucks"),
        ("星巴克咖啡（国贸店）", "星巴克"),
        ("全聚德", "Quanjude"),
        ("スターバックスコーヒー", "スターバックス"),
        ("Σκλαβενίτης", "Sklavenitis"),
    ],
)
def test_one_place_matches_however_it_is_written(one, other):
    assert (
        score(place(0, one), place(1, other, 20)) == score(place(0, other), place(1, one, 20)) > 0
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Zara Westfield", "Mango Westfield"),
        ("Uptown Coffee", "Uptown Dental"),
        ("Terminal 1", "Terminal 2"),
        ("Bouquet Gardens Building A", "Bouquet Gardens Building E"),
        ("Union Station", "Union Station Cafe"),
        ("Northgate Mall", "Apple Northgate Mall"),
        ("Кафе Ромашка", "Кафе Василёк"),
        ("Аптека Ромашка", "Кафе Ромашка"),
        ("مطعم الشام", "مطعم بيروت"),
        ("星巴克(国贸店)", "麦当劳(国贸店)"),
        ("Магнит", "Starbucks"),
    ],
)
def test_neighbours_stay_apart(one, other):
    assert not score(place(0, one), place(1, other, 5))


def test_no_two_numbers_are_taken_for_one():
    names = [f"Foster Plaza Building {number}" for number in range(30)]
    records = frame(*(place(source, name) for source in (0, 1) for name in names))
    assert pairs(records)["left", "right"].rows() == [(n, n + 30) for n in range(30)]


@pytest.mark.parametrize("host", [MALL, STATION])
def test_a_shop_is_not_the_place_that_it_is_named_after(host):
    assert score(place(0, "Northgate", 0, host), place(1, "Northgate", 10))
    assert not score(place(0, "Northgate", 0, host), place(1, "Northgate", 10, CAFE))


def test_what_is_missing_counts_neither_way():
    def against(category, address):
        known = place(0, "Orbis", 0, CAFE, "675 Washington Rd")
        return score(known, place(1, "Orbis", 40, category, address))

    unknown = against(None, None)
    assert (
        unknown == score(place(0, "Orbis"), place(1, "Orbis", 40)) == against("Uncategorised", "")
    )
    assert against(CLOTHES, None) < unknown < against(CAFE, None)
    assert against(None, "12 Forbes Ave") < unknown < against(None, "Washington Road, 675")


def test_two_branches_of_a_chain_stay_apart():
    records = frame(*(place(s, "Starbucks", x + 8 * s) for x in (0, 120) for s in (0, 1)))
    assert groups(records).tolist() == [0, 0, 2, 2]
    assert leading_pairs(records, pairs(records))["left", "right"].rows() == [(0, 1), (2, 3)]
    three = records[:3]
    assert leading_pairs(three, pairs(three))["left", "right"].rows() == [(0, 1)]


def test_branches_with_their_own_house_numbers_stay_apart():
    one = place(0, "Starbucks", 0, CAFE, "200 Broadway")
    assert score(one, place(1, "Starbucks", 120, CAFE, "Broadway, 200"))
    assert not score(one, place(1, "Starbucks", 120, CAFE, "240 Broadway"))


def test_a_place_listed_twice_is_in_two_pairs_and_one_group():
    records = frame(place(0, "Orbis"), place(1, "Orbis", 20), place(1, "Orbis", 10))
    assert len(leading_pairs(records, pairs(records))) == 2
    assert groups(records).tolist() == [0, 1, 0]


def test_a_nameless_record_needs_the_same_category_next_door():
    cafe = place(0, "Orbis", 0, CAFE)
    assert score(cafe, place(1, None, 10, CAFE + " > Coffee Shop"))
    for x, category in (40, CAFE), (1, CLOTHES), (1, "Food and Drink"), (1, None):
        assert not score(cafe, place(1, None, x, category))
    for x, found in (15, []), (24, [(0, 1)]):
        rivals = frame(
            place(0, None, 0, CAFE), place(1, "Orbis", 10, CAFE), place(1, "Joe", x, CAFE)
        )
        assert pairs(rivals)["left", "right"].rows() == found
    named_wins = frame(cafe, place(1, None, 1, CAFE), place(1, "Orbis", 30))
    assert groups(named_wins).tolist() == [0, 1, 0]


def test_private_homes_never_match():
    home = "Residence > Home (private)"
    assert not score(place(0, "Ann's", 0, home), place(1, "Ann's", 0, home))


def town(seed, count=600, side=6000):
    """Records of four sources, with few names and many equal distances."""
    random = np.random.default_rng(seed)
    names = ["Orbis", "Orbis Cafe", "Orbis Hotel", "Орбис", "Mint Leaf", "Coffee House", None, "!"]
    x = random.integers(0, side // 20, count) * 20
    return frame(
        *(
            place(int(random.integers(4)), random.choice(names), at, random.choice([CAFE, None]))
            for at in x.tolist()
        )
    )


def leaders(records):
    return dict(zip(records["id"], records["id"][groups(records)], strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_groups_are_small_local_and_independent_of_order(seed):
    records = town(seed, side=9000)
    found, leader = leaders(records), groups(records)
    assert len(set(leader)) < 0.8 * len(records)
    assert found == leaders(records.sample(fraction=1, shuffle=True, seed=seed))
    assert (leader[leader] == leader).all()
    assert records.select("source", leader=leader).is_unique().all()
    assert (records["x"] - records["x"][leader]).abs().max() <= REACH
    near = leaders(records.filter(pl.col("x") <= 3000 + CONTEXT))
    assert all(near[id] == found[id] for id in records.filter(pl.col("x") <= 3000)["id"])


@pytest.mark.parametrize("name", ["Kiosk {}", "Starbucks", None])
def test_a_heap_of_records_is_not_quadratic(name):
    count = 5000
    names = [name and name.format(number) for number in range(count)]
    records = frame(*(place(s, n, i % 10, CAFE) for s in (0, 1) for i, n in enumerate(names)))
    assert len(candidates(Records.of(records)).left) < CROWD * count
    if name == "Kiosk {}":
        assert groups(records).tolist() == [*range(count)] * 2


def test_nothing_to_match():
    records = frame(place(0, None), place(1, None))
    assert groups(records).tolist() == [0, 1]
    assert groups(records.clear()).tolist() == []
    assert leading_pairs(records, pairs(records)).is_empty()
