"""Whose a file is, what it holds, and whether it counts."""

import json
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from tests.course.handing_in import handed_in
from tools import scheme
from tools.marking import platforms, submissions
from tools.marking.platforms import Sender
from tools.marking.submissions import Cell, Submission

LISTING = """\
---
submission_11:
  :submitters:
  - :name: Zoë Ångström
    :sid: '0071'
    :email: zoe@example.org
  :created_at: 2027-01-02 10:00:00.000000000 Z
...
submission_12:
  :submitters:
  - :name: No
    :email: no@example.org
  - :name: Bo
    :sid: 8
"""


def read(variant, path):
    return submissions.read(
        path.parent, path.relative_to(path.parent), scheme.load(variant), Sender()
    )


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
    assert not found.assignment and found.notes == ["The notebook is damaged."]


def test_a_notebook_without_its_title_is_still_known(variant, tmp_path):
    notebook = nbformat.read(path := handed_in(variant, tmp_path / "a.ipynb"), 4)
    del notebook.cells[0]
    nbformat.write(notebook, path)
    assert read(variant, path).assignment == "4-fact"


def test_a_huge_file_is_not_opened(variant, tmp_path, monkeypatch):
    monkeypatch.setattr(submissions, "LARGEST", 10)
    assert "Clear its outputs" in read(variant, handed_in(variant, tmp_path / "a.ipynb")).notes[0]


def test_a_picture_is_found_whether_drawn_attached_or_pasted():
    drawn = [{"data": {"text/plain": "<Figure>", "image/svg+xml": ["<sv", "g/>"]}}, {"text": "42"}]
    plot = submissions.cell_of({"cell_type": "code", "source": "plot()", "outputs": drawn})
    assert plot == Cell(True, "plot()", "42", ("data:image/svg+xml;base64,PHN2Zy8+",))
    text = "![a](attachment:a.png)See ![](data:image/gif;base64,R0==)both."
    attached = {"a.png": {"image/png": "iV=="}}
    words = submissions.cell_of({"cell_type": "markdown", "source": text, "attachments": attached})
    assert words.source == "See both."
    assert words.pictures == ("data:image/png;base64,iV==", "data:image/gif;base64,R0==")


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("kimalex_41_900_4-fact.ipynb", Sender("Canvas", "41", "kimalex", upload=900)),
        ("李_LATE_41_900_hw_1_2-1.ipynb", Sender("Canvas", "41", "李", upload=900, late=True)),
        ("kim_alex_41_900_x.ipynb", Sender("Canvas", "41", "kim_alex", upload=900)),
        ("kimalex_41_link.html", Sender("Canvas", "41", "kimalex", side_file=True)),
        ("LATE_anon_a1B2c_900_x.ipynb", Sender("Canvas", *["anon_a1B2c"] * 2, "", 900, True)),
        ("Alex Kim_41_assignsubmission_file/a_1_2_x.ipynb", Sender("Moodle", "41", "Alex Kim")),
        ("all/Alex Kim_41_assignsubmission_file_/sub/x.ipynb", Sender("Moodle", "41", "Alex Kim")),
        ("Alex Kim_41_assignsubmission_file_x.ipynb", Sender("Moodle", "41", "Alex Kim")),
        (
            "Participant_41_assignsubmission_onlinetext/onlinetext.html",
            Sender("Moodle", "41", "Participant", side_file=True),
        ),
        ("20270102_143000_kim.ipynb", Sender()),
        ("kim_2027_01_02.ipynb", Sender()),
        ("Kim_41_1_homework.ipynb", Sender()),
    ],
)
def test_a_download_says_whose_a_file_is(tmp_path, file, expected):
    assert platforms.senders_of(tmp_path, [Path(file)]) == {Path(file): [expected]}


@pytest.mark.parametrize("other", ["lee_2027_2_hw.ipynb", "lee_2028_1_hw.ipynb"])
def test_numbers_that_do_not_act_as_ids_are_not_taken_for_them(tmp_path, other):
    paths = [Path("kim_2027_1_hw.ipynb"), Path(other)]
    assert list(platforms.senders_of(tmp_path, paths).values()) == [[Sender()]] * 2


def test_gradescope_s_listing_names_each_member_of_a_team(variant, tmp_path):
    export = tmp_path / "assignment_5_export"
    for team in ("submission_11", "submission_12"):
        handed_in(variant, export / team / "4-fact.ipynb", "Typed")
        (export / team / "metadata.yml").touch()
    (export / platforms.GRADESCOPE).write_text(LISTING, "utf-8", newline="\r\n")
    found = submissions.read_class(tmp_path, scheme.load(variant))
    assert [(each.sender.id, each.name, each.assignment) for each in found] == [
        ("0071", "Zoë Ångström", "4-fact"),
        ("no@example.org", "No", "4-fact"),
        ("8", "Bo", "4-fact"),
    ]
    (export / platforms.GRADESCOPE).write_text("submission_11: [")
    with pytest.raises(SystemExit, match="Export the submissions again"):
        submissions.read_class(tmp_path, scheme.load(variant))


def test_a_side_file_is_no_submission_unless_it_is_all_that_came(variant, tmp_path):
    handed_in(variant, tmp_path / "Al_1_assignsubmission_file" / "x.ipynb")
    for student in ("Al_1", "Bo_2"):
        (tmp_path / f"{student}_assignsubmission_onlinetext_onlinetext.html").touch()
    al, bo = submissions.read_class(tmp_path, scheme.load(variant))
    assert (al.name, al.notes, bo.name) == ("Al", [], "Bo") and "No notebook" in bo.notes[0]


def test_of_one_student_s_files_the_best_counts_and_then_the_latest():
    def file(name, student, score, upload=0, assignment="1"):
        sender = Sender("Canvas", student, upload=upload) if student else Sender()
        return Submission(
            file=name, sender=sender, typed_name="Al", assignment=assignment, scores={"q1": score}
        )

    files = [file("late", "1", 2, 9), file("z", "1", 4, 5), file("best", "1", 4, 6)]
    files += [file("pdf", "1", 0, assignment=""), file("namesake", "2", 0)]
    files += [file("other homework", "1", 0, assignment="2"), file("a", "", 1), file("b", "", 0)]
    submissions.choose_files(files)
    assert [x.file for x in files if x.counts] == ["best", "namesake", "other homework", "a"]
    assert files[0].private_notes == ["It does not count: best does."]
    assert files[5].private_notes == ["It is 2, and most are 1."]
    assert "typed name" in files[-1].private_notes[1]
