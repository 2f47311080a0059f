import json
from types import SimpleNamespace

import polars as pl

from landpulse_api.queries import cell_table
from landpulse_shared.store.features import FACETS
from landpulse_shared.store.results import Results

CELLS = pl.DataFrame({"cell": [1, 2, 3], "land_use": ["Park", None, "park"]})


def table(trees=(), labels=None):
    rows = pl.DataFrame(list(trees), FACETS["trees"], orient="row")
    stored = {
        cell: json.dumps({"cell": cell, "probabilities": classes}).encode()
        for cell, classes in (labels or {}).items()
    }
    redis = SimpleNamespace(hmget=lambda key, cells: list(map(stored.get, cells)))
    store = SimpleNamespace(
        features=SimpleNamespace(tiles=list, read=lambda facet, tiles: rows),
        labels=Results(SimpleNamespace(redis=redis), "labels"),
    )
    found = cell_table.cell_table(store, SimpleNamespace(cells=CELLS), True, True)
    return found.drop(CELLS.columns).to_dict(as_series=False)


def test_counts_add_up_paths_and_partitions():
    trees = [(1, "Food > Bakery", 2), (1, "Food > Bakery", 1), (1, "Food", 1), (3, "FOOD", 5)]
    trees += [(3, "Arts & Cafés > X", 1), (3, "!", 1), (9, "Not yet on the map", 1)]
    assert table(trees) == {
        "count_unnamed": [0, 0, 1],
        "count_arts_cafés": [0, 0, 1],
        "count_food": [0, 0, 5],
        "count_food_2": [4, 0, 0],
    }


def test_rare_categories_share_a_column(monkeypatch):
    monkeypatch.setattr(cell_table, "MOST_CATEGORIES", 1)
    assert table([(1, "A", 1), (1, "B", 5), (1, "C", 2)]) == {
        "count_b": [5, 0, 0],
        "count_all_other_categories": [3, 0, 0],
    }


def test_probabilities_are_null_where_unknown(monkeypatch):
    monkeypatch.setattr(cell_table, "_LABELS_AT_ONCE", 1)
    labels = {1: {"Park": 0.75, "Open Space": 0.25}, 2: {"Park": 1.0}, 3: {"park": 1.0}}
    assert table(labels=labels) == {
        "probability_open_space": [0.25, None, None],
        "probability_park": [0.75, None, None],
        "probability_park_2": [None, None, 1.0],
    }


def test_a_map_with_nothing_to_add():
    assert table() == {}
