"""A real Chromium with software WebGL, and pages that remember what went wrong in them."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.needs import need

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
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
        yield playwright.chromium.launch(executable_path=path, args=flags)


class Visit:
    """One tab on the map page, with its console errors and all its requests."""

    def __init__(self, browser, url, **device):
        self.context = browser.new_context(**(DESKTOP | device))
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

    def outside(self):
        asked = (request.url for request in self.requests if request.url.startswith("http"))
        return [url for url in asked if urlsplit(url).netloc != self.host]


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
        made.context.close()
    assert [(made.errors, made.outside()) for made in visits] == [([], [])] * len(visits)
