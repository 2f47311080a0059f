import numpy as np
import pytest
from scipy.special import softmax

from landpulse_classifier.features.evidence import Concepts
from landpulse_classifier.features.examples import Examples
from landpulse_classifier.learners.boosting import boost
from landpulse_classifier.learners.paper import fit_named
from landpulse_classifier.names import has_xgboost
from landpulse_shared.city import City
from tests.needs import need
from tests.towns import GRID, town


def test_trees_learn_shares_that_depend_on_two_features_at_once():
    rng = np.random.default_rng(0)
    vectors = rng.integers(4, size=(2000, 6)).astype(np.float32)
    first = np.where((vectors[:, 1] > 0) & (vectors[:, 4] < 2), 0.8, 0.3)
    trees = boost(vectors[:1500], np.column_stack([first, 1 - first])[:1500], rng)
    np.testing.assert_allclose(
        softmax(trees(vectors[1500:]), axis=1)[:, 0], first[1500:], atol=0.02
    )


@pytest.mark.parametrize("depth", [2, 6])
def test_xgboosts_trees_predict_the_same_as_arrays(depth):
    need(has_xgboost(), "XGBoost is not installed")
    import xgboost

    places, labelled = town()
    examples = Examples.of(City(GRID, places), labelled, Concepts.fit)
    ours = fit_named("xgboost", {"rounds": 10, "max_depth": depth}, examples)
    data = xgboost.DMatrix(examples.evidence.vectors, examples.labels)
    settings = {"objective": "multi:softprob", "num_class": 3, "eta": 0.15, "base_score": 0.5}
    expected = xgboost.train(settings | {"max_depth": depth, "nthread": 1}, data, 10).predict(data)
    np.testing.assert_allclose(softmax(ours.scores(examples.evidence), axis=1), expected, atol=1e-5)
