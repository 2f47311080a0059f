"""The tutorial, the notebook and the Python reference, run as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

import landpulse

pytest_plugins = ["tests.browser"]
ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


@pytest.mark.parametrize("page", ["tutorial.md", "python.md"])
def test_every_block_runs_and_prints_what_the_page_shows(page, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    programs, printed = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}, None
    for language, text in re.findall(
        r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M
    ):
        if language == "text":
            assert printed == text
            continue
        done = subprocess.run(
            [*programs[language], text], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        printed = done.stdout
    assert (tmp_path / "cells.gpkg").is_file()


def test_the_notebook_runs_draws_its_map_and_leaves_no_server(tmp_path, visit):
    def servers():
        found = psutil.process_iter(["cmdline"])
        return [one for one in found if str(tmp_path) in " ".join(one.info["cmdline"] or ())]

    notebook, running = nbformat.read(DOCS / "tutorial.ipynb", 4), []
    client = NotebookClient(notebook, on_cell_executed=lambda **_: running.append(len(servers())))
    client.execute(env=os.environ | {"TMPDIR": str(tmp_path)})
    assert running[0] and not running[-1]
    shown = [
        out.data for cell in notebook.cells for out in cell.get("outputs", []) if "data" in out
    ]
    before, after = (data["text/plain"].split()[-1] for data in shown[-2:])
    assert (before, after) == ("0", "1")
    (tmp_path / "output.html").write_text(shown[0]["text/html"])
    tab = visit((tmp_path / "output.html").as_uri())
    expect(tab.page.frame_locator("iframe").get_by_text("Residential").first).to_be_visible()


def test_the_reference_names_all_that_python_offers():
    methods = [name for name in dir(landpulse.Map) if not name.startswith("_")]
    text = (DOCS / "python.md").read_text()
    names = {*landpulse.__all__, *methods} - {"Map"}
    assert not [name for name in names if not re.search(rf"`{name}\b", text)]


def test_links_between_files_lead_somewhere():
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS.glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in slugs, (page.name, name, anchor)
