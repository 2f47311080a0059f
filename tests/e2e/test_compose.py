"""docker-compose.yml, as far as it can be checked without a Docker engine."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from landpulse.cli.commands import service as service_command
from landpulse_shared.settings import Settings
from tests.needs import need
from tests.running import LANDPULSE, Process, Running, environment, eventually
from tests.servers import RedisServer, broker

ROOT = Path(__file__).parents[2]
SECRETS = ["LANDPULSE_SECRET", "LANDPULSE_TOKEN", "REDIS_PASSWORD", "GRAFANA_PASSWORD"]


def configure(names, env_file="deploy/example.env"):
    program = need(shutil.which("docker-compose"), "docker-compose is not installed")
    return subprocess.run(
        [
            program,
            "--env-file",
            env_file,
            "--profile",
            "demo",
            "config",
            "--format",
            "json",
        ],
        cwd=ROOT,
        env=environment({name: f"test-{name.lower()}" for name in names}),
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def services():
    done = configure(SECRETS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    done = configure(set(SECRETS) - {missing})
    assert done.returncode
    assert missing in done.stderr


def test_images_are_pinned_and_only_user_facing_ports_are_published_on_loopback(services):
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert set(published) == {"api", "ingest", "grafana"}
    assert {port["host_ip"] for ports in published.values() for port in ports} == {"127.0.0.1"}
    for service in services.values():
        assert "build" in service or service["image"].rpartition(":")[2].count(".") == 2
        assert service["restart"]
        assert service["healthcheck"]


def test_no_two_builds_share_a_tag(services):
    tags = [one.get("image", name) for name, one in services.items() if "build" in one]
    assert len(set(tags)) == len(tags) == 7


def test_every_setting_in_the_env_file_reaches_every_service(tmp_path):
    names = {f"LANDPULSE_{name.upper()}" for name in Settings.__struct_fields__}
    names |= {option.envvar for option in service_command.command.params if option.envvar}
    # The file runs its own broker and Redis, and says how to reach them.
    own = "LANDPULSE_KAFKA", "LANDPULSE_REDIS", "LANDPULSE_HOST"
    names = {name for name in names if not name.startswith(own) or "SESSION" in name}
    given = {name: f"my-{name.lower()}" for name in names}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in given.items()))
    found = json.loads(configure(set(SECRETS) - names, tmp_path / ".env").stdout)
    for service in found["services"].values():
        assert "build" not in service or given.items() <= service["environment"].items()

    (mounted,) = found["services"]["prometheus"]["configs"]
    assert found["configs"][mounted["source"]]["content"] == given["LANDPULSE_READ_TOKEN"]
    scraping = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
    assert scraping["scrape_configs"][0]["authorization"]["credentials_file"] == mounted["target"]


def test_its_commands_and_environment_train_and_serve_the_demo_city(services, tmp_path):
    """Only addresses are replaced."""
    with ExitStack() as stack:
        kafka = stack.enter_context(broker())
        redis = stack.enter_context(RedisServer(tmp_path, *services["redis"]["command"][1:]))
        here = {"kafka:9092": kafka, "redis://redis:6379": redis.url, "0.0.0.0": "127.0.0.1"}
        started = {}
        for name, service in services.items():
            if "build" in service:
                env = {key: here.get(value, value) for key, value in service["environment"].items()}
                command = service["command"]
                serves = command[-2] == "--port"
                process = (
                    Running(*command[:-2], env=env) if serves else Process(LANDPULSE + command, env)
                )
                stack.callback(process.start().stop)
                started[name] = process

        def output():
            return "\n".join(f"{name}: {one.output()}" for name, one in started.items())

        def mapped():
            status = started["api"].status()
            return status.get("classes") and status["functions"]["shopping_plaza"]["r"] is not None

        eventually(mapped, 300, output)
        assert started["api"].status()["simulated"]
        for name in set(started) - {"demo"}:
            assert started[name].http.get("/readyz").status_code == 200
            assert "landpulse_" in started[name].http.get("/metrics").text
