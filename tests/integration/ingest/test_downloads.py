"""URLs, polling and --city, against a server on loopback."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from landpulse_ingest.feeds import poll
from landpulse_ingest.formats.files import read
from landpulse_ingest.formats.sources import sources
from landpulse_ingest.osm import download
from landpulse_ingest.records.options import ReadOptions
from landpulse_shared.errors import InputError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.headers[self.path] = self.headers
        replies = self.server.replies.get(self.path, [(404, {}, "")])
        status, headers, body = replies.pop(0) if len(replies) > 1 else replies[0]
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.replies, running.headers = [], {}, {}
        running.url = f"http://127.0.0.1:{running.server_port}"
        Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


class Rounds(Event):
    """Notes each wait without waiting, and stops the feed after some rounds."""

    def __init__(self, rounds):
        super().__init__()
        self.rounds, self.waits = rounds, []

    def wait(self, timeout=None):
        self.waits.append(timeout)
        if self.waits.count(1000) == self.rounds:
            self.set()


def page(*keys, kind="places", headers=None, **rest):
    fields = {"lat": 40.7, "lon": -74, "category": "Bar"}
    fields |= {"user_id": "u", "time": 1700000000} if kind == "checkins" else {}
    return (
        200,
        headers or {},
        json.dumps({"data": [{"place_id": key} | fields for key in keys]} | rest),
    )


def polled(server, folder, stop, headers=None):
    return poll(f"{server.url}/feed", ReadOptions(), folder / "checkpoint", stop, 1000, headers)


def ids(feed):
    return [key for batch in feed for key in batch.rows[:, 1]]


def test_a_url_is_read_and_its_key_never_shown(server):
    server.replies = {"/a?key=SECRET": [page("a")], "/cut": [(200, {"Content-Length": 99}, "id,")]}
    (source,) = sources([f"{server.url}/a?key=SECRET"])
    assert (source.name, ids(read(source))) == (f"{server.url}/a", ["a"])
    assert server.headers["/a?key=SECRET"]["User-Agent"].startswith("landpulse/")
    for path, cause in (("/b?key=SECRET", r"/b: the server said 404"), ("/cut", "cut short")):
        with pytest.raises(InputError, match=cause):
            list(sources([server.url + path]))


def test_every_kind_of_paging_and_only_changed_pages_again(server, tmp_path):
    server.replies = {
        "/feed": [page("a", headers={"Link": '</feed?p=2>; rel="next"'})],
        "/feed?p=2": [page("b", next="/3"), page("b", "new", next="/3")],
        "/3": [page("c", meta={"next_cursor": "x y"})],
        "/3?cursor=x+y": [page("d", links=[{"rel": "next", "href": "/feed"}])],
    }
    assert ids(polled(server, tmp_path, Rounds(3))) == ["a", "b", "c", "d", "b", "new"]


def test_a_restart_goes_on_at_the_unconfirmed_page(server, tmp_path):
    server.replies = {
        "/feed": [page("a", next="/2")],
        "/2": [page("b", next="/3")],
        "/3": [page("c")],
    }
    feed = polled(server, tmp_path, Rounds(1))
    assert ids([next(feed), next(feed)]) == ["a", "b"]
    feed.close()
    assert ids(polled(server, tmp_path, Rounds(1))) == ["b", "c"]
    assert server.asked == ["/feed", "/2", "/2", "/3"]


def test_a_log_of_checkins_is_polled_at_its_end(server, tmp_path):
    server.replies = {
        "/feed": [page("a", kind="checkins", next="/2")],
        "/2": [page("b", kind="checkins", next="/3")],
        "/3": [page(next="/3"), page("c", kind="checkins", next="/4")],
        "/4": [page(next="/4")],
    }
    assert ids(polled(server, tmp_path, Rounds(3))) == ["a", "b", "c"]
    assert server.asked.count("/2") == 1


def test_backing_off_and_retry_after(server, tmp_path):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=600), usegmt=True)
    failures = [(500, {}, "")] * 3 + [
        (429, {"Retry-After": 120}, ""),
        (503, {"Retry-After": date}, ""),
    ]
    server.replies = {"/feed": [*failures, page("a")]}
    stop = Rounds(1)
    assert ids(polled(server, tmp_path, stop)) == ["a"]
    assert stop.waits == pytest.approx([1, 2, 4, 120, 600, 1000], rel=0.25)


def test_a_server_that_has_had_too_much_is_left_alone(server, tmp_path):
    server.replies = {"/feed": [(429, {}, ""), (504, {}, ""), page("a")]}
    stop = Rounds(1)
    assert ids(polled(server, tmp_path, stop)) == ["a"]
    assert 30 <= stop.waits[0] < 60 <= stop.waits[1]


def test_headers_go_to_the_feeds_own_server_and_landpulse_names_itself(server, tmp_path):
    elsewhere = {"Location": f"http://localhost:{server.server_port}/3"}
    server.replies = {"/feed": [page("a", next="/2")], "/2": [(302, elsewhere, "")]}
    server.replies["/3"] = [page("b")]
    assert ids(polled(server, tmp_path, Rounds(1), {"X-Key": "SECRET"})) == ["a", "b"]
    assert [sent["X-Key"] for sent in server.headers.values()] == ["SECRET", "SECRET", None]
    assert all(sent["User-Agent"].startswith("landpulse/") for sent in server.headers.values())
    assert "SECRET" not in (tmp_path / "checkpoint").read_text()
    with pytest.raises(InputError, match=r"^a header is .* one line$"):
        ids(polled(server, tmp_path, Rounds(1), {"X-Key": "SECRET\nHost: x"}))


def test_a_refusal_ends_the_feed_but_an_expired_cursor_does_not(server, tmp_path):
    with pytest.raises(InputError, match="404"):
        ids(polled(server, tmp_path, Rounds(1)))
    server.replies = {"/feed": [page("a", next="/expired"), page("b")]}
    assert ids(polled(server, tmp_path, Rounds(2))) == ["a", "b"]


def test_a_page_link_under_another_name_is_not_followed(server, tmp_path):
    elsewhere = f"http://localhost:{server.server_port}/2"
    server.replies = {"/feed": [page("a", next=elsewhere)], "/2": [page("b")]}
    assert ids(polled(server, tmp_path, Rounds(1))) == ["a"]


@pytest.fixture
def extracts(server, tmp_path, monkeypatch):
    """Every extract that pyrosm knows is asked of the server, under its file's name."""
    import pyrosm.data

    def local(source, *rest, retrieve=pyrosm.data.retrieve, **options):
        url = f"{server.url}/{source['url'].rpartition('/')[2]}"
        return retrieve(source | {"url": url}, *rest, **options)

    monkeypatch.setattr(pyrosm.data, "retrieve", local)
    monkeypatch.setattr(download, "user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))  # pyrosm counts downloads there
    return server


def test_a_city_is_downloaded_once(extracts, tmp_path):
    extracts.replies = {"/Lisbon.osm.pbf": [(200, {}, "x" * 5000)]}
    path = download.download_city("Lisbon")
    assert path.is_relative_to(tmp_path) and path.stat().st_size == 5000
    assert download.download_city("lisbon") == path and len(extracts.asked) == 1
    with pytest.raises(InputError, match="404"):
        download.download_city("Oslo")
    with pytest.raises(InputError, match="Did you mean 'lisbon'"):
        download.download_city("Lisbonn")


@pytest.mark.parametrize(
    ("name", "path", "said"),
    [
        ("New York", "/NewYork", "the city NewYorkCity"),
        ("Berlin", "/Berlin", "the city Berlin"),
        ("Washington", "/WashingtonDC", "the city WashingtonDC"),
        ("Estonia", "/estonia-latest", "the whole region"),
    ],
)
def test_a_city_comes_before_a_state_and_its_size_is_told(extracts, name, path, said):
    extracts.replies, told = {f"{path}.osm.pbf": [(200, {}, "x" * 300_000)]}, []
    for _ in range(2):
        download.download_city(name, tell=told.append)
    assert [line.split()[0] for line in told] == ["Fetching", "Using"]
    assert all(said in line and "0.3 MB" in line for line in told)
