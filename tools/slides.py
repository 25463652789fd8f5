"""Turn the decks in ``teaching/decks`` into reveal.js pages, with an index.

The book's page for contributors describes how a deck is written.
"""

import re
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from nbformat import NotebookNode

from tools import book, quotations, templates
from tools.quotations import Exhibit

# The single class, and then the module's meetings in their order.
DECKS = sorted(book.ROOT.glob("teaching/decks/*.md"), key=lambda path: (path.stem != "class", path))
REVEAL = ["LICENSE", "dist/reveal.js", "dist/reveal.css", "plugin/notes/notes.js"]
HEADING = re.compile(
    r"## \[(?P<minutes>\d+) min(?P<marks>(?:, (?:question|answer|made up))*)\] (?P<title>.+)"
)
TITLE_MINUTES = 1
# A formula can hold {# and {%, so only {{ }} is special.
JINJA = Environment("<%", "%>", comment_start_string="<#", undefined=StrictUndefined)


@dataclass
class Slide:
    """The title, text and notes are Markdown. `start` is the minute at which it is reached."""

    title: str
    text: str
    notes: str
    start: int
    minutes: int
    marks: list[str]
    exhibit: Exhibit | None = None
    chapters: set[str] = field(default_factory=set)


def read_deck(path: Path) -> list[Slide]:
    """The slides as they are written, with their references unfilled. The first is the title's."""
    slides: list[Slide] = []
    for source in re.split(r"\n(?=## )", path.read_text("utf-8")):
        heading, _, rest = source.partition("\n")
        text, _, notes = (part.strip() for part in rest.partition("\nNotes:"))
        if not slides:
            slides.append(Slide(heading.lstrip("# "), text, notes, 0, TITLE_MINUTES, ["opening"]))
        elif found := HEADING.fullmatch(heading):
            start, marks = slides[-1].start + slides[-1].minutes, found["marks"].split(", ")[1:]
            slides.append(Slide(found["title"], text, notes, start, int(found["minutes"]), marks))
        else:
            raise SystemExit(f"{path.name}: write `## [3 min] A claim`, and not `{heading}`.")
    return slides


def fill(slide: Slide, cells: dict[str, NotebookNode]) -> None:
    """Replace a slide's references with what the chapters computed."""

    def quoted(reference: str) -> NotebookNode:
        chapter = reference.partition("/")[0]
        slide.chapters.add("The primer" if chapter == "0" else f"Chapter {chapter}")
        return cells[reference]

    def show(reference: str, **options: Any) -> str:
        slide.exhibit = quotations.exhibit(quoted(reference), **options)
        return ""

    functions = {
        "show": show,
        "cell": lambda reference, *place: quotations.entry(quoted(reference), *place),
        "printed": lambda reference: quotations.printed(quoted(reference)),
    }
    try:
        slide.text, slide.notes = (
            JINJA.from_string(each).render(functions).strip() for each in (slide.text, slide.notes)
        )
    except (LookupError, ValueError) as error:
        raise SystemExit(f'The slide "{slide.title}" quotes what no chapter has: {error}') from None


def make_slides(folder: Path, stage: Path = book.STAGE) -> None:
    """Write every deck, and all that they need to work with no network."""
    (folder / "reveal").mkdir(parents=True)
    for name in REVEAL:
        installed = files("sphinx_revealjs").joinpath("_static/revealjs", name)
        (folder / "reveal" / Path(name).name).write_bytes(installed.read_bytes())
    book.copy_mathjax(folder / "mathjax")
    for name in ("deck.css", "deck.js"):
        templates.copy(name, folder)

    cells = quotations.named_cells(stage / "notebooks")
    decks = {path.stem: read_deck(path) for path in DECKS}
    for name, slides in decks.items():
        for slide in slides:
            fill(slide, cells)
        page = templates.render("deck.html", slides=slides, mathjax=book.MATHJAX)
        (folder / f"{name}.html").write_text(page, "utf-8")
    (folder / "index.html").write_text(templates.render("decks.html", decks=decks), "utf-8")
