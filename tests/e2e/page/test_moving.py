"""Getting about: search, Back and Forward, long lists, the keyboard, and small screens."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import PHONE

SCREENS = {
    "upright phone": (390, 780, 280, 330),
    "phone on its side": (780, 360, 290, 310),
    "upright tablet": (768, 1024, 850, 420),
}  # width and height; then the least height of the list, and the least shorter side of the map


def view_of(page):
    page.wait_for_timeout(400)  # the address follows the map a moment later
    return [float(part) for part in re.search(r"view=([^&]+)", page.url)[1].split("/")]


def test_search_finds_a_place_a_street_a_region_and_coordinates(live, visit):
    tab = visit(live.url, reduced_motion="reduce")
    page, box = tab.page, tab.page.get_by_role("combobox", name="Search")
    tab.drawn("land_use")

    def choose(text, kind):
        box.fill(text)
        page.locator("#results[aria-busy=false] li").filter(has_text=kind).first.click()

    (museum, *_) = live.listed("/v1/search", q="ateneum museum")
    choose("ateneum museum", "Museum")
    expect(page.locator("#facts")).to_contain_text(museum["properties"]["cell_id"])
    expect(page.locator(".name.found")).to_have_text(museum["properties"]["name"])
    assert view_of(page)[2:0:-1] == pytest.approx(museum["geometry"]["coordinates"], abs=0.001)

    plain = tab.ink()
    choose("mannerheimin", "Street")
    expect(page.locator("#panel")).to_be_hidden()
    assert view_of(page) and tab.ink() > plain

    region = live.listed("/v1/regions", function="shopping_plaza")[0]["properties"]
    choose(region["name"], "Region · Shopping plaza")
    expect(page.locator("#title")).to_contain_text(region["name"])

    box.fill("60.17, 24.94")
    box.press("Enter")  # before the answer has come
    expect(page.locator("#facts")).to_contain_text(live.cell_at(24.94, 60.17)["cell_id"])
    box.fill("<b>qqq")
    expect(page.locator("#suggestions")).to_contain_text("Nothing on this map")
    box.fill("k")
    expect(page.locator("#results li")).to_have_count(10)
    page.locator("#suggestions").get_by_text("Show more").click()
    expect(page.locator("#results li")).to_have_count(40)


def test_back_and_forward_retrace_choices_but_not_panning(live, visit):
    tab = visit(live.url, reduced_motion="reduce")
    page = tab.page
    tab.drawn("land_use")
    page.get_by_role("tab", name="Where is best?").click()
    page.get_by_role("button", name="Zoom in").click()
    listing = view_of(page)
    page.locator("#list button").first.click()
    expect(page.locator("#panel")).to_have_attribute("aria-busy", "false")
    name, region = page.locator("#title").text_content(), view_of(page)
    assert region != listing

    page.go_back()
    expect(page.locator("#panel")).to_be_hidden()
    assert view_of(page) == listing
    page.go_back()
    tab.drawn("land_use")
    page.go_forward()
    page.go_forward()
    expect(page.locator("#title")).to_have_text(name)
    assert view_of(page) == region


def test_a_link_from_a_desktop_opens_on_the_same_place_on_a_phone(live, visit):
    cell, centre = live.first_cell("-places")
    desk = visit(live.over(centre, f"&cell={cell['cell_id']}", zoom=17))
    desk.drawn("land_use")
    zoom, lat, lon, across = view_of(desk.page)
    phone = visit(desk.page.url, phone=True)
    phone.drawn("land_use")
    expect(phone.page.locator("#facts")).to_contain_text(cell["cell_id"])
    small, *middle, narrow = view_of(phone.page)
    assert middle == [lat, lon]
    assert narrow / 2**small == pytest.approx(across / 2**zoom, rel=0.02)  # as much ground
    top = phone.page.evaluate("([x, y]) => document.elementFromPoint(x, y).tagName", phone.middle())
    assert top == "CANVAS"


def test_a_list_says_how_many_there_are_and_reaches_them_all(live, visit):
    cells = live.status()["cells"]

    def long_list(route):
        limit = re.search(r"limit=(\d+)", route.request.url)[1]
        route.fulfill(json=live.http.get("/v1/cells", params={"limit": limit}).json())

    page = visit(live.url).page
    page.route("**/v1/disagreements*", long_list)
    page.goto(f"{live.url}/#layer=disagreement")
    expect(page.locator("#list h2")).to_contain_text(f"{cells} areas")
    shown = 25
    assert cells > 3 * shown
    while shown < cells:
        expect(page.locator("#list .more")).to_contain_text(f"{shown} of {cells}")
        page.get_by_role("button", name="Show more").click()
        shown *= 3
    expect(page.locator("#list li")).to_have_count(cells)
    expect(page.locator("#list .more")).to_have_count(0)


def test_the_keyboard_alone_chooses_cells_and_walks_the_lists(live, visit):
    cell, centre = live.first_cell("-places")
    column, row = map(int, cell["cell_id"].split("_"))
    tab = visit(live.over(centre), reduced_motion="reduce")
    page = tab.page
    tab.drawn("land_use")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("/", "Tab", "Tab")  # search, download, map
    expect(page.locator("#crosshair")).to_be_visible()
    press("Enter")
    expect(page.locator("#facts")).to_contain_text(cell["cell_id"])
    press("ArrowRight", "ArrowUp")
    expect(page.locator("#facts")).to_contain_text(f"{column + 1}_{row + 1}")
    press("Escape")
    expect(page.locator("#panel")).to_be_hidden()

    press(*["Shift+Tab"] * 4, "ArrowRight")
    expect(page.locator("#list h2")).to_contain_text("the best first")
    press("Tab", "Tab", "Tab", "Enter")  # function, deeper, the first row
    expect(page.locator("#title")).to_be_focused()
    press("Escape")
    expect(page.locator("#list button").first).to_be_focused()


def test_a_tooltip_stays_in_the_window(live, visit):
    tab = visit(live.over(live.first_cell("-places")[1], zoom=17))
    tab.drawn("land_use")
    width, height = tab.page.viewport_size.values()
    for x, y in [(width - 3, height / 2), (width / 2, height - 3)]:
        tab.page.mouse.move(x, y)
        expect(tab.page.locator("#tooltip")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("screen", SCREENS)
def test_every_screen_has_room_for_the_list_and_the_map(live, visit, screen):
    width, height, for_list, for_map = SCREENS[screen]
    device = PHONE | {"viewport": {"width": width, "height": height}}
    tab = visit(f"{live.url}/#layer=score", reduced_motion="reduce", **device)
    page = tab.page
    assert page.locator("#answer").bounding_box()["height"] >= for_list
    page.locator("#list button").first.tap()
    expect(page.locator("#panel")).to_have_attribute("aria-busy", "false")
    room = page.locator("#map").bounding_box()
    assert min(room["width"], room["height"]) >= for_map
    assert tab.overflowing("body, #panel, #details") == []
    page.get_by_role("tab", name="Health").tap()
    expect(page.locator(".verdict")).to_be_in_viewport()


def test_a_tap_on_the_handle_moves_the_sheet_and_presses_nothing_else(live, visit):
    page = visit(f"{live.url}/#layer=score", phone=True).page
    expect(page.locator("#list button").first).to_be_visible()
    page.evaluate(
        "pressed = []; addEventListener('click', (e) => pressed.push(e.target.className))"
    )
    heights = []
    for expanded in ("true", "false"):
        handle = page.get_by_role("button", name="Expand the answer")
        handle.tap()
        expect(handle).to_have_attribute("aria-expanded", expanded)
        heights.append(page.locator("#side").bounding_box()["height"])
    assert page.evaluate("pressed") == ["handle", "handle"]
    assert heights[0] > 2 * heights[1]

    box = handle.bounding_box()
    page.mouse.move(200, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(200, box["y"] + 120)
    page.mouse.up()
    assert page.locator("#side").bounding_box()["height"] < 100
