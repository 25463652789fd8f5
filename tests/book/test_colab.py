"""A rehearsal of Colab: a student's notebook, alone in a folder, installs fairssl from git."""

import json
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

import nbformat
import papermill
import pytest
from packaging.requirements import Requirement

from tests.checkouts import commit_all, copy_of_package
from tools import book, course
from tools.repository import Origin, of_type, read_chapter

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs links")]
# What we take Colab to have. The set-up cell must fetch fairssl's other dependencies.
USUAL = ["ipykernel", "jinja2", "matplotlib", "openpyxl", "pandas", "pip", "pyarrow", "pydantic"]
USUAL += ["nbconvert", "playwright"]  # Colab lacks the second, which is slow to fetch
USUAL += ["scikit-learn", "seaborn", "torch", "torchvision", "tqdm"]
# Otter tells by this name that it is in Colab, where it has stricter rules.
AS_COLAB = 'type(get_ipython()).__module__ = "google.colab._shell"'
BRIEF_USE = """
trained = fairssl.compare("digits", n_labeled=30, seeds=1, settings={"steps": 50})
for table in (trained, fairssl.load_record("digits").query("method == 'uda'")):
    fairssl.audit(table).plot()
"""


def with_dependencies(names):
    waiting, seen = [Requirement(name) for name in names], {}
    while waiting:
        wanted = waiting.pop()
        found = distribution(wanted.name)
        extras = {extra for extra in {"", *wanted.extras} if (found.name, extra) not in seen}
        seen |= {(found.name, extra): found for extra in extras}
        for needed in map(Requirement, found.requires or []):
            if any(not needed.marker or needed.marker.evaluate({"extra": x}) for x in extras):
                waiting.append(needed)
    return seen.values()


def environment_like_colab(folder):
    """Link the usual packages into a new environment, rather than download them again."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    for each in with_dependencies(USUAL):
        for name in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(each.locate_file(name))
    return folder / "bin" / "python", packages


def test_a_student_s_notebook_installs_what_it_needs_and_runs(tmp_path, monkeypatch, variant):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    python, packages = environment_like_colab(tmp_path / "colab")
    before = set(packages.glob("*.dist-info"))
    assert subprocess.run([python, "-c", "import fairssl"], capture_output=True).returncode

    kernel = tmp_path / "jupyter" / "kernels" / "colab" / "kernel.json"
    kernel.parent.mkdir(parents=True)
    command = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel.write_text(json.dumps({"argv": command, "display_name": "Colab", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))

    source = copy_of_package(tmp_path / "source")
    local = Origin(source.as_uri(), commit_all(source))
    alone = tmp_path / "empty" / "chapter.ipynb"
    (alone.parent / "fairssl").mkdir(parents=True)  # as on Drive. It is not the package
    # Other tests run the whole chapter. Here its first cells do, and then a brief use of each part.
    notebook = course.for_students(read_chapter(book.CHAPTERS[1], local))
    notebook.cells = [*of_type(notebook.cells, "code")[:3], nbformat.v4.new_code_cell(BRIEF_USE)]
    # The homework installs Otter too. This one is solved, so every check should pass.
    solved = read_chapter(variant / "instructor" / "4-fact-solutions.ipynb", local)
    more = [AS_COLAB, *(cell.source for cell in of_type(solved.cells, "code"))]
    notebook.cells += map(nbformat.v4.new_code_cell, [*more, "print(grader.interpreter.name)"])
    nbformat.write(notebook, alone)
    options = {"kernel_name": "colab", "cwd": alone.parent, "progress_bar": False}
    ran = papermill.execute_notebook(alone, None, **options)

    outputs = [output for cell in ran.cells for output in cell.get("outputs", [])]
    assert sum("image/svg+xml" in output.get("data", {}) for output in outputs) == 2
    assert str(outputs).count(" right. ") == 5 and outputs[-1].text == "COLAB\n"
    after = set(packages.glob("*.dist-info"))
    added = {path.name.partition("-")[0] for path in after - before}
    assert before < after and {"fairssl", "highspy", "otter_grader"} <= added
    assert not {"torch", "numpy"} & added
