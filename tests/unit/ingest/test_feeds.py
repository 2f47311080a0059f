import json
import time
from threading import Event

import pytest

from landpulse_ingest.feeds import follow, replay
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.errors import InputError
from tests.unit.ingest.samples import batches, write

HEADER = "id,name,category,lat,lon\n"


def line(key):
    return f"{key},x,Bar,40.7,-74\n"


class Script(Event):
    """Takes a step whenever the feed has nothing to do, and stops it after the last."""

    def __init__(self, *steps):
        super().__init__()
        self.steps = list(steps)

    def wait(self, timeout=None):
        (self.steps.pop(0) if self.steps else self.set)()


def append(path, text):
    def step():
        with path.open("a") as file:
            file.write(text)

    return step


def followed(path, *steps, every=1):
    return follow(path, ReadOptions(), path.parent / "state" / "feed", Script(*steps), every)


def ids(feed):
    return [key for batch in feed for key in batch.rows["id"]]


def test_half_written_lines_wait_for_their_ends(tmp_path):
    path = write(tmp_path, "")
    parts = [
        HEADER[:8],
        HEADER[8:],
        line("a") + "b,x,Bar,40.7,-7",
        '4\nc,"two\n',
        'lines",Bar,40.7,-74\n',
    ]
    found = list(followed(path, *(append(path, part) for part in parts)))
    assert [row for batch in found for row in batch.rows.select("line", "name", "lon").rows()] == [
        (2, "x", -74),
        (3, "x", -74),
        (4, "two\nlines", -74),
    ]
    assert not any(batch.rejected.height for batch in found)


def test_a_restart_repeats_only_the_batch_that_was_not_confirmed(tmp_path):
    path = write(tmp_path, HEADER + line("a"))
    feed = followed(path, append(path, line("b")))
    assert ids([next(feed), next(feed)]) == ["a", "b"]
    feed.close()
    assert ids(followed(path, append(path, line("c")))) == ["b", "c"]
    assert ids(followed(path)) == []


def test_a_file_that_is_rewritten_is_read_from_its_start(tmp_path):
    path = write(tmp_path, HEADER + line("a"))
    steps = [
        lambda: path.write_text(HEADER + line("b") + line("c")),
        lambda: path.write_text(HEADER),
        append(path, line("d")),
    ]
    assert ids(followed(path, *steps)) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("running", [True, False])
def test_rotation_loses_nothing(tmp_path, running):
    path = write(tmp_path, HEADER + line("a"))

    def rotate():
        append(path, line("b").strip())()
        path.rename(tmp_path / "input.1")
        path.write_text(json.dumps({"id": "c", "lat": 40.7, "lon": -74, "category": "Bar"}) + "\n")

    found = ids(followed(path, *[rotate] * running))
    if not running:
        rotate()
        found += ids(followed(path))
    assert found == ["a", "b", "c"]


def test_a_file_that_cannot_grow_by_lines_is_refused(tmp_path):
    with pytest.raises(InputError, match="follow its folder"):
        ids(followed(write(tmp_path, json.dumps([{"id": 1, "closed": True}], indent=1))))


def test_a_drop_folder_goes_on_past_a_bad_file_and_reads_each_once(tmp_path):
    folder = tmp_path / "drop"
    folder.mkdir()
    write(folder, HEADER + line("a"), "1.csv")
    steps = [
        lambda: write(folder, "PAR1", "2.parquet"),
        lambda: write(folder, HEADER + line("b"), "3.csv"),
    ]
    found = list(followed(folder, *steps, every=0))
    assert ids(found) == ["a", "b"]
    assert "2.parquet" in found[1].rejected["reason"][0]
    assert ids(followed(folder, append(folder / "3.csv", line("c")), every=0)) == ["b", "c"]


def test_a_dropped_file_is_left_alone_until_it_stops_changing(tmp_path, monkeypatch):
    folder, clock = tmp_path / "drop", [0]
    folder.mkdir()
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    path = write(folder, HEADER + line("a")[:-2], "1.csv")
    steps = [lambda: clock.insert(0, 10), append(path, "4\n"), lambda: clock.insert(0, 20)]
    assert [batch.rows["lon"].to_list() for batch in followed(folder, *steps)] == [[-74]]


def test_replay_keeps_order_and_pace_and_resumes(tmp_path, monkeypatch):
    clock = [0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    visits = "".join(f"u,h{hour},2024-05-01T0{hour}:00:00Z\n" for hour in (5, 0, 2, 1))
    history = batches(write(tmp_path, "user,place,time\n" + visits)) + batches(
        write(tmp_path, HEADER + line("a"))
    )

    def played(*seconds):
        script = Script(*(lambda second=second: clock.insert(0, second) for second in seconds))
        feed = replay(history, 3600, tmp_path / "feed", script)
        return [(clock[0], batch.rows[:, 1].to_list()) for batch in feed]

    assert played(0.5, 2) == [(0, ["a"]), (0, ["h0"]), (2, ["h1", "h2"])]
    assert played(4, 5) == [(2, ["a"]), (5, ["h5"])]
