"""What the page's routes serve, and the colours they give."""

from itertools import combinations

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from landpulse_api.routes.page import page_routes
from landpulse_shared.errors import InputError
from landpulse_shared.land_uses import CLASSES
from landpulse_shared.results.palette import land_use_colours
from landpulse_shared.settings import Settings

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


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


@pytest.mark.parametrize("vision", VISIONS)
def test_the_usual_classes_stay_apart_for_every_eye(vision):
    def lab(colour):
        linear = ((np.array(list(bytes.fromhex(colour[1:]))) / 255 + 0.055) / 1.055) ** 2.4
        x, y, z = np.cbrt(TO_XYZ @ (VISIONS[vision] @ linear).clip(0, 1))
        return np.array([116 * y, 500 * (x - y), 200 * (y - z)])

    colours = map(lab, land_use_colours([*CLASSES, "Mixed", "Other"]).values())
    closest = min(np.linalg.norm(one - other) for one, other in combinations(colours, 2))
    assert closest > (28 if vision == "usual" else 15)
