import json

import pytest

from landpulse_ingest.formats.json_bodies import parse_records
from landpulse_ingest.records.batch import REJECTED, SCHEMAS
from landpulse_ingest.records.limits import MAX_BODY_BYTES
from landpulse_shared.errors import InputError, TooLarge

PLACE = {"id": "a", "lon": -74, "lat": 40.5, "category": "Food > Bakery"}
VISIT = {"place_id": "a", "user_id": "SECRET", "time": "2024-05-01T18:30:00Z"}


@pytest.mark.parametrize(
    "body",
    [json.dumps(PLACE, indent=1), json.dumps([PLACE]), "\ufeff" + json.dumps(PLACE) + "\r\n\n"],
)
def test_one_object_an_array_or_lines(body):
    batch = parse_records("places", body.encode())
    assert batch.rows.select(*PLACE).to_dicts() == [PLACE]
    assert (batch.rows.schema, batch.rejected.schema) == (SCHEMAS["places"], REJECTED)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": None}, "no id"),
        ({"id": " "}, "no id"),
        ({"id": "x" * 300}, "id is longer"),
        ({"id": [1]}, "id has the wrong type"),
        ({"lat": None}, "no lat"),
        ({"lat": True}, "lat has the wrong type"),
        ({"lat": float("nan")}, "lat 'NaN' is not a number"),
        ({"lat": 10**400}, "out of range"),
        ({"lat": 139.7, "lon": 35.6}, "swapped"),
        ({"lat": 0, "lon": 0}, "0,0"),
        ({"category": ""}, "no category"),
        ({"category": "a > " * 20}, "levels"),
        ({"name": "x" * 2000}, "name is longer"),
        ({"closed": "perhaps"}, "closed 'perhaps' is not true or false"),
        ({"time": "03/04/2024"}, "time '03/04/2024' is not a time"),
    ],
)
def test_a_bad_record_spoils_no_other(change, cause):
    batch = parse_records("places", json.dumps([PLACE, PLACE | change, PLACE]).encode())
    assert batch.rows.select(*PLACE).to_dicts() == [PLACE, PLACE]
    assert batch.rejected["line"].to_list() == [2]
    assert cause in batch.rejected["reason"][0]


def test_numeric_ids_lone_surrogates_and_bare_closures_are_taken():
    records = [
        PLACE | {"id": 7, "name": "\ud800!"},
        {"id": 8.0, "closed": True},
        PLACE | {"id": 10**30},
    ]
    found = parse_records("places", json.dumps(records).encode()).rows
    assert found.select("id", "name", "closed").rows() == [
        ("7", "?!", False),
        ("8", None, True),
        (str(10**30), None, False),
    ]


def test_bad_lines_are_rejected_without_their_text():
    good = json.dumps(VISIT)
    lines = [good[:-1], good, "", "[" * 100_000, json.dumps(VISIT | {"time": "SECRET"}), '"SECRET"']
    batch = parse_records("checkins", "\n".join(lines).encode() + b"\n\xff" + good.encode())
    assert batch.rows["line"].to_list() == [2]
    assert batch.rejected["line"].to_list() == [1, 4, 5, 6, 7]
    assert "SECRET" not in batch.rejected.drop("user_id").write_csv()


def test_a_rejected_record_can_be_mended_and_sent_again():
    broken = VISIT | {"lat": 40.5}
    ((_, _, record, user),) = parse_records("checkins", json.dumps(broken).encode()).rejected.rows()
    mended = json.loads(record) | {"user_id": user, "lon": -74, "lat": 40.5}
    expected = parse_records("checkins", json.dumps(broken | {"lon": -74}).encode()).rows
    assert parse_records("checkins", json.dumps(mended).encode()).rows.equals(expected)


@pytest.mark.parametrize(
    "body", [b"", b"hello", b"12", b'[{"id": 1},', b"[" * 100_000, b"\xff\xfe\xfd"]
)
def test_an_unusable_body_is_an_error(body):
    with pytest.raises(InputError, match="the body is"):
        parse_records("places", body)


def test_a_body_past_the_limit_is_refused():
    with pytest.raises(TooLarge):
        parse_records("places", bytes(MAX_BODY_BYTES + 1))
