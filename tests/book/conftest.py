"""Headless Chromium, which can reach only the built book or the folder that it is given."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tools import browser

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 844}}
MATHS_DONE = "() => window.MathJax?.startup?.promise"
PATIENCE = 30_000  # milliseconds: these tests do not measure speed
expect.set_options(timeout=PATIENCE)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address(site, pack):  # Playwright's event loop would stop papermill, so these come first
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def visit(address):
    """Opens a page. A request to anywhere else is stopped, and fails the test, as errors do."""

    @contextmanager
    def opened(name, screen="desktop", base=address):
        faults = []

        def stop(route):
            faults.append(route.request.url)
            route.abort()

        with chromium.new_context(viewport=SCREENS[screen]) as context:
            context.set_default_timeout(PATIENCE)
            context.route(lambda url: not url.startswith(base), stop)
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("response", lambda got: got.status < 400 or faults.append(got.url))
            page.goto(base + name)
            page.evaluate(MATHS_DONE)
            yield page
        assert faults == []

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser.find())
        yield opened
