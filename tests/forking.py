"""Starts `landpulse` from a process that has imported its libraries, in a third of the time."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

# Only libraries that start no thread as they are imported, since a fork would not have it.
_LIBRARIES = "fastapi faust.transport.drivers.aiokafka httpx kafka numba polars pyproj redis"
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([*_LIBRARIES.split(), "scipy.spatial", "shapely", "uvicorn"])


def _run(arguments, env, log):
    os.environ.clear()
    os.environ.update(env)
    for stream in (1, 2):
        os.dup2(log.fileno(), stream)
    sys.argv[1:] = arguments
    runpy.run_module("landpulse", run_name="__main__")


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, env, log):
        with Connection(os.dup(log.fileno())) as handed:
            self._process = _context.Process(target=_run, args=(arguments, env, handed))
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("landpulse", seconds)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
