"""A batch of raw messages. tests/e2e/test_kafka.py has them on a broker."""

import json
from types import SimpleNamespace

from landpulse_shared.bus.agents import _unbroken
from landpulse_shared.bus.runs import Run
from landpulse_shared.messages import Message, Topic
from tests.integration.pipeline.bench import checkin, place


def raw(topic, *bodies, arrived=0):
    values = (b if b is None or isinstance(b, bytes) else json.dumps(b).encode() for b in bodies)
    records = [
        SimpleNamespace(offset=100 + n, value=value, timestamp=arrived + n)
        for n, value in enumerate(values)
    ]
    return Run(topic, 3, records)


def test_bad_messages_cost_their_batch_nothing_and_are_named_by_offset(new_map):
    bench = new_map()
    bench.send("places", [place("a")])
    before = bench.settle().store.offsets.read()
    visits = [checkin("a", f"user {n}") for n in range(6)]
    messages = raw(
        Topic.RAW_CHECKINS,
        checkin("a", time="never"),
        visits[0],
        b"ann@example.org was here",
        json.dumps(visits[1], indent=2).encode(),
        [visits[2], checkin("a", time="2099-01-01T00:00Z"), visits[3]],
        None,
        b'{"place_id": "a", "user_id": "ann@exa',
        b"\n".join(json.dumps(visit).encode() for visit in visits[4:]),
    )
    for _ in range(2):
        bench.worker("ingest").apply([messages])
    assert bench.store.offsets.read()["", "checkins", 0] == before.get(("", "checkins", 0), -1) + 2
    assert bench.settle().total("checkins") == 6
    letters = bench.store.letters.newest()
    assert sorted((one.source.removeprefix("raw-checkins"), one.line) for one in letters) == [
        ("[3]", 100),
        ("[3]@102", None),
        ("[3]@104", 2),
        ("[3]@105", None),
        ("[3]@106", None),
    ]
    assert "ann@" not in str(letters)


def test_a_place_with_no_time_takes_its_own_messages(new_map):
    bench = new_map()
    names = [[place("a", name=str(n)), place("b", name=str(-n))] for n in range(9)]
    messages = raw(Topic.RAW_PLACES, *names, b"?", place("a", name="last"), arrived=10**12)
    bench.worker("ingest").apply([messages])
    assert sorted(bench.places()["name"]) == ["-8", "last"]


def test_what_precedes_a_gap_is_left_to_be_read_back():
    messages = [Message(Topic.CELLS, p, at, b"") for p, at in [(0, 7), (1, 2), (0, 4), (0, 8)]]
    runs = [(run.start, [one.offset for one in run.messages]) for run in _unbroken(messages)]
    assert runs == [(7, [7, 8]), (2, [2])]
