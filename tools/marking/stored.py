"""What a folder of marks stores: the class as it was marked, and what the instructor entered."""

import hashlib
import re
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from fairssl.storage import write_whole
from tools import scheme
from tools.marking.submissions import Submission

MARKED, ENTERED = "marked.json", "entered.json"
LONGEST_COMMENT = 10_000
Stored = TypeVar("Stored", bound=BaseModel)


class Marked(BaseModel):
    """Every file of a download, and the questions without their tests."""

    format: Literal[1]
    variant: str
    assignments: dict[str, dict[str, scheme.Item]]
    submissions: list[Submission]


class Entry(BaseModel):
    """The instructor's verdict on one answer."""

    points: float | None = Field(ge=0, allow_inf_nan=False)
    comment: str = Field(max_length=LONGEST_COMMENT)
    time: AwareDatetime


class Entered(BaseModel):
    """The entries, under the keys of their answers."""

    format: Literal[1]
    entries: dict[str, Entry]


class Answer(NamedTuple):
    """A written answer. Its `place` is its student and question, and its `key` adds its words."""

    submission: Submission
    question: str
    item: scheme.Item
    place: str
    key: str


def answers_of(marked: Marked, submission: Submission) -> list[Answer]:
    """An answer that is handed in again has the same key, unless it was changed."""

    def digest(*parts: str) -> str:
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    answers = []
    for name, cells in submission.written.items():
        place = digest(marked.variant, submission.assignment, submission.owner, name)
        item = marked.assignments[submission.assignment][name]
        key = f"{place}-{digest(*(cell.source for cell in cells))}"
        answers.append(Answer(submission, name, item, place, key))
    return answers


def read(kind: type[Stored], path: Path) -> Stored:
    """Open one of the two files."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError:
        raise SystemExit(f"{path} is damaged, or was made by a newer fairssl.") from None


def entries_for(marked: Marked, parent: Path) -> dict[str, Entry]:
    """Gather this class's entries from every folder of marks there. The latest counts."""
    places = {x.place for each in marked.submissions for x in answers_of(marked, each)}
    files = (read(Entered, path) for path in parent.glob(f"*-marks-*/{ENTERED}"))
    found = [x for file in files for x in file.entries.items() if x[0].split("-")[0] in places]
    return dict(sorted(found, key=lambda each: each[1].time))


def save_entries(folder: Path, entries: dict[str, Entry]) -> None:
    """Write them whole, so that an interruption loses none."""
    content = Entered(format=1, entries=entries).model_dump_json(indent=1)
    write_whole(folder / ENTERED, content.encode())


def new_folder(submissions: Path) -> Path:
    """No earlier result is replaced, since an instructor may have edited it."""
    folder = submissions.with_name(f"{submissions.name}-marks-{max(runs(submissions)) + 1}")
    folder.mkdir()
    (folder / ".gitignore").write_text("*\n")  # students' names and marks stay out of git
    return folder


def newest_folder(submissions: Path) -> Path:
    """Where the last marking of a folder is."""
    found = runs(submissions)
    whole = [number for number in found if number and (found[number] / MARKED).is_file()]
    if not whole:
        raise SystemExit(f"{submissions} has no marks beside it. Run `make grade` on it first.")
    return found[max(whole)]


def runs(submissions: Path) -> dict[int, Path]:
    """The folders of marks by their numbers, after the submissions themselves as 0."""
    name = re.compile(rf"{re.escape(submissions.name)}-marks-(\d+)")
    found = ((name.fullmatch(path.name), path) for path in submissions.parent.glob("*"))
    return {0: submissions} | {int(match[1]): path for match, path in found if match}
