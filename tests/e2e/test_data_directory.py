"""`landpulse up` on a data directory that it cannot simply carry on with."""

import os
import pty
import subprocess

import psutil
import pytest

from tests.running import Running, eventually, landpulse

CAFE = {"id": "p", "lon": 10, "lat": 50, "category": "Cafe"}


def visits(*days, users=1):
    times = [1_700_006_400 + day * 86_400 for day in days]
    return [{"place_id": "p", "user_id": n, "time": t} for t in times for n in range(users)]


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    """The command that opens a map of one cafe with a visit on each of ten days."""
    command = "up", "--data-dir", tmp_path_factory.mktemp("map"), "--freeze-models"
    with Running(*command, env={"LANDPULSE_SECRET": "first"}) as live:
        live.post("/v1/places", [CAFE])
        live.post("/v1/checkins", visits(*range(10)))
        live.settled()
    return command


def test_another_secret_is_refused(up):
    done = landpulse(*up, "--port", 0, env={"LANDPULSE_SECRET": "second"}, check=False, timeout=60)
    assert done.returncode and "LANDPULSE_SECRET is not the key" in done.stderr


def test_a_window_that_would_delete_check_ins_is_asked_about(up):
    shorter = *up, "--window", "5d"
    unasked = landpulse(*shorter, "--port", 0, check=False, timeout=60, stdin=subprocess.DEVNULL)
    assert unasked.returncode and "--yes" in unasked.stderr
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    asked = landpulse(*shorter, "--port", 0, check=False, timeout=60, stdin=terminal)
    assert asked.returncode and "deletes 4 check-ins" in asked.stderr and "[y/N]" in asked.stderr
    for end in (keyboard, terminal):
        os.close(end)
    with Running(*shorter, "--yes") as live:
        assert live.settled()["checkins"] == 6


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux's prlimit")
def test_a_full_disk_is_named_and_waited_out(tmp_path):
    def limit_files(size):
        parent = psutil.Process(live.process.pid)
        for process in (parent, *parent.children(recursive=True)):
            process.rlimit(psutil.RLIMIT_CORE, (0, 0))
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    with Running("up", "--data-dir", tmp_path, "--freeze-models") as live:
        live.post("/v1/places", [CAFE])
        live.post("/v1/checkins", visits(0))
        live.settled()
        limit_files(sum(file.stat().st_size for file in tmp_path.rglob("*.aof")) + 100_000)
        assert live.http.post("/v1/checkins", json=visits(1, users=20_000)).status_code == 503
        eventually(lambda: "is full" in live.http.get("/readyz").text, 20, live.output)
        refusal = live.http.post("/v1/checkins", json=visits(1))
        assert refusal.status_code == 503 and "is full" in refusal.text
        assert "started again" not in live.output()

        limit_files(psutil.RLIM_INFINITY)
        eventually(lambda: live.http.get("/readyz").is_success, 30, live.output)
        live.post("/v1/checkins", visits(1, users=20_000))
        assert live.settled()["checkins"] == 20_001
