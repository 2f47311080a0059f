"""What the page's routes serve, and the colours they give."""

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from landpulse_api.routes.page import page_routes
from landpulse_shared.errors import InputError
from landpulse_shared.results.palette import land_use_colours
from landpulse_shared.settings import Settings


def client(**settings):
    app = FastAPI()
    app.include_router(page_routes(Settings(**settings)))
    return TestClient(app)


def test_the_policy_names_no_other_host_but_the_basemap():
    assert "http" not in client().get("/").headers["content-security-policy"]
    page = client(basemap="https://{s}.tiles.example.org/{z}/{x}/{y}.png?key=1").get("/")
    admitted = "connect-src 'self' https://tiles.example.org https://*.tiles.example.org;"
    assert admitted in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    "basemap", ["tiles.example.org/{z}", "https://a; script-src *", "file:///"]
)
def test_a_basemap_that_is_no_web_address_is_refused(basemap):
    with pytest.raises(InputError, match="basemap must be a URL"):
        client(basemap=basemap)


def test_only_the_pages_own_files_are_served_and_are_revalidated():
    served = client()
    tag = served.get("/static/maplibre-gl.js").raise_for_status().headers["etag"]
    assert served.get("/static/maplibre-gl.js", headers={"If-None-Match": tag}).status_code == 304
    for path in ("%2e%2e/page.py", "pywidget.js", "map", "%00"):
        assert served.get(f"/static/{path}").status_code == 404


def test_a_known_class_keeps_its_colour_and_no_two_share_one():
    (yellow,) = land_use_colours(["Residential"]).values()
    names = ["RESIDENTIAL", "Park", "Open Space", *(f"Zone {n}" for n in range(200))]
    colours = land_use_colours(names)
    assert colours["RESIDENTIAL"] == yellow
    assert len(set(colours.values())) == len(names)
    assert land_use_colours(reversed(names)) == colours
