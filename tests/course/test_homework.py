"""The questions, marked by Otter's test files in this process."""

import base64
import functools
import inspect
import io
import re
import subprocess
import sys
import zipfile
from fractions import Fraction
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from otter.test_files import ExceptionTestFile

import fairssl
from teaching.homework import ASSIGNMENTS, variant_of
from teaching.homework.questions import Code, Number, Written
from tests.course.other_answers import RIGHT, WRONG
from tests.course.running import run_cells
from tools import homework, scheme
from tools.repository import ROOT

KEYS = ["autumn", "spring", "clé $ecrète"]
drawn = functools.cache(variant_of)


@pytest.fixture(params=ASSIGNMENTS)
def name(request):
    return request.param


def of_kind(kind, name):
    return [each for key in KEYS for each in drawn(name, key).questions if isinstance(each, kind)]


def marked(question, answer, hidden=True):
    test = ExceptionTestFile.from_string(homework.otter_test("q", question, hidden))
    with np.errstate(all="ignore"):
        test.run({question.solution.__name__: answer})
    return test


def run(path):
    return run_cells(nbformat.read(path, 4))


def score(items, names):
    tests = [ExceptionTestFile.from_string(item.test) for item in items.values() if item.test]
    return sum(test.run(names) or test.score for test in tests)


def test_it_has_twenty_points_of_code_numbers_and_writing(name):
    questions = drawn(name, KEYS[0]).questions
    assert [type(each) for each in questions] == [Code] * 2 + [Number] * 3 + [Written] * 2
    assert sum(each.points for each in questions) == 20


def test_a_function_that_is_written_otherwise_gets_full_marks(name):
    for question in of_kind(Code, name):
        constants = inspect.getclosurevars(question.solution).nonlocals
        assert all(str(value) in question.text for value in constants.values())
        first, second, *others = RIGHT[question.solution.__name__]
        for answer in [first, second, *others]:
            test = marked(question, functools.partial(answer, **constants))
            assert test.passed_all and test.score == 4, test.summary()


def test_a_known_mistake_loses_marks_and_is_named(name):
    for question in of_kind(Code, name):
        assert len(question.mistakes) >= 5
        for advice, answer in question.mistakes.items():
            test = marked(question, answer)
            assert test.score < 4 and advice in test.summary(), (advice, test.summary())
    for question in of_kind(Number, name):
        assert len(mistakes := question.case()["mistakes"]) >= 4
        for advice, answer in mistakes.items():
            test = marked(question, answer)
            assert test.score == 0 and advice in test.summary()


def test_a_student_s_own_check_shows_every_mistake_that_would_cost_more_than_a_point(name):
    for question in of_kind(Code, name):
        for advice, answer in question.mistakes.items():
            own = marked(question, answer, hidden=False)
            assert marked(question, answer).score == 3 or f"Error: {advice}" in own.summary(), (
                advice
            )


def test_a_failed_check_leads_with_its_advice(variant, capsys):
    names = run(variant / "student" / "1-methods.ipynb")
    question = drawn("1-methods", "this year's secret").questions[0]
    names["make_targets"] = question.mistakes[advice := "Apply the threshold before sharpening."]
    names["grader"].check("q1")._ipython_display_()
    assert capsys.readouterr().out.startswith(f"Not yet. {advice} make_targets returns")


def test_another_wrong_function_loses_marks_and_a_constant_earns_none(name):
    for question in of_kind(Code, name):
        for answer in WRONG[question.solution.__name__]:
            assert marked(question, functools.partial(answer, question.solution)).score < 4
        for result in (question.solution(*question.examples[0]), 0, np.nan, None):
            assert marked(question, lambda *_, result=result: result).score == 0


def test_a_number_may_be_rounded_or_wrapped_but_not_wrong(name):
    for question in of_kind(Number, name):
        right = question.solution()
        wrapped = [
            np.float32(right),
            pd.Series([right]),
            [[right]],
            Fraction(right),
            f"{right:.3f}",
        ]
        assert all(marked(question, each).score == 2 for each in [round(right, 3), *wrapped])
        off = 0.002 * max(1, right)
        for wrong in (right + off, right - off, -right, [right] * 2, np.nan, None, ..., "no"):
            assert marked(question, wrong).score == 0


