"""What is here, and where is best: land use, names, cells, doubts and regions."""

import re

import pytest
from playwright.sync_api import expect

from landpulse_shared.results.palette import land_use_colours
from tests.running import eventually

DEEPER = (
    "Regions",
    "Pattern",
    "Topic",
    "Agreement",
    "Disagreement",
    "Fused pattern",
    "Fused topic",
)
MARKUP = "<img src=x onerror=alert(1) //"  # a > would end the category's name


def test_it_opens_on_the_questions_the_citys_name_and_a_labelled_map(live, visit):
    tab, classes = visit(live.url), live.status()["classes"]
    page = tab.page
    tab.drawn("land_use")
    expect(page).to_have_title("Helsinki · Landpulse")
    expect(page.get_by_role("tab", selected=True)).to_have_text("What is here?")
    expect(page.get_by_text("Fused topic")).to_have_count(0)
    assert set(page.locator("#legend .text").all_inner_texts()) == set(classes)
    assert tab.overflowing("#legend .text") == []
    for kind, name in [("street", "katu"), ("suburb", "niemi"), ("region", "")]:
        expect(page.locator(f".name[data-kind={kind}]", has_text=name).first).to_be_in_viewport()
    expect(page.locator("#link")).to_have_text("Live")
    expect(page.locator("#attribution")).to_contain_text("© OpenStreetMap contributors")
    simulated = live.status() | {"simulated": True, "checkins": 7}
    page.route("**/v1/status", lambda route: route.fulfill(json=simulated))
    expect(page.locator("#totals")).to_contain_text("7 simulated check-ins")


def test_a_class_has_its_legends_colour_at_every_confidence(live, visit):
    colours = land_use_colours(live.status()["classes"])
    tab = visit(live.url)
    for sort in ("-land_use_confidence", "land_use_confidence"):
        cell, centre = live.first_cell(sort, land_use="Commercial")
        tab.page.goto(live.over(centre, zoom=17))
        colour = tuple(bytes.fromhex(colours["Commercial"][1:]))
        eventually(lambda c=colour: tab.middle_colour() == pytest.approx(c, abs=3), 30)
    assert cell["land_use_confidence"] < 0.5
    assert tab.middle_colours()[1][1] > colour[1] + 20  # the hatching


def test_the_papers_layers_lie_one_step_deeper_and_each_draws(live, visit):
    tab = visit(live.url)
    page = tab.page
    page.get_by_role("tab", name="Where is best?").click()
    page.get_by_label("Best for").select_option(label="Nightlife district")
    tab.drawn("score")
    expect(page.locator("#names .rank").first).to_have_text("1")
    expect(page.get_by_role("radio", name="Pattern", exact=True)).to_be_hidden()
    page.get_by_text("How the score is made").click()
    for title in DEEPER:
        page.get_by_role("radio", name=title, exact=True).check()
        tab.drawn(name := title.lower().replace(" ", "_"))
        expect(page.locator("#legend h2")).to_have_text(f"Nightlife district: {title.lower()}")
        assert name == "regions" or tab.asked(f"fields=places,nightlife_district_{name}")


def test_a_region_has_a_panel_an_outline_and_a_link(live, visit):
    region = live.listed("/v1/regions", function="shopping_plaza")[0]["properties"]
    tab = visit(f"{live.url}/#layer=score", reduced_motion="reduce")
    page = tab.page
    tab.drawn("score")
    plain = tab.ink()
    page.locator("#list button").first.click()
    for _ in ("from its row", "from a link that has no view"):
        expect(page.locator("#title span").nth(1)).to_have_text(region["name"])
        for part in (region["why"], region["anchors"][0], region["satisfies_titles"][0]):
            expect(page.locator("#details")).to_contain_text(part)
        expect(page).to_have_url(re.compile(f"region={region['id']}"))
        expect(page.locator("#list [aria-current=true]")).to_contain_text(region["name"])
        eventually(lambda: tab.ink() > plain + 1000, 30)
        tab.reopen(f"{live.url}/#layer=score&region={region['id']}")
    page.goto(f"{live.url}/#layer=score&region=gone")
    expect(page.locator("#details")).to_have_text("This region is no longer on the map.")
    expect(page.locator("#link")).to_have_text("Live")


