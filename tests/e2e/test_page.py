"""The map page in Chromium, on central Helsinki."""

import re

import pytest
from playwright.sync_api import expect

from landpulse.maps.simulation import helsinki
from landpulse_shared.results.palette import land_use_colours
from tests.running import Running, eventually

pytest_plugins = ["tests.browser"]

SCORES = ("Pattern", "Score", "Topic", "Agreement", "Disagreement", "Fused pattern", "Fused topic")
MARKUP = "<img src=x onerror=alert(1) //"  # a > would end the category's name


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("helsinki")
    with Running("up", helsinki(), "--cell-size", 75, "--data-dir", folder) as running:
        running.settled()
        yield running


def first_cell(live, sort, **filters):
    """A cell's properties and its centre."""
    found = live.http.get("/v1/cells", params={"sort": sort, "limit": 1, **filters})
    (feature,) = found.json()["features"]
    corners = feature["geometry"]["coordinates"][0][:4]
    return feature["properties"], [sum(axis) / 4 for axis in zip(*corners, strict=True)]


def over(live, centre, rest=""):
    return f"{live.url}/#view=16/{centre[1]:.5f}/{centre[0]:.5f}{rest}"


def test_it_opens_on_land_use_in_the_colours_of_its_legend(live, visit):
    cell, centre = first_cell(live, "-land_use_confidence")
    tab, classes = visit(over(live, centre)), live.status()["classes"]
    tab.drawn("land_use")
    assert set(tab.page.locator("#legend li span").all_inner_texts()) == set(classes)
    colour = bytes.fromhex(land_use_colours(classes)[cell["land_use"]][1:])
    eventually(lambda: tab.middle_colour() == pytest.approx(tuple(colour), abs=30), 30)
    expect(tab.page.locator("#link")).to_have_text("Live")
    expect(tab.page.locator("#attribution")).to_contain_text("© OpenStreetMap contributors")
    expect(tab.page.locator("#simulated")).to_be_hidden()
    simulated = live.status() | {"simulated": True}
    tab.page.route("**/v1/status", lambda route: route.fulfill(json=simulated))
    expect(tab.page.get_by_text("The check-ins on this map are simulated.")).to_be_visible()


def test_every_layer_draws_and_its_address_brings_it_back(live, visit):
    tab = visit(live.url)
    page = tab.page
    tab.drawn("land_use")
    page.get_by_label("How well an area works as").select_option(label="Nightlife district")
    tab.drawn("score")
    expect(page.locator("#map .rank").last).to_have_text("1")
    for title in SCORES:
        page.get_by_role("radio", name=title, exact=True).check()
        tab.drawn(name := title.lower().replace(" ", "_"))
        expect(page.locator("#legend h2")).to_have_text(f"Nightlife district: {title.lower()}")
        assert tab.asked(f"fields=places,nightlife_district_{name}")
    tab.click_middle()
    expect(page.locator("#cell")).to_have_attribute("aria-busy", "false")
    address, facts = page.url, page.locator("#cell-facts").inner_text()

    page.goto("about:blank")
    page.goto(address)
    tab.drawn("fused_topic")
    expect(page.locator("#cell-facts")).to_have_text(facts, use_inner_text=True)
    expect(page.locator(".function[open]")).to_contain_text("Nightlife district")
    assert page.url == address


def test_a_cell_explains_itself(live, visit):
    cell, centre = first_cell(live, "-places")
    details = live.http.get(f"/v1/cells/{cell['cell_id']}/details").json()
    tab = visit(over(live, centre))
    tab.drawn("land_use")
    tab.click_middle()
    panel = tab.page.locator("#cell")
    expect(panel.locator("h2")).to_contain_text(cell["land_use"])
    headings = ["Land use", "Why", "Works as", "Geo-Tree", "Sources", "History", "Similar areas"]
    expect(panel.locator("h3")).to_have_text(headings)
    tops = panel.locator(".tree:visible .top title").all_text_contents()
    assert sorted(tops) == sorted(f"{name}: {places}" for name, places in details["boc"].items())

    panel.get_by_text("Shopping plaza").click()
    parts = details["functions"]["shopping_plaza"]["functions"]
    holding = panel.locator(".function[open] .check[data-state=holds]")
    expect(holding).to_have_count(sum(part["state"] == "holds" for part in parts))
    panel.get_by_text(parts[0]["title"]).first.click()
    expect(panel.get_by_text(parts[0]["evidence"][0]).first).to_be_visible()

    panel.get_by_label("Similar areas").get_by_role("button").first.click()
    expect(panel.locator("#cell-facts")).to_contain_text(details["similar"][0]["cell_id"])


