"""The single HTML file, opened from disk in a browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

from landpulse.outputs.writing import write_cells
from landpulse_shared.grid import Grid
from landpulse_shared.results.palette import DIVERGING, land_use_colours
from tests.browser import browser, visit  # noqa: F401
from tests.sheets import flat_block, region

GRID = Grid("EPSG:32618", 200.0, -74.0, 40.7)
MARKUP = "</script><b>$title & ${script}</b>"
MIDDLE = """canvas => [...canvas.getContext("2d")
    .getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data].slice(0, 3)"""


@pytest.fixture
def opened(visit, tmp_path):  # noqa: F811
    def write_and_open(cells, regions=()):
        write_cells(tmp_path / "map.html", cells, GRID, [MARKUP], regions)
        return visit((tmp_path / "map.html").as_uri(), viewport={"width": 1280, "height": 800})

    return write_and_open


def middle_colour(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return "#" + bytes(page.locator("canvas").evaluate(MIDDLE)).hex()


def test_layers_legend_and_a_cells_values(opened):
    cells = flat_block(GRID, 25, 25).with_columns(
        land_use=pl.when(places=312).then(pl.lit(MARKUP)).otherwise(pl.lit("Residential"))
    )
    made = opened(cells, [region(GRID, cells["cell"][0])])
    page = made.page
    expect(page.locator("#legend .row")).to_have_text(["Residential624", f"{MARKUP}1"])
    expect(page.locator("#regions .row")).to_have_text(["Plaza1", "1. Region0.75"])
    expect(page.locator("footer")).to_contain_text(MARKUP)
    assert middle_colour(page) == land_use_colours([MARKUP, "Residential"])[MARKUP]

    page.click("canvas")
    expect(page.locator("#cell h2")).to_have_text(f"Cell {cells['cell_id'][312]}")
    values = ["Places312", f"Land use{MARKUP}", "Plaza: disagreement0"]
    expect(page.locator("#cell .row")).to_have_text(values)
    assert not page.locator("b").count()

    page.select_option("#layer", "plaza_disagreement")
    expect(page.locator(".ticks span")).to_have_text(["-1", "-0.5", "0", "0.5", "1"])
    assert middle_colour(page) == DIVERGING[3]

    for key in "ArrowUp", "Enter":
        page.press("canvas", key)
    expect(page.locator("#cell .row").first).to_have_text("Places313")
    assert len(made.requests) == 1


def test_an_empty_map(opened):
    page = opened(flat_block(GRID, 1, 1).clear()).page
    expect(page.locator("#layer option")).to_have_text(["Places"])
    page.click("canvas")
    expect(page.locator("#cell")).to_have_text("Nothing is recorded there.")