def test_a_cell_explains_itself(live, visit):
    doubted = {one["id"] for one in live.listed("/v1/review", limit=1000)}
    busy = live.listed("/v1/cells", sort="-places", limit=20)
    cell = next(one["id"] for one in busy if one["id"] not in doubted)
    details = live.http.get(f"/v1/cells/{cell}/details").json()
    tab = visit(live.over(details["centre"]))
    tab.drawn("land_use")
    tab.click_middle()
    panel = tab.page.locator("#panel")
    expect(panel.locator("h2")).to_contain_text(details["cell"]["land_use"])
    headings = ["Land use", "Why", "Works as", "Geo-Tree", "Similar areas", "Sources", "History"]
    expect(panel.locator("h3")).to_have_text(headings)
    tops = panel.locator(".tree > li > * > summary, .tree > li > p").all_text_contents()
    assert sorted(tops) == sorted(f"{name}{places}" for name, places in details["boc"].items())

    panel.get_by_text("Shopping plaza").click()
    parts = details["functions"]["shopping_plaza"]["functions"]
    holding = panel.locator(".function[open] .check[data-state=holds]")
    expect(holding).to_have_count(sum(part["state"] == "holds" for part in parts))
    panel.get_by_text(parts[0]["title"]).first.click()
    expect(panel.get_by_text(parts[0]["evidence"][0]).first).to_be_visible()

    panel.get_by_label("Similar areas").get_by_role("button").first.click()
    expect(panel.locator("#facts")).to_contain_text(details["similar"][0]["cell_id"])


def test_the_review_list_and_the_cell_tell_one_story(live, visit):
    doubt = live.listed("/v1/review")[0]["properties"]
    page = visit(live.url).page
    page.get_by_role("radio", name="Labels in doubt").check()
    story = f"Labelled {doubt['official']}, looks {doubt['predicted']}"
    sure = f"{doubt['confidence']:.0%}"
    row = page.locator("#list button").first
    expect(row).to_contain_text(re.compile(f"{story}.*{sure}"))
    row.click()
    expect(page.locator("#title")).to_have_text(story)
    opinions = [doubt["official"], f"{doubt['predicted']} {sure}"]
    expect(page.locator(".opinions b")).to_have_text(opinions)
    reasons = page.get_by_label("Reasons for the doubt")
    expect(reasons).to_contain_text(f"have the label {doubt['predicted']}")
    expect(page.get_by_label("Why", exact=True)).to_have_count(0)


def test_posted_places_pulse_recolour_the_cell_and_reach_its_panel_as_text(live, visit):
    cell, (lon, lat) = live.first_cell("places", score="places", min=1)
    tab = visit(live.over((lon, lat), f"&layer=places&cell={cell['cell_id']}"))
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

    here = {"lon": lon, "lat": lat, "category": f"Shop > {MARKUP} > {'Long' * 25}"}
    live.post("/v1/places", [{"id": f"new-{n}", **here} for n in range(40)])

    expect(page.locator("#facts")).to_contain_text(f"{cell['places'] + 40} places")
    assert cell["cell_id"] in page.evaluate("window.pulsed")
    eventually(lambda: sum(tab.middle_colour()) < sum(pale) - 150, 30)
    # What the reader had opened, and where the focus was, have survived the updates.
    expect(page.locator(".function[open] > summary")).to_be_focused()
    expect(page.locator(".tree")).to_contain_text(MARKUP)
    expect(page.locator("#panel img")).to_have_count(0)
    expect(page.locator(".tree").get_by_text("Long" * 25)).to_be_visible()
    assert tab.overflowing("#details, .tree span") == []
    live.post("/v1/places", [{"id": f"new-{n}", "closed": True} for n in range(40)])
    live.settled()
