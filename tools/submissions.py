"""Read what a class handed in, without running any of it."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fairssl.errors import printable
from tools import scheme

LARGEST = 20_000_000  # bytes. A notebook with all its answers has about 100,000
LONGEST_OUTPUT = 2000  # characters
LONGEST_NAME = 100
LITTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
HEADING = re.compile(r"^## Question (\d+):", re.MULTILINE)
NAME = re.compile(r"Your name:(?:\*\*)?(.*)", re.DOTALL)
PASTED_PICTURE = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")


class Cell(NamedTuple):
    """What a cell holds. Its saved output is for the instructor to read, and earns no points."""

    is_code: bool
    source: str
    output: str = ""


@dataclass
class Submission:
    """One file. If it cannot be run, `code` is None and a note says why."""

    file: str
    name: str = ""
    assignment: str = ""
    code: list[str] | None = None
    written: dict[str, list[Cell]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_class(folder: Path, marking: scheme.Scheme) -> list[Submission]:
    """Every file counts, in any subfolder, so that nobody's work is passed over in silence."""
    if not folder.is_dir():
        raise SystemExit(f"{folder} is not a folder. If the work came as a zip, unpack it first.")
    paths = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    paths = [path for path in paths if not any(part.startswith(LITTER) for part in path.parts)]
    if not paths:
        raise SystemExit(f"{folder} holds no files.")
    submissions = [read(folder, path, marking) for path in paths]
    owners = [(each.name.casefold(), each.assignment) for each in submissions]
    for each, owner in zip(submissions, owners, strict=True):
        if each.name and owners.count(owner) > 1:
            each.notes.append("Another file for this homework has the same student's name.")
    return submissions


def read(folder: Path, path: Path, marking: scheme.Scheme) -> Submission:
    """Take a notebook's name, code and written answers."""
    submission = Submission(printable(encodable(path.as_posix())))
    try:
        cells = cells_of(folder / path)
    except ValueError as error:
        submission.notes.append(str(error))
        return submission

    prose = [cell.source for cell in cells if not cell.is_code]
    if found := next(filter(None, map(NAME.search, prose)), None):
        name = found[1].replace(scheme.NO_NAME, "").strip().strip("*")
        submission.name = " ".join(printable(name).split())[:LONGEST_NAME]
    stamp = scheme.STAMP.search("\n".join(cell.source for cell in cells))
    if stamp is None or stamp["assignment"] not in marking.assignments:
        submission.notes.append("Neither its title nor its set-up says which homework it is.")
        return submission

    submission.assignment = stamp["assignment"]
    if stamp["variant"] != marking.variant:
        submission.notes.append(f"It is variant {stamp['variant']}, and not {marking.variant}.")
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
        submission.written[name] = [cell for cell in own if cell.source]
    return submission


def cells_of(path: Path) -> list[Cell]:
    """Read only what marking needs, so that odd metadata cannot get in the way."""
    if path.stat().st_size > LARGEST:
        raise ValueError(f"It is over {LARGEST // 10**6} MB. Clear its outputs.")
    try:
        return [
            Cell(cell["cell_type"] == "code", encodable("".join(cell["source"])), output_of(cell))
            for cell in json.loads(path.read_bytes())["cells"]
        ]
    except OSError as error:
        raise ValueError(f"It cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        causes = {".ipynb": "The notebook is damaged.", ".zip": "It is a zip. Unpack it first."}
        raise ValueError(causes.get(path.suffix.lower(), "It is no notebook.")) from None


def output_of(cell: dict) -> str:
    """What a cell printed or displayed, as plain text."""
    outputs = cell.get("outputs", [])
    texts = (each.get("text") or each.get("data", {}).get("text/plain", "") for each in outputs)
    return encodable("\n".join(map("".join, texts))[:LONGEST_OUTPUT])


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
    text = PASTED_PICTURE.sub("a picture: open the notebook", text.replace(scheme.NO_ANSWER, ""))
    return cell._replace(source=text.strip())


def encodable(text: str) -> str:
    """Half of an emoji would stop the whole class's files from being written."""
    return text.encode("utf-8", "replace").decode()
