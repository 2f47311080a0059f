import mapbox_vector_tile
import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from landpulse_api.tiles.mvt import LINES, POLYGONS, encode_layer

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10]]


def decoded(tile):
    (layer,) = mapbox_vector_tile.decode(tile, default_options={"y_coord_down": True}).values()
    assert (layer["version"], layer["extent"]) == (2, 4096)
    return layer["features"]


coordinate = st.integers(-(2**29), 2**29)
line = st.lists(st.tuples(coordinate, coordinate), min_size=2, max_size=40, unique=True)
row = st.fixed_dictionaries(
    {
        "text": st.none() | st.text(max_size=200),
        "whole": st.none() | st.integers(-(2**50), 2**50),
        "real": st.none() | st.floats(allow_nan=False),
        "also": st.none() | st.sampled_from([0.5, 1.0]),
    }
)


@given(st.lists(st.tuples(line, row), min_size=1, max_size=8))
def test_another_decoder_reads_back_every_point_and_value(features):
    lines, rows = zip(*features, strict=True)
    schema = {"text": pl.String, "whole": pl.Int64, "real": pl.Float64, "also": pl.Float64}
    starts = np.cumsum([0, *map(len, lines)])
    tile = encode_layer("é", LINES, np.concatenate(lines), starts, pl.DataFrame(rows, schema))
    for feature, points, values in zip(decoded(tile), lines, rows, strict=True):
        assert feature["geometry"]["coordinates"] == [list(point) for point in points]
        assert feature["properties"] == {k: v for k, v in values.items() if v is not None}


def test_a_shape_that_rounds_to_nothing_goes_with_its_values():
    points = np.array([[5, 5]] * 4 + SQUARE)
    tile = encode_layer(
        "a", POLYGONS, points, np.array([0, 4, 4, 8]), pl.DataFrame({"n": [1, 2, 3]})
    )
    (feature,) = decoded(tile)
    assert feature["properties"] == {"n": 3}
    assert feature["geometry"]["coordinates"] == [[*SQUARE, SQUARE[0]]]
    assert (
        encode_layer("a", POLYGONS, points[:4], np.array([0, 4]), pl.DataFrame({"n": [1]})) == b""
    )


def test_features_need_no_values():
    tile = encode_layer("a", POLYGONS, np.array(SQUARE), np.array([0, 4]), pl.DataFrame())
    assert decoded(tile)[0]["properties"] == {}
