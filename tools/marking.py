"""Run one notebook under Otter Grader, within limits.

The limits contain accidents. They are no sandbox: the code runs with the instructor's rights.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import psutil
from nbformat.v4 import new_code_cell, new_notebook
from otter import generate

from tools.scheme import Item

MOST_MEMORY = 2_000_000_000  # bytes, for all of a notebook's processes
INHERITED = ["PATH", "SYSTEMROOT", "LANG", "LC_ALL"]  # so no key, and no other secret
OWN_FOLDERS = ["HOME", "USERPROFILE", "APPDATA", "TMPDIR", "TEMP", "TMP"]
SETTINGS = {"OMP_NUM_THREADS": "1", "PIP_NO_INDEX": "1", "PYTHONUTF8": "1"}
# A leftover `!pip install` would change the packages with which the others are marked.
FIRST_CELL = "get_ipython().system = lambda command: None"
# Whatever was checked or changed before, Otter's last cell now runs a fresh copy of the tests.
LAST_CELL = """\
from builtins import open
import os, shutil, tempfile, otter.execute
os.chdir(tempfile.mkdtemp())
shutil.unpack_archive({autograder!r})
otter.execute.Checker.clear_results()"""


@dataclass(frozen=True)
class Marks:
    """Each question's score and Otter's comments, or why there are none."""

    scores: dict[str, float] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    failure: str = ""


def make_autograder(items: dict[str, Item], path: Path) -> Path:
    """Have Otter pack an assignment's tests."""
    with TemporaryDirectory() as folder, chdir(folder):
        Path("tests").mkdir()
        for name, item in items.items():
            if item.test:
                Path("tests", f"{name}.py").write_text(item.test, "utf-8")
        generate.main(output_path=str(path))
    return path


def mark(code: list[str], autograder: Path, seconds: float) -> Marks:
    """Run a notebook's code cells in a folder of their own. A cell that fails stops only itself."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        tests = shutil.copy(autograder, folder / "autograder.zip")
        cells = [FIRST_CELL, *code, LAST_CELL.format(autograder=str(tests))]
        notebook = new_notebook(cells=[new_code_cell(source) for source in cells])
        nbformat.write(notebook, folder / "submission.ipynb")
        if failure := run_within_limits(folder, seconds):
            return Marks(failure=failure)
        try:
            tested = json.loads((folder / "results.json").read_bytes())["tests"]
            scores = {each["name"]: float(each["score"]) for each in tested if "score" in each}
            comments = {each["name"]: str(each["output"]) for each in tested}
        except (OSError, ValueError, KeyError, TypeError):
            scores, comments = {}, {}
        return Marks(scores, comments, "" if scores else "It crashed before it could be tested.")


def run_within_limits(folder: Path, seconds: float) -> str:
    """Run Otter, and then stop all that the notebook started. Return any limit that it broke."""
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= SETTINGS | dict.fromkeys(OWN_FOLDERS, str(folder))
    command = [sys.executable, "-m", "otter", "run", "submission.ipynb"]
    nowhere = subprocess.DEVNULL
    otter = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere
    )
    deadline = time.monotonic() + seconds
    try:
        while otter.poll() is None:
            if time.monotonic() > deadline:
                return f"It did not finish in {seconds:g} seconds."
            if memory_of(otter.pid) > MOST_MEMORY:
                return f"It used more than {MOST_MEMORY / 1e9:g} GB of memory."
            time.sleep(0.2)
        return ""
    finally:
        otter.kill()
        otter.wait()
        # The kernel and its children outlive Otter, but each has inherited the folder's name.
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("TMPDIR") == str(folder):
                with suppress(psutil.Error):
                    process.kill()


def memory_of(pid: int) -> int:
    """The bytes that a process and its descendants hold."""
    with suppress(psutil.Error):  # one of them has just ended
        parent = psutil.Process(pid)
        return sum(each.memory_info().rss for each in [parent, *parent.children(recursive=True)])
    return 0
