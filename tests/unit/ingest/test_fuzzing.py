"""Our parsers against Python's, and against damaged input. LANDPULSE_FUZZ multiplies the runs."""

import csv
import io
import itertools
import json
import os
import random
from contextlib import suppress

import polars as pl
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from landpulse_ingest.formats.delimited import Dialect, split_rows
from landpulse_ingest.formats.json_bodies import parse_bodies, parse_records
from landpulse_ingest.formats.json_stream import document_records
from landpulse_ingest.records.batch import SCHEMAS
from landpulse_ingest.taxonomy.files import read_taxonomy
from landpulse_shared.errors import InputError
from tests.unit.ingest import test_formats, test_osm, test_taxonomies, test_times
from tests.unit.ingest.samples import batches, write

RUNS = int(os.environ.get("LANDPULSE_FUZZ", "1"))
fuzzed = settings(max_examples=60 * RUNS)
SCRAPS = [
    *(bytes([byte]) for byte in b'",;\t\n\r{}[]:<>-.0 \\\0\xff'),
    *(
        b"null",
        b"NaN",
        b"1e999",
        b"true",
        b"[]",
        b"{}",
        b'""',
        b"9" * 30,
        b"\\ud800",
        "٣é".encode(),
    ),
]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4
)


def damaged(content, chance):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data) + 1)
        copied = data[chance.randrange(len(data) + 1) :][: chance.randint(0, 30)]
        data[at : at + chance.choice([0, 1, 1, 3, 10])] = chance.choice([*SCRAPS, copied, b""])
    return bytes(data)


@fuzzed
@given(
    st.lists(st.tuples(st.text('a",'), st.text('a",\n'), st.text("ab")) | st.just(()), max_size=8),
    st.integers(1, 4),
)
def test_delimited_text_splits_as_the_csv_module_wrote_it(table, lines_a_block):
    text, expected = io.StringIO(), []
    for row in table:
        # A quoted field whose lines could each be a whole row is ambiguous, so leave those out.
        row = [cell.replace(",", "") if "\n" in cell else cell for cell in row]
        if any(row):
            expected.append((*(cell or None for cell in row), text.getvalue().count("\n") + 1))
        csv.writer(text, lineterminator="\n").writerow(row)
    lines = text.getvalue().splitlines(True)
    blocks = ["".join(lines[i : i + lines_a_block]) for i in range(0, len(lines), lines_a_block)]
    frames = split_rows(blocks, Dialect(",", ["x", "y", "z"], 0))
    assert [row[:4] for frame in frames for row in frame.rows() if any(row[:3])] == expected


@fuzzed
@given(
    st.lists(st.fixed_dictionaries({"id": VALUES}) | VALUES, max_size=6),
    st.integers(1, 80),
    st.sampled_from([None, 1]),
)
def test_a_document_reads_as_json_does_wherever_the_text_is_cut(records, size, indent):
    text = json.dumps(
        {"n": 1.25e-7, "data": records, "after": [{"id": 1}, {"id": 2}]}, indent=indent
    )
    header = {}
    parts = [text[i : i + size] for i in range(0, len(text), size)]
    expected = json.loads(text, parse_constant=lambda _: None)["data"]
    assert json.dumps(list(document_records(lambda: parts, header))) == json.dumps(expected)
    assert header == {"n": 1.25e-7, "after": [{"id": 1}, {"id": 2}]}


@fuzzed
@given(st.sampled_from(["places", "checkins"]), st.data())
def test_a_record_is_read_the_same_alone_and_in_any_company(kind, data):
    good = {
        "id": 1,
        "place_id": "p",
        "user_id": 2,
        "time": 1.7e9,
        "lon": 1,
        "lat": 2,
        "category": "c",
    }
    spelled = st.sampled_from(test_times.ZONED + test_times.LOCAL + test_times.WRONG)
    fields = st.sampled_from([*good, "name", "closed", "visitors"])
    changes = data.draw(
        st.lists(st.dictionaries(fields, VALUES | spelled, max_size=2), min_size=1, max_size=3)
    )
    records = [good | change for change in changes]
    together = parse_records(kind, json.dumps(records).encode())
    alone = [parse_records(kind, json.dumps(record).encode()).rows for record in records]
    shared = parse_bodies(kind, [json.dumps(record).encode() for record in records]).batch
    assert shared.rows.drop("line").equals(together.rows.drop("line"))
    assert together.rows.schema == SCHEMAS[kind]
    assert together.rows.height + together.rejected.height == len(records)
    assert together.rows.drop("line").rows() == pl.concat(alone).drop("line").rows()