def test_posted_places_pulse_recolour_the_cell_and_reach_its_panel(live, visit):
    cell, (lon, lat) = first_cell(live, "places", score="places", min=1)
    tab = visit(over(live, (lon, lat), f"&layer=places&cell={cell['cell_id']}"))
    page = tab.page
    tab.drawn("places")
    expect(page.locator("#link")).to_have_text("Live")
    page.get_by_text("Transit hub").filter(visible=True).last.click()
    pale = tab.middle_colour()
    page.evaluate(
        """() => new MutationObserver((added) => added.forEach(({addedNodes}) =>
            addedNodes.forEach((node) => (window.pulsed ??= []).push(node.dataset.cell))
        )).observe(document.getElementById("pulses"), {childList: true})"""
    )

    here = {"lon": lon, "lat": lat, "category": f"Shop > {MARKUP}"}
    live.post("/v1/places", [{"id": f"new-{n}", **here} for n in range(40)])
    visits = [{"place_id": "new-0", "user_id": n, "time": "2026-05-01T12:30Z"} for n in range(6)]
    live.post("/v1/checkins", visits)

    expect(page.locator("#cell-facts")).to_contain_text(f"{cell['places'] + 40} places · 6 check")
    expect(page.locator("#cell")).to_contain_text("Busiest on Friday 15:00")
    assert cell["cell_id"] in page.evaluate("window.pulsed")
    eventually(lambda: sum(tab.middle_colour()) < sum(pale) - 150, 30)
    expect(page.locator(".tree").last).to_contain_text(MARKUP)
    expect(page.locator("#cell img")).to_have_count(0)
    # What the reader had opened, and where the focus was, have survived the updates.
    expect(page.locator(".function[open] > summary")).to_be_focused()


def test_the_keyboard_alone_chooses_cells_and_walks_the_lists(live, visit):
    cell, centre = first_cell(live, "-places")
    column, row = map(int, cell["cell_id"].split("_"))
    tab = visit(over(live, centre), reduced_motion="reduce")
    page = tab.page
    tab.drawn("land_use")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Tab", "Tab")  # tabs, layers, function, map
    expect(page.locator("#crosshair")).to_be_visible()
    press("Enter")
    expect(page.locator("#cell-facts")).to_contain_text(cell["cell_id"])
    press("ArrowRight", "ArrowUp")
    expect(page.locator("#cell-facts")).to_contain_text(f"{column + 1}_{row + 1}")
    press("Escape")
    expect(page.locator("#cell")).to_be_hidden()

    press("Shift+Tab", "Shift+Tab", "Shift+Tab", "ArrowRight", "Tab", "ArrowRight")
    expect(page.locator("#list b").first).to_have_text(re.compile("(Topic|Pattern) higher"))
    press("Tab", "Tab", "Enter")
    expect(page.locator("#cell-title")).to_be_focused()
    expect(page.locator(".objection").first).to_be_visible()
    press("Escape")
    expect(page.locator("#list button").first).to_be_focused()


def test_the_page_shows_titles_and_problems_and_follows_the_streets(live, visit):
    cell, centre = first_cell(live, "-places")
    tab, status = visit(over(live, centre, "&function=shopping_plaza")), live.status()
    page = tab.page
    tab.drawn("land_use")
    page.get_by_role("tab", name="Lists").click()
    expect(page.locator("#list")).to_contain_text("Access to non-drivers")

    with page.expect_request("**/v1/streets/**"):
        changed = status | {"streets_version": "another"}
        page.route("**/v1/status", lambda route: route.fulfill(json=changed))

    details = live.http.get(f"/v1/cells/{cell['cell_id']}/details").json()
    details |= {"why": None, "functions": {}, "problems": ["The model is damaged."]}
    page.route("**/details", lambda route: route.fulfill(json=details))
    tab.click_middle()
    expect(page.locator("#cell")).to_contain_text("The model is damaged.")
    expect(page.get_by_label("Geo-Tree")).to_be_visible()


def test_on_a_phone_the_lists_health_and_a_cell_are_sheets(live, visit):
    tab = visit(live.url, phone=True)
    page = tab.page
    tab.drawn("land_use")
    expect(page.locator("#legend")).to_be_in_viewport(ratio=1)
    expect(page.locator("#layers")).to_be_hidden()

    page.get_by_role("tab", name="Health").tap()
    version = live.status()["models"]["land_use"]["version"]
    expect(page.locator("#health")).to_contain_text(version[:8])
    page.get_by_role("tab", name="Lists").tap()
    for title, route in [("To review", "review"), ("Recent changes", "recent")]:
        page.get_by_role("radio", name=title).tap()
        cells = live.http.get(f"/v1/{route}", params={"limit": 50}).json()["features"]
        expect(page.locator("#list")).not_to_have_text("Loading…")
        expect(page.locator("#list button")).to_have_count(len(cells))
    page.get_by_role("radio", name="Regions").tap()
    page.locator("#list button").first.tap()
    tab.drawn("score")
    expect(page.locator("#lists")).to_be_hidden()

    page.touchscreen.tap(195, 330)
    expect(page.locator("#cell")).to_have_attribute("aria-busy", "false")
    half = page.locator("#cell").bounding_box()
    assert half["width"] == 390
    assert half["y"] > 390
    page.get_by_role("button", name="Expand the cell").tap()
    assert page.locator("#cell").bounding_box()["y"] < 50
