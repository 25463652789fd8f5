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

from fairssl.errors import printable
from tools import kernel_watch
from tools.kernel_watch import AUTOGRADER, ERRORS, RUNNING
from tools.scheme import Item

MOST_MEMORY = 2_000_000_000  # bytes, for all of a notebook's processes
INHERITED = ["PATH", "SYSTEMROOT", "LANG", "LC_ALL"]  # so no key, and no other secret
OWN_FOLDERS = ["HOME", "USERPROFILE", "APPDATA", "TMPDIR", "TEMP", "TMP"]
SETTINGS = {"OMP_NUM_THREADS": "1", "PIP_NO_INDEX": "1", "PYTHONUTF8": "1"}
LONGEST_LOG = 2000  # characters
STARTING = 300  # seconds for Python to start, which do not count against the student
FIRST_CELL = """\
import sys; sys.path.append({folder!r})
import fairssl, kernel_watch
kernel_watch.watch = kernel_watch.Watch(get_ipython())"""
LAST_CELL = "import kernel_watch; kernel_watch.watch.finish()"


@dataclass(frozen=True)
class Marks:
    """Each question's score and Otter's comments, or why there are none; and its cells' errors."""

    scores: dict[str, float] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    failure: str = ""
    errors: list[str] = field(default_factory=list)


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
        shutil.copy(autograder, folder / AUTOGRADER)
        shutil.copy(kernel_watch.__file__, folder)
        cells = [FIRST_CELL.format(folder=name), *code, LAST_CELL]
        notebook = new_notebook(cells=[new_code_cell(source) for source in cells])
        nbformat.write(notebook, folder / "submission.ipynb")
        failure = run_within_limits(folder, seconds)
        try:
            tested = json.loads((folder / "results.json").read_bytes())["tests"]
            scores = {each["name"]: float(each["score"]) for each in tested if "score" in each}
            comments = {each["name"]: str(each["output"]) for each in tested}
        except (OSError, ValueError, KeyError, TypeError):
            scores, comments = {}, {}
        if failure or not scores:
            where = "".join(f" It was running `{line}`." for line in logged(folder / RUNNING)[:1])
            return Marks(failure=(failure or "It crashed.") + where)
        return Marks(scores, comments, errors=logged(folder / ERRORS))


def logged(path: Path) -> list[str]:
    """The first lines of one of the kernel's logs, which quote the student's code."""
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as log:
        return [printable(line) for line in log.read(LONGEST_LOG).splitlines()]
    return []


def run_within_limits(folder: Path, seconds: float) -> str:
    """Run Otter, and then stop all that the notebook started. Return any limit that it broke."""
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= SETTINGS | dict.fromkeys(OWN_FOLDERS, str(folder))
    command = [sys.executable, "-m", "otter", "run", "submission.ipynb"]
    nowhere = subprocess.DEVNULL
    otter = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere
    )
    deadline, started = time.monotonic() + STARTING, False
    try:
        while otter.poll() is None:
            if not started and (folder / RUNNING).exists():
                deadline, started = time.monotonic() + seconds, True
            if time.monotonic() > deadline:
                return f"It did not finish in {seconds:g} seconds."
            if memory_of(otter.pid) > MOST_MEMORY:
                return f"It used more than {MOST_MEMORY / 1e9:g} GB of memory."
            time.sleep(0.5)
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
