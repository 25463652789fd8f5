"""Build the book, and make the course pack in ``_build/course``.

python -m tools.course
"""

import os
import re
import shutil
import time
import zipfile
from importlib.metadata import version
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from hatchling.builders.wheel import WheelBuilder
from nbformat import NotebookNode
from pybtex.database import parse_file

from tools import book, homework, links, scheme, slides, templates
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
ROLE = re.compile(r"\{(?P<kind>cite|py|download)[\w:]*\}`~?(?P<words>[^`<]+?)(?: <[^`]*)?`")
DIRECTIVE = re.compile(r"^```\{.*?^```", re.MULTILINE | re.DOTALL)
SOLUTIONS = ".tag_solution, details:has(> summary:-soup-contains-own(Solution))"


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


def drop_solutions(page: Path) -> None:
    """Do to a built chapter what `for_students` does to its notebook."""
    content = BeautifulSoup(page.read_text("utf-8"), "html.parser")
    for each in content.select(SOLUTIONS):
        each.extract()
    page.write_text(str(content), "utf-8")


def write_pages(folder: Path) -> None:
    """The pages that notebooks link, as plain Markdown: JupyterLab shows built ones unstyled."""
    works = parse_file(book.ROOT / "book" / "references.bib").entries

    def cited(key: str) -> str:
        first, *others = works[key].persons["author"]
        name = first.rich_last_names[0].render_as("text")
        return f"{name}{' et al.' * bool(others)} ({works[key].fields['year']})"

    def plain(role: re.Match[str]) -> str:
        if role["kind"] == "cite":
            return ", ".join(cited(key.strip()) for key in role["words"].split(","))
        return f"`{role['words']}`" if role["kind"] == "py" else role["words"]

    shutil.copytree(book.ROOT / "book", folder, ignore=shutil.ignore_patterns("_*", "*.bib"))
    for page in book.ROOT.glob("book/*.md"):
        text = DIRECTIVE.sub(
            "*This part is in the book, from `start.html`.*", page.read_text("utf-8")
        )
        (folder / page.name).write_text(links.for_jupyter(ROLE.sub(plain, text), page), "utf-8")


def write_notebook(notebook: NotebookNode, source: Path, folder: Path) -> None:
    """Write a notebook whose links work in JupyterLab, and whose terms do even if it is moved."""
    for cell in of_type(links.with_terms(notebook).cells, "markdown"):
        cell.source = links.for_jupyter(cell.source, source)
    nbformat.write(notebook, folder / "notebooks" / source.name)


def write_chapters(folder: Path, site: Path, origin: Origin | None) -> None:
    """Give each side the book to read, and its notebooks to run."""
    student, instructor = folder / "student", folder / "instructor"
    for part in (student, instructor):
        shutil.copytree(site, part / "site")
        (part / "notebooks").mkdir()
        write_pages(part / "book")
        write_notebook(read_chapter(CAPSTONE, origin), CAPSTONE, part)
        for download in (part / "site").rglob("*.ipynb"):
            nbformat.write(read_chapter(download, origin), download)
    for chapter in book.CHAPTERS:
        executed = read_chapter(book.STAGE / "notebooks" / chapter.name, origin)
        write_notebook(for_instructors(executed), chapter, instructor)
        write_notebook(for_students(read_chapter(chapter, origin)), chapter, student)
        bare = links.alone(for_students(read_chapter(chapter, origin)), None)
        nbformat.write(bare, student / "site" / "_sources" / "notebooks" / chapter.name)
        drop_solutions(student / "site" / "notebooks" / f"{chapter.stem}.html")


def write_package(folder: Path) -> None:
    """Build the wheel, so that a student needs no repository to install fairssl."""
    next(WheelBuilder(str(book.ROOT)).build(directory=str(folder), versions=["standard"]))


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
        wheel=next(folder.glob("student/*.whl")).name,
        otter=version("otter-grader"),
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
    write_package(folder / "student")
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
