"""Time the marking of a class of 30, and count how often another course's answers would pass.

python -m benchmarks.homework
"""

import time
from itertools import cycle, permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from otter.test_files import ExceptionTestFile

from teaching.homework import ASSIGNMENTS, variant_of
from teaching.homework.questions import Code, Written
from tools import grade, homework, scheme

STUDENTS = 30
KEYS = 20


def seconds_to_mark(folder: Path, extra: str) -> float:
    """The class hands in the four assignments' solutions in turn. Each adds some code."""
    homework.make_variant(folder / "homework", "benchmark", None)
    solutions = sorted(folder.glob("homework/instructor/*.ipynb"))
    (folder / "class").mkdir()
    for student, notebook in zip(range(STUDENTS), cycle(solutions)):
        signed = notebook.read_text("utf-8").replace(scheme.NO_NAME, f"Student {student}")
        signed = signed.replace("# @title Set-up: the", f"{extra}  #")
        (folder / "class" / f"{student}.ipynb").write_text(signed, "utf-8")
    started = time.perf_counter()
    out = grade.grade(folder / "class", folder / "homework")
    assert (out / "grades.csv").read_text("utf-8").count(",14,14,") == STUDENTS
    return time.perf_counter() - started


def copied_scores(name: str) -> list[float]:
    """The points that each variant's solutions earn under each other variant's tests."""
    variants = [variant_of(name, f"course {number}") for number in range(KEYS)]
    scores = []
    for old, new in permutations(variants, 2):
        answers = {
            each.solution.__name__: each.solution if isinstance(each, Code) else each.solution()
            for each in old.questions
            if not isinstance(each, Written)
        }
        sources = homework.otter_tests(new, hidden=True).values()
        tests = [ExceptionTestFile.from_string(source) for source in sources]
        for test in tests:
            test.run(answers)
        scores.append(sum(test.score for test in tests))
    return scores


def main() -> None:
    """Print both figures."""
    for extra in ("", "import torch, seaborn"):
        with TemporaryDirectory() as folder:
            print(f"{STUDENTS} notebooks {extra}: {seconds_to_mark(Path(folder), extra):.0f} s")
    for name in ASSIGNMENTS:
        scores = np.array(copied_scores(name))
        print(f"{name}: copies earn {scores.mean():.2f} on average, and {scores.max():g} at most")


if __name__ == "__main__":
    main()
