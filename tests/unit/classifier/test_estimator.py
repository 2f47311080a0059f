import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from landpulse_classifier import GeoTreeClassifier
from tests.towns import town

PLACES, LABELLED = town()
CELLS = PLACES.group_by("cell").agg("category").sort("cell")["category"].to_list()
USES = LABELLED["land_use"].to_list()


def test_it_is_tuned_inside_a_pipeline():
    split = FunctionTransformer(lambda texts: [text.split(";") for text in texts])
    grid = {"geotreeclassifier__kernel": ["stk", "ptk+rbf"], "geotreeclassifier__lam": [0.2, 0.6]}
    search = GridSearchCV(make_pipeline(split, GeoTreeClassifier()), grid, cv=3)
    search.fit([";".join(cell) for cell in CELLS], USES)
    assert search.best_score_ > 0.85
    assert len(set(search.cv_results_["mean_test_score"])) > 1
    assert search.predict(["Work > Factory;Work > Mine;Zoo"]).tolist() == ["works"]


def test_two_classes_have_one_decision_value():
    shops = np.array(USES) == "shops"
    assert cross_val_score(GeoTreeClassifier(), CELLS, shops, cv=3, scoring="roc_auc").min() > 0.9


def test_mistakes_raise_what_scikit_learn_users_expect():
    with pytest.raises(NotFittedError):
        GeoTreeClassifier().predict(CELLS)
    with pytest.raises(ValueError, match="inconsistent"):
        GeoTreeClassifier().fit(CELLS, USES[1:])
    with pytest.raises(ValueError, match="not a model"):
        GeoTreeClassifier("sigmoid").fit(CELLS, USES)
