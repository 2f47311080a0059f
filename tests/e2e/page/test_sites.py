"""The reader's own sites, and downloads."""

import csv
import io
import json

import pytest
import shapely
from PIL import Image
from playwright.sync_api import expect

from landpulse_shared.results.palette import land_use_colours

SITES = "Name;lat;lon\n=Station <b>;60,1705;24,9415\nPark;60,1675;24,9480\nFar;60,4;25,3\n"


def drop(page, name, text):
    files = page.evaluate_handle(
        """([name, text]) => {
            const dragged = new DataTransfer();
            dragged.items.add(new File([text], name));
            return dragged;
        }""",
        [name, text],
    )
    page.dispatch_event("#map", "drop", {"dataTransfer": files})


def download(page, what, form):
    page.get_by_role("button", name="Download").click()
    with page.expect_download() as saving:
        page.get_by_role("group", name=what).get_by_role("button", name=form).click()
    return saving.value.path().read_bytes()


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def row(page, title):
    header = page.get_by_role("rowheader", name=title, exact=True)
    return page.get_by_role("row").filter(has=header).locator("td")


def test_a_dropped_file_is_compared_ranked_walked_and_downloaded(live, visit):
    points = [(24.9415, 60.1705), (24.948, 60.1675)]
    features = [{"geometry": {"type": "Point", "coordinates": point}} for point in points]

    def places(query=""):
        found = live.post(f"/v1/summarize{query}", {"features": features})["features"]
        return [*(f"{one['properties']['places']:,}" for one in found), "–"]

    tab = visit(live.url)
    page = tab.page
    tab.drawn("land_use")
    drop(page, "notes.txt", "staff,rent\n12,900\n")
    expect(page.locator("#notices")).to_contain_text("No sites were added from notes.txt")
    drop(page, "sites.csv", SITES)
    expect(page.locator("thead th")).to_have_text(["1=Station <b>", "2Park", "3Far"])
    expect(row(page, "Places")).to_have_text(places())
    page.get_by_label("A site stands for").select_option(label="a 5-minute walk")
    expect(row(page, "Places")).to_have_text(walked := places("?walk=5min"))
    page.get_by_label("Rank by").select_option(label="Places")
    expect(row(page, "Rank")).to_have_text(["1", "2", "–"])
    best = max(walked[:2], key=lambda text: int(text.replace(",", "")))
    expect(row(page, "Places").first).to_have_text(best)

    saved = table(download(page, "Your sites", "CSV"))
    assert [site["name"] for site in saved] == ["'=Station <b>", "Park", "Far"]
    assert saved[2]["places"] == ""
    assert b"Station &lt;b&gt;" in download(page, "A report on them", "HTML")
    page.reload()
    expect(page.locator("#list li")).to_have_count(3)
    tab.close(excusing="400")


def test_a_site_is_placed_and_an_area_drawn(live, visit):
    tab = visit(live.over(live.first_cell("-places")[1], "&layer=sites"))
    page, (x, y) = tab.page, tab.middle()
    tab.drawn("sites")
    page.get_by_role("button", name="Add a site").click()
    tab.click_middle()
    page.get_by_role("button", name="Draw an area").click()
    for across, down in [(-100, -100), (100, -100), (100, 100), (-100, 100), (-100, -100)]:
        page.mouse.click(x + across, y + down)
    expect(page.locator("#list b")).to_have_text(["Site 1", "Area 2"])
    page.get_by_role("button", name="Compare side by side").click()
    # 200 pixels are 119 m here.
    expect(row(page, "Area")).to_have_text(["78.5 ha", "1.4 ha"])
    page.get_by_role("button", name="Remove Site 1").click()
    expect(page.locator("thead th")).to_have_text(["1Area 2"])


def test_what_is_on_the_screen_is_downloaded(live, visit):
    cell, centre = live.first_cell("-places")
    tab = visit(live.over(centre, "&layer=review", zoom=17))
    page = tab.page
    tab.drawn("review")
    listed = [one["id"] for one in live.listed("/v1/review", limit=10_000)]
    assert [one["cell_id"] for one in table(download(page, "The whole list", "CSV"))] == listed

    seen = json.loads(download(page, "Cells in view", "GeoJSON"))
    assert cell["cell_id"] in [one["id"] for one in seen["features"]]
    assert len(seen["features"]) < live.status()["cells"] / 4
    assert shapely.from_geojson(json.dumps(seen)).centroid.x == pytest.approx(centre[0], abs=0.001)
    assert "OpenStreetMap" in seen["attribution"][0]

    page.get_by_role("radio", name="Land use").check()
    tab.drawn("land_use")
    picture = Image.open(io.BytesIO(download(page, "This picture", "PNG"))).convert("RGB")
    height = round(page.locator("#map").bounding_box()["height"])
    colours = {
        n: tuple(bytes.fromhex(c[1:]))
        for n, c in land_use_colours(live.status()["classes"]).items()
    }
    drawn, key = (
        {colour for _, colour in picture.crop((0, top, picture.width, bottom)).getcolors(1 << 20)}
        for top, bottom in [(0, height), (height, picture.height)]
    )
    assert colours[cell["land_use"]] in drawn and set(colours.values()) <= key
