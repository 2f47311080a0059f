import json
from itertools import combinations, product
from math import prod
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landpulse_classifier import tree_kernel
from landpulse_shared.errors import InputError

KELP = json.loads((Path(__file__).parent / "kelp_values.json").read_text())
KINDS = ["stk", "stkb", "ptk"]
paths = st.lists(st.sampled_from("abcd"), min_size=1, max_size=3).map(tuple)
cities = st.lists(st.lists(paths, max_size=6), min_size=1, max_size=4)


def children_of(cell):
    nodes = {path[:n] for path in cell for n in range(len(path) + 1)} | {()}
    return {node: sorted(c for c in nodes if c and c[:-1] == node) for node in nodes}


def subset_trees(tree, node, lam):
    """Every fragment at `node` that keeps whole productions, with its weight."""
    if not tree[node]:
        return {}
    choices = [[(child, 1), *subset_trees(tree, child, lam).items()] for child in tree[node]]
    return {
        (node, *(part for part, _ in parts)): lam**0.5 * prod(weight for _, weight in parts)
        for parts in product(*choices)
    }


def partial_trees(tree, node, lam, mu, printed):
    """Every connected fragment at `node`, with its weight."""
    found = {(node,): mu**0.5 * lam}
    for size in range(1, len(tree[node]) + 1):
        for chosen in combinations(range(len(tree[node])), size):
            span = chosen[-1] - chosen[0] + 1
            decay = mu**0.5 * lam ** (span if printed else span - size)
            choices = [partial_trees(tree, tree[node][c], lam, mu, printed).items() for c in chosen]
            for parts in product(*choices):
                found[node, *(part for part, _ in parts)] = decay * prod(w for _, w in parts)
    return found


def count_fragments(one, other, kind, lam, mu, printed):
    trees = children_of(one), children_of(other)
    total = 0
    for node in trees[0].keys() & trees[1].keys():
        a, b = (
            partial_trees(t, node, lam, mu, printed)
            if kind == "ptk"
            else subset_trees(t, node, lam)
            for t in trees
        )
        shared = sum(a[fragment] * b[fragment] for fragment in a.keys() & b.keys())
        alone = not shared if printed else not trees[0][node] and not trees[1][node]
        total += shared + lam * (kind == "stkb" and alone)
    return total


@pytest.mark.parametrize("case", KELP["cases"], ids=lambda c: f"{c['kind']}-{c['lam']}-{c['mu']}")
def test_values_are_those_of_kelp(case):
    found = tree_kernel(KELP["cells"], kind=case["kind"], lam=case["lam"], mu=case["mu"])
    np.testing.assert_allclose(found, case["gram"], rtol=1e-5)


@pytest.mark.parametrize("printed", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40)
@given(cells=cities, lam=st.floats(0.05, 1), mu=st.floats(0.05, 1))
def test_values_are_a_count_of_shared_fragments(kind, printed, cells, lam, mu):
    expected = [[count_fragments(a, b, kind, lam, mu, printed) for b in cells] for a in cells]
    found = tree_kernel(cells, kind=kind, lam=lam, mu=mu, printed=printed)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_cross_matrix_and_threads_agree_with_the_gram_matrix(kind, normalize):
    rng = np.random.default_rng(0)
    cells = [
        [tuple(rng.choice(list("abcde"), rng.integers(1, 4))) for _ in range(rng.integers(8))]
        for _ in range(400)
    ]
    gram = tree_kernel(cells, kind=kind, normalize=normalize, threads=2)
    cross = tree_kernel(cells[:150], cells[100:], kind=kind, normalize=normalize, threads=1)
    np.testing.assert_allclose(cross, gram[:150, 100:], atol=1e-12)
    assert np.linalg.eigvalsh(gram).min() > -1e-9
    if normalize:
        np.testing.assert_allclose(gram.diagonal()[[bool(cell) for cell in cells]], 1)


def test_order_repeats_and_spelling_of_paths_do_not_matter():
    cells = [
        [("Food", "Cafe"), ("Shop",)],
        ["Shop", "Food > Cafe", "Food > Cafe"],
        [["Shop"], ["Food"], ["Food", "Cafe"]],
    ]
    np.testing.assert_allclose(tree_kernel(cells, normalize=True), 1)


def test_a_node_with_thousands_of_children_does_not_overflow():
    wide = [(f"c{n}",) for n in range(3000)]
    assert np.isfinite(tree_kernel([wide, wide[::700]], lam=0.05)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_empty_input_gives_an_empty_matrix(kind):
    assert tree_kernel([], kind=kind, normalize=True).shape == (0, 0)
    assert tree_kernel([["a"]], [], kind=kind, normalize=True).shape == (1, 0)
    assert tree_kernel([], [["a"]], kind=kind).shape == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"kind": "sst"}, "not a tree kernel"), ({"lam": 2}, "between"), ({"others": ["a"]}, "list")],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        tree_kernel([["a"]], **arguments)