FILES = {
    **test_formats.SAVED_AS,
    "times": "user;place;time\n"
    + "".join(f"u;p;{time}\n" for time in test_times.ZONED + test_times.LOCAL),
    "pluto": "BBL,LandUse,LotArea,XCoord,YCoord\n1,01,1000,979071,190225\n2,9,10,979171,190225\n",
    "polygons": 'land_use,wkt\nA,"POLYGON ((11 48, 12 49, 12 48, 11 48))"\nB,POINT (11 48)\n',
    "osm": test_osm.document(),
    "overpass xml": test_osm.document("Overpass"),
    "overpass json": json.dumps({"elements": test_osm.ELEMENTS}),
    "overpass table": "@id\t@type\t@lat\t@lon\tshop\thighway\n1\tway\t48.1\t11.5\tbakery\tpath\n",
}


@pytest.mark.parametrize("form", FILES)
def test_a_damaged_file_is_read_or_refused_with_a_message(tmp_path, form):
    chance = random.Random(form)
    for _ in range(8 * RUNS):
        with suppress(InputError):
            found = batches(write(tmp_path, damaged(FILES[form], chance)))
            assert not any(batch.rejected["reason"].has_nulls() for batch in found)


def test_a_damaged_taxonomy_is_read_or_refused_with_a_message(tmp_path):
    chance = random.Random(0)
    for content in (test_taxonomies.WITH_IDS + test_taxonomies.WITHOUT_IDS) * 20 * RUNS:
        with suppress(InputError):
            assert read_taxonomy(write(tmp_path, damaged(content, chance))).to_json()


COLUMNS = [
    pl.Series([None, None]),
    pl.Series([True, None]),
    pl.Series([-1, 2**63 - 1]),
    pl.Series([float("inf"), float("nan")]),
    pl.Series([b"\xff", shapely.Point(1, 2).wkb]),
    pl.Series(["CIRCULARSTRING (0 0, 1 1, 2 0)", "GEOMETRYCOLLECTION (POINT (1 2))"]),
    pl.Series([[1.5], []]),
    pl.Series([{"a": 1}, None]),
    *(pl.Series([0, 9]).cast(dtype) for dtype in (pl.Date, pl.Time, pl.Duration, pl.Decimal(9, 2))),
    pl.Series([0, 2**62]).cast(pl.Datetime("ms", "Asia/Tokyo")),
    pl.Series(["a", "b"], dtype=pl.Categorical),
    pl.Series([[1, 2], [3, 4]], dtype=pl.Array(pl.Int8, 2)),
]
WHERE = {"lat": 48.1, "lon": 11.5}
TABLES = {
    "places": WHERE
    | dict.fromkeys(["id", "category", "closed", "time", "visitors", "status", "confidence"]),
    "checkins": WHERE | dict.fromkeys(["user", "place_id", "time", "date"], "2024-01-01"),
    "labels": {"XCoord": 979071, "YCoord": 190225, "BBL": 1, "LandUse": 1, "LotArea": 1},
    "streets": {"geometry": "LINESTRING (11 48, 12 48)", "id": 1, "highway": "path", "walkable": 1},
    "osm": {"geometry": "POINT (11 48)", "osm_id": 1, "shop": "books", "timestamp": 1},
}


@pytest.mark.parametrize("table", TABLES)
def test_a_column_of_any_type_is_read_or_refused_with_a_message(tmp_path, table):
    cases = list(itertools.product(TABLES[table], COLUMNS))
    for name, column in random.Random(0).sample(cases, min(len(cases), 25 * RUNS)):
        frame = pl.DataFrame([TABLES[table]] * 2).with_columns(column.alias(name))
        frame.write_parquet(tmp_path / "a")
        with suppress(InputError):
            found = batches(tmp_path / "a", min_confidence=0.1, bbox=(-180, -90, 180, 90))
            assert sum(batch.rows.height + batch.rejected.height for batch in found) <= 2
