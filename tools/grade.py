"""Mark a folder of homework with Otter Grader. The results go in a new folder beside it.

python -m tools.grade SUBMISSIONS [--homework FOLDER] [--time-limit SECONDS]
"""

import argparse
import os
from pathlib import Path

from tools import scheme
from tools.marking import results, running, stored
from tools.marking.submissions import Submission, choose_files, read_class, tidy
from tools.scheme import HOMEWORK


def add_marks(each: Submission, marks: running.Marks, items: dict[str, scheme.Item]) -> None:
    """Take the points for each question that is marked by machine, and the reasons."""
    for name, item in items.items():
        if item.test:
            score = marks.scores.get(name, 0)
            each.scores[name] = score if 0 <= score <= item.points else 0
            messages = marks.messages.get(name, ["Its test could not be finished."])
            each.messages[name] = list(map(tidy, messages))
    lost_points = any(score < items[name].points for name, score in each.scores.items())
    each.notes += map(tidy, dict.fromkeys(marks.stopped + marks.errors * lost_points))


def grade(folder: Path, homework: Path = HOMEWORK, seconds: float = scheme.TIME_LIMIT) -> Path:
    """Run the notebooks, add the written marks that were entered, and return the new folder."""
    key = scheme.load(homework)
    submissions = read_class(folder, key)
    runnable = [each for each in submissions if each.assignment]
    tests = {
        title: {name: item.test for name, item in items.items() if item.test}
        for title, items in key.assignments.items()
    }
    jobs = [running.Job(x.file, x.code, tests[x.assignment], seconds) for x in runnable]
    for each, marks in zip(runnable, running.mark_all(jobs), strict=True):
        add_marks(each, marks, key.assignments[each.assignment])
    choose_files(submissions)
    for each in submissions:
        if notes := each.notes + each.private_notes:
            print(f"{each.file}: {notes[0]}", *["(and more)"] * (len(notes) > 1))

    questions = {
        title: {name: item.model_copy(update={"test": None}) for name, item in items.items()}
        for title, items in key.assignments.items()
    }
    marked = stored.Marked(
        format=1, variant=key.variant, assignments=questions, submissions=submissions
    )
    return results.write_results(folder.resolve(), marked)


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
    grade(folder, homework, given.time_limit)
    print("To enter written marks, run `make written` with the same SUBMISSIONS.")


if __name__ == "__main__":
    main()
