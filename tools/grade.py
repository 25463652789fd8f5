"""Mark a folder of homework with Otter Grader. The results go in a new folder beside it.

python -m tools.grade SUBMISSIONS [--homework FOLDER] [--time-limit SECONDS]
"""

import argparse
import csv
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from fairssl.errors import printable
from tools import marking, scheme, templates
from tools.marking import Marks
from tools.scheme import HOMEWORK
from tools.submissions import Submission, encodable, read_class

AT_ONCE = 2
LONGEST_COMMENT = 3000  # characters. It can quote whatever a student's code raised
# Otter wraps each of our messages in a trace of its test file.
MESSAGE = re.compile(r"AssertionError: (.*)")


def mark_all(submissions: list[Submission], key: scheme.Scheme, seconds: float) -> list[Marks]:
    """Run each notebook that can be run."""
    with TemporaryDirectory() as folder, ThreadPoolExecutor(AT_ONCE) as pool:
        autograders = {
            name: marking.make_autograder(items, Path(folder, f"{name}.zip"))
            for name, items in key.assignments.items()
        }

        def mark(each: Submission) -> Marks:
            if each.code is None:
                return Marks()
            return marking.mark(each.code, autograders[each.assignment], seconds)

        return list(tqdm(pool.map(mark, submissions), "Marking", len(submissions), disable=None))


def scores_of(marks: Marks, items: dict[str, scheme.Item]) -> dict[str, float]:
    """The points for each question that is marked by machine."""
    found = {name: marks.scores.get(name, 0) for name, item in items.items() if item.test}
    return {name: score if 0 <= score <= items[name].points else 0 for name, score in found.items()}


def feedback_for(submission: Submission, marks: Marks, items: dict[str, scheme.Item]) -> str:
    """What one student is told, as plain text."""
    scores = scores_of(marks, items)
    parts = [f"{submission.name}\n{submission.file}".strip(), *submission.notes]
    if items:
        possible = sum(items[name].points for name in scores)
        parts.append(f"Code and numbers: {sum(scores.values()):g} of {possible} points.")
    for name, item in items.items():
        heading = item.prompt.partition("\n")[0].lstrip("# ")
        if item.test:
            messages = dict.fromkeys(MESSAGE.findall(encodable(marks.comments.get(name, ""))))
            details = "".join(f"\n    {printable(each[:LONGEST_COMMENT])}" for each in messages)
            parts.append(f"{heading}\n    You earned {scores[name]:g}.{details}")
        else:
            parts.append(f"{heading}\n    Your instructor marks this one.")
    return "\n\n".join(parts) + "\n"


def as_text(words: str) -> str:
    """Keep a spreadsheet from reading a name as a formula, a number or a date."""
    words = re.sub(r"(;\s*)(?=[=+@-])", r"\1'", words)  # where ; is the separator
    is_plain = words[:1].isalpha() or (words[:1].isdigit() and words.endswith(".ipynb"))
    return words if is_plain or not words else f"'{words}"


def write_gradebook(path: Path, rows: list[dict], questions: list[str]) -> None:
    """The mark at the start of the file makes Excel read accents rightly."""
    columns = ["file", "name", "homework", *questions, "marked", "out of", "notes", "feedback"]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)


def new_folder_beside(folder: Path) -> Path:
    """An earlier gradebook may hold marks that were typed in, so none is ever replaced."""
    out = scheme.unused(folder.with_name(f"{folder.name}-marks"))
    (out / "feedback").mkdir(parents=True)
    (out / ".gitignore").write_text("*\n")  # students' names and marks stay out of git
    return out


def grade(folder: Path, homework: Path = HOMEWORK, seconds: float = scheme.TIME_LIMIT) -> Path:
    """Write the gradebook, the feedback and the written answers, and return their folder."""
    key = scheme.load(homework)
    submissions = read_class(folder, key)
    out = new_folder_beside(folder.resolve())
    rows: list[dict] = []
    for each, marks in zip(submissions, mark_all(submissions, key, seconds), strict=True):
        each.notes += filter(None, [marks.failure])
        items = key.assignments.get(each.assignment, {})
        scores = scores_of(marks, items)
        if any(score < items[name].points for name, score in scores.items()):
            each.notes += marks.errors  # which may be why
        slug = "-".join(re.findall(r"\w+", each.name or each.file))[:50]
        feedback = f"feedback/{len(rows) + 1:03d}-{slug}.txt"
        (out / feedback).write_text(feedback_for(each, marks, items), "utf-8")
        row = {"file": as_text(each.file), "name": as_text(each.name), "homework": each.assignment}
        if items:
            row |= {name: f"{score:g}" for name, score in scores.items()}
            row["marked"] = f"{sum(scores.values()):g}"
            row["out of"] = str(sum(items[name].points for name in scores))
        rows.append(row | {"notes": as_text(" ".join(each.notes)), "feedback": feedback})
        if each.notes:
            print(f"{each.file}: {each.notes[0]}", *["(and more)"] * (len(each.notes) > 1))

    questions = dict.fromkeys(name for items in key.assignments.values() for name in items)
    write_gradebook(out / "grades.csv", rows, list(questions))
    page = templates.render("written.html", assignments=key.assignments, submissions=submissions)
    (out / "written.html").write_text(page, "utf-8")
    return out


def main() -> None:
    """Mark a class. `make` passes its variables through the environment."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("submissions", nargs="?", default=os.environ.get("SUBMISSIONS"))
    parser.add_argument("--homework", default=os.environ.get("HOMEWORK") or HOMEWORK)
    limit = os.environ.get("TIME_LIMIT") or scheme.TIME_LIMIT
    parser.add_argument("--time-limit", type=float, default=limit)
    given = parser.parse_args()
    if not given.submissions:
        raise SystemExit("Name the folder of notebooks, as in: make grade SUBMISSIONS=handed-in")
    if not given.time_limit > 0:
        raise SystemExit("The time limit must be a positive number of seconds.")
    folder, homework = (Path(each).expanduser() for each in (given.submissions, given.homework))
    out = grade(folder, homework, given.time_limit)
    print(f"The gradebook, the feedback and the written answers are in {out}")


if __name__ == "__main__":
    main()
