import numpy as np
import polars as pl
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from landpulse_api.names.localities import city_name
from landpulse_api.names.positions import positions_in
from landpulse_api.names.streets import NamedStreets
from landpulse_api.names.words import WordIndex, words_of
from landpulse_shared.city import LOCALITIES, STREETS, Layer
from landpulse_shared.grid import Grid

TEXT = st.text("abÁ c'-東", max_size=8)


def index_of(names):
    rows = pl.DataFrame({"name": names}, {"name": pl.String})
    return WordIndex(rows.with_columns(also=None, weight=0.0, x=0.0, y=0.0))


@given(st.lists(TEXT, max_size=12), TEXT.map(words_of).filter(bool))
def test_the_index_finds_what_a_scan_finds(names, words):
    def holds(name):
        return all(any(own.startswith(word) for own in words_of(name)) for word in words)

    assert index_of(names).find(words)[0].tolist() == [n for n, v in enumerate(names) if holds(v)]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("toolo", "Töölö"),
        ("STRASSE", "Lange Straße"),
        ("rural rd", "Rural Road"),
        ("京駅", "東京駅"),
    ],
)
def test_a_name_is_found_as_people_type_it(typed, name):
    assert index_of(["Other", name]).find(words_of(typed))[0].tolist() == [1]


def test_a_whole_name_answers_better_than_a_longer_one():
    _, (longer, whole) = index_of(["Central Park Zoo Cafe", "Central Park"]).find(
        ["central", "park"]
    )
    assert whole > longer


@pytest.mark.parametrize(
    "text",
    ["40.75,-73.99", "(40.75; -73.99)", "40,75 -73,99", "73.99W 40.75N", "40°45′N 73°59'24\"W"],
)
def test_positions_are_read_as_they_are_pasted(text):
    assert positions_in(text)[0] == pytest.approx((-73.99, 40.75))


def test_streets_of_one_name_are_one_only_where_they_meet():
    ends = [(0, 900), (900, 3000), (9000, 9500), (0, 100)]
    lines = shapely.linestrings([[(start, 0), (end, 0)] for start, end in ends])
    rows = pl.DataFrame({"name": ["High St", "High St", "High St", "Low St"], "kind": "primary"})
    streets = NamedStreets(Layer(rows, lines))
    assert streets.index.rows["pieces"].to_list() == [[0, 1], [2], [3]]
    named = streets.stretches(shapely.box(-10, -10, 2000, 10), zoom=13, pixel=10)
    assert [(name, line.length) for name, line in named] == [("High St", 2000)]
    assert not len(NamedStreets(Layer.empty(STREETS)).index.find(["high"])[0])


def test_a_map_is_named_after_where_its_places_are():
    grid = Grid.around_points([-74.0], [40.71], 200, None)
    here = np.array([grid.project(-74.0, 40.71)])

    def named(points, zone="America/New_York", **localities):
        rows = [(0, kind, name) for name, (kind, _) in localities.items()]
        shapes = (
            shapely.points(here + [[east, 0] for _, east in localities.values()]) if rows else []
        )
        layer = Layer(pl.DataFrame(rows, LOCALITIES, orient="row"), np.array(shapes, object))
        return city_name(grid, layer, zone, points, np.ones(len(points)))

    assert named(here) == "New York"
    assert named(here + 90_000) is None  # in its time zone, but another city
    towns = {"Near": ("town", 0), "Far": ("town", 20_000), "Corner": ("suburb", 0)}
    assert named(here, None, **towns) == "Near"
    assert named(here + [[0, 0], [0, 9000], [0, 9500]], None, **towns) == "Near and around"  # noqa: RUF005
