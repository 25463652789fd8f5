"""Build the book, and make the course pack in ``_build/course``.

python -m tools.course
"""

import functools
import os
import re
import shutil
import time
import zipfile
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode

from tools import book, homework, scheme, slides, templates
from tools.repository import (
    CAPSTONE,
    Origin,
    has_tag,
    of_type,
    origin_of,
    read_chapter,
    why_not_installable,
)

COURSE = book.BUILD / "course"
ZIPS = {"students": ["student"], "instructors": ["instructor", "slides", "student"]}
SOLUTIONS = ".tag_solution, details:has(> summary:-soup-contains-own(Solution))"
LINK_TO_PAGE = re.compile(r"\]\(\.\./(book/[\w-]+)\.md(?:#([\w-]+))?\)")


def for_students(notebook: NotebookNode) -> NotebookNode:
    """Drop the solutions. No other cell depends on one, so the rest still runs."""
    notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, "solution")]
    return notebook


def for_instructors(notebook: NotebookNode) -> NotebookNode:
    """Unfold the solutions."""
    for cell in notebook.cells:
        if not has_tag(cell, "solution"):
            continue
        if cell.cell_type == "markdown":
            cell.source = cell.source.replace("<details>", "<details open>", 1)
        else:
            cell.metadata = {"tags": ["solution"]}
    return notebook


def parsed(page: Path) -> BeautifulSoup:
    """Read a built page."""
    return BeautifulSoup(page.read_text("utf-8"), "html.parser")


def drop_solutions(page: Path) -> None:
    """Do to a built chapter what `for_students` does to its notebook."""
    content = parsed(page)
    for each in content.select(SOLUTIONS):
        each.extract()
    page.write_text(str(content), "utf-8")


@functools.cache
def anchors_of(page: Path) -> dict[str, str]:
    """Sphinx spells a heading's anchor otherwise than Markdown does, if it has punctuation."""
    sections = parsed(page).select("article section[id]")
    titles = (each.select("h1, h2, h3, h4")[0].get_text().removesuffix("#") for each in sections)
    return {default_slugify(x): str(each["id"]) for x, each in zip(titles, sections, strict=True)}


def linked_to(site: Path, notebook: NotebookNode) -> NotebookNode:
    """Send a notebook's links to the built pages, since only Sphinx can read their sources."""

    def built(link: re.Match[str]) -> str:
        page, anchor = link.groups()
        fragment = f"#{anchors_of(site / f'{page}.html')[anchor]}" if anchor else ""
        return f"](../site/{page}.html{fragment})"

    for cell in of_type(notebook.cells, "markdown"):
        cell.source = LINK_TO_PAGE.sub(built, cell.source)
    return notebook


def write_chapters(folder: Path, site: Path, origin: Origin | None) -> None:
    """Give each side the book to read, and its notebooks to run."""
    student, instructor = folder / "student", folder / "instructor"
    for part in (student, instructor):
        shutil.copytree(site, part / "site")
        (part / "notebooks").mkdir()
        capstone = linked_to(site, read_chapter(CAPSTONE, origin))
        nbformat.write(capstone, part / "notebooks" / CAPSTONE.name)
    for chapter in book.CHAPTERS:
        bare = linked_to(site, for_students(read_chapter(chapter, origin)))
        executed = for_instructors(read_chapter(book.STAGE / "notebooks" / chapter.name, origin))
        nbformat.write(linked_to(site, executed), instructor / "notebooks" / chapter.name)
        for place in ("notebooks", "site/_sources/notebooks"):  # the second is a page's download
            nbformat.write(bare, student / place / chapter.name)
        drop_solutions(student / "site" / "notebooks" / f"{chapter.stem}.html")


def write_homework(folder: Path, variant: Path, origin: Origin | None) -> None:
    """The instructors' copy is whole, so that `make grade` can mark against it."""
    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(variant, folder / "instructor" / "homework", ignore=hidden)
    (folder / "student" / "homework").mkdir()
    for name in scheme.load(variant).assignments:
        # It may have been made at another commit, and must install the chapters' code.
        notebook = read_chapter(variant / "student" / f"{name}.ipynb", origin)
        for place in ("student/homework", "instructor/homework/student"):
            nbformat.write(notebook, folder / place / f"{name}.ipynb")


def write_zip(folder: Path, readers: str, marking: scheme.Scheme) -> None:
    """Pack some of the parts, with a page that leads into them."""
    titles = {
        path: read_chapter(path, None).cells[0].source.splitlines()[0] for path in book.CHAPTERS
    }
    start = templates.render(
        "start.html",
        for_instructors="instructor" in ZIPS[readers],
        chapters={path.stem: title.lstrip("# ") for path, title in titles.items()},
        marking=marking,
    )
    name = f"fairssl-{readers}"
    with zipfile.ZipFile(folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        entry = zipfile.ZipInfo(f"{name}/start.html", time.localtime()[:6])
        entry.external_attr = 0o644 << 16  # or only its owner could read it
        archive.writestr(entry, start)
        for part in ZIPS[readers]:
            for path in sorted((folder / part).rglob("*")):
                archive.write(path, name / path.relative_to(folder))


def make_pack(folder: Path, site: Path, variant: Path, origin: Origin | None) -> None:
    """Write the three parts and the two zips, from the built book and a variant of the homework."""
    shutil.rmtree(folder, ignore_errors=True)
    write_chapters(folder, site, origin)
    write_homework(folder, variant, origin)
    slides.make_slides(folder / "slides")
    for readers in ZIPS:
        write_zip(folder, readers, scheme.load(variant))


def main() -> None:
    """Build the book, which executes the chapters, and then the pack."""
    origin, key = origin_of(book.ROOT), os.environ.get("KEY", "").strip()
    if key or not scheme.HOMEWORK.exists():
        homework.make_variant(scheme.HOMEWORK, key or homework.PRACTICE, origin)
    marking = scheme.load(scheme.HOMEWORK)
    book.execute_all()
    make_pack(COURSE, book.build(), scheme.HOMEWORK, origin)
    print(f"The course pack is in {COURSE}, with variant {marking.variant} of the homework.")
    if marking.practice:
        print("That variant's answers are public. For marks, run `make course KEY=...`.")
    if message := why_not_installable(book.ROOT):
        print(message)


if __name__ == "__main__":
    main()
