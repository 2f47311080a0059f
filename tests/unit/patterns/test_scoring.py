import json
import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal

from benchmarks.regions_plain import plain_scores, without_parts
from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.language.parser import parse_pattern
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.topics.training import train_topics
from landpulse_shared.city import BUILDINGS, Layer
from tests.unit.patterns.scenes import CELL, CENTRE, GRID, cells_around, city_of, place, town


@pytest.fixture(scope="module")
def scorer():
    return Scorer(builtin_patterns(), train_topics(town(), builtin_patterns()))


def random_pattern(seed):
    chance = random.Random(seed)
    components = [
        'type("* store")',
        'type("bar", "pub", "park") where area > 900 m2',
        'places except type("parking")',
        'places and type("office", "bus *")',
        'streets where walkable is yes or type("lake")',
        'streets("motorway")',
    ]

    def formula(depth, names):
        a, b = chance.choices(components, k=2)
        sign, n = chance.choice([">=", "<=", ">", "<", "="]), chance.randint(0, 5)
        if depth and chance.random() < 0.6:
            one, other = (formula(depth - 1, names) for _ in range(2))
            return chance.choice([f"({one} and {other})", f"({one} or {other})", f"not {one}"])
        return chance.choice(
            [
                *names[-2:],
                f"count({a}) {sign} {n}",
                f"ratio({a}, {b}) {sign} {n}",
                f"distance({a}, {b}) {sign} {20 * n} m",
                f"distance({a}, {b}) between {n} m and 40 m",
                f"linked({a}, 30 m) {sign} {n}",
                f"linked({a}, 30 m) between 2 and {n + 2}",
                f"share({a}, {b}, 25 m) {sign} {20 * n}%",
                *(f"{rule}({a}, {b})" for rule in ("contains", "disjoint", "clustered")),
            ]
        )

    names = [f"f{i}" for i in range(6)]
    kinds = ["function", "core function", *["function"] * 4]
    lines = [
        f"{kind} {name}{f' weight {2**i}' * (kind == 'function')}: {formula(2, names[:i])}"
        for i, (kind, name) in enumerate(zip(kinds, names, strict=True))
    ]
    return parse_pattern("\n".join(["pattern: p", "radius: 180 m", *lines]))


@pytest.mark.parametrize("pattern", [*builtin_patterns(), *map(random_pattern, range(40))])
def test_scores_are_those_of_a_plain_shapely_loop(pattern):
    city = town(1, each=25)
    scores = Scorer([pattern], None).score(city, cells_around(city))
    expected = plain_scores(pattern, without_parts(city), scores["cell"].to_numpy())
    np.testing.assert_array_equal(scores[f"{pattern.name}_pattern"], expected)


def shapes_of(places):
    footprints = shapely.from_wkb(places["footprint"].to_numpy())
    points = shapely.points(places.select("x", "y").to_numpy())
    return np.where(shapely.is_missing(footprints), points, footprints)


def test_a_cell_scores_the_same_alone_with_only_its_surroundings_in_any_order(scorer):
    city = town(2)
    whole = scorer.score(city, cells_around(city))
    for cell in whole["cell"][::7]:
        x, y = GRID.centres(cell)
        near = shapely.dwithin(shapes_of(city.places), shapely.Point(x, y), scorer.reach)
        part = replace(
            city, places=city.places.filter(near).sample(fraction=1, shuffle=True, seed=0)
        )
        assert_frame_equal(scorer.score(part, [cell]), whole.filter(cell=cell), check_exact=True)


def test_rescoring_only_the_cells_in_reach_of_each_change_equals_scoring_everything(scorer):
    city, spare, chance = town(3, each=20), town(4).places, random.Random(0)
    live = scorer.score(city, cells_around(city))
    for _ in range(40):
        leaving = city.places.sample(chance.randint(0, 6), seed=chance.randrange(999))
        coming = spare.sample(chance.randint(1, 3), seed=chance.randrange(999))
        changed = pl.concat([leaving, coming, city.places.join(coming, "key", "semi")])
        city = replace(city, places=pl.concat([coming, city.places.join(changed, "key", "anti")]))
        due = GRID.within_reach(
            changed["cell"].to_numpy(), scorer.reach + 70
        )  # the widest footprint
        live = pl.concat(
            [live.filter(~pl.col("cell").is_in(due.tolist())), scorer.score(city, due)]
        )
    assert_frame_equal(live.sort("cell"), scorer.score(city, cells_around(city)), check_exact=True)


