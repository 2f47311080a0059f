"""The files in deploy/, run by a real Prometheus."""

import itertools
import json
import math
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import yaml

from tests.needs import need
from tests.running import Process, eventually, free_port
from tests.town import SOUTH, WEST

DEPLOY = Path(__file__).parents[3] / "deploy"
PROMETHEUS = DEPLOY / "prometheus"
RULES = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"][0]["rules"]


def test_promtool_fires_every_alert():
    promtool = need(shutil.which("promtool"), "promtool is not installed")
    check = ["check", "config", "--syntax-only", "prometheus.yml"]  # its token is in a container
    for command in (check, ["test", "rules", "alerts.test.yml"]):
        done = subprocess.run([promtool, *command], cwd=PROMETHEUS, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    tests = yaml.safe_load((PROMETHEUS / "alerts.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    fired = {case["alertname"] for case in cases if case.get("exp_alerts")}
    assert fired == {rule["alert"] for rule in RULES}


def test_every_dashboard_query_returns_data(live, tmp_path):
    program = need(shutil.which("prometheus"), "Prometheus is not installed")
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    del job["dns_sd_configs"], job["authorization"]
    target = {"targets": [f"127.0.0.1:{live.port}"], "labels": {"__meta_dns_name": "api"}}
    job |= {"static_configs": [target], "scrape_interval": "1s"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    boards = [json.loads(file.read_text()) for file in DEPLOY.glob("grafana/dashboards/*.json")]
    panels = [panel for board in boards for panel in board["panels"]]
    queries = {target["expr"] for panel in panels for target in panel["targets"]}
    # The alerts' own tests make their series up, so these must be shown to exist.
    words = (rule["expr"].replace("(", " ").replace(")", " ").replace("[", " ") for rule in RULES)
    queries |= {word for text in words for word in text.split() if word.startswith("landpulse_")}
    assert len(boards) == 2 and len(queries) > 25
    address, numbers = f"127.0.0.1:{free_port()}", itertools.count()

    def has_data(query):
        asked = {"query": query.replace("$__rate_interval", "1m")}
        with suppress(httpx.TransportError):
            if (reply := prometheus.get("/api/v1/query", params=asked)).status_code != 503:
                found = reply.raise_for_status().json()["data"]["result"]
                return any(math.isfinite(float(series["value"][1])) for series in found)
        return False

    def all_answered():
        place = {"id": f"m{next(numbers)}", "lon": WEST, "lat": SOUTH - 0.3, "category": "Shop"}
        live.post("/v1/places", [place])
        live.settled()
        queries.difference_update([query for query in queries if has_data(query)])
        return not queries

    command = [
        *(program, f"--config.file={tmp_path / 'prometheus.yml'}"),
        *(f"--storage.tsdb.path={tmp_path / 'data'}", f"--web.listen-address={address}"),
    ]
    with Process(command), httpx.Client(base_url=f"http://{address}") as prometheus:
        eventually(all_answered, 60, lambda: "\n".join(queries))


def test_latency_is_labelled_by_operation_and_never_by_url(live):
    live.http.get("/v1/cells/2857_27700")
    live.http.get("/no/such/2857")
    text = live.http.get("/metrics").text
    assert 'landpulse_request_seconds_count{operation="cell",status="200"}' in text
    assert 'landpulse_request_seconds_count{operation="other",status="404"}' in text
