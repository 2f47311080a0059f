import numpy as np
import polars as pl
import pytest

from landpulse_classifier.evaluation.trials import evaluate, folds_of
from landpulse_classifier.learners.calibration import fit_sharpness, probabilities_of
from landpulse_classifier.learners.metrics import by_class, calibration_error, confusion, figures
from landpulse_shared.city import City
from landpulse_shared.grid.packing import unpack
from tests.towns import GRID, town

PLACES, LABELLED = town(side=20)
CELLS = LABELLED["cell"].to_numpy()


def test_no_block_is_on_both_sides_of_a_split():
    columns, rows = unpack(CELLS)
    blocks, folds = columns // 5 * 10**6 + rows // 5, folds_of(CELLS, GRID, "blocks", 0)
    assert sorted(np.concatenate([held for _, _, held in folds])) == list(range(400))
    assert not any(set(blocks[rest]) & set(blocks[held]) for rest, _, held in folds)


def test_the_papers_split_is_sixty_twenty_twenty():
    (parts,) = folds_of(CELLS, GRID, "paper", 0)
    assert [len(part) for part in parts] == [240, 80, 80]
    assert len(np.unique(np.concatenate(parts))) == 400


@pytest.mark.parametrize("name", ["context", "stkb+poly"])
def test_test_labels_have_no_effect_on_predictions(name):
    ((_, _, test),) = folds_of(CELLS, GRID, "paper", 0)
    spoilt = LABELLED.with_columns(LABELLED["land_use"].clone().scatter(test, "homes"))
    trials = [evaluate(City(GRID, PLACES), rows, name, "paper") for rows in (LABELLED, spoilt)]
    assert (trials[0].probabilities == trials[1].probabilities).all()
    assert trials[0].summary()["accuracy"] > 0.85


def test_shuffled_labels_score_at_chance_and_get_low_confidence():
    shuffled = LABELLED.with_columns(pl.col("land_use").shuffle(0))
    trial = evaluate(City(GRID, PLACES), shuffled, "context", "random")
    assert abs(trial.summary()["accuracy"] - 1 / 3) < 0.08
    assert trial.probabilities.max(axis=1).mean() < 0.42


def test_models_are_compared_on_the_same_cells_and_placeless_ones_stand_apart():
    city = City(GRID, PLACES.filter(pl.col("cell") % 4 > 0))
    plain, rich = (evaluate(city, LABELLED, name, "paper") for name in ("majority", "context"))
    assert plain.cells.tolist() == rich.cells[rich.placed].tolist()
    assert plain.summary()["without_places"] is None
    assert rich.summary()["without_places"]["cells"] == (~rich.placed).sum() > 0


def test_macro_averages_leave_out_a_class_that_no_cell_has():
    found = figures(np.array([0, 0, 1, 1]), np.eye(3)[[0, 2, 1, 1]])
    assert (found["accuracy"], found["macro_recall"], found["macro_precision"]) == (0.75, 0.75, 1)


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1, 1, 1], 5000)
    labels, scores = (truth.cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1), 4 * np.log(truth)
    sharpness = fit_sharpness(scores, labels)
    errors = [
        calibration_error(labels, probabilities_of(scores, factor, np.ones(5000)))
        for factor in (1, sharpness)
    ]
    assert sharpness == pytest.approx(0.25, abs=0.02)
    assert errors[1] < 0.03 < 0.15 < errors[0]


def test_metrics_are_scikit_learns_even_for_classes_that_are_never_given_or_chosen():
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    rng = np.random.default_rng(0)
    labels, chosen = rng.choice([0, 1, 2], 200), rng.choice([1, 2, 3], 200)
    theirs = precision_recall_fscore_support(labels, chosen, labels=range(5), zero_division=0)
    np.testing.assert_allclose(list(by_class(labels, chosen, range(5)).values()), theirs[:3])
    assert (confusion(labels, chosen, 5) == confusion_matrix(labels, chosen, labels=range(5))).all()
