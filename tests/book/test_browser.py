"""The published book, in headless Chromium."""

import io
import re
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.book.conftest import SCREENS
from tools import book

pytestmark = pytest.mark.slow
CHAPTERS = [f"notebooks/{chapter.stem}.html" for chapter in book.CHAPTERS]
PAGES = CHAPTERS + [f"book/{page.stem}.html" for page in sorted(book.ROOT.glob("book/*.md"))]
PAPER = {"width": 700, "height": 1000}  # A4, less its margins
LAYOUT = Path(__file__).with_name("layout.js").read_text("utf-8")

# Formulas in which a fraction comes within ten pixels of one in the row below.
TOUCHING = """() => [...document.querySelectorAll("mjx-mtable")].filter((table) => {
    if (table.querySelector("mjx-mtable")) return false;  // Sphinx puts one around each formula
    const rows = [...table.querySelectorAll("mjx-mtr")].map((row) =>
        [...row.querySelectorAll("mjx-mfrac")].map((each) => each.getBoundingClientRect()));
    return rows.slice(1).some((row, at) => row.some((low) => rows[at].some((high) =>
        low.height && low.top - high.bottom < 10
        && low.left < high.right && high.left < low.right)));
}).map((table) => table.closest("section").id)"""


def check_content(page):
    assert page.locator(".math").count() == page.locator(".math > mjx-container").count()
    assert page.locator("mjx-merror, mjx-mtext[style*=red]").count() == 0
    prose = " ".join(page.locator("article p").all_inner_texts())
    assert not re.findall(r".{,20}\$(?!\d+,000)", prose)  # TeX that was left as text
    shown = " ".join(page.locator(".cell_output").all_inner_texts())
    assert not re.findall(r"\b(?:nan|NaN|inf|Not yet|dtype|\w+_low)\b", shown)
    folds = page.locator("article summary").evaluate_all(
        "all => all.map((each) => each.ariaLabel ?? each.textContent)"
    )
    assert len(set(folds)) == len(folds)
    assert page.evaluate(TOUCHING) == []
    sizes = page.evaluate("performance.getEntries().map(each => each.decodedBodySize || 0)")
    assert 1e5 < sum(sizes) < 3e6  # with scripts and fonts, and before compression


def check_first_screen(page, screen):
    """A chapter shows its finding and its picture, and the welcome page its paths."""
    height = SCREENS[screen]["height"]
    if "notebooks" in page.url:
        picture = page.locator("article figure > :first-child").first.bounding_box()
        assert picture["y"] + min(picture["height"], 400) < height
    elif "welcome" in page.url:
        paths = page.locator("article table").first.bounding_box()
        assert paths["y"] + paths["height"] < height


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_light_and_whole_on_every_screen_and_on_paper(visit, name):
    with visit(name) as page:
        page.evaluate("document.fonts.ready")
        for screen, size in SCREENS.items():
            resize(page, size)
            check_first_screen(page, screen)

        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator("article section > details:not([open])").count() == 0
        check_content(page)
        for medium, size in [("screen", each) for each in SCREENS.values()] + [("print", PAPER)]:
            page.emulate_media(media=medium)
            resize(page, size)
            limits = {"codeMayScroll": size == SCREENS["phone"], "smallestLabel": 9}
            assert page.evaluate(LAYOUT, limits) == [], (medium, size)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        page.emulate_media(media="screen")
        resize(page, {"width": 360, "height": 740})  # a narrower phone must not scroll sideways
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def resize(page, size):
    page.set_viewport_size(size)
    page.evaluate("dispatchEvent(new Event('resize'))")  # so as not to wait for the browser's own


@pytest.mark.parametrize("chapter", [2, 13, 14])
def test_an_explorable_answers_in_the_built_page(visit, chapter):
    with visit(CHAPTERS[chapter], "phone") as page:
        explorable = page.locator(".fairssl-explorable")
        before = explorable.inner_text()
        explorable.get_by_role("slider").first.press("Home")
        assert explorable.inner_text() != before


@pytest.mark.parametrize("screen", SCREENS)
def test_the_map_opens_a_tile_in_the_built_page(visit, screen):
    with visit(CHAPTERS[8], screen) as page:
        page.get_by_role("radio", name="Biographies · 50 even labels · UDA").click()
        page.keyboard.press("ArrowRight")  # which the theme would take for the next chapter
        expect(page.locator(".fx-panel")).to_contain_text("100 even labels")
        assert page.url.endswith(CHAPTERS[8]) and page.locator(".fx-arrow").count() == 10


