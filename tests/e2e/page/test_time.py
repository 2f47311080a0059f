"""When is it alive, what is unusual, and what has changed."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.crowds import FRIDAY_NIGHT, PLACES, crowd
from tests.running import eventually

GREY = (223, 223, 218)


def middle_of(street, place):
    cell = street.cell_at(place["lon"], place["lat"])["cell_id"]
    return street.http.get(f"/v1/cells/{cell}/details").json()["centre"]


def test_the_scrubber_moves_the_map_the_list_and_the_link_through_the_week(street, visit):
    tab = visit(street.over(middle_of(street, PLACES[3]), "&layer=hour", zoom=15))
    page, slider = tab.page, tab.page.get_by_role("slider", name="Hour of the week")
    hours = street.http.get("/v1/week").json()["hours"]
    expect(slider).to_have_value(str(hours.index(max(hours))))

    slider.fill("3")
    expect(page.locator("#list")).to_have_text(re.compile("No cell .* on Monday 03:00"))
    eventually(lambda: tab.middle_colour() == GREY, 30)
    slider.fill("117")
    slider.press("ArrowRight")
    expect(page.locator("#legend h2")).to_have_text("Check-ins on Friday 22:00")
    expect(page.locator("#list .figure")).to_have_text(["6"])  # half of the crowd
    tab.drawn("hour")
    eventually(lambda: tab.middle_colour() != GREY, 30)
    expect(page).to_have_url(re.compile("hour=118"))

    page.get_by_role("button", name="Play the week").click()
    expect(page.locator(".scrubber b")).to_contain_text("Saturday")
    page.get_by_role("radio", name="Rhythm").check()
    tab.drawn("rhythm")
    eventually(lambda: tab.middle_colour() == (0x34, 0x68, 0xCE), 30)  # office hours


def test_unusual_activity_is_listed_drawn_and_followed(street, visit):
    tab = visit(street.over(middle_of(street, PLACES[3]), "&layer=unusual", zoom=15))
    page = tab.page
    expect(page.locator("#list h2")).to_have_text("1 event, the latest first")
    expect(page.locator("#list li")).to_contain_text(re.compile("21 Mar 2025, 22:00.*12 people"))
    eventually(lambda: tab.middle_colour()[0] > tab.middle_colour()[2] + 100, 30)
    tab.click_middle()
    expect(page.locator("#title")).to_have_text("Surge")
    expect(page.get_by_label("Where they went")).to_contain_text("Bar")
    expect(page).to_have_url(re.compile("event=up-"))

    street.post("/v1/checkins", crowd(12, FRIDAY_NIGHT - 86_400))
    expect(page.locator("#list li")).to_have_count(2)
    page.get_by_role("radio", name="Drops").check()
    expect(page.locator("#list")).to_contain_text("Nothing unusual")


def test_changes_since_a_date_name_what_opened(street, visit):
    now = datetime.now(UTC)
    opened = {"id": "new", "name": "<i>Oriel", "time": (now - timedelta(10)).isoformat()}
    street.post("/v1/places", [PLACES[18] | opened | {"category": "Food > Bakery"}])
    street.settled()
    page = visit(street.url).page
    page.get_by_role("tab", name="What has changed?").click()
    page.locator("#list button", has_text="1 opened").click()
    expect(page.get_by_role("region", name="What has changed")).to_contain_text("<i>Oriel (Bakery)")

    later = (now - timedelta(5)).date()
    page.get_by_label("Changes since").fill(str(later))
    expect(page.locator("#list")).to_contain_text(f"No cell has changed since {later.day} ")
    expect(page).to_have_url(re.compile(f"since={later}"))


def test_a_map_with_no_check_ins_says_what_time_needs(live, visit):
    page = visit(live.url).page
    for question in ("When is it alive?", "What is unusual?"):
        page.get_by_role("tab", name=question).click()
        expect(page.locator("#answer")).to_contain_text("the map has none yet")
