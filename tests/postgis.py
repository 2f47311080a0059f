"""A real PostgreSQL with PostGIS, on loopback, that asks for a password."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.needs import need
from tests.running import eventually, free_port

PASSWORD = "hunter@2"


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = shutil.which("initdb") or next(reversed(debian), None)
    return Path(need(found, "PostgreSQL is not installed")).resolve().parent


@contextmanager
def postgis():
    """Gives the URL of a database that has the extension. The database `postgres` has not."""
    programs, port = _programs(), free_port()
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, **owner)
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **owner}
        start = "-D", "data", "-U", "analyst", "--pwfile=password", "-A", "scram-sha-256"
        subprocess.run([programs / "initdb", *start, "-E", "UTF8", "-N"], check=True, **options)
        where = "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"
        with subprocess.Popen([programs / "postgres", *where], **options) as server:
            try:
                url = f"postgresql://analyst:{PASSWORD.replace('@', '%40')}@127.0.0.1:{port}"
                with eventually(lambda: _connected(f"{url}/postgres")) as connection:
                    listed = "SELECT 1 FROM pg_available_extensions WHERE name = 'postgis'"
                    need(connection.execute(listed).fetchone(), "PostGIS is not installed")
                    connection.execute("CREATE DATABASE gis")
                with psycopg.connect(f"{url}/gis") as connection:
                    connection.execute("CREATE EXTENSION postgis")
                yield f"{url}/gis"
            finally:
                server.send_signal(signal.SIGQUIT)


def _connected(url):
    with suppress(psycopg.OperationalError):
        return psycopg.connect(url, autocommit=True)
    return None
