"""Real `landpulse` processes on loopback, for tests and benchmarks."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time

import httpx

from tests.forking import Forked

LANDPULSE = [sys.executable, "-m", "landpulse"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def environment(extra=None):
    """The test's environment, without whatever deployment the developer's shell names."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("LANDPULSE_")}
    return own | (extra or {})


def landpulse(*arguments, env=None, check=True, timeout=300, **options):
    """Run a command to its end."""
    done = subprocess.run(
        [*LANDPULSE, *map(str, arguments)],
        env=environment(env),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def eventually(look, seconds=120, explain=lambda: ""):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s\n{explain()}"
        time.sleep(0.1)
    return found


class Process:
    """A command that runs until it is stopped, and can be killed and started again."""

    forking = False  # `landpulse` starts from a process that has its libraries imported

    def __init__(self, command, env=None):
        self.command, self.env = [str(part) for part in command], environment(env)
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = None

    def start(self):
        if self.forking and self.command[: len(LANDPULSE)] == LANDPULSE:
            self.process = Forked(self.command[len(LANDPULSE) :], self.env, self._log)
            return self
        self.process = subprocess.Popen(
            self.command, env=self.env, stdin=subprocess.DEVNULL, stdout=self._log, stderr=self._log
        )
        return self

    def output(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self, seconds=20):
        """End it with SIGTERM, and give its exit status."""
        self.signal(signal.SIGCONT)
        self.process.terminate()
        try:
            return self.process.wait(seconds)
        finally:
            self.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Running(Process):
    """`with Running("up", FILE, "--data-dir", DIR) as live:` serves on a free port."""

    def __init__(self, *arguments, env=None):
        self.port = free_port()
        super().__init__([*LANDPULSE, *arguments, "--port", self.port], env)
        self.url = f"http://127.0.0.1:{self.port}"
        token = self.env.get("LANDPULSE_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60)

    def __enter__(self):
        self.start()
        try:
            return self.listening()
        except BaseException:
            self.stop()
            raise

    def listening(self):
        eventually(lambda: self._get("/healthz"), 300, self.output)
        return self

    def ready(self):
        def why():
            return self.output()[-4000:] + self.http.get("/readyz").text

        eventually(lambda: self._get("/readyz"), 300, why)
        return self

    def status(self):
        return self._get("/v1/status") or {}

    def settled(self, seconds=240):
        def look():
            return (status := self.status()).get("settled") and status

        return eventually(look, seconds, lambda: f"{self.status()}\n{self.output()}")

    def post(self, path, records):
        return self.http.post(path, json=records).raise_for_status().json()

    def cell_at(self, lon, lat):
        reply = self.http.get("/v1/cells/at", params={"lon": lon, "lat": lat})
        return reply.raise_for_status().json()["properties"]

    def _get(self, path):
        assert self.process.poll() is None, self.output()
        try:
            reply = self.http.get(path, timeout=10)
        except httpx.TransportError:
            return None
        return reply.json() if reply.is_success else None