def test_a_hint_is_given_only_where_it_applies():
    question = of_kind(Code, "1-methods")[0]
    assert "Did you round?" in marked(question, lambda x: question.solution(x).round(2)).summary()
    assert question.hint not in marked(question, lambda x: 2 * question.solution(x)).summary()
    number = of_kind(Number, "1-methods")[0]
    assert "The value is not checked" in marked(number, 0.5, hidden=False).summary()


def test_a_function_that_exits_fails_only_its_own_test():
    test = marked(of_kind(Code, "1-methods")[0], lambda views: sys.exit())
    assert test.score == 0 and "raised SystemExit" in test.summary()


def test_the_ratio_by_hand_is_the_package_s():
    for key in KEYS:
        assignment = drawn("2-ratio", key)
        question, table = assignment.questions[2], assignment.data["predictions"]
        ratios = fairssl.benefit_ratio(table).by_group["benefit_ratio"]
        assert question.solution() == pytest.approx(ratios[re.findall("`(.+?)`", question.text)[0]])


def test_another_course_s_answers_fail(name):
    for new, old in zip(*(drawn(name, key).questions[:5] for key in KEYS[:2]), strict=True):
        assert marked(new, old.solution if isinstance(old, Code) else old.solution()).score == 0


def test_the_solutions_earn_every_point_and_the_blanks_run_and_earn_none(variant, name):
    items = scheme.load(variant).assignments[name]
    solved = run(variant / "instructor" / f"{name}-solutions.ipynb")
    blank = run(variant / "student" / f"{name}.ipynb")
    assert (score(items, solved), score(items, blank)) == (14, 0)
    for names, passed in [(solved, True), (blank, False)]:
        checks = [names["grader"].check(f"q{number}", names) for number in range(1, 6)]
        assert [each.passed_all for each in checks] == [passed] * 5


def test_a_student_s_notebook_holds_no_answer_and_no_hidden_test(variant, name):
    notebook = nbformat.read(variant / "student" / f"{name}.ipynb", 4)
    nbformat.validate(notebook)
    text = "\n".join(cell.source for cell in notebook.cells)
    packed = zipfile.ZipFile(io.BytesIO(base64.b64decode(re.findall('_packed = "(.*)"', text)[0])))
    tests = [packed.read(each).decode() for each in packed.namelist() if each.endswith(".py")]
    assert len(tests) == 5 and all(each.count("@test_case") == 1 for each in tests)
    assert text.count("return ") == 1 and text.count(scheme.NO_ANSWER) == 2  # the set-up's own
    for question in drawn(name, "this year's secret").questions:
        if isinstance(question, Number):
            assert f"{question.solution():.6f}"[:-1] not in text + "".join(tests)
        elif isinstance(question, Written):
            assert question.answer[:40] not in text and all(x in text for x in question.rubric)


@pytest.mark.slow
def test_a_key_gives_one_variant_is_never_stored_and_loses_no_earlier_work(tmp_path):
    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    folder = tmp_path / "homework"
    first = homework.make_variant(folder, KEYS[0], None)
    before = contents(folder)
    assert homework.make_variant(folder, KEYS[0], None) == first
    assert list(tmp_path.iterdir()) == [folder] and contents(folder) == before
    assert not any(KEYS[0].encode() in each for each in before.values())
    assert before[".gitignore"] == b"*\n" and not first.practice

    assert homework.make_variant(folder, KEYS[1], None).variant != first.variant
    assert contents(tmp_path / "homework-1") == before


@pytest.mark.parametrize("key", ["", "  ", homework.PRACTICE])
def test_a_key_that_is_no_secret_is_refused(key, monkeypatch):
    monkeypatch.setattr("sys.argv", ["homework", key])
    with pytest.raises(SystemExit, match="a secret of your own"):
        homework.main()


@pytest.mark.skipif(sys.platform == "win32", reason="needs make")
@pytest.mark.parametrize(("target", "variable"), [("homework", "KEY"), ("grade", "SUBMISSIONS")])
def test_make_passes_on_a_value_as_it_was_typed(target, variable):
    value, python = "it's $HOME `id` #1", f"VENV_PYTHON=printenv {variable} ; true"
    command = ["make", "-s", "-o", ".venv/installed", target, python, f"{variable}={value}"]
    assert value in subprocess.check_output(command, cwd=ROOT, text=True).splitlines()


def test_a_released_scheme_still_marks_its_homework():
    folder = Path(__file__).parents[1] / "released" / "homework-1"
    items = scheme.load(folder).assignments["4-fact"]
    assert score(items, run(folder / "instructor" / "4-fact-solutions.ipynb")) == 14
