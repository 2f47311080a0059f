"""A real Chromium with software WebGL, and pages that remember what went wrong in them.

A test module gets the `visit` fixture with `pytest_plugins = ["tests.browser"]`.
"""

import io
import re
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.needs import need

DESKTOP = {"viewport": {"width": 1240, "height": 640}}
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}
PATIENCE = 60_000  # milliseconds


@contextmanager
def chromium():
    path = need(shutil.which("chromium") or shutil.which("chromium-browser"), "no chromium on PATH")
    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    # Nothing but loopback resolves, so that a stray request is recorded and goes nowhere.
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=flags)
        yield launched
        launched.close()


class Visit:
    """One tab on the map page, with its console errors and all its requests."""

    def __init__(self, browser, url, phone=False, **device):
        self.context = browser.new_context(**(PHONE if phone else DESKTOP) | device)
        self.context.set_default_timeout(PATIENCE)
        self.errors, self.requests, self.host = [], [], urlsplit(url).netloc
        self.context.on("request", lambda request: self.requests.append(request))
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda said: said.type == "error" and self.errors.append(said.text))
        self.page.goto(url)

    def drawn(self, layer):
        """Wait until a layer's tiles are on the screen."""
        self.page.locator(f"#map[data-shows={layer}]").wait_for()

    def asked(self, part):
        return [request for request in self.requests if part in request.url]

    def outside(self):
        urls = (request.url for request in self.requests if request.url.startswith("http"))
        return [url for url in urls if urlsplit(url).netloc != self.host]

    def reopen(self, url):
        """Load the page afresh, which a change of its fragment alone would not."""
        self.page.goto("about:blank")
        self.page.goto(url)

    def middle(self):
        box = self.page.locator("#stage").bounding_box()
        return [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]

    def click_middle(self):
        self.page.mouse.click(*self.middle())

    def middle_colours(self):
        """The colours around the middle, the commonest first."""
        x, y = self.middle()
        picture = self.page.screenshot(clip={"x": x - 30, "y": y - 30, "width": 60, "height": 60})
        counts = Image.open(io.BytesIO(picture)).convert("RGB").getcolors(3600)
        return [colour for _, colour in sorted(counts, reverse=True)]

    def middle_colour(self):
        """The commonest, so that a street across the middle does not count."""
        return self.middle_colours()[0]

    def ink(self):
        """How many of the map's pixels have the colour of an outline."""
        box = self.page.locator("#stage").bounding_box()
        picture = self.page.screenshot(clip=box)
        pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))
        return int((pixels == (0x1A, 0x21, 0x30)).all(axis=2).sum())

    def overflowing(self, selector):
        """The text of those elements that are too narrow for it."""
        narrow = (
            "(all) => all.filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.innerText)"
        )
        return self.page.locator(selector).evaluate_all(narrow)

    def close(self, excusing=None, admitting=None):
        """Fails on any console error or outside request but those that the test expects."""
        self.context.close()
        errors, outside = self.errors, self.outside()
        self.errors, self.requests = [], []
        assert all(excusing and re.search(excusing, error) for error in errors), errors
        assert [url for url in outside if not (admitting and admitting in url)] == []


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens pages. None may log an error or ask another host, unless its test accounts for it."""
    visits = []

    def opened(url, **device):
        visits.append(Visit(browser, url, **device))
        return visits[-1]

    yield opened
    for made in visits:
        made.close()
