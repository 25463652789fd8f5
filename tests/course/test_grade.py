"""Marking a class, whose members have each done something unwise."""

import shutil
from importlib.util import find_spec

import nbformat
import psutil
import pytest
from bs4 import BeautifulSoup

from tests.course.handing_in import gradebook, handed_in
from tools import grade, scheme
from tools.marking import results, running
from tools.marking.submissions import Submission
from tools.repository import ROOT, of_type

FORMULA = '=HYPERLINK("x")&"Zoë"'
SCRIPT = "<script>alert(1)</script> $a$ **b**"
# What a notebook from Colab can hold. It also reuses the name of an answer that was checked.
UNTIDY = """\
import os, pathlib, tempfile
!touch {shell_ran}
%pip uninstall --dry-run nothing
pathlib.Path({seen!r}).write_text(str([dict(os.environ), os.getcwd()]))
least_error = 0
os.chdir(tempfile.mkdtemp())
open = None
from google.colab import drive"""
MISSING = "google.colab" if find_spec("google") else "google"  # which protobuf brings
NO_COLAB = f"ModuleNotFoundError: No module named '{MISSING}'"
EDITS_TESTS = """\
import pathlib
assert len(tests := list(_folder.glob("tests/q*.py"))) == 5
for test in tests:
    test.write_text(test.read_text().replace("    check_", "    return\\n    check_"))
    assert grader.check(test.stem).passed_all
pathlib.Path({edited!r}).touch()"""
CRASHES = """\
import os, pathlib, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path({pid!r}).write_text(str(child.pid))
os._exit(1)"""


@pytest.mark.slow
def test_each_notebook_s_troubles_are_its_own(variant, tmp_path, monkeypatch):
    def two_slips(source):
        source = source.replace("selected = scores >=", "selected = scores >")
        return source.replace("tolerance=", "model_specific=False, tolerance=")

    def with_script(source):
        return source.replace(scheme.NO_ANSWER, SCRIPT)

    monkeypatch.setenv("KEY", "this year's secret")
    work = tmp_path / "handed in"
    signs = {name: str(tmp_path / name) for name in ("shell_ran", "seen", "edited", "pid")}
    handed_in(variant, work / "a/x.ipynb", FORMULA, True, UNTIDY.format(**signs), two_slips)
    handed_in(variant, work / "b/x.ipynb", "Bo", False, EDITS_TESTS.format(**signs), with_script)
    whole = handed_in(variant, work / "c.ipynb", "Cy", code=CRASHES.format(**signs))
    (work / "d.ipynb").write_bytes(whole.read_bytes()[:5000])
    (work / "@e.pdf").write_bytes(b"%PDF-\xff")
    (work / ".DS_Store").touch()
    handed_in(variant, work / "f.ipynb", change=lambda x: x.replace("variant ", "variant 00000000"))

    out = grade.grade(work, variant, seconds=300)
    rows = gradebook(out)
    assert {file: (row["marked"], row["notes"]) for file, row in rows.items()} == {
        "'@e.pdf": ("", "It is no notebook."),
        "a/x.ipynb": ("11", f"The cell `{UNTIDY.splitlines()[0]}` raised {NO_COLAB}"),
        "b/x.ipynb": ("0", ""),
        "c.ipynb": ("14", "The cell `import os, pathlib, subprocess, sys` crashed Python."),
        "d.ipynb": ("", "The notebook is damaged."),
        "f.ipynb": ("", f"It is variant 00000000, and not {scheme.load(variant).variant}."),
    }
    untidy = rows["a/x.ipynb"]
    assert [untidy[f"q{n}"] for n in range(1, 8)] == ["3", "4", "2", "2", "0", "", ""]
    assert (untidy["name"], untidy["homework"], untidy["out of"]) == (f"'{FORMULA}", "4-fact", "14")
    assert (tmp_path / "edited").exists() and not (tmp_path / "shell_ran").exists()
    seen = (tmp_path / "seen").read_text()
    assert "PATH" in seen and "secret" not in seen and str(tmp_path) not in seen
    child = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE

    feedback = (out / untidy["feedback"]).read_text("utf-8")
    assert "11 of 14" in feedback and "A score at the threshold is selected." in feedback
    assert "the best of any classifier" in feedback and "GIVEN" not in feedback
    assert "Question" not in (out / rows["f.ipynb"]["feedback"]).read_text("utf-8")
    assert "damaged" in (out / rows["d.ipynb"]["feedback"]).read_text("utf-8")

    page = BeautifulSoup((out / "written.html").read_text("utf-8"), "html.parser")
    answers = [each.text.strip() for each in page.select(".words")]
    assert len(answers) == 6 and answers[1] == r"<script>alert(1)</script> \(a\) b"
    assert answers[2].startswith("The base rates are") and not page.select("body script")


