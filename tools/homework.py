"""Make a course's own variant of the homework, from a secret key, in ``_homework``.

python -m tools.homework KEY
"""

import argparse
import ast
import base64
import hashlib
import inspect
import io
import json
import os
import textwrap
import zipfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import pandas as pd
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from teaching.homework import ASSIGNMENTS, checks, variant_of
from teaching.homework.questions import Assignment, Code, Number, Question, Written
from tools import scheme
from tools.repository import ROOT, Origin, has_tag, origin_of, read_chapter, why_not_installable
from tools.scheme import HOMEWORK, unused

PRACTICE = "practice"  # the key of the pack's variant, until a course has its own
FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}
INSTRUCTIONS = """Run the two set-up cells, and then fill in each `...` and each written answer.
Give shares as fractions, and numbers to three decimals or more. Functions must not round.
`grader.check` tries a function on a few examples, and a number only for its form. The marks
come from other tests.

**To hand in:** restart, run all the cells, and download the notebook as `.ipynb`. It is marked by
running it again, so no cell may take over {seconds} seconds, or need another file or package.
Keep the headings and the names."""
PASSED = {
    "check_function": "The examples are right. Other cases are marked too.",
    "check_form": "The form is right. The value is not checked here.",
}
LOADING = """# @title Set-up: the data, and Otter Grader's checks
# {stamp}
import base64, importlib.metadata, io, pathlib, tempfile, textwrap, zipfile

if not any(importlib.metadata.distributions(name="otter-grader")):
    %pip install --quiet otter-grader=={version}

import numpy as np
import otter
import pandas as pd

import fairssl
from fairssl import fact

# The files are packed in here, so that Colab needs only the notebook.
_packed = "{packed}"
_folder = pathlib.Path(tempfile.mkdtemp())
zipfile.ZipFile(io.BytesIO(base64.b64decode(_packed))).extractall(_folder)


class _Grader(otter.Notebook):
    def check(self, question, global_env=None):  # shows the advice, without Otter's trace
        result = super().check(question, global_env or globals())
        (test,) = result.test_case_results
        words = "Not yet. " + test.message.partition("AssertionError: ")[2]
        words = test.test_case.success_message if test.passed else words
        result._ipython_display_ = lambda: print(textwrap.fill(words, 90))
        return result


grader = _Grader(tests_dir=str(_folder / "tests"))
{variables}"""


def otter_test(name: str, question: Code | Number, hidden: bool) -> str:
    """One question's test file. The students' copy has only the first test, worth no points."""
    tests: list[tuple[str, int, str, Any]]
    if isinstance(question, Code):
        cases = (question.examples, question.usual, question.special)
        examples, usual, special = (list(map(question.case, each)) for each in cases)
        tests = [
            ("the examples", 0, "check_function", examples),
            ("usual cases", question.points - 1, "check_function", usual),
            ("special cases too", 1, "check_function", usual + special),
        ]
    else:
        tests = [
            ("its form", 0, "check_form", question.span),
            ("its value", question.points, "check_number", question.case()),
        ]
    parts = [
        inspect.getsource(checks),
        "import json\nfrom otter.test_files import test_case",
        f"OK_FORMAT = False\nname = {name!r}",
    ]
    for at, (title, points, check, given) in enumerate(tests if hidden else tests[:1]):
        parts.append(
            f"GIVEN_{at} = json.loads({json.dumps(given)!r})\n"
            f"@test_case(name={title!r}, points={points}, hidden={at > 0},\n"
            f"    success_message={PASSED[check] if at == 0 else None!r})\n"
            f"def test_{at}(env):\n    {check}(env, {question.solution.__name__!r}, GIVEN_{at})"
        )
    return "\n\n".join(parts) + "\n"


def numbered(assignment: Assignment) -> dict[str, Question]:
    """The questions, under their names for Otter."""
    return {f"q{number}": each for number, each in enumerate(assignment.questions, start=1)}


def otter_tests(assignment: Assignment, hidden: bool) -> dict[str, str]:
    """The test file of each question that is marked by machine."""
    return {
        name: otter_test(name, question, hidden)
        for name, question in numbered(assignment).items()
        if not isinstance(question, Written)
    }


def source_of(solution: Callable) -> list[str]:
    """A solution's lines, with the variant's constants written in."""
    source = textwrap.dedent(inspect.getsource(solution))
    constants, lines = inspect.getclosurevars(solution).nonlocals, source.splitlines()
    names = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)]
    for node in sorted(names, key=lambda each: -each.col_offset):
        if isinstance(value := constants.get(node.id), str | int | float):
            line = lines[node.lineno - 1]
            before, after = line[: node.col_offset], line[node.end_col_offset :]
            lines[node.lineno - 1] = before + json.dumps(value) + after
    return lines


def answer_to(question: Code | Number, solved: bool) -> str:
    """The code of a question's cell. A function's blank keeps its signature and docstring."""
    lines, name = source_of(question.solution), question.solution.__name__
    if isinstance(question, Code):
        return "\n".join(lines if solved else [*lines[:2], "    ..."])
    working = textwrap.dedent("\n".join(lines[1:])).replace("return ", f"{name} = ")
    return f"{working}\n{name}" if solved else f"{name} = ..."


