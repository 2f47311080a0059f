import pytest
import shapely

from landpulse_patterns.language.library import read_pattern
from landpulse_patterns.scoring.scorer import Scorer
from tests.unit.patterns.scenes import CELL, city_of, place


def stop(kind, x=0, name=None):
    return place(f"Transport > Transit > {kind}", x, 0, name=name)


def score(function, places, column="pattern"):
    found = Scorer([read_pattern(function)], None).score(city_of(places), [CELL])
    return found[f"{function}_{column}"][0]


TRAM = [stop("Tram Stop", 0, "Opera"), stop("Platform", 15), stop("Stop Position", 30, "Opera")]


@pytest.mark.parametrize(
    ("places", "is_hub"),
    [
        (TRAM, False),
        ([*TRAM, stop("Tram Stop", 90, "OPERA")], False),
        ([stop("Station", 0, "Opera"), stop("Subway Entrance", 150, "Main St")], False),
        ([*TRAM, stop("Bus Stop", 40, "Opera")], True),
        ([*TRAM, stop("Tram Stop", 90, "Market")], True),
        ([stop("Bus Station", 0, "Central")], True),
    ],
)
def test_a_stop_and_its_own_platforms_are_no_interchange(places, is_hub):
    said = Scorer([read_pattern("transit_hub")], None).explain(city_of(places), CELL)
    states = {each["name"]: each["state"] for each in said["transit_hub"]["functions"]}
    assert states["interchange"] == ("holds" if is_hub else "fails")


def test_the_courts_of_one_sports_ground_are_one_place():
    courts = [place("Tennis Court", x, 0) for x in (0, 20, 40)]
    apart = [place("Tennis Court", x, 0) for x in (-90, 0, 90)]
    grounds = shapely.box(-100, -30, 100, 30)
    assert score("recreation_area", apart) > 0
    assert score("recreation_area", courts) == 0
    assert score("recreation_area", [*apart, place("Sports Centre", 0, 0, grounds)]) == 0
    assert score("recreation_area", [*apart, place("School", 0, 0, grounds)], "amount") == 0


@pytest.mark.parametrize("kind", ["Private Garden", "Private Pool", "Private Pitch", "Indoor"])
def test_private_things_are_no_recreation(kind):
    path = f"Private Amenity > {'Outdoor > ' * (kind != 'Indoor')}{kind}"
    places = [place(path, x, 0) for x in range(-200, 200, 5)]
    assert [score("recreation_area", places, name) for name in ("pattern", "amount")] == [0, 0]


def test_parks_that_are_points_count_for_the_open_ground_around_them():
    parks = [place("Park", x, 0) for x in (-70, 70)]
    towers = [place("Office", x, y) for x in (-70, 70) for y in (-20, 15, 20)]
    built_up, in_the_open = (score("recreation_area", p, "amount") for p in (parks + towers, parks))
    assert in_the_open > 3 * built_up
