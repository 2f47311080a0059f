"""The package works away from its checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from landpulse.maps.simulation import helsinki
from tests.running import Running, environment, eventually

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([*UV, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_every_package(wheel):
    folders = [f for at in ("shared", "services/*", "app") for f in ROOT.glob(f"{at}/landpulse*")]
    expected = {
        str(file.relative_to(folder.parent))
        for folder in folders
        for file in folder.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert len(expected) > 100
    assert expected <= set(zipfile.ZipFile(wheel).namelist())


@pytest.mark.long
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_fresh_install_runs_map_and_the_demo(wheel, tmp_path, origin, monkeypatch):
    subprocess.run(
        [*UV, "venv", "--quiet", "--python", sys.executable, tmp_path / "env"], check=True
    )
    package = wheel if origin == "wheel" else f"git+{ROOT.as_uri()}"
    subprocess.run([*UV, "pip", "install", "-q", "--python", tmp_path / "env", package], check=True)
    monkeypatch.chdir(tmp_path)
    program, city = tmp_path / "env/bin/landpulse", shutil.copy(helsinki(), tmp_path)
    subprocess.run([program, "map", city, "-o", "cells.geojson"], check=True, env=environment())
    assert "shopping_plaza_fused_topic" in (tmp_path / "cells.geojson").read_text()
    demo = Running("demo")
    demo.command[:3] = [str(program)]
    with demo:
        eventually(lambda: "Ready" in demo.output(), 240, demo.output)
        assert demo.http.get("/").is_success
