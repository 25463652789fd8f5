"""Write a folder of marks: the gradebook, the feedback, the written answers and the uploads."""

import csv
import re
import textwrap
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from fairssl.errors import printable
from tools import book, templates
from tools.marking import platforms, stored
from tools.marking.stored import Entry, Marked
from tools.marking.submissions import Submission

PAGE = "written.html"
PLAIN_ID = re.compile(r"[1-9][0-9]{0,10}")  # a spreadsheet shows these digits as they are


def write_results(submissions: Path, marked: Marked) -> Path:
    """Write everything to a new folder beside the submissions, and return that."""
    entries = stored.entries_for(marked, submissions.parent)
    out = stored.new_folder(submissions)
    stored.save_entries(out, entries)
    (out / "feedback").mkdir()
    rows, finished, waiting = [], defaultdict(list), 0
    for number, each in enumerate(marked.submissions, start=1):
        verdicts = {x.question: entries.get(x.key) for x in stored.answers_of(marked, each)}
        row = row_of(marked, each, verdicts)
        slug = "-".join(re.findall(r"\w+", each.name or each.file))[:50]
        row["feedback"] = f"feedback/{number:03d}-{slug}.txt"
        feedback = feedback_for(marked, each, verdicts, row)
        (out / row["feedback"]).write_text(feedback, "utf-8")
        rows.append(row)
        waiting += each.counts and bool(each.assignment) and "total" not in row
        # An empty mark would erase the one that the platform has, so only totals are uploaded.
        if each.counts and "total" in row and platforms.can_import(each.sender):
            finished[each.sender.platform, each.assignment].append((each, row["total"], feedback))

    questions = dict.fromkeys(name for items in marked.assignments.values() for name in items)
    columns = ["file", "name", "homework", *questions, "marked", "out of", "notes", "feedback"]
    columns += ["id", "email", "typed name", "counts", "total"]
    table = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    write_table(out / "grades.csv", table, "utf-8-sig")  # so that Excel reads accents rightly
    for (platform, assignment), students in finished.items():
        out_of = sum(item.points for item in marked.assignments[assignment].values())
        write_uploads(out / f"{platform.lower()}-{assignment}", assignment, out_of, students)
    (out / PAGE).write_text(page_of(marked, entries), "utf-8")
    templates.copy("written.js", out / "scripts")
    book.copy_mathjax(out / "scripts" / "mathjax")
    (out / stored.MARKED).write_text(marked.model_dump_json(), "utf-8")

    totals = sum(row["counts"] == "yes" and "total" in row for row in rows)
    unmarked = sum(each.counts and not each.assignment for each in marked.submissions)
    print(f"Finished: {totals}. Waiting for written marks: {waiting}. Unmarked: {unmarked}.")
    print(f"The results are in {printable(out)}")
    return out


def row_of(marked: Marked, each: Submission, verdicts: dict[str, Entry | None]) -> dict[str, str]:
    """A file's line in the gradebook. It has a total once every written answer has points."""
    row = {
        "file": as_text(each.file),
        "name": as_text(each.name),
        "homework": each.assignment,
        "notes": as_text(" ".join(each.notes + each.private_notes)),
        "id": each.sender.id if PLAIN_ID.fullmatch(each.sender.id) else as_text(each.sender.id),
        "email": as_text(each.sender.email),
        "typed name": as_text(each.typed_name),
        "counts": "yes" if each.counts else "no",
    }
    if items := marked.assignments.get(each.assignment):
        written = {name: x.points for name, x in verdicts.items() if x and x.points is not None}
        points = each.scores | written
        row |= {name: f"{value:g}" for name, value in points.items()}
        row["marked"] = f"{sum(each.scores.values()):g}"
        row["out of"] = str(sum(items[name].points for name in each.scores))
        if len(points) == len(items):
            row["total"] = f"{sum(points.values()):g}"
    return row


def feedback_for(
    marked: Marked, each: Submission, verdicts: dict[str, Entry | None], row: dict[str, str]
) -> str:
    """What one student is told, as plain text."""
    items = marked.assignments.get(each.assignment, {})
    parts = [f"{each.name}\n{each.file}".strip(), *each.notes]
    if "total" in row:
        parts.append(f"Total: {row['total']} of {sum(x.points for x in items.values())} points.")
    if items:
        parts.append(f"Code and numbers: {row['marked']} of {row['out of']} points.")
    for name, item in items.items():
        verdict = verdicts.get(name)
        lines = [f"You earned {row[name]}." if name in row else "Your instructor marks this one."]
        lines += verdict.comment.splitlines() if verdict else each.messages.get(name, [])
        heading = item.prompt.partition("\n")[0].lstrip("# ")
        parts.append(heading + "\n" + textwrap.indent("\n".join(map(printable, lines)), "    "))
    return "\n\n".join(parts) + "\n"


def write_uploads(
    stem: Path, assignment: str, out_of: int, students: list[tuple[Submission, str, str]]
) -> None:
    """The marks and the feedback of one assignment, as one platform imports them."""
    marks = [(x.sender._replace(name=as_text(x.name)), total) for x, total, _ in students]
    rows = platforms.gradebook_rows(marks, f"Homework {assignment}", out_of)
    write_table(Path(f"{stem}.csv"), rows, "utf-8")
    with zipfile.ZipFile(f"{stem}-feedback.zip", "w") as archive:
        for each, _, feedback in students:
            archive.writestr(*platforms.handed_back(each.sender, each.file, feedback))


def write_table(path: Path, rows: list[list[Any]], encoding: str) -> None:
    """Write a CSV file."""
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows(rows)


def as_text(words: str) -> str:
    """Keep a spreadsheet from reading a name as a formula, a number or a date."""
    words = re.sub(r"(;\s*)(?=[=+@-])", r"\1'", words)  # where ; is the separator
    is_plain = words[:1].isalpha() or (words[:1].isdigit() and words.endswith(".ipynb"))
    return words if is_plain or not words else f"'{words}"


def page_of(marked: Marked, entries: dict[str, Entry], editable: bool = False) -> str:
    """The written answers by question. One answer that is in two files is shown once."""
    questions: dict[tuple[str, str], dict[str, stored.Answer]] = defaultdict(dict)
    for each in sorted(marked.submissions, key=lambda each: not each.counts):
        for answer in stored.answers_of(marked, each):
            questions[each.assignment, answer.question].setdefault(answer.key, answer)
    in_time = sorted(entries.items(), key=lambda each: each[1].time)
    return templates.render(
        PAGE,
        questions={key: list(answers.values()) for key, answers in sorted(questions.items())},
        entries=entries,
        earlier={key.split("-")[0]: entry for key, entry in in_time},
        editable=editable,
        longest=stored.LONGEST_COMMENT,
        mathjax=book.MATHJAX,
    )
