"""Read what a class handed in, without running any of it, and say which files count."""

import base64
import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from fairssl.errors import printable
from tools import scheme
from tools.marking.platforms import Sender, senders_of

LARGEST = 20_000_000  # bytes. A notebook with all its answers has about 100,000
LONGEST_OUTPUT = 2000  # characters
LONGEST_NAME = 100
LITTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
HEADING = re.compile(r"^## Question (\d+):", re.MULTILINE)
NAME = re.compile(r"Your name:(?:\*\*)?(.*)", re.DOTALL)
PASTED = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")  # as Colab pastes a picture
PICTURE_IN_TEXT = re.compile(r"!\[[^\[\]]*\]\((?:attachment:[^()]*)?\)")
PICTURES = ["image/png", "image/jpeg", "image/gif", "image/svg+xml"]


class Cell(NamedTuple):
    """What a cell holds. Its saved output is for the instructor to read, and earns no points."""

    is_code: bool
    source: str
    output: str = ""
    pictures: tuple[str, ...] = ()  # as addresses that hold their data


class Submission(BaseModel):
    """One student's file. If it cannot be marked, it has no `assignment`, and a note says why."""

    file: str
    sender: Sender = Sender()
    typed_name: str = ""
    assignment: str = ""
    code: list[str] = Field(default=[], exclude=True)
    written: dict[str, list[Cell]] = {}
    scores: dict[str, float] = {}
    messages: dict[str, list[str]] = {}
    notes: list[str] = []
    private_notes: list[str] = []  # not in the feedback
    counts: bool = True

    @property
    def name(self) -> str:
        """The download's name for the student, or else the one in the notebook."""
        return self.sender.name or self.typed_name

    @property
    def owner(self) -> str:
        """What one student's files have in common."""
        if self.sender.id:
            return f"{self.sender.platform} {self.sender.id}"
        return f"name {self.typed_name.casefold()}" if self.typed_name else f"file {self.file}"


def read_class(folder: Path, marking: scheme.Scheme) -> list[Submission]:
    """Every file is read, in any subfolder, so that nobody's work is passed over in silence."""
    if not folder.is_dir():
        raise SystemExit(f"{folder} is not a folder. If the work came as a zip, unpack it first.")
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    paths = [path for path in paths if not any(part.startswith(LITTER) for part in path.parts)]
    files = [(path, x) for path, senders in senders_of(folder, paths).items() for x in senders]
    if not files:
        raise SystemExit(f"{folder} holds no files.")
    # A side file gets a row only for a student who has nothing else.
    seen = {(x.platform, x.id) for _, x in files if not x.side_file}
    submissions = []
    for path, sender in files:
        if not sender.side_file or (sender.platform, sender.id) not in seen:
            seen.add((sender.platform, sender.id))
            submissions.append(read(folder, path, marking, sender))
    return submissions


def read(folder: Path, path: Path, marking: scheme.Scheme, sender: Sender) -> Submission:
    """Take a notebook's name, code and written answers."""
    sender = sender._replace(id=tidy(sender.id), name=tidy(sender.name), email=tidy(sender.email))
    submission = Submission(file=tidy(path.as_posix()), sender=sender)
    if sender.late:
        submission.private_notes.append(f"{sender.platform} calls it late.")
    try:
        if sender.side_file:
            raise ValueError("No notebook was handed in, but only a text or a link.")
        cells = cells_of(folder / path)
    except ValueError as error:
        submission.notes.append(str(error))
        return submission

    prose = [cell.source for cell in cells if not cell.is_code]
    if found := next(filter(None, map(NAME.search, prose)), None):
        name = found[1].replace(scheme.NO_NAME, "").strip().strip("*")
        submission.typed_name = " ".join(printable(name).split())[:LONGEST_NAME]
    stamp = scheme.STAMP.search("\n".join(cell.source for cell in cells))
    if stamp is None or stamp["assignment"] not in marking.assignments:
        submission.notes.append("Neither its title nor its set-up says which homework it is.")
        return submission
    if stamp["variant"] != marking.variant:  # its feedback would hold this course's answers
        submission.notes.append(f"It is variant {stamp['variant']}, and not {marking.variant}.")
        return submission

    submission.assignment = stamp["assignment"]
    if not submission.name:
        submission.notes.append("No name was found.")
    submission.code = [cell.source for cell in cells if cell.is_code]
    sections = sections_of(cells)
    for name, item in marking.assignments[submission.assignment].items():
        if item.answer is None:
            continue
        if name not in sections:
            submission.notes.append(f"Question {name[1:]} has lost its heading: open the notebook.")
        own = (own_words(cell, item.prompt) for cell in sections.get(name, []))
        submission.written[name] = [cell for cell in own if cell.source or cell.pictures]
    return submission


