import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal

from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.language.parser import parse_pattern
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.topics.training import train_topics
from landpulse_shared.errors import InputError
from tests.unit.patterns.scenes import CELL, CENTRE, GRID, cells_around, city_of, place, town

CAMPUS = 'pattern: campus\ncomponent U: type("university")\ncore function f: count(U) = 1\n'


def scores(places, text=CAMPUS):
    city = city_of(places)
    return Scorer([parse_pattern(text)], None).score(city, cells_around(city, 4000))


def test_a_campus_counts_once_in_every_cell_that_it_covers():
    grounds = shapely.box(-900, -700, 900, 700)
    found = scores([place("University", 0, 0, grounds)])
    x, y = GRID.centres(found["cell"].to_numpy())
    covered = found.filter(shapely.contains_xy(grounds, x - CENTRE[0], y - CENTRE[1]))
    assert len(covered) == 63
    assert covered["campus_pattern"].min() == 1
    assert covered["campus_amount"].min() > 3


def test_a_place_counts_by_its_size():
    small, large = (
        scores([place("University", 0, 0, shapely.box(-r, -r, r, r))]).filter(cell=CELL)
        for r in (20, 150)
    )
    assert small["campus_amount"][0] == 1
    assert large["campus_amount"][0] > 5


def test_no_place_counts_further_than_three_kilometres():
    found = scores([place("University", 0, 0, shapely.box(-50_000, -200, 50_000, 200))])
    x, _ = GRID.centres(found.filter(pl.col("campus_pattern") > 0)["cell"].to_numpy())
    assert abs(x - CENTRE[0]).max() == 3200


def test_a_pattern_can_say_how_much_each_place_adds():
    text = CAMPUS + "amount: 2 U, 1 U per 400 m2, 10 U in regions"
    found = scores([place("University", 0, 0, shapely.box(-20, -20, 20, 20))], text)
    assert found.filter(cell=CELL).select("campus_amount", "campus_members").row(0) == (
        6,
        [0, 1, 160_000, 0],
    )


@pytest.mark.parametrize("amount", ["U", "1 streets", "1 U per 0 ha", "5000 U", "1 U in cells"])
def test_a_mistaken_amount_is_refused_by_line(amount):
    with pytest.raises(InputError, match="line 4"):
        parse_pattern(f"{CAMPUS}amount: {amount}")


def test_a_functions_results_do_not_depend_on_which_others_are_loaded():
    city, wide = town(), parse_pattern(CAMPUS.replace("university", "school") + "radius: 2 km")
    model, cells = train_topics(city, builtin_patterns()), cells_around(city, 2500)
    alone, among = (
        Scorer(patterns, model).score(city, cells).select("cell", "^shopping_plaza_.*$")
        for patterns in (builtin_patterns()[:1], [*builtin_patterns(), wide])
    )
    assert len(among) > len(alone)
    assert_frame_equal(among.drop_nulls("shopping_plaza_pattern"), alone, check_exact=True)
