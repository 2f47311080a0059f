"""Small files for the readers' tests, and their rows."""

from datetime import datetime

import polars as pl

from landpulse_ingest.formats.files import read
from landpulse_ingest.formats.sources import Source
from landpulse_ingest.records.batch import SCHEMAS
from landpulse_ingest.records.options import ReadOptions

PLACES = pl.DataFrame(
    {
        "id": ["p1", "007", "p3"],
        "name": ["Café Müller", 'Joe\'s "Best", Inc', "Books"],
        "category": ["Food > Café", "Food > Pizza", "Shop"],
        "lat": [40.7198, 40.7305, 40.7411],
        "lon": [-74.0025, -73.9891, -73.9897],
    }
)


def write(folder, content, name="input"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def batches(path, **options):
    found = list(read(Source(path.name, path), ReadOptions(**options)))
    assert all(batch.rows.schema == SCHEMAS[batch.kind] for batch in found)
    return found


def rows(path, of="places", **options):
    found = [batch.rows for batch in batches(path, **options) if batch.kind == of]
    return pl.concat([pl.DataFrame(schema=SCHEMAS[of]), *found])


def rejected(path, **options):
    found = (batch.rejected.select("line", "reason").rows() for batch in batches(path, **options))
    return dict(row for part in found for row in part)


def micros(iso):
    return round(datetime.fromisoformat(iso).timestamp() * 1e6)
