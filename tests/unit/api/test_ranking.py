import numpy as np
import pytest

from landpulse_api.summaries.ranking import check_ranking, parse_weights, ranked
from landpulse_shared.errors import InputError


def site(cafes=0, shops=0, checkins=0, plaza=0.0, covered=True):
    counts = {"Food and Drink": cafes, "Food and Drink > Cafe": cafes, "Shop": shops}
    return {
        "covered": covered,
        "places": cafes + shops,
        "checkins": checkins,
        "shopping_plaza_score": plaza,
        "categories": {name: n for name, n in counts.items() if n},
        "brands": {"Joe's": 1} if cafes > 5 else {},
    }


OUTSIDE = dict.fromkeys(site()) | {"covered": False}


def column(ranking, name):
    return [row[name] for row in ranking.rows]


def test_weights_rank_and_say_why():
    sites = [site(15, 63), site(0, 63), site(3, 0), OUTSIDE, site(0, 99, covered=False)]
    ranking = ranked(sites, {}, {"shop": 3, "Café": -1})
    assert column(ranking, "rank") == [2, 1, 3, None, None]
    assert column(ranking, "score") == [75, 100, 12.5, None, None]
    assert ranking.rows[0]["lifts"] == "Shop 63 (+25.0)"
    assert ranking.rows[0]["lowers"] == "Cafe 15 (-12.5)"
    assert ranking.order() == [1, 0, 2, 3, 4]


def test_points_add_up_to_the_distance_from_the_average_in_any_order():
    rng = np.random.default_rng(0)
    sites = [site(*map(int, rng.integers(0, 50, 3)), rng.random()) for _ in range(30)]
    weights = {"count_cafe": -2, "check-ins": 1, "Shopping plaza": 3, "joe's": -0.5}
    ranking = ranked(sites, {}, weights)
    scores = np.array(column(ranking, "score"))
    sums = [sum(points.values()) for points in column(ranking, "points")]
    assert sums == pytest.approx(scores - scores.mean(), abs=0.3)
    assert column(ranked(sites[::-1], {}, weights), "score") == scores[::-1].tolist()


def test_the_users_own_figures_count_and_an_unknown_one_earns_nothing():
    ranking = ranked([site()] * 4, {"Rent": [10, 30, None, 10]}, {"rent": -1})
    assert column(ranking, "rank") == [1, 3, 3, 1]
    assert ranking.rows[2]["lowers"] == "Rent not known (-50.0)"


def test_likeness_goes_by_the_most_similar_site_that_does_well():
    mall, square = site(2, 60, 900, 0.9), site(20, 5, 100, 0.1)
    sites = [site(), site(18, 6, 120, 0.1), mall]
    ranking = ranked([*sites, mall, OUTSIDE, square], {}, {}, ["Mall", "Far", "Square"])
    assert column(ranking, "rank") == [3, 2, 1] and ranking.rows[2]["score"] == 100
    assert column(ranking, "most_like")[1:] == ["Square", "Mall"]
    assert "Check-ins 0 against 100" in ranking.rows[0]["lowers"]


def test_a_ranking_that_cannot_be_made_says_why():
    with pytest.raises(InputError, match="did you mean cafe"):
        ranked([site(1)], {}, {"caffe": 1})
    assert column(ranked([site(1)], {}, {"brand_absent": -1}), "rank") == [1]
    with pytest.raises(InputError, match="two weights"):
        ranked([site(1)], {}, {"Cafe": 1, "count_cafe": 1})
    with pytest.raises(InputError, match="none of the sites that do well"):
        ranked([site(1), OUTSIDE], {}, {}, ["Far"])
    for pair, like, reason in (
        ("Cafe=lots", 0, "NAME=NUMBER"),
        ("Cafe=nan", 0, "plain number"),
        ("Cafe=0", 0, "nothing to rank by"),
        ("Cafe=-1", 1, "not negative"),
    ):
        with pytest.raises(InputError, match=reason):
            check_ranking(parse_weights([pair]), like)
