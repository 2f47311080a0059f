"""A feed heeds the options of a load, or refuses them."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import click
import pytest

from landpulse.cli.commands import ingest
from landpulse.maps.feeding import Feed
from landpulse_shared.errors import InputError
from landpulse_shared.progress import silent
from tests.integration.pipeline.bench import place
from tests.town import write_csv


def shops(*numbers):
    return [place(f"p{n}", 10 + n % 3 / 100, 50 + n % 2 / 100, name=f"Shop {n}") for n in numbers]


class Steps(threading.Event):
    """Stands in for a feed's pause: applies what was sent, and takes the next step."""

    def __init__(self, bench, steps):
        super().__init__()
        self.bench, self.steps = bench, steps

    def wait(self, timeout=None):
        names = sorted(int(name[5:]) for name in self.bench.settle().facet("places")["name"])
        try:
            self.steps.send(names)
        except StopIteration:
            self.set()


def run(bench, steps, folder, name, every=None, headers=None, **options):
    next(steps)
    feed = Feed(str(name), every, headers or {}, None, Steps(bench, steps))
    feed.run(bench.intake, options, folder / ".checkpoint", silent)


def test_each_whole_round_of_polling_is_a_snapshot(new_map, tmp_path):
    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages.get(self.path) if self.headers["Authorization"] == "Bearer k" else None
            self.send_response(200 if page else 404)
            self.end_headers()
            self.wfile.write(json.dumps(page).encode())

        def log_message(self, *_):
            pass

    def steps():
        assert (yield) == [*range(9)]
        pages["/2"] = {"data": shops(6, 8)}
        assert (yield) == [0, 1, 2, 3, 4, 5, 6, 8]
        loads = len(bench.intake.loads.entries())
        assert (yield) == [0, 1, 2, 3, 4, 5, 6, 8] and len(bench.intake.loads.entries()) == loads
        del pages["/2"]
        assert (yield) == [0, 1, 2, 3, 4, 5, 6, 8]
        pages["/2"] = {"data": shops(6, 7, 8)}
        assert (yield) == [*range(9)]

    pages = {"/": {"data": shops(*range(6)), "next": "/2"}, "/2": {"data": shops(6, 7, 8)}}
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url, key = f"http://127.0.0.1:{server.server_port}/", {"Authorization": "Bearer k"}
        run(bench := new_map(), steps(), tmp_path, url, 60, key, snapshot=True)
        server.shutdown()


def test_each_dropped_file_is_a_snapshot(new_map, tmp_path):
    def steps():
        for day, listed in enumerate(([*range(9)], [0, 1, 2, 3, 4, 5, 6, 8])):
            write_csv(tmp_path / f"{day}.csv", shops(*listed))
            (tmp_path / f"bad-{day}.csv").write_text("nothing,here\n1,2\n")
            deadline = time.monotonic() + 20
            while (yield) != listed:
                assert time.monotonic() < deadline
                time.sleep(0.1)

    run(new_map(), steps(), tmp_path, tmp_path, snapshot=True)


def test_a_feed_loads_its_labels_and_refuses_a_snapshot_that_has_no_end(new_map, tmp_path):
    def steps():
        assert (yield) == [0, 1]

    bench, file = new_map(), write_csv(tmp_path / "places.csv", shops(0, 1))
    labels = write_csv(tmp_path / "lots.csv", [{"lon": 10, "lat": 50, "land_use": "Retail"}])
    run(bench, steps(), tmp_path, file, labels=labels)
    assert bench.city_reader.labels().rows["land_use"].to_list() == ["Retail"]
    for speed in (None, 60):
        with pytest.raises(InputError, match="--snapshot needs whole lists"):
            feed = Feed(str(file), None, {}, speed, threading.Event())
            feed.run(bench.intake, {"snapshot": True}, None, silent)


def test_the_command_takes_headers_as_they_are_or_from_a_file(tmp_path):
    (file := tmp_path / "headers.txt").write_text("\ufeffAuthorization: Bearer a:b\r\n\r\n")
    arguments = ["--header", f"@{file}", "--header", "X-Version:2025"]
    found = ingest.command.make_context("ingest", arguments).params["headers"]
    assert found == {"Authorization": "Bearer a:b", "X-Version": "2025"}
    with pytest.raises(click.BadParameter, match="Name: value"):
        ingest.command.make_context("ingest", ["--header", "secret"])