def test_an_explanation_agrees_with_the_scores_and_names_no_place(scorer):
    city = town()
    for row in scorer.score(city, cells_around(city))[::9].to_dicts():
        explained = scorer.explain(city, row["cell"])
        assert "Place " not in json.dumps(explained, allow_nan=False)
        for name, said in explained.items():
            scores = row[f"{name}_pattern"], row[f"{name}_topic"]
            assert (said["score"], said["topic"]["score"]) == scores
            holding = [f["name"] for f in said["functions"] if f["state"] == "holds"]
            assert row[f"{name}_holds"] == (holding if said["score"] else [])


def test_cells_with_no_place_in_reach_get_no_row_and_no_score(scorer):
    assert scorer.score(city_of([]), [CELL]).is_empty()
    assert scorer.score(town(), []).is_empty()
    far = city_of([place("Bar", 501)])
    assert scorer.score(far, [CELL]).is_empty()
    said = scorer.explain(far, CELL)["nightlife_district"]
    assert (said["score"], said["topic"]["score"]) == (None, None)


def test_without_a_model_topics_are_null():
    scores = Scorer(builtin_patterns(), None).score(town(), [CELL])
    assert scores.select("shopping_plaza_topic", "topics").row(0) == (None, None)


def test_a_window_covers_the_corners_of_a_large_cell():
    grid = replace(GRID, size=2000.0)
    city = city_of([place("Shopping Mall", -1090, -90)], grid=grid)
    scores = Scorer(builtin_patterns(), None, grid.size).score(city, city.places["cell"].to_numpy())
    assert scores["shopping_plaza_pattern"][0] > 0


def counted(component, city):
    pattern = parse_pattern(f"pattern: p\ncore function f: count({component}) >= 0")
    return (
        Scorer([pattern], None).explain(city, CELL)["p"]["functions"][0]["evidence"][0].split()[0]
    )


@pytest.mark.parametrize(
    ("component", "count"),
    [
        ('type("cafe")', "2"),
        ('type("food > cafe")', "1"),
        ('places where name is ("* corner")', "1"),
        ('places where brand is ("joes")', "1"),
        ("places where visitors >= 10", "1"),
        ("places where visitors < 1", "2"),
        ("places where shape is area", "1"),
        ("places where area > 1 ha", "0"),
        ('buildings("office") where levels >= 5', "1"),
        ("buildings where length between 39 m and 41 m", "2"),
    ],
)
def test_filters_select_by_type_theme_and_geometry(component, count):
    places = [
        place("Food > Café", name="The Corner", visitor_step=4),
        place("CAFE", brand="Joe's"),
        place("Park", footprint=shapely.box(0, 0, 90, 90)),
    ]
    rows = pl.DataFrame([(0, "office", 9), (1, "office", None)], BUILDINGS, orient="row")
    buildings = Layer(rows, np.array([shapely.box(*CENTRE, *CENTRE + 10)] * 2))
    assert counted(component, replace(city_of(places), buildings=buildings)) == count


def test_a_pattern_of_which_nothing_is_known_scores_null():
    pattern = parse_pattern("pattern: p\ncore function f: count(streets) >= 1")
    assert Scorer([pattern], None).score(city_of([place("Bar")]), [CELL])["p_pattern"][0] is None


def test_an_outline_never_gives_away_a_home():
    pattern = parse_pattern("pattern: p\ncore function f: count(places) >= 1")
    city = city_of([place("Residence > Home (private)", 5, 5), place("Bar", 7, -8)])
    assert Scorer([pattern], None).score(city, [CELL])["p_members"].to_list() == [[1, 1, 10_000, 0]]
