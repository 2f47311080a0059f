"""The map page when the map is empty, protected, cut off or on a basemap."""

import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.running import Running

TOKEN = "a-token-for-reading-and-writing"
LON, LAT = 151.2093, -33.8688
STYLES = {
    "/style": b'{"version": 8, "center": [0, 0], "zoom": 2, "sources": {}, "layers": []}',
    "/broken": b'{"version": 8, "sources": {}, "layers": [{"id": "a", "type": "fill"}]}',
}


def cafes(numbers):
    return [{"id": str(n), "lon": LON, "lat": LAT, "category": "Food > Cafe"} for n in numbers]


@pytest.fixture
def basemap():
    """A tile server's URL, and the headers of the requests it has had."""
    tile, heard = io.BytesIO(), []
    Image.new("RGB", (256, 256), "grey").save(tile, "PNG")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            self.send_response(200)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(STYLES.get(self.path, tile.getvalue()))

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", heard
        server.shutdown()


def test_an_empty_map_goes_to_its_first_data_and_outlives_a_restart(visit, tmp_path):
    with Running("up", "--data-dir", tmp_path, "--freeze-models") as live:
        tab = visit(live.url)
        page = tab.page
        expect(page.locator("#welcome")).to_contain_text(f"--url {live.url}")

        live.post("/v1/places", cafes(range(3)))
        expect(page.locator("#welcome")).to_be_hidden()
        expect(page.locator("#answer")).to_contain_text("There is no land-use model")
        page.wait_for_url("**/#view=15/-33.8*/151.2*/*")
        expect(page.locator("#legend h2")).to_have_text("Places")
        tab.drawn("places")
        tab.click_middle()
        expect(page.locator("#facts")).to_contain_text("3 places")
        assert tab.errors == []

        live.stop()
        expect(page.locator("#link")).to_have_text("Disconnected")
        expect(page.locator("#notices")).to_contain_text("not answering")
        live.start().listening().post("/v1/places", cafes(range(3, 7)))
        expect(page.locator("#facts")).to_contain_text("7 places")
        expect(page.locator("#link")).to_have_text("Live")
        assert int(tab.asked("/v1/changes")[-1].headers["last-event-id"]) > 0
        tab.close(excusing="net::ERR_")


def test_a_cells_panel_follows_its_sources_and_shows_their_names_as_text(visit, tmp_path):
    named = [
        one | {"name": name} for one, name in zip(cafes("ab"), ("Oriel", "Tamsk"), strict=True)
    ]
    with Running("up", "--data-dir", tmp_path, "--freeze-models") as live:
        live.post("/v1/places", named)
        live.post("/v1/places?source=<i>guide", named[:1])
        live.settled()
        tab = visit(f"{live.url}/#cell={live.cell_at(LON, LAT)['cell_id']}")
        lines = tab.page.get_by_role("region", name="Sources").locator("p")
        matched = ", 1 also in another source and counted once"
        for line in (f"Your own: 2 places{matched}", f"<i>guide: 1 place{matched}"):
            expect(lines.filter(has_text=line)).to_have_count(1)

        live.post("/v1/places?source=<i>guide", [{"id": "a", "closed": True}])
        expect(lines).to_have_text(["Your own: 2 places"])
        tab.close()


def test_a_protected_map_asks_for_its_token_and_keeps_it_from_the_basemap(visit, basemap, tmp_path):
    tiles, heard = basemap
    env = {"LANDPULSE_TOKEN": TOKEN, "LANDPULSE_READ_TOKEN": TOKEN}
    env["LANDPULSE_BASEMAP"] = tiles + "/{z}/{x}/{y}.png"
    with Running("up", "--data-dir", tmp_path, "--freeze-models", env=env) as live:
        live.post("/v1/places", cafes(range(3)))
        live.settled()
        tab = visit(live.url)
        page = tab.page
        for attempt in ("wrong", TOKEN):
            page.get_by_label("read token").fill(attempt)
            page.keyboard.press("Enter")
            if attempt != TOKEN:
                expect(page.get_by_text("That token was refused")).to_be_visible()
        tab.drawn("places")
        expect(page.locator("#link")).to_have_text("Live")
        assert TOKEN not in page.url
        assert heard
        assert not any("Authorization" in headers for headers in heard)

        status = live.status()
        page.route("**/v1/status", lambda route: route.fulfill(json=status))
        for path in STYLES:
            status["basemap"] = tiles + path
            page.reload()
            tab.drawn("places")
            warning = page.get_by_text("The basemap could not be loaded")
            expect(warning).to_have_count(int(path == "/broken"))
        tab.close(excusing="401|layers", admitting=tiles)
