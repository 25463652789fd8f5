"""What runs in a notebook's own process: its cells, and Otter Grader's tests of its answers."""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import count
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from otter.test_files import ExceptionTestFile
from traitlets.config import Config

CHECK = re.compile(r"""grader\.check\(["'](q\d+)["']""")
MESSAGE = re.compile(r"AssertionError: (.*)")  # Otter puts a trace of its test file before it
LONGEST_QUOTE = 120  # characters, of a cell's first line or of its error
LONGEST_MESSAGE = 3000  # it can quote whatever a student's code raised
OWN_FOLDERS = ["HOME", "USERPROFILE", "APPDATA", "TMPDIR", "TEMP", "TMP"]
# What is slow to import, under the words by which a notebook shows that it may want it.
SLOW = {
    "fairssl": ["pandas", "fairssl.fact", "fairssl.auditing.measuring"],
    "plt": ["matplotlib.pyplot"],
    "plot": ["matplotlib.pyplot", "fairssl.plots"],
    "scipy": ["scipy.stats"],
    "seaborn": ["seaborn"],
    "sklearn": ["sklearn.metrics"],
    "torch": ["torch"],
}


class Shell(InteractiveShell):
    """IPython without a kernel around it. It says which statement it is about to run."""

    may_run: Callable[[], bool]

    async def run_code(self, code: Any, result: Any = None, *, async_: bool = False) -> bool:
        """IPython calls this for each statement of a cell, and stops the cell on True."""
        return await super().run_code(code, result, async_=async_) if self.may_run() else True

    def do_nothing(self, *arguments: Any, **options: Any) -> Any:
        """A leftover `!pip install` would change the packages with which the others are marked."""
        return []

    system = getoutput = ask_exit = enable_gui = showtraceback = do_nothing


def import_ahead(code: list[str]) -> None:
    """Import once, before the process is copied, what would take each notebook seconds."""
    for word, modules in SLOW.items():
        if any(word in cell for cell in code):
            for name in modules:
                import_module(name)


def run(code: list[str], tests: dict[str, str], skip: set[str], folder: str, pipe: Any) -> None:
    """Run the cells, and test each answer at its last check and at the end.

    The better result counts, since a later cell may mend an answer, or reuse its name. Each step
    is named to the `pipe` before it starts, in case it never ends. Those in `skip` are left out.
    """
    os.chdir(folder)
    os.environ.update(dict.fromkeys(OWN_FOLDERS, folder))
    tempfile.tempdir = folder
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    sys.setrecursionlimit(3000)  # as in a notebook
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))

    def start(step: str, words: str) -> bool:
        pipe.send(("step", step, words))
        return step not in skip

    def test(name: str, when: str) -> None:
        if start(f"{name} {when}", f"The test of question {name[1:]}"):
            file = ExceptionTestFile.from_string(tests[name])
            with suppress(BaseException):  # such as a KeyboardInterrupt that the answer raises
                file.run(shell.user_ns)
                found = (MESSAGE.findall(each.message) for each in file.test_case_results)
                messages = dict.fromkeys(x[:LONGEST_MESSAGE] for each in found for x in each)
                pipe.send(("score", name, (file.score, list(messages))))

    last_check = {name: at for at, cell in enumerate(code) for name in CHECK.findall(cell)}
    for at, cell in enumerate(code):
        words, steps = f"The cell `{first_line(cell)}`", map(f"{at}.{{}}".format, count())
        shell.may_run = lambda words=words, steps=steps: start(next(steps), words)  # type: ignore
        if shell.may_run():  # even reading a cell can crash
            result = shell.run_cell(cell)
            if (error := result.error_before_exec or result.error_in_exec) is not None:
                what = first_line(f"{type(error).__name__}: {error}")
                pipe.send(("error", at, f"{words} raised {what}"))
        for name in tests:
            if last_check.get(name) == at:
                test(name, "at its check")
    for name in tests:
        test(name, "at the end")
    pipe.send(("end", None, None))


def first_line(text: str) -> str:
    """Enough to know a cell or an error by."""
    return text.strip().partition("\n")[0][:LONGEST_QUOTE]
