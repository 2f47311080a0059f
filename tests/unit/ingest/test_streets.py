import polars as pl
import pytest

from landpulse_ingest.records.streets import is_passable, is_walkable


@pytest.mark.parametrize(
    ("tags", "walkable", "passable"),
    [
        ({"highway": "footway"}, True, True),
        ({"highway": "trunk"}, False, True),
        ({"highway": "trunk", "motorroad": "yes"}, False, False),
        ({"highway": "cycleway"}, True, False),
        ({"highway": "cycleway", "foot": "designated"}, True, True),
        ({"highway": "primary", "foot": "use_sidepath"}, False, True),
        ({"highway": "motorway"}, False, False),
        ({"highway": "primary", "foot": "no"}, False, False),
        ({"highway": "service", "access": "private"}, False, False),
        ({"highway": "service", "access": "private", "foot": "yes"}, True, True),
        ({"highway": "proposed", "foot": "designated"}, True, False),
    ],
)
def test_which_streets_a_walk_can_follow(tags, walkable, passable):
    tests = (test(pl.col("highway"), tags) for test in (is_walkable, is_passable))
    assert [pl.DataFrame([tags]).select(test).item() for test in tests] == [walkable, passable]
