"""Execute each chapter once, and build the book from those outputs."""

import re
from html.parser import HTMLParser
from pathlib import Path
from tempfile import gettempdir
from urllib.parse import urlsplit

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from fairssl.experiments.presets import resolve
from fairssl.experiments.recipes import read_recipe
from tests.examples import README, examples_in, table_from
from tools import book
from tools.repository import has_tag, of_type

pytestmark = pytest.mark.slow
PAGES = [README, *sorted((book.ROOT / "book").glob("*.md"))]


@pytest.mark.parametrize("chapter", book.CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_runs_without_warnings_and_describes_what_it_shows(execute, chapter):
    cells = nbformat.read(execute(chapter), as_version=4).cells
    pictures = []
    for position, cell in enumerate(cells):
        for output in cell.get("outputs", []):
            assert output.get("name") != "stderr", output.text
            data = output.get("data", {})
            page, drawn = data.get("text/html", ""), {"image/png", "image/svg+xml"} & set(data)
            shares = re.findall(r"<!-- (−?[\d.]+)% -->", data.get("image/svg+xml", ""))
            assert all(0 <= float(each.replace("−", "-")) <= 100 for each in shares), cell.source
            if drawn:
                assert len(cell.metadata.mystnb.image.alt) > 40
            if drawn or "fairssl-explorable" in page:
                pictures.append(position)
            elif "<table" in page and not re.search("fairssl-result|<iframe", page):
                assert "<caption>" in page, cell.source
    assert pictures == [at - 1 for at, cell in enumerate(cells) if has_tag(cell, "caption")]


@pytest.mark.parametrize("chapter", book.CHAPTERS, ids=lambda path: path.stem)
def test_a_downloaded_notebook_is_the_chapter_with_no_trace_of_the_build(site, chapter):
    text = (site / "_sources" / "notebooks" / chapter.name).read_text("utf-8")
    for trace in [
        re.escape(str(book.ROOT)),
        re.escape(gettempdir()) + "/",
        "papermill",
        "Training \\d+ model",
        "Not yet",
    ]:
        assert not re.search(trace, text), trace
    downloaded, source = nbformat.reads(text, 4), nbformat.read(chapter, 4)
    code, original = ([x.source for x in of_type(y.cells, "code")] for y in (downloaded, source))
    assert code == original and len(downloaded.cells) == len(source.cells) + 1
    # It has no neighbours, so a link leads to the web, or to the terms at its end.
    prose = "\n".join(cell.source for cell in of_type(downloaded.cells, "markdown"))
    inward = set(re.findall(r"\]\((?!https://)(.*?)\)", prose))
    terms = {f"#{each}" for each in re.findall('<a name="(.*?)"', downloaded.cells[-1].source)}
    assert terms and terms <= inward and all(each.startswith("#") for each in inward)


def test_a_run_s_progress_is_dropped_and_a_warning_is_not():
    progress = ["\rTraining 9 models: 50%", "This will take about a minute on a CPU. Give `out`.\n"]
    texts = [*progress, "UserWarning: look", progress[1] + "UserWarning: look"]
    cell = new_code_cell(outputs=[new_output("stream", name="stderr", text=each) for each in texts])
    (cell,) = book.tidied(new_notebook(cells=[cell], metadata={"papermill": {}})).cells
    assert [output.text for output in cell.outputs] == texts[2:]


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
    together = pytest.mark.xdist_group("readme")  # with the test of how well its models learn
    return [
        pytest.param(code, id=page.stem, marks=[together] if page == README else [])
        for page in PAGES
        for code in examples_in(page, language)
    ]


@pytest.mark.parametrize("code", examples("python"))
def test_a_page_s_python_runs(code):
    assert len(table_from(code)) > 0


@pytest.mark.parametrize("code", examples("toml"))
def test_a_page_s_recipe_is_valid(code):
    Path("example.toml").write_text(code)
    assert resolve(read_recipe("example.toml"), "digits")
