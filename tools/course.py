"""Build the book, and make the course pack from its chapters, in ``_build/course``.

python -m tools.course
"""

import shutil
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from tools import book, slides
from tools.repository import Origin, has_tag, origin_of, read_chapter, unshared_work

COURSE = book.BUILD / "course"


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


def make_pack(folder: Path, origin: Origin | None) -> None:
    """Write the three parts. The instructors' notebooks and the slides need executed chapters."""
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("student", "instructor"):
        # The look-up pages go beside the notebooks, so that the links between them work.
        shutil.copytree(book.ROOT / "book", folder / part / "book")
        (folder / part / "notebooks").mkdir()
    (folder / "student" / "book" / "teaching.md").unlink()  # it answers the discussion questions
    slides.copy_scripts(folder / "slides")

    for chapter in book.CHAPTERS:
        bare = read_chapter(chapter, origin)
        executed = read_chapter(book.STAGE / "notebooks" / chapter.name, origin)
        (folder / "slides" / f"{chapter.stem}.html").write_text(slides.deck(executed), "utf-8")
        nbformat.write(for_students(bare), folder / "student" / "notebooks" / chapter.name)
        nbformat.write(for_instructors(executed), folder / "instructor/notebooks" / chapter.name)


def caution(root: Path) -> str | None:
    """Why the students' notebooks could not install this checkout's code, if they could not."""
    if origin_of(root) is None:
        return "There is no remote `origin` to install from: students must install fairssl first."
    advice = unshared_work(root)
    return advice and f"The pack is not ready to hand out. {advice}"


def main() -> None:
    """Build the book, which executes the chapters, and then the pack."""
    origin = origin_of(book.ROOT)
    book.main()
    make_pack(COURSE, origin)
    print(f"The course pack is in {COURSE}")
    if message := caution(book.ROOT):
        print(message)


if __name__ == "__main__":
    main()