def choose_files(submissions: list[Submission]) -> None:
    """Of a student's files for one homework, the one with the most points by machine counts."""

    def merit(each: Submission) -> tuple:
        answered = sum(map(bool, each.written.values()))
        return sum(each.scores.values()), answered, each.sender.upload, each.file

    by_owner = defaultdict(list)
    for each in submissions:
        by_owner[each.owner].append(each)
    for files in by_owner.values():
        for each in files:
            rivals = [x for x in files if x.assignment and each.assignment in ("", x.assignment)]
            if (best := max(rivals, key=merit, default=each)) is not each:
                each.counts = False
                each.private_notes.append(f"It does not count: {best.file} does.")
                if not each.sender.id:
                    each.private_notes.append("Only the typed name says that it is one student.")
                elif len({each.typed_name, best.typed_name} - {""}) == 2:
                    each.private_notes.append("The two have different names typed in them.")

    # A platform's download is of one assignment.
    downloaded = [each for each in submissions if each.assignment and each.sender.id]
    for usual, _ in Counter(each.assignment for each in downloaded).most_common(1):
        for each in downloaded:
            if each.assignment != usual:
                each.private_notes.append(f"It is {each.assignment}, and most are {usual}.")


def cells_of(path: Path) -> list[Cell]:
    """Read only what marking needs, so that odd metadata cannot get in the way."""
    if path.stat().st_size > LARGEST:
        raise ValueError(f"It is over {LARGEST // 10**6} MB. Clear its outputs.")
    try:
        return list(map(cell_of, json.loads(path.read_bytes())["cells"]))
    except OSError as error:
        raise ValueError(f"It cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        causes = {".ipynb": "The notebook is damaged.", ".zip": "It is a zip. Unpack it first."}
        raise ValueError(causes.get(path.suffix.lower(), "It is no notebook.")) from None


def cell_of(cell: dict) -> Cell:
    """A cell, with what it printed as plain text, and the pictures that it drew or holds."""
    is_code, source = cell["cell_type"] == "code", encodable("".join(cell["source"]))
    outputs = [x.get("data") or {"text/plain": x.get("text", "")} for x in cell.get("outputs", [])]
    texts, pictures = [], []
    for shown in [*outputs, *(cell.get("attachments") or {}).values()]:
        if kind := next((each for each in PICTURES if each in shown), None):
            content = encodable("".join(shown[kind]))
            content = base64.b64encode(content.encode()).decode() if "svg" in kind else content
            pictures.append(f"data:{kind};base64,{content}")
        else:
            texts.append("".join(shown.get("text/plain", "")))
    if not is_code:
        pictures += PASTED.findall(source)
        source = PICTURE_IN_TEXT.sub("", PASTED.sub("", source))
    output = encodable("\n".join(texts).strip("\n")[:LONGEST_OUTPUT])
    return Cell(is_code, source, output, tuple(pictures))


def sections_of(cells: list[Cell]) -> dict[str, list[Cell]]:
    """The cells from each question's heading to the next. A copied heading adds to its section."""
    sections: dict[str, list[Cell]] = {}
    current: list[Cell] = []
    for cell in cells:
        if heading := HEADING.search(cell.source):
            current = sections.setdefault(f"q{heading[1]}", [])
        current.append(cell)
    return sections


def own_words(cell: Cell, prompt: str) -> Cell:
    """Students also write in the question's own cell, so take whatever was not handed out."""
    handed_out = {*filter(None, prompt.splitlines()), scheme.NO_WORKING}
    text = "\n".join(line for line in cell.source.splitlines() if line not in handed_out)
    return cell._replace(source=text.replace(scheme.NO_ANSWER, "").strip())


def encodable(text: str) -> str:
    """Half of an emoji would stop the whole class's files from being written."""
    return text.encode("utf-8", "replace").decode()


def tidy(text: str) -> str:
    """A student's text, fit for one line of a terminal or a table."""
    return printable(encodable(text))
