"""Marking a class, whose members have each done something unwise."""

import csv
import json
import shutil
from importlib.util import find_spec

import nbformat
import psutil
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from tools import grade, marking, scheme, submissions
from tools.submissions import Cell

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
for test in pathlib.Path("tests").glob("q*.py"):
    test.write_text(test.read_text().replace("    check_", "    return\\n    check_"))
    assert grader.check(test.stem).passed_all
pathlib.Path({edited!r}).touch()"""
CRASHES = """\
import os, pathlib, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path({pid!r}).write_text(str(child.pid))
os._exit(1)"""


def handed_in(variant, path, name="", solved=True, code="", change=lambda source: source):
    part = "instructor/4-fact-solutions.ipynb" if solved else "student/4-fact.ipynb"
    notebook = nbformat.read(variant / part, 4)
    notebook.metadata.kernelspec.name = "my-own-environment"
    for cell in notebook.cells:
        cell.source = change(cell.source.replace(scheme.NO_NAME, name))
    notebook.cells.insert(-5, new_code_cell(code))
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
    return path


def gradebook(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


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

    out = grade.grade(work, variant, seconds=300)
    rows = gradebook(out)
    assert {file: (row["marked"], row["notes"]) for file, row in rows.items()} == {
        "'@e.pdf": ("", "It is no notebook."),
        "a/x.ipynb": ("11", f"The cell `{UNTIDY.splitlines()[0]}` raised {NO_COLAB}"),
        "b/x.ipynb": ("0", ""),
        "c.ipynb": ("0", "It crashed. It was running `import os, pathlib, subprocess, sys`."),
        "d.ipynb": ("", "The notebook is damaged."),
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
    assert "damaged" in (out / rows["d.ipynb"]["feedback"]).read_text("utf-8")

    page = BeautifulSoup((out / "written.html").read_text("utf-8"), "html.parser")
    answers = [each.text for each in page.select(".as-typed")]
    assert len(answers) == 6 and answers[1] == SCRIPT and not page.select("script")
    assert answers[2].startswith("The base rates are")  # though that notebook crashed


@pytest.mark.slow
def test_a_notebook_is_stopped_at_its_limits(variant, tmp_path, monkeypatch):
    items = scheme.load(variant).assignments["4-fact"]
    autograder = marking.make_autograder(items, tmp_path / "tests.zip")
    endless = ["while True: pass"]
    stopped = "It did not finish in 2 seconds. It was running `while True: pass`."
    assert marking.mark(endless, autograder, 2).failure == stopped
    monkeypatch.setattr(marking, "MOST_MEMORY", 10**7)
    assert marking.mark(endless, autograder, 300).failure == "It used more than 0.01 GB of memory."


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
    assert grade.as_text(text) == f"'{text}"
    assert grade.as_text("Ann;=1") == "Ann;'=1"
    assert all(grade.as_text(each) == each for each in ["Zoë O'Neil", "李", "1-methods.ipynb", ""])


def test_a_score_that_no_test_could_give_counts_for_nothing(variant):
    forged = marking.Marks({"q1": 1000, "q2": float("nan"), "q3": 2, "q6": 3, "q9": 2})
    scores = grade.scores_of(forged, scheme.load(variant).assignments["4-fact"])
    assert scores == {"q1": 0, "q2": 0, "q3": 2, "q4": 0, "q5": 0}


def read(variant, path):
    return submissions.read(path.parent, path.relative_to(path.parent), scheme.load(variant))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_notebook_is_read_however_it_was_saved(variant, tmp_path, encoding):
    clean = read(variant, path := handed_in(variant, tmp_path / "a.ipynb.txt", "Zoë"))
    # As Colab does, drop the cells' IDs. As another editor might, drop all the metadata.
    cells = [{x: cell[x] for x in ("cell_type", "source")} for cell in nbformat.read(path, 4).cells]
    text = json.dumps({"cells": cells}, indent=1, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    assert read(variant, path) == clean and clean.name == "Zoë" and not clean.notes


def test_a_written_answer_is_found_wherever_it_was_put(variant, tmp_path):
    notebook = nbformat.read(path := handed_in(variant, tmp_path / "a.ipynb", solved=False), 4)
    notebook.cells[-5].source += "\n\nIn the question's cell."
    notebook.cells += [
        new_code_cell("evidence()", outputs=[new_output("stream", text="42")]),
        new_markdown_cell("Half a face: \ud83d"),
    ]
    path.write_text(json.dumps(notebook))
    assert read(variant, path).written == {
        "q6": [Cell(False, "In the question's cell.")],
        "q7": [Cell(True, "evidence()", "42"), Cell(False, "Half a face: ?")],
    }


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("This is fairssl homework", "", "which homework"),
        ("homework 4-fact", "homework 5-fact", "which homework"),
        (", variant ", ", variant 00000000", "It is variant 00000000, and not"),
        ("**Your name:**", "By", "No name was found"),
        ("## Question 7", "## Last", "Question 7 has lost its heading"),
    ],
)
def test_what_needs_a_look_gets_a_note(variant, tmp_path, old, new, note):
    path = handed_in(variant, tmp_path / "a.ipynb", change=lambda text: text.replace(old, new))
    assert note in " ".join(read(variant, path).notes)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"cells": [1]}', b"[" * 10**5, b"\xff\xfe\xfd"])
def test_a_damaged_notebook_is_not_run(variant, tmp_path, content):
    (path := tmp_path / "a.ipynb").write_bytes(content)
    found = read(variant, path)
    assert found.code is None and found.notes == ["The notebook is damaged."]


def test_a_notebook_without_its_title_is_still_known(variant, tmp_path):
    notebook = nbformat.read(path := handed_in(variant, tmp_path / "a.ipynb"), 4)
    del notebook.cells[0]
    nbformat.write(notebook, path)
    assert read(variant, path).assignment == "4-fact"


def test_a_huge_file_and_a_second_try_are_pointed_out(variant, tmp_path, monkeypatch):
    shutil.copy(handed_in(variant, tmp_path / "a.ipynb", "Al"), tmp_path / "a (1).ipynb")
    both = submissions.read_class(tmp_path, scheme.load(variant))
    assert ["same student's name" in each.notes[0] for each in both] == [True, True]
    monkeypatch.setattr(submissions, "LARGEST", 10)
    assert "Clear its outputs" in read(variant, tmp_path / "a.ipynb").notes[0]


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
