"""Read what a class handed in, without running any of it."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from fairssl.errors import printable
from tools import scheme

LARGEST = 20_000_000  # bytes. A notebook with all its answers has about 100,000
LONGEST_NAME = 100
LITTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
HEADING = re.compile(r"^## Question (\d+):", re.MULTILINE)
NAME = re.compile(r"Your name:(?:\*\*)?(.*)", re.DOTALL)
PASTED_PICTURE = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")


@dataclass
class Submission:
    """One file. If it cannot be run, `code` is None and a note says why."""

    file: str
    name: str = ""
    assignment: str = ""
    code: list[str] | None = None
    written: dict[str, str] = field(default_factory=dict)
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

    prose = [source for kind, source in cells if kind != "code"]
    if found := next(filter(None, map(NAME.search, prose)), None):
        name = found[1].replace(scheme.NO_NAME, "").strip().strip("*")
        submission.name = " ".join(printable(name).split())[:LONGEST_NAME]
    stamp = scheme.STAMP.search("\n".join(source for _, source in cells))
    if stamp is None or stamp["assignment"] not in marking.assignments:
        submission.notes.append("It lacks the line that says which homework it is.")
        return submission

    submission.assignment = stamp["assignment"]
    if stamp["variant"] != marking.variant:
        submission.notes.append(f"It is variant {stamp['variant']}, and not {marking.variant}.")
    submission.code = [source for kind, source in cells if kind == "code"]
    sections = sections_of(cells)
    for name, item in marking.assignments[submission.assignment].items():
        if item.answer is None:
            continue
        if name not in sections:
            submission.notes.append(f"Question {name[1:]} has lost its heading: open the notebook.")
        # Students also write in the question's own cell, so take whatever was not handed out.
        handed_out = set(filter(None, item.prompt.splitlines()))
        lines = [line for line in sections.get(name, "").splitlines() if line not in handed_out]
        answer = "\n".join(lines).replace(scheme.NO_ANSWER, "").strip()
        submission.written[name] = PASTED_PICTURE.sub("a picture: open the notebook", answer)
    return submission


def cells_of(path: Path) -> list[tuple[str, str]]:
    """Each cell's kind and source. Outputs and metadata are never trusted, so they are not read."""
    if path.stat().st_size > LARGEST:
        raise ValueError(f"It is over {LARGEST // 10**6} MB. Clear its outputs.")
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return [(cell["cell_type"], encodable("".join(cell["source"]))) for cell in cells]
    except OSError as error:
        raise ValueError(f"It cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        damaged = path.suffix.lower() == ".ipynb"
        raise ValueError("The notebook is damaged." if damaged else "It is no notebook.") from None


def sections_of(cells: list[tuple[str, str]]) -> dict[str, str]:
    """All that stands under each question's heading, code included."""
    _, *parts = HEADING.split("\n\n".join(source for _, source in cells))
    sections: dict[str, str] = {}
    for number, text in zip(parts[::2], parts[1::2], strict=True):
        # The rest of the heading's line is its title. A copied heading adds to its section.
        sections[f"q{number}"] = sections.get(f"q{number}", "") + text.partition("\n")[2]
    return sections


def encodable(text: str) -> str:
    """Half of an emoji would stop the whole class's files from being written."""
    return text.encode("utf-8", "replace").decode()
