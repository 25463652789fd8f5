"""The published book and the slides, in headless Chromium."""

import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tools import book, browser

pytestmark = pytest.mark.slow
CHAPTERS = [f"notebooks/{chapter.stem}.html" for chapter in book.CHAPTERS]
PAGES = CHAPTERS + [f"book/{page.stem}.html" for page in sorted(book.ROOT.glob("book/*.md"))]
SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 740}}
SLIDERS = {2: "Training step", 3: "Threshold", 7: "Labels", 12: "Tolerance"}  # by chapter, from 0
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


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_light_has_its_maths_and_fits_the_screen(visit, name):
    with visit(name) as page:
        assert page.locator(".math").count() == page.locator(".math > mjx-container").count()
        assert page.locator("mjx-merror, mjx-mtext[style*=red]").count() == 0
        prose = " ".join(page.locator("article p").all_inner_texts())
        assert not re.findall(r".{,20}\$(?!\d+,000)", prose)  # TeX that was left as text
        page.evaluate("document.fonts.ready")
        sizes = page.evaluate("performance.getEntries().map(each => each.decodedBodySize || 0)")
        assert 1e5 < sum(sizes) < 3e6  # with scripts and fonts, and before compression
        for screen in SCREENS.values():
            page.set_viewport_size(screen)
            page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize(("chapter", "label"), SLIDERS.items())
def test_a_slider_changes_its_figure_with_no_kernel(visit, screen, chapter, label):
    with visit(CHAPTERS[chapter], screen) as page:
        control = page.get_by_role("slider", name=label)
        seen = []
        for key in ("Home", "End"):
            control.press(key)
            shown = page.locator(".fairssl-slider img:visible")  # exactly one, or this raises
            value = page.locator(".fairssl-slider output").inner_text()
            assert value == shown.get_attribute("data-value")
            seen.append([value, shown.get_attribute("src"), shown.get_attribute("alt")])
        assert all(first != last for first, last in zip(*seen, strict=True))


@pytest.mark.parametrize("screen", SCREENS)
def test_the_menu_opens_closes_and_leads_to_a_chapter(visit, screen):
    with visit("book/welcome.html", screen) as page:
        button = page.locator(".bd-header-article .primary-toggle")
        link = page.locator(".bd-sidebar-primary").get_by_role("link", name="MixMatch")
        if screen == "desktop":  # where it starts open, and a teacher may want it away
            button.click()
        expect(link).not_to_be_in_viewport()
        button.click()
        expect(link).to_be_in_viewport()
        link.click()
        page.wait_for_url("**/03-mixmatch.html")


def test_search_works_offline(visit):
    with visit("search.html?q=sharpening") as page:
        expect(page.locator("#search-results a[href*='03-mixmatch']").first).to_be_visible()


def test_figures_keep_a_light_ground_in_the_dark_theme(visit):
    with visit(CHAPTERS[2]) as page:
        page.emulate_media(color_scheme="dark")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        light = re.compile(r"rgb\(2\d\d, 2\d\d, 2\d\d\)")
        expect(page.locator(".cell_output img").first).to_have_css("background-color", light)


@pytest.mark.parametrize("chapter", book.CHAPTERS, ids=lambda path: path.stem)
def test_slides_open_from_a_folder_and_each_fits(visit, pack, chapter):
    crowded = """() => Reveal.getSlides().filter((slide, at) => {
        Reveal.slide(at);
        return slide.scrollHeight > HEIGHT || slide.scrollWidth > WIDTH;
    }).map(slide => slide.querySelector("h2").textContent)"""
    with visit(f"{chapter.stem}.html", base=f"{(pack / 'slides').as_uri()}/") as page:
        page.keyboard.press("ArrowRight")
        expect(page.locator("section.present h2")).to_be_visible()
        assert page.locator(".content .math:not(:has(mjx-container)), mjx-merror").count() == 0
        assert page.evaluate(crowded) == []
