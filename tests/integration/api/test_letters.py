"""Dead letters are told apart, and keep their reasons."""

import time

from landpulse_ingest.loading import events

CAFE = {"id": "p", "lon": 10, "lat": 50, "category": "Cafe"}
VISIT = {"place_id": "p", "user_id": "ann", "time": "2025-03-03T12:00:00Z"}


def test_different_bad_records_are_different_letters_and_repeats_are_not(serve):
    http = serve()
    http.post("/v1/places", json=[CAFE])
    bad = [VISIT | {"user_id": [n]} for n in range(10)]
    bad += [VISIT | {"lon": {"x": n}, "lat": {"y": n}} for n in range(10)]
    homes = [CAFE | {"category": "Dwelling", "lat": 20 + n} for n in range(5)]
    for _ in range(2):
        for kind, records in (("checkins", bad), ("places", homes)):
            for record in records:
                assert http.post(f"/v1/{kind}", json=[record]).json()["rejected"] == 1
        assert http.get("/v1/status").json()["rejected"] == 25


def test_resending_removes_what_is_taken_and_leaves_the_rest_as_it_was(serve, monkeypatch):
    http = serve()
    http.post("/v1/places", json=[CAFE])
    early, earlier = (VISIT | {"time": int(time.time()) + s} for s in (1000, 100_000))
    bad = [VISIT | {"lon": "east", "lat": "north"}, earlier, VISIT | {"user_id": [1]}, early]
    assert http.post("/v1/checkins", json=bad).json()["rejected"] == 4
    before = http.get("/v1/dead-letters").json()
    monkeypatch.setattr(events, "FUTURE_SECONDS", 2000)
    sent = http.post("/v1/dead-letters/resend", json={}).json()
    assert sent == {"accepted": 1, "rejected": 3, "skipped": 0}
    assert http.get("/v1/dead-letters").json() == [one for one in before if one["line"] != 4]
    assert http.get("/v1/status").json()["rejected"] == 4
