"""What runs beside a student's code, in its kernel. `tools.marking` puts a copy in its folder."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import otter
from otter.execute import Checker
from otter.test_files import TestFile

FOLDER = Path(__file__).resolve().parent
AUTOGRADER, RUNNING, ERRORS = "autograder.zip", "running.txt", "errors.txt"
CHECK = re.compile(r"""grader\.check\(["'](q\d+)["']""")
LONGEST = 120  # characters, of a cell's first line or of its error


class Watch:
    """Logs each cell, and tests each answer twice: at its own check, and at the end.

    The better result counts, since a later cell may mend an answer, or reuse its name.
    """

    def __init__(self, shell: Any) -> None:
        self.names = shell.user_ns
        self.at_check: list[TestFile] = []
        # A leftover `!pip install` would change the packages with which the others are marked.
        shell.system = lambda command: None
        shell.events.register("pre_run_cell", self.before)
        shell.events.register("post_run_cell", self.after)

    def before(self, cell: Any) -> None:
        """Say which cell is running, in case it never ends."""
        (FOLDER / RUNNING).write_text(first_line(cell.raw_cell), "utf-8", "replace")

    def after(self, result: Any) -> None:
        """Keep any error, and test the answers that the cell checked."""
        if error := result.error_before_exec or result.error_in_exec:
            with (FOLDER / ERRORS).open("a", encoding="utf-8", errors="replace") as log:
                what = first_line(f"{type(error).__name__}: {error}")
                print(f"The cell `{first_line(result.info.raw_cell)}` raised {what}", file=log)
        if checked := CHECK.findall(result.info.raw_cell):
            self.at_check = [each for each in self.at_check if each.name not in checked]
            self.at_check += self.tested(checked)

    def tested(self, questions: list[str] | None = None) -> list[TestFile]:
        """Run a fresh copy of the tests, whatever has been done to the last one."""
        with TemporaryDirectory() as folder, chdir(folder):
            shutil.unpack_archive(FOLDER / AUTOGRADER)
            names = [path.stem for path in sorted(Path("tests").glob("*.py"))]
            wanted = [name for name in names if questions is None or name in questions]
            return [otter.Notebook().check(name, self.names) for name in wanted]

    def finish(self) -> None:
        """Leave Otter's last cell just these results to report."""
        (FOLDER / RUNNING).write_text("the tests")
        results = sorted(self.at_check + self.tested(), key=lambda each: each.score)
        Checker.clear_results()
        Checker.get_results().extend({each.name: each for each in results}.values())
        self.names.pop("open", None)  # that cell needs the real one


def first_line(text: str) -> str:
    """Enough to know a cell or an error by."""
    return text.strip().partition("\n")[0][:LONGEST]