@pytest.mark.parametrize("screen", SCREENS)
def test_a_slider_changes_its_figure_with_no_kernel(visit, screen):
    with visit(CHAPTERS[3], screen) as page:
        control = page.get_by_role("slider", name="Training step")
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


def found_by(page):
    expect(page.locator("#search-results")).to_contain_text("Search finished")
    links = page.locator("#search-results li > a")
    return links.evaluate_all("links => links.map(each => each.getAttribute('href'))")


@pytest.mark.parametrize(
    ("query", "anchor", "chapter"),
    [
        ("equalized odds", "equalized-odds", 12),
        ("Equalised odds", "equalized-odds", 12),
        ("confirmation bias", "confirmation-bias", 2),
        ("pseudo labels", "pseudo-label", 2),
        ("sharpening", "sharpening", 3),
    ],
)
def test_a_search_gives_a_term_s_definition_then_its_chapter_and_prose(
    visit, query, anchor, chapter
):
    with visit(f"search.html?q={query}") as page:
        found = found_by(page)
        assert found[:2] == [f"book/glossary.html#{anchor}", CHAPTERS[chapter]]
        assert len(set(found)) == len(found) > 3
        page.wait_for_load_state("networkidle")
        snippets = page.locator("#search-results .context").all_inner_texts()
        assert len(snippets) > 3 and query.split()[-1][:4] in snippets[1].lower()
        assert not re.findall(r"\\|\.ipynb|\.pdf|Show the code|Contents", " ".join(snippets))


@pytest.mark.parametrize("screen", SCREENS)
def test_the_magnifier_leaves_the_first_letter_clear(visit, screen):
    clear = """form => {
        const [icon, input] = form.children, box = (each) => each.getBoundingClientRect();
        return box(icon).right <= box(input).left + parseFloat(getComputedStyle(input).paddingLeft);
    }"""
    with visit("search.html?q=bias", screen) as page:
        assert page.locator("form.bd-search:visible").evaluate(clear)
    with visit("book/welcome.html", screen) as page:
        page.keyboard.press("Control+k")
        assert page.locator("form.bd-search:visible").evaluate(clear)


def test_the_drawer_closes_when_a_section_is_chosen(visit):
    with visit(CHAPTERS[7], "phone") as page:
        page.locator(".secondary-toggle").click()
        link = page.locator(".bd-sidebar-secondary").get_by_role("link", name="Exercises")
        link.click()
        expect(link).not_to_be_in_viewport()
        expect(page.locator("#exercises > h2")).to_be_in_viewport()


def test_a_keyboard_shows_where_it_is_and_passes_the_formulas(visit):
    with visit(CHAPTERS[5]) as page:
        page.locator(".bd-header-article .primary-toggle").focus()
        stops = []
        while not stops or not stops[-1].startswith("Solution"):
            page.keyboard.press("Tab")
            here = page.locator(":focus")
            assert here.evaluate("each => getComputedStyle(each).outlineStyle") != "none", stops
            assert here.evaluate("each => each.tagName") != "MJX-CONTAINER"
            stops.append(here.get_attribute("aria-label") or here.inner_text())
        assert "Download this page" in stops and len(stops) < 80


def test_a_page_is_printed_dark_on_white_from_the_dark_theme(visit):
    with visit(CHAPTERS[3]) as page:
        page.emulate_media(color_scheme="dark")
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        ink = "getComputedStyle(document.querySelector('article p')).color"
        page.evaluate(f"addEventListener('beforeprint', () => (window.ink = {ink}))")
        page.pdf(page_ranges="1")
        assert max(map(int, re.findall(r"\d+", page.evaluate("window.ink")))) < 80
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_search_for_colab_skips_the_set_up_cells(visit):
    with visit("search.html?q=Colab") as page:
        found = found_by(page)
        assert any("long-runs" in each for each in found)
        assert sum(each.startswith("notebooks/") for each in found) <= 1


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_figure_s_ground_is_the_page_s(visit, theme):
    with visit(CHAPTERS[3]) as page:
        page.emulate_media(color_scheme=theme)
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        box = page.locator("article figure img").first.bounding_box()
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        inside, outside = (picture.getpixel((box["x"] + x, box["y"] + 3)) for x in (3, -3))
        assert inside == outside and (max(inside) < 60) == (theme == "dark")
