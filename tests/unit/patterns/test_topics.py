from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from gensim.models import LdaModel

from landpulse_patterns.language.library import builtin_patterns
from landpulse_patterns.language.parser import parse_pattern
from landpulse_patterns.scoring.scorer import Scorer
from landpulse_patterns.topics.documents import documents
from landpulse_patterns.topics.inference import masses
from landpulse_patterns.topics.training import TopicModel, train_topics
from landpulse_patterns.windows.nearby import Nearby
from landpulse_shared.errors import InputError, TooLittleData
from landpulse_shared.model_files import pack_model
from tests.unit.patterns.scenes import CELL, CENTRE, GRID, QUARTERS, city_of, place, row_of, town

PATTERNS = builtin_patterns()
MIDDLES = GRID.cells_at(CENTRE[0] + 1200 * np.arange(6), np.full(6, CENTRE[1]))


@pytest.fixture(scope="module")
def model():
    return train_topics(town(), PATTERNS)


def seeded_by(category):
    return parse_pattern(f'pattern: p\ncore function f: count(type("{category}")) >= 1')


@pytest.mark.parametrize("options", [{}, {"seed": 1, "topics": 14}, {"weighting": "printed"}])
def test_each_function_keeps_its_meaning_however_the_model_is_trained(options):
    city = town(options.get("seed", 0))
    scores = Scorer(PATTERNS, train_topics(city, PATTERNS, **options)).score(city, MIDDLES)
    table = scores.select(f"{name}_topic" for name in list(QUARTERS)[:5]).to_numpy()
    np.testing.assert_allclose(table, np.eye(6, 5), atol=0.3)


def test_training_is_repeatable_in_any_row_order_and_survives_saving(model):
    city = town()
    again = train_topics(replace(city, places=city.places.reverse()), PATTERNS[::-1])
    assert (
        again.to_bytes() == model.to_bytes() == TopicModel.from_bytes(model.to_bytes()).to_bytes()
    )


def test_the_fewest_topics_that_do_as_well_as_any_are_chosen(model):
    best = min(score for _, score in model.perplexities)
    assert len(model.perplexities) > 1
    assert len(model.alpha) == min(k for k, score in model.perplexities if score <= 1.01 * best)


def test_topics_are_described_by_function_and_top_categories(model):
    nightlife = next(t for t in model.describe(3) if t["function"] == "nightlife_district")
    assert {entry["category"] for entry in nightlife["categories"]} == {"Bar", "Pub", "Nightclub"}


def test_a_pattern_added_later_finds_its_topic_or_gets_null(model):
    churches = Scorer([seeded_by("church")], model).score(town(), MIDDLES)["p_topic"]
    assert churches.round().to_list() == [0, 0, 0, 0, 0, 1]
    assert Scorer([seeded_by("volcano")], model).score(town(), MIDDLES)["p_topic"].null_count() == 6


@pytest.mark.parametrize(
    ("category", "score"), [("Retail > Supermarket", 1), ("Toy Store", 1), ("Volcano", 0)]
)
def test_an_unseen_category_counts_as_its_relatives(model, category, score):
    scores = Scorer(PATTERNS, model).score(city_of(row_of(category, 40, step=2)), [CELL])
    assert scores["shopping_plaza_topic"][0] == pytest.approx(score, abs=0.1)


def test_a_lone_shop_is_no_shopping_area(model):
    scores = Scorer(PATTERNS, model).score(city_of([place("Shoe Store")]), [CELL])
    assert scores["shopping_plaza_topic"][0] < 0.25


@pytest.mark.parametrize(("weighting", "weights"), [("default", [5, 1]), ("printed", [3, 0])])
def test_a_word_weighs_the_logarithm_of_its_visitors(weighting, weights):
    city = city_of([place("A", visitor_step=4), place("A", visitor_step=1), place("B")])
    read = documents(Nearby(city, np.array([CELL]), 500), *CENTRE[:, None], 500.0, weighting)
    assert read.weights.tolist() == weights


def test_inference_agrees_with_gensims(model):
    places = Nearby(town(), MIDDLES, 5000)
    read = documents(places, *GRID.centres(MIDDLES), 500.0)
    peer = LdaModel(
        num_topics=len(model.alpha),
        id2word=dict(enumerate(model.categories)),
        alpha=model.alpha,
        random_state=0,
    )
    peer.expElogbeta = model.likelihoods.T.astype(peer.dtype)
    entries = list(zip(read.words.tolist(), read.weights.tolist(), strict=True))
    gamma, _ = peer.inference(
        [entries[a:b] for a, b in zip(read.starts, read.starts[1:], strict=False)]
    )
    ours = masses(read, model.likelihoods, model.alpha) + model.alpha
    np.testing.assert_allclose(ours, gamma, atol=0.1)


def test_the_users_own_centres_are_the_documents():
    centres = GRID.centres(MIDDLES[:2])
    model = train_topics(town(), [], centres=centres, radius=400, topics=2)
    assert model.categories == sorted(QUARTERS["shopping_plaza"] + QUARTERS["nightlife_district"])
    assert (model.radius, len(model.sample)) == (400, 2)


def test_a_hundred_places_in_one_spot_are_enough_even_of_one_category():
    for kinds in (["Shoe Store", "Supermarket"], ["Shoe Store"] * 2):
        city = city_of([place(kind) for kind in kinds * 50])
        scores = Scorer(PATTERNS, train_topics(city, PATTERNS)).score(city, [CELL])
        assert scores["shopping_plaza_topic"][0] == 1


def test_too_little_data_is_refused_with_the_reason():
    with pytest.raises(TooLittleData, match="100 places"):
        train_topics(town(each=10), PATTERNS)
    unvisited = town().places.with_columns(visitor_step=pl.lit(0, pl.UInt8))
    with pytest.raises(TooLittleData, match="two visitors"):
        train_topics(replace(town(), places=unvisited), PATTERNS, weighting="printed")


def test_a_damaged_model_is_refused(model):
    damaged = [
        pack_model("topics", {}, {}),
        replace(model, alpha=model.alpha[1:]).to_bytes(),
        replace(model, likelihoods=model.likelihoods.astype(np.float32)).to_bytes(),
        replace(model, alpha=-model.alpha).to_bytes(),
        replace(model, radius=1e9).to_bytes(),
        replace(model, categories=list(range(len(model.categories)))).to_bytes(),
    ]
    for data in damaged:
        with pytest.raises(InputError, match="damaged"):
            TopicModel.from_bytes(data)
