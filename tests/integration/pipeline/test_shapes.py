"""Reading part of a layer gives what reading all of it would, there."""

import polars as pl
import pytest
import shapely

from landpulse_shared.city import BUILDINGS
from landpulse_shared.messages import to_arrow
from landpulse_shared.store import Document, DocumentKind
from landpulse_shared.store.shapes import read_layer
from landpulse_shared.store.territory import Box


def keep(store, stamp, bounded, **eastings):
    shapes = [shapely.box(x, 0, x + 10, 10) for x in eastings.values()]
    rows = pl.DataFrame(
        {
            "key": pl.Series(list(map(ord, eastings)), dtype=pl.UInt64),
            "geometry": shapely.to_wkb(shapes).tolist(),
            "closed": False,
            "time": pl.Series([None] * len(shapes), dtype=pl.Int64),
        }
    )
    rows = rows.with_columns(bounds=pl.Series(shapely.bounds(shapes))) if bounded else rows
    content = to_arrow(rows, compressed=True)
    document = Document.of(DocumentKind.BUILDINGS, str(stamp), content, stamp=stamp)
    store.documents.keep(document, content)


@pytest.mark.parametrize("bounded", [True, False], ids=["with bounds", "as format 1 stored them"])
def test_a_shape_that_has_moved_away_is_gone_and_one_that_has_come_is_there(new_map, bounded):
    store = new_map().store
    keep(store, 1, bounded, a=0, b=20, c=9000)
    keep(store, 2, bounded, a=8000)
    keep(store, 3, True, c=40, d=7000)

    def eastings(within):
        parts = store.documents.of(DocumentKind.BUILDINGS)
        layer = read_layer(store.documents, parts, BUILDINGS, within)
        return {chr(k): s.bounds[0] for k, s in zip(layer.rows["key"], layer.shapes, strict=True)}

    assert eastings(None) == {"a": 8000, "b": 20, "c": 40, "d": 7000}
    assert eastings(Box(0, 0, 100, 100)) == {"b": 20, "c": 40}
    assert eastings(Box(500, 0, 600, 100)) == {}
