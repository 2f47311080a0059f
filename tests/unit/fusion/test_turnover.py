"""Which differences between two dates' places are openings and closures."""

import polars as pl

from landpulse_features.matching import groups
from landpulse_fusion.differences.turnover import turnover
from landpulse_shared.city import PLACES
from landpulse_shared.grid import Grid

GRID = Grid("EPSG:32632", 200, 10, 50)
CAFE, SHOES = "Food and Drink > Cafe", "Shop > Fashion > Shoes"
BENCH = "Street Furniture > Seating > Bench"
STREET = [(n, 60 * n, CAFE, name) for n, name in enumerate(["Aroma", "Brew", "Crema", "Drip"])]


def changes(before, after):
    def places(rows):
        rows = pl.DataFrame(rows, ["key", "x", "category", "name"], orient="row")
        rows = rows.with_columns(y=0, cell=GRID.cells_at(rows["x"], [0] * len(rows)))
        return pl.concat([PLACES.to_frame(), rows], how="diagonal_relaxed").cast(dict(PLACES))

    found = turnover(GRID, places(before), places(after), groups)
    return set(found.select("name", "opened", "real").iter_rows())


def test_new_ids_nudges_and_added_names_are_no_change():
    renumbered = [(3 - key, *rest) for key, *rest in STREET]
    redrawn = [(9, 8, CAFE, "Aroma Cafe"), *STREET[1:]]
    unnamed = [(0, 0, CAFE, None), *STREET[1:]]
    for other in (STREET, renumbered, redrawn, unnamed):
        assert changes(STREET, other) == changes(other, STREET) == set()


def test_a_shop_that_takes_over_premises_is_a_closure_and_an_opening():
    after = [(0, 0, SHOES, "Heels"), *STREET[1:]]
    assert changes(STREET, after) == {("Aroma", False, True), ("Heels", True, True)}


def test_an_opening_among_newly_mapped_fixtures_is_mapping():
    shop, benches = (9, 500, SHOES, "Heels"), [(20 + n, 400 + n, BENCH, None) for n in range(6)]
    assert changes(STREET, [*STREET, shop]) == {("Heels", True, True)}
    assert changes(STREET, [*STREET, shop, *benches]) == {
        ("Heels", True, False),
        (None, True, False),
    }


def test_a_map_that_has_grown_everywhere_has_only_been_mapped():
    added = [(10 + n, 1000 * (n + 1), SHOES, f"Shop {n}") for n in range(12)]
    found = changes(STREET, STREET[1:] + added)
    assert [name for name, _, real in found if real] == ["Aroma"]


def test_a_second_record_of_a_place_is_no_closure():
    assert changes([*STREET, (9, 20, CAFE, "Aroma")], STREET) == {("Aroma", False, False)}


def test_a_new_spelling_under_another_category_is_no_closure():
    before, after = (9, 300, "Lodging > Hotel", "Hotel Himalaya"), (8, 330, CAFE, "Himalaia Soldeu")
    assert not any(real for *_, real in changes([*STREET, before], [*STREET, after]))
    hotels = [(20 + n, 900 + 200 * n, "Lodging > Hotel", f"Hotel {n}") for n in range(4)]
    other = (8, 330, SHOES, "Hotel Outlet")
    assert all(real for *_, real in changes([*hotels, before], [*hotels, other]))


def test_a_shop_with_two_records_opens_once():
    twice = [(8, 500, SHOES, "Heels"), (9, 520, SHOES, "Heels")]
    assert changes(STREET, STREET + twice) == {("Heels", True, True), ("Heels", True, False)}


def test_no_home_is_listed():
    assert changes(STREET, [*STREET, (9, 500, "Residence > Home", None)]) == set()
