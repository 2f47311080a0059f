"""The page never shows what is not so."""

import re
import time

from playwright.sync_api import expect

from landpulse_shared.settings import Settings
from landpulse_shared.store import Store
from tests.cluster import Cluster
from tests.crowds import PLACES
from tests.servers import RedisServer, broker

FAILED = "net::ERR_|503"


def test_a_panel_that_cannot_refresh_says_so_and_recovers(street, visit):
    place = PLACES[9]
    tab = visit(f"{street.url}/#cell={street.cell_at(place['lon'], place['lat'])['cell_id']}")
    page = tab.page
    expect(page.locator("#facts")).to_contain_text("1 place")
    page.route("**/details", lambda route: route.abort())
    street.post("/v1/places", [place | {"id": "second"}])
    warning = page.locator("#details").get_by_role("alert")
    expect(warning).to_have_text("This is out of date. Landpulse is not answering. Trying again.")
    expect(page.locator("#link")).to_have_text("Out of date")
    page.unroute("**/details")
    expect(page.locator("#facts")).to_contain_text("2 places")
    expect(warning).to_have_count(0)
    expect(page.locator("#link")).to_have_text("Live")
    tab.close(excusing=FAILED)


def test_a_layer_that_fails_leaves_no_old_colours_under_its_legend(live, visit):
    tab = visit(
        live.over(live.first_cell("-land_use_confidence", land_use="Commercial")[1], zoom=17)
    )
    page = tab.page
    tab.drawn("land_use")
    before = tab.middle_colour()
    page.route("**/v1/tiles/**", lambda route: route.fulfill(status=503))
    page.get_by_role("tab", name="Where is best?").click()
    expect(page.locator("#notices")).to_contain_text("This layer could not be loaded")
    expect(page.locator("#link")).to_have_text("Out of date")
    assert min(before) < 100 and min(tab.middle_colour()) > 200
    page.unroute("**/v1/tiles/**")
    tab.drawn("score")
    expect(page.locator("#notices")).to_be_empty()
    tab.close(excusing=FAILED)


def test_a_list_is_not_called_empty_while_it_loads_or_has_failed(live, visit):
    tab, held = visit(live.url), []
    page = tab.page
    page.route(re.compile("/v1/(review|regions)"), lambda route: held.append(route))
    page.get_by_role("radio", name="Labels in doubt").check()
    expect(page.locator("#list")).to_have_text("Loading…")
    with page.expect_request("**/v1/regions*"):
        page.get_by_role("tab", name="Where is best?").click()
    expect(page.locator("#list")).to_have_text("Loading…")
    held[-1].fulfill(status=503, json={"detail": "Redis has lost the map; run `landpulse rebuild`"})
    expect(page.locator("#list code")).to_have_text("landpulse rebuild")
    expect(page.locator("#list")).to_contain_text("This could not be loaded. Redis has lost")
    assert "`" not in page.locator("body").inner_text()
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#list h2")).to_contain_text("the best first")
    tab.close(excusing=FAILED)


def test_with_no_model_a_list_says_that_and_not_that_all_is_well(street, visit):
    page = visit(f"{street.url}/#layer=review").page
    expect(page.locator("#list")).to_contain_text("There is no land-use model")
    page.get_by_role("tab", name="Where is best?").click()
    expect(page.locator("#answer")).to_contain_text("There is no topic model")
    expect(page.locator("#list .empty")).not_to_contain_text("No area passes")
    assert "`" not in page.locator("body").inner_text()


def test_a_damaged_model_costs_only_its_section_and_new_streets_are_drawn(live, visit):
    cell, centre = live.first_cell("-places")
    tab, status = visit(live.over(centre)), live.status()
    page = tab.page
    tab.drawn("land_use")
    with page.expect_request("**/v1/streets/**"):
        changed = status | {"streets_version": "another"}
        page.route("**/v1/status", lambda route: route.fulfill(json=changed))

    details = live.http.get(f"/v1/cells/{cell['cell_id']}/details").json()
    details |= {"why": None, "functions": {}, "problems": ["The model is damaged."]}
    page.route("**/details", lambda route: route.fulfill(json=details))
    tab.click_middle()
    expect(page.locator("#panel")).to_contain_text("The model is damaged.")
    expect(page.get_by_label("Geo-Tree")).to_be_visible()


def test_the_manuals_default_request_for_cells_is_a_small_one(live, visit):
    page = visit(f"{live.url}/docs").page
    route = page.locator("#operations-cells-cells")
    route.locator("button").first.click()
    route.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/v1/cells?*") as reply:
        route.get_by_role("button", name="Execute").click()
    assert len(reply.value.json()["features"]) == 5
    body = route.locator(".live-responses-table pre").first
    expect(body).to_contain_text("numberMatched")
    assert body.locator("span").count() == 0  # highlighting is what froze the tab


def test_health_on_kafka_counts_rejections_by_reason_and_names_a_silent_service(visit, tmp_path):
    with (
        broker() as kafka,
        RedisServer(tmp_path) as redis,
        Cluster(kafka, redis.url, options=["--freeze-models"]) as cluster,
    ):
        cluster.ingest.post("/v1/places", PLACES)
        cluster.settled(places=len(PLACES))
        tab = visit(f"{cluster.api.url}/#layer=health")
        page, verdict = tab.page, tab.page.locator(".verdict")
        expect(verdict).to_have_text("Every event is on the map.")

        cluster.ingest.post("/v1/places", [one | {"lon": None} for one in PLACES[:3]])
        with cluster.producer() as send:
            send("raw-checkins", b'{"user_id": "ann", "place_id": "p1", "time": "SECRET"}')
        expect(verdict).to_have_text("4 records were rejected. All else is on the map.")
        reasons = page.get_by_role("region", name="Rejected, by reason")
        expect(reasons.locator("dd")).to_have_text(["3", "1"])
        expect(reasons.locator("dt")).to_have_text(
            ["Places: no lon.", re.compile("Check-ins: time")]
        )
        assert "SECRET" not in page.content()

        # A worker's silence is judged by its last heartbeat, so that is what is aged here.
        cluster.workers["fusion"][0].stop()
        store = Store(Settings(redis=redis.url, prefix=cluster.prefix))
        store.redis.hset(store.keys.heartbeats, "fusion", time.time() - 100)
        expect(verdict).to_contain_text("Not running: fusion.")

        # With the server out of reach, nothing but the clock can move this.
        page.route("**/v1/**", lambda route: route.abort())
        expect(verdict).to_contain_text("Not answering")
        age = page.locator("time").first
        page.clock.set_fixed_time(time.time() + 3 * 3600)
        expect(age).to_have_text("3h ago")
        tab.close(excusing=FAILED)
