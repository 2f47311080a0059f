import gc
import weakref

import numpy as np
import polars as pl
import shapely

from landpulse_classifier.features import caching
from landpulse_classifier.features.caching import by_point, remembered
from landpulse_shared.city import Layer


def _layer():
    return Layer(pl.DataFrame({"key": [1]}), np.array([shapely.Point(0, 0)]))


def test_a_point_is_measured_once_for_a_layer_and_its_settings():
    asked, layer, x = [], _layer(), np.arange(4.0)

    def measure(layer, factor, x, y):
        asked.append(len(x))
        return {"both": factor * np.column_stack([x, y]), "east": x > 1}

    by_point(measure, layer, 2, x[:3], -x[:3])
    found = by_point(measure, layer, 2, x[::-1], -x[::-1])
    assert found["both"].tolist() == [[6, -6], [4, -4], [2, -2], [0, 0]]
    assert found["east"].tolist() == [True, True, False, False]
    assert by_point(measure, layer, 3, x, -x)["both"][1].tolist() == [3, -3]
    by_point(measure, _layer(), 3, x, -x)
    assert asked == [3, 1, 4, 4]


def test_a_full_memo_forgets_and_still_answers(monkeypatch):
    monkeypatch.setattr(caching, "_MOST_BYTES", 1000)
    memo, made, keys = caching.Memo(), [], list(range(50))

    def make(rows):
        made.append(len(rows))
        return [bytes([row]) for row in rows]

    assert memo(keys, make) == memo(keys, make) == [bytes([key]) for key in keys]
    assert made[1] >= 44


def test_what_is_remembered_goes_with_its_owner():
    layer = _layer()
    kept = weakref.ref(remembered(lambda *_: np.zeros(1), layer))
    assert kept() is not None
    del layer
    gc.collect()
    assert kept() is None
