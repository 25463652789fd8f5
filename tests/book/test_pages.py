"""Execute each chapter once, and build the book from those outputs."""

import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest

from fairssl.experiments.plan import resolve
from fairssl.experiments.recipes import read_recipe
from tools import book

pytestmark = pytest.mark.slow
PAGES = [book.ROOT / "README.md", *sorted((book.ROOT / "book").glob("*.md"))]


@pytest.mark.parametrize("chapter", book.CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_runs_without_warnings_and_explains_its_figures(execute, chapter):
    cells = nbformat.read(execute(chapter), as_version=4).cells
    figures = 0
    for position, cell in enumerate(cells):
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":  # the book drops these, so nothing may hide there
                assert not re.sub(r"Training \d+ models.*", "", output.text).strip()
            if "image/png" in output.get("data", {}):
                figures += 1
                assert len(cell.metadata.mystnb.image.alt) > 40
                following = cells[position + 1]
                assert following.cell_type == "markdown" and following.source[0] not in "#<"
    assert figures


class Page(HTMLParser):
    """The images, anchors and local addresses of a built page."""

    def __init__(self, path):
        super().__init__()
        self.descriptions, self.addresses, self.anchors = [], [], {""}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "img":
            self.descriptions.append(attributes.get("alt", ""))
        self.anchors.add(attributes.get("id"))
        address = urlsplit(attributes.get("href") or attributes.get("src") or "")
        if not address.scheme:
            self.addresses.append(address)


def test_the_book_builds_with_its_figures_and_links(site):
    assert (site / "index.html").exists()
    paths = [*site.glob("book/*.html"), *site.glob("notebooks/*.html")]
    pages = {path: Page(path) for path in paths}
    for path, page in pages.items():
        for address in page.addresses:
            target = (path.parent / address.path).resolve() if address.path else path
            assert target.exists(), (path, address)
            assert target not in pages or address.fragment in pages[target].anchors, (path, address)
    for name in ["book/welcome", *(f"notebooks/{chapter.stem}" for chapter in book.CHAPTERS)]:
        descriptions = pages[site / f"{name}.html"].descriptions
        assert descriptions and all(" " in text for text in descriptions)  # not a file's name


def examples(language):
    return [
        pytest.param(code, id=page.stem)
        for page in PAGES
        for code in re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]


@pytest.mark.parametrize("code", examples("python"))
def test_a_page_s_python_runs(code):
    names = {}
    exec(code, names)
    assert len(names["table"]) > 0


@pytest.mark.parametrize("code", examples("toml"))
def test_a_page_s_recipe_is_valid(code):
    Path("example.toml").write_text(code)
    assert resolve(read_recipe("example.toml"), "digits")
