import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.svm import SVC

from landpulse_classifier import tree_kernel
from landpulse_classifier.features.evidence import Concepts
from landpulse_classifier.features.examples import Examples
from landpulse_classifier.learners.machines import Kernel, fit_ridge, fit_svm
from landpulse_classifier.trees.kernels import TreeKernel
from landpulse_shared.city import City
from tests.towns import GRID, town

PLACES, LABELLED = town()
EXAMPLES = Examples.of(City(GRID, PLACES), LABELLED, Concepts.fit)
KERNEL = Kernel(TreeKernel("ptk"), "poly", degree=3)


@pytest.fixture(scope="module")
def gram():
    cells = PLACES.group_by("cell").agg("category").sort("cell")["category"].to_list()
    poly = polynomial_kernel(EXAMPLES.evidence.vectors.astype(float), degree=3, gamma=1)
    return tree_kernel(cells, normalize=True) + poly / np.sqrt(np.outer(*[poly.diagonal()] * 2))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_svm_has_scikit_learns_margins(gram, classes):
    labels = EXAMPLES.labels % classes
    expected = SVC(kernel="precomputed", decision_function_shape="ovo").fit(gram, labels)
    machine = fit_svm(KERNEL, EXAMPLES.evidence, labels, classes, 1)
    margins = expected.decision_function(gram).reshape(len(gram), -1) * (-1 if classes == 2 else 1)
    np.testing.assert_allclose(machine.outputs(EXAMPLES.evidence), margins, atol=5e-3)
    assert (
        machine.scores(EXAMPLES.evidence).argmax(axis=1) == expected.predict(gram)
    ).mean() > 0.98


def test_held_out_outputs_are_those_of_kernel_ridge_without_the_fold(gram):
    targets, folds = EXAMPLES.shares, np.array_split(np.arange(len(gram)), 4)
    _, found = fit_ridge(KERNEL, EXAMPLES.evidence, targets, 0.5, folds)
    for fold in folds:
        rest = np.delete(np.arange(len(gram)), fold)
        mean = targets[rest].mean(axis=0)
        exact = KernelRidge(0.5, kernel="precomputed").fit(
            gram[rest][:, rest], targets[rest] - mean
        )
        np.testing.assert_allclose(
            found[fold], exact.predict(gram[fold][:, rest]) + mean, atol=1e-3
        )


def test_a_few_landmarks_give_nearly_the_exact_labels():
    exact, rough = (
        fit_ridge(KERNEL, EXAMPLES.evidence, EXAMPLES.shares, 0.5, landmarks=n)[0]
        for n in (999, 50)
    )
    assert len(rough.points) == 50
    chosen = [machine.scores(EXAMPLES.evidence).argmax(axis=1) for machine in (exact, rough)]
    assert (chosen[0] == chosen[1]).mean() > 0.95
