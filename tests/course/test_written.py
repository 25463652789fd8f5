"""From a platform's download, through the page for written marks, to what the platform imports."""

import base64
import csv
import io
import json
import threading
import urllib.error
import urllib.request
import zipfile
from contextlib import contextmanager

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.course.handing_in import gradebook, handed_in
from tools import browser, grade, written
from tools.marking import running, stored

AL, BO = "kimal_41_900_4-fact.ipynb", "=Bo Ng_7_assignsubmission_file/x.ipynb"
ANSWER = r"""So $a_1 < b_2$, <b>bold</b> ![far](https://example.org/a.png) $\def\alpha{9}$
\begin{align} x &= \boldsymbol{\alpha} \end{align}"""


@pytest.fixture
def work(variant, tmp_path, monkeypatch):
    """Two students, who each earn 4 by machine."""
    monkeypatch.setattr(running, "mark_all", lambda jobs: [running.Marks({"q1": 4})] * len(jobs))
    handed_in(variant, tmp_path / "work [1]" / AL, "Somebody else")
    handed_in(variant, tmp_path / "work [1]" / BO)
    return tmp_path / "work [1]"


@contextmanager
def opened(work):
    with written.Desk(work) as desk:
        threading.Thread(target=desk.serve_forever, args=[0.01], daemon=True).start()
        yield desk
        desk.shutdown()


def enter_all(work, points):
    with written.Desk(work) as desk:
        for key in desk.most:
            desk.enter(key, points, "Good.\nSay why.")
        return desk.finish()


def table(path):
    return list(csv.reader(path.read_text("utf-8").splitlines()))


def test_only_finished_marks_are_written_as_each_platform_imports_them(variant, work):
    first = grade.grade(work, variant)
    assert not list(first.glob("*.zip")) and gradebook(first)[AL]["total"] == ""
    out = enter_all(work, 2.5)
    row = gradebook(out)[AL]
    assert [row[x] for x in ("id", "name", "typed name", "q6", "marked", "total")] == [
        *("41", "kimal", "Somebody else", "2.5", "4", "9")
    ]
    assert table(out / "canvas-4-fact.csv") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 4-fact"],
        ["Points Possible", "", "", "", "", "20"],
        ["kimal", "41", "", "", "", "9"],
    ]
    assert table(out / "moodle-4-fact.csv") == [
        ["Identifier", "Full name", "Grade", "Last modified (grade)"],
        ["Participant 7", "'=Bo Ng", "9", "-"],
    ]
    with zipfile.ZipFile(out / "canvas-4-fact-feedback.zip") as archive:
        assert archive.namelist() == [AL]
        nbformat.validate(notebook := nbformat.reads(archive.read(AL), 4))
        assert "Total: 9 of 20" in notebook.cells[0].source
    with zipfile.ZipFile(out / "moodle-4-fact-feedback.zip") as archive:
        feedback = archive.read("Participant_7_assignsubmission_file_/feedback.txt").decode()
        assert "You earned 2.5.\n    Good.\n    Say why." in feedback and "kimal" not in feedback


def test_late_work_keeps_the_entries_but_a_changed_answer_waits(variant, work):
    grade.grade(work, variant)
    enter_all(work, 0)
    again = work.rename(work.with_name("downloaded again"))
    (again / AL).unlink()
    late = "kimal_LATE_41_950_new.ipynb"
    handed_in(variant, again / late, change=lambda x: x.replace("The base rates are", "They are"))
    handed_in(variant, again / "cy_LATE_42_951_x.ipynb")
    out = grade.grade(again, variant)
    rows = {row["id"]: [row["q6"], row["q7"], row["total"]] for row in gradebook(out).values()}
    assert rows == {"7": ["0", "0", "4"], "41": ["", "0", ""], "42": ["", "", ""]}
    page = (out / "written.html").read_text("utf-8")
    assert page.count("You gave 0 to another version") == 1 and not list(out.glob("canvas*"))


def test_what_cannot_be_entered_is_refused(variant, work):
    with pytest.raises(SystemExit, match="Run `make grade`"):
        written.Desk(work)
    out = grade.grade(work, variant)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opened(work) as desk:
        right = {"key": next(iter(desk.most)), "points": 1, "comment": ""}
        changes = [{"points": 4}, {"points": -1}, {"points": float("nan")}, {"key": "other"}]
        requests = [(desk.address + "enter", right | each, 400) for each in changes]
        requests += [(desk.address.replace(desk.secret, "x") + "enter", right, 404)]
        requests += [(desk.address + x, None, 404) for x in ("grades.csv", "scripts/../grades.csv")]
        for address, content, status in requests:
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                direct.open(address, content and json.dumps(content).encode())
        assert desk.entries() == {}
    (out / stored.ENTERED).write_text('{"format": 2, "entries": {}}')
    with pytest.raises(SystemExit, match="newer fairssl"):
        grade.grade(work, variant)


@pytest.mark.slow
def test_an_instructor_reads_an_answer_marks_it_and_finishes(variant, work):
    Image.new("RGB", (900, 30)).save(drawn := io.BytesIO(), "png")
    plot = new_output("display_data", {"image/png": base64.b64encode(drawn.getvalue()).decode()})
    notebook = nbformat.read(work / AL, 4)
    notebook.cells += [new_markdown_cell(ANSWER), new_code_cell("plot()", outputs=[plot])]
    nbformat.write(notebook, work / AL)
    first = grade.grade(work, variant)

    with opened(work) as desk, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser.find()).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        page.route(lambda url: url.startswith("https"), lambda route: route.abort())
        expect.set_options(timeout=30_000)
        for address in [(first / "written.html").as_uri(), desk.address]:
            page.goto(address)
            last = page.locator(".answer").last
            expect(last.locator("mjx-container")).to_have_count(3)
            assert "<b>bold</b>" in last.inner_text() and last.locator("mjx-c.mjx-c1D736").count()
            assert last.locator("img").evaluate("image => image.naturalWidth") == 900
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            assert last.get_by_label("Points").is_enabled() == (address == desk.address)

        for points in page.get_by_label("Points").all():
            points.fill("3")
        last.get_by_label("Points").fill("30")
        last.get_by_label("Comment").fill("</textarea> Très bien")
        expect(last.locator("output")).to_contain_text("from 0 to 3")
        page.get_by_role("button", name="Finish").click()
        expect(last.get_by_label("Points")).to_be_focused()
        last.get_by_label("Points").fill("1.5")
        expect(page.locator("#state")).to_have_text("4 of 4 answers have points; all saved.")
        page.reload()
        expect(last.get_by_label("Comment")).to_have_value("</textarea> Très bien")
        page.get_by_role("button", name="Finish").click()
        expect(page.locator("#state")).to_contain_text("marks-2")
    assert gradebook(out := stored.newest_folder(work))[AL]["total"] == "8.5"
    assert "Très bien" in (out / gradebook(out)[AL]["feedback"]).read_text("utf-8")