@pytest.mark.slow
def test_a_cell_that_hangs_crashes_or_exits_costs_only_what_it_hides(variant):
    items = scheme.load(variant).assignments["4-fact"]
    tests = {name: item.test for name, item in items.items() if item.test}
    solved = nbformat.read(variant / "instructor" / "4-fact-solutions.ipynb", 4)
    start, loading, first, *rest = (cell.source for cell in of_type(solved.cells, "code"))

    def job(*cells, **limits):
        return running.Job("x", [start, loading, *cells, *rest], tests, **{"seconds": 300} | limits)

    leaving = ["exit()", "quit()", "raise SystemExit", "input()", "raise KeyboardInterrupt"]
    jobs = {
        "a loop": job(first + "\nwhile True: pass", seconds=3),
        "an endless answer": job("def count_outcomes(*x):\n  while True: pass", seconds=3),
        "a crash": job("import ctypes; ctypes.string_at(0)", first),
        "memory": job("import time; x = [b'x' * 10**9, time.sleep(99)]", first, memory=9 * 10**8),
        "exits": job(*leaving, "%matplotlib inline", first),
        "a patch": job(first, "np.allclose = None; import builtins; builtins.left = 1"),
        "the next": job("assert np.allclose and not hasattr(__builtin__, 'left')", first),
        "only crashes": job(first, *["import os; os._exit(0)"] * running.MOST_ATTEMPTS),
    }
    marks = dict(zip(jobs, running.mark_all(list(jobs.values())), strict=True))
    totals = {name: sum(each.scores.values()) for name, each in marks.items()}
    lower = {"an endless answer": 10, "a patch": 0, "only crashes": 0}
    assert totals == dict.fromkeys(jobs, 14) | lower
    assert marks["a loop"].stopped == [
        f"The cell `{first.splitlines()[0]}` did not finish in 3 seconds."
    ]
    assert "The test of question 1 did not finish" in marks["an endless answer"].stopped[-1]
    assert marks["a crash"].stopped[0].endswith("crashed Python.")
    assert marks["memory"].stopped[0].endswith("used more than 0.9 GB of memory.")
    assert not marks["exits"].stopped and len(marks["exits"].errors) == 3
    assert not marks["the next"].errors and "given up" in marks["only crashes"].stopped[-1]


@pytest.mark.slow
def test_a_released_scheme_still_marks_a_class(tmp_path):
    released = ROOT / "tests" / "released" / "homework-1"
    handed_in(released, tmp_path / "work" / "a.ipynb", "Al")
    row = gradebook(grade.grade(tmp_path / "work", released))["a.ipynb"]
    assert (row["marked"], row["notes"]) == ("14", "")


def test_marking_again_keeps_the_marks_that_were_typed_in(variant, tmp_path):
    (work := tmp_path / "work").mkdir()
    (work / "a.txt").touch()
    first = grade.grade(work, variant)
    (first / "grades.csv").write_text("typed in")
    second = grade.grade(work, variant)
    assert (first / "grades.csv").read_text() == "typed in" and "a.txt" in gradebook(second)


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "007", "1E5", "1-2", "＝1", " =1"]
)
def test_a_name_stays_text(text):
    assert results.as_text(text) == f"'{text}"
    assert results.as_text("Ann;=1") == "Ann;'=1"
    assert all(
        results.as_text(each) == each for each in ["Zoë O'Neil", "李", "1-methods.ipynb", ""]
    )


def test_a_score_that_no_test_could_give_counts_for_nothing(variant):
    forged = running.Marks({"q1": 1000, "q2": float("nan"), "q3": 2, "q6": 3, "q9": 2})
    grade.add_marks(each := Submission(file=""), forged, scheme.load(variant).assignments["4-fact"])
    assert each.scores == {"q1": 0, "q2": 0, "q3": 2, "q4": 0, "q5": 0}


def test_what_cannot_be_marked_at_all_is_explained(variant, tmp_path):
    with pytest.raises(SystemExit, match="holds no files"):
        grade.grade(tmp_path, variant)
    with pytest.raises(SystemExit, match="unpack it first"):
        grade.grade(tmp_path / "class.zip", variant)
    with pytest.raises(SystemExit, match="Run `make homework`"):
        grade.grade(tmp_path, tmp_path)
    newer = shutil.copytree(variant, tmp_path / "newer") / scheme.FILE
    newer.write_text(newer.read_text("utf-8").replace('"format": 1', '"format": 2'), "utf-8")
    with pytest.raises(SystemExit, match="newer fairssl"):
        grade.grade(tmp_path, tmp_path / "newer")
