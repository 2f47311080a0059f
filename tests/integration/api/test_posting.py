"""Requests that wait together share a batch, and each gets the answer that it would alone."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from landpulse_ingest.loading.bodies import accept_requests
from landpulse_ingest.routes import posting
from landpulse_shared.errors import Unavailable
from tests.running import eventually

CAFE = {"id": "p", "lon": 10, "lat": 50, "category": "Cafe"}
VISIT = {"place_id": "p", "user_id": "ann", "time": "2025-03-03T12:00:00Z"}


def encoded(bodies):
    return [body if isinstance(body, bytes) else json.dumps(body).encode() for body in bodies]


@pytest.mark.parametrize(("kind", "good"), [("places", CAFE), ("checkins", VISIT)])
def test_a_shared_batch_gives_the_answers_and_letters_of_separate_ones(system, kind, good):
    odd = good | {"lon": 10, "lat": 50, "category": "Zorbing rink"}
    far = good | {"lon": 100, "lat": 5, "category": "Cafe"}
    lines = b"\n".join(encoded([good, b"", b"{cut", far]))
    bodies = encoded([good, odd, b"?", [far, good, 7, odd], [], lines, b"", far, odd, {"id": []}])

    def answers(some):
        found = accept_requests(system.intake, kind, "own", some, range(1, len(some) + 1))
        return [str(answer) for answer in found]

    accept_requests(system.intake, "places", "own", encoded([CAFE]), [1])
    alone = [answer for body in bodies for answer in answers([body])]
    letters = {letter.id: letter.line for letter in system.store.letters.newest()}
    assert answers(bodies) == alone
    assert {letter.id: letter.line for letter in system.store.letters.newest()} == letters
    assert sorted(letters.values()) == [1, 1, 1, 3, 3, 4]
    assert "{'Zorbing rink': 1}" in alone[1] and "not valid JSON" in alone[2]


def test_only_the_post_that_places_the_map_is_its_load(system):
    bodies = encoded([CAFE | {"id": n} for n in range(5)])
    accept_requests(system.intake, "places", "own", bodies, range(5))
    assert [load.accepted for load in system.intake.loads.entries()] == [{"places": 1}]


@pytest.fixture
def together(serve, system, monkeypatch):
    """Posts check-ins while a write waits for the disk, and gives the replies and the writes."""
    http, send, queued = serve(), system.bus.send, posting._Batcher.queued
    http.post("/v1/places", json=CAFE)

    def post(visits, fault=None):
        synced, writes, waiting = threading.Event(), [], []

        def slow(messages):
            writes.append(messages)
            synced.wait(30)
            if fault and len(writes) > 1:
                raise fault
            return send(messages)

        monkeypatch.setattr(system.bus, "send", slow)
        monkeypatch.setattr(posting._Batcher, "queued", lambda *a: waiting.append(1) or queued(*a))
        with ThreadPoolExecutor(len(visits) + 1) as clients:
            replies = [clients.submit(http.post, "/v1/checkins", json=VISIT)]
            eventually(lambda: writes)
            replies += [clients.submit(http.post, "/v1/checkins", json=one) for one in visits]
            eventually(lambda: len(waiting) == len(replies))
            assert not any(reply.done() for reply in replies)
            synced.set()
        return [reply.result() for reply in replies[1:]], len(writes) - 1

    return post


def test_posts_that_wait_share_one_write_and_are_answered_after_it(together):
    visits = [VISIT | {"user_id": n} for n in range(20)]
    replies, writes = together([*visits, VISIT | {"time": "never"}, "no record"])
    assert writes == 1
    assert [reply.json().get("accepted") for reply in replies] == [1] * 20 + [0, None]
    assert replies[-1].status_code == 400


def test_a_write_that_fails_acknowledges_none_of_its_posts(together):
    replies, _ = together([VISIT] * 5, Unavailable("the disk is full"))
    assert [reply.status_code for reply in replies] == [503] * 5


def test_a_post_that_raises_fails_alone(together, monkeypatch):
    def fussy(intake, kind, source, bodies, arrivals):
        assert not any(b"bob" in body for body in bodies)
        return accept_requests(intake, kind, source, bodies, arrivals)

    monkeypatch.setattr(posting, "accept_requests", fussy)
    replies, _ = together([VISIT, VISIT | {"user_id": "bob"}, VISIT, VISIT])
    assert [reply.status_code for reply in replies] == [200, 500, 200, 200]
