"""Schemathesis finds no server error, and no reply that breaks the OpenAPI document."""

import subprocess
import sys
from pathlib import Path

from tests.running import Running
from tests.town import SOUTH, WEST

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,negative_data_rejection"
)


def test_a_short_seeded_run_finds_nothing(map_copy, tmp_path):
    with Running("up", "--data-dir", map_copy, "--freeze-models") as live:
        cell = live.settled() and live.cell_at(WEST + 0.03, SOUTH + 0.005)["cell_id"]
        (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.cell_id" = "{cell}"\n')
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{live.url}/openapi.json"),
            *("--checks", CHECKS, "--phases", "examples,fuzzing", "--max-examples", "5"),
            *("--seed", "1", "--request-timeout", "120", "--suppress-health-check", "all"),
            *("--exclude-path", "/v1/changes"),  # it never ends
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr + live.output()
        assert "Traceback" not in live.output()