def prompt_of(name: str, question: Question) -> str:
    """A question's heading, its text, and how it is marked."""
    heading = f"## Question {name[1:]}: {question.title} ({question.points} points)"
    marking = ""
    if isinstance(question, Written):
        lines = "".join(f"\n- {line}" for line in question.rubric)
        marking = f"\n\nWrite about 100 words. Each of these earns a point:\n{lines}"
    elif isinstance(question, Code):
        marking = "\n\nUsual cases earn all but one point, and special cases the last."
    return f"{heading}\n\n{question.text}{marking}"


def loading_cell(assignment: Assignment, stamp: str) -> NotebookNode:
    """The cell that unpacks the data and the students' checks."""
    tests = otter_tests(assignment, hidden=False)
    files = {f"tests/{name}.py": source.encode() for name, source in tests.items()}
    variables = []
    for name, values in assignment.data.items():
        saved = io.BytesIO()
        if isinstance(values, pd.DataFrame):
            file, reader = f"{name}.csv", "pd.read_csv"
            values.to_csv(saved, index=False)
        else:
            file, reader = f"{name}.npy", "np.load"
            np.save(saved, values)
        files[file] = saved.getvalue()
        variables.append(f'{name} = {reader}(_folder / "{file}")')
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for file, content in files.items():
            archive.writestr(zipfile.ZipInfo(file), content, zipfile.ZIP_DEFLATED)  # with no date
    source = LOADING.format(
        stamp=stamp,
        version=version("otter-grader"),
        packed=base64.b64encode(packed.getvalue()).decode(),
        variables="\n".join(variables),
    )
    return new_code_cell(source, metadata=FOLDED)


def notebook_of(
    assignment: Assignment, stamp: str, origin: Origin | None, solved: bool
) -> NotebookNode:
    """The students' notebook, or the same with every answer."""
    chapter = read_chapter(min(ROOT.glob("notebooks/*.ipynb")), origin)
    points = sum(question.points for question in assignment.questions)
    opening = f"# {assignment.title}\n\nThis is worth {points} points. {assignment.introduction}"
    instructions = INSTRUCTIONS.format(seconds=scheme.TIME_LIMIT)
    cells = [
        new_markdown_cell(f"{opening}\n\n{instructions}\n\n*{stamp}*"),
        new_markdown_cell(f"{scheme.NAME_LABEL} {scheme.NO_NAME}"),
        *(cell for cell in chapter.cells if has_tag(cell, "setup")),
        loading_cell(assignment, stamp),
    ]
    for name, question in numbered(assignment).items():
        cells.append(new_markdown_cell(prompt_of(name, question)))
        if isinstance(question, Written):
            if question.fits is not None:  # it asks about the data
                cells.append(new_code_cell(scheme.NO_WORKING))
            cells.append(new_markdown_cell(question.answer if solved else scheme.NO_ANSWER))
        else:
            cells.append(new_code_cell(answer_to(question, solved)))
            cells.append(new_code_cell(f'grader.check("{name}")'))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return new_notebook(cells=cells, metadata={"kernelspec": chapter.metadata.kernelspec})


def scheme_of(assignments: dict[str, Assignment], practice: bool) -> scheme.Scheme:
    """All that marking needs. The variant is named after its questions, and not after its key."""
    papers = {}
    for title, assignment in assignments.items():
        tests = otter_tests(assignment, hidden=True)
        papers[title] = {
            name: scheme.Item(
                prompt=prompt_of(name, question),
                points=question.points,
                test=tests.get(name),
                answer=question.answer if isinstance(question, Written) else None,
            )
            for name, question in numbered(assignment).items()
        }
    prompts = "".join(item.prompt for paper in papers.values() for item in paper.values())
    variant = hashlib.sha256(prompts.encode()).hexdigest()[:8]
    return scheme.Scheme(format=1, variant=variant, practice=practice, assignments=papers)


def make_variant(folder: Path, key: str, origin: Origin | None) -> scheme.Scheme:
    """Write the students' notebooks, the instructors' solutions, and the marking scheme."""
    assignments = {name: variant_of(name, key) for name in ASSIGNMENTS}
    marking = scheme_of(assignments, practice=key == PRACTICE)
    # The answers must not reach a public repository.
    files = {folder / ".gitignore": "*\n", folder / scheme.FILE: marking.model_dump_json(indent=1)}
    for part, solved, ending in [("student", False, ""), ("instructor", True, "-solutions")]:
        for name, assignment in assignments.items():
            notebook = notebook_of(assignment, marking.stamp(name), origin, solved)
            files[folder / part / f"{name}{ending}.ipynb"] = nbformat.writes(notebook)

    # Late work may need the old variant, and an instructor may have edited a notebook.
    if any(path.exists() and path.read_bytes() != text.encode() for path, text in files.items()):
        print(f"The homework that was there is now in {folder.rename(unused(folder))}")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return marking


def main() -> None:
    """Make the variant. The key is written nowhere."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("key", nargs="?", default=os.environ.get("KEY", ""))
    key = parser.parse_args().key.strip()
    if key in ("", PRACTICE):
        raise SystemExit('Give a secret of your own, as in: make homework KEY="some random words"')
    variant = make_variant(HOMEWORK, key, origin_of(ROOT)).variant
    print(f"Variant {variant} is in {HOMEWORK}. Hand out only its folder `student`.")
    print("`make course` puts it in the two zips, and `make grade` marks against it.")
    if message := why_not_installable(ROOT):
        print(message)


if __name__ == "__main__":
    main()
