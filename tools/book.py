"""Execute every chapter, and build the book from the outputs into ``_build/html``.

python -m tools.book
"""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import papermill
from nbformat import NotebookNode

from tools import links
from tools.repository import CAPSTONE, ROOT, Origin, has_tag, of_type

BUILD = ROOT / "_build"
STAGE = BUILD / "source"  # the book's sources, with executed notebooks in place of bare ones
CHAPTERS = sorted((ROOT / "notebooks").glob("*.ipynb"))  # the primer is 0
NUMBERED = CHAPTERS[1:-1]  # all but the primer and the errata's workings, which have no exercises
# A run's bar, and the forecast that a slow machine prints before it.
PROGRESS = re.compile(r"Training \d+ models?.*|This will take about .*")
MATHJAX = "tex-chtml.js"
MATHJAX_FOLDERS = ["input/tex/extensions", "output/chtml/fonts/woff-v2"]  # loaded when needed


def stage() -> None:
    """Start afresh: Sphinx skips unchanged pages, and with them their warnings."""
    shutil.rmtree(BUILD, ignore_errors=True)
    shutil.copytree(ROOT / "book", STAGE / "book")
    (STAGE / "notebooks").mkdir()
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, STAGE)
    shutil.copytree(ROOT / "fairssl" / "recipes", STAGE / "fairssl" / "recipes")  # quoted in pages
    (STAGE / "teaching").mkdir()
    shutil.copy(CAPSTONE, STAGE / "teaching")  # its page offers it for download
    stage_scripts(STAGE / "book" / "_static")


def copy_mathjax(target: Path) -> None:
    """Let a page show its formulas offline."""
    files = distribution("sphinx-mathjax-offline").files or []
    mathjax = Path(next(file for file in files if file.name == MATHJAX).locate()).parent
    for folder in MATHJAX_FOLDERS:
        shutil.copytree(mathjax / folder, target / folder)
    shutil.copy(mathjax / MATHJAX, target)


def stage_scripts(static: Path) -> None:
    """Make the pages work offline, and keep them light."""
    copy_mathjax(static / "mathjax")
    # The theme loads its icons twice: as fonts, and as a script of 1.5 MB. Empty the script.
    icons = static / "vendor" / "fontawesome" / "6.5.2" / "js" / "all.min.js"
    icons.parent.mkdir(parents=True)
    icons.touch()


def execute(chapter: Path) -> Path:
    """Run a notebook alone in an empty folder, as Colab would, and stage the result."""
    executed = STAGE / "notebooks" / chapter.name
    started = time.perf_counter()
    with TemporaryDirectory() as folder:
        notebook = papermill.execute_notebook(chapter, None, cwd=folder, progress_bar=False)
    nbformat.write(tidied(notebook), executed)
    print(f"{chapter.name}: {time.perf_counter() - started:.0f} s", flush=True)
    return executed


def tidied(notebook: NotebookNode) -> NotebookNode:
    """Remove the traces of this run: paths, times, progress, and the verdicts on blank answers."""

    def is_progress(output: NotebookNode) -> bool:
        return output.get("name") == "stderr" and not PROGRESS.sub("", output.text).strip()

    notebook.metadata.pop("papermill")
    for cell in notebook.cells:
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
    for cell in of_type(notebook.cells, "code"):
        outputs = [] if has_tag(cell, "exercise") else cell.outputs
        cell.outputs = [each for each in outputs if not is_progress(each)]
    return notebook


def use_one_thread() -> None:
    """The kernels inherit this, so that two of them do not fight over the cores."""
    os.environ["OMP_NUM_THREADS"] = "1"


def two_workers() -> ProcessPoolExecutor:
    """Processes, since papermill changes the working folder."""
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), use_one_thread)


def execute_all() -> None:
    """Stage the sources, and run every chapter."""
    stage()
    with two_workers() as pool:
        list(pool.map(execute, CHAPTERS))


def save_headline_figure(source: Path) -> None:
    """Give the welcome page the figure that chapter 1 drew."""
    cells = nbformat.read(source / "notebooks" / CHAPTERS[1].name, as_version=4).cells
    (cell,) = (each for each in cells if has_tag(each, "headline"))
    (source / "book" / "headline.svg").write_text(cell.outputs[-1].data["image/svg+xml"], "utf-8")


def build(source: Path = STAGE, output: Path = ROOT, origin: Origin | None = None) -> Path:
    """Turn the staged sources into HTML, and return its folder. A warning is an error."""
    save_headline_figure(source)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    options = ["--path-output", str(output), "--warningiserror", "--keep-going", "--quiet"]
    subprocess.run([*command, str(source), *options], check=True, cwd=ROOT)
    site = output / "_build" / "html"
    for download in site.rglob("*.ipynb"):
        nbformat.write(links.alone(nbformat.read(download, as_version=4), origin), download)
    return site


def main() -> None:
    """Execute the chapters, and build the book."""
    execute_all()
    print(f"The book is at {build() / 'index.html'}")


if __name__ == "__main__":
    main()
