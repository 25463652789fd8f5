"""How Canvas, Moodle and Gradescope name a student's files, and what the first two import.

The formats follow Canvas's ``content_zipper.rb``, ``gradebook_importer.rb`` and ``assignment.rb``,
and Moodle's ``downloader.php``, ``importgradeslib.php`` and ``importziplib.php``.
"""

import re
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import nbformat
import yaml
from nbformat.v4 import new_markdown_cell, new_notebook

CANVAS = re.compile(
    r"(?:(?=(?:LATE_)?anon_)|(?P<name>[^\WA-Z]*?)_)"  # in lower case, and absent if anonymous
    r"(?P<late>(?:LATE|late)_)?(?P<id>[1-9]\d*|anon_[^\W_]{5})_"
    r"(?:(?P<upload>[1-9]\d*)_.+|(?P<side>text|link)\.html)"
)
# It is a folder's name, or else the start of a file's.
MOODLE = re.compile(r"(?P<name>[^_]*)_(?P<id>\d+)_assignsubmission_(?P<kind>[a-z]+)(?:_.*)?")
GRADESCOPE = "submission_metadata.yml"
END_OF_DOCUMENT = re.compile(rb"^(?:---|\.\.\.)\s*$", re.MULTILINE)  # between some submissions


class Sender(NamedTuple):
    """Who a download says a file is from. `upload` is Canvas's number for the file."""

    platform: str = ""
    id: str = ""
    name: str = ""
    email: str = ""
    upload: int = 0
    late: bool = False
    side_file: bool = False  # the platform wrote it


def senders_of(folder: Path, paths: list[Path]) -> dict[Path, list[Sender]]:
    """Each file's senders. A team on Gradescope has several, and its list of teams has none."""
    named = {path: [each] for path, each in from_canvas(paths).items()}
    named |= {path: [each] for path in paths if (each := from_moodle(path))}
    for listing in (path for path in paths if path.name == GRADESCOPE):
        named |= from_gradescope(folder, listing, paths)
    return {path: named.get(path, [Sender()]) for path in paths}


def from_canvas(paths: list[Path]) -> dict[Path, Sender]:
    """People also write names such as ``kim_2027_1_homework``, so the numbers must act as IDs."""
    senders = {
        path: Sender(
            "Canvas",
            found["id"],
            found["name"] or found["id"],
            upload=int(found["upload"] or 0),
            late=bool(found["late"]),
            side_file=bool(found["side"]),
        )
        for path in paths
        if (found := CANVAS.fullmatch(path.name))
    }
    names, owners = defaultdict(set), defaultdict(set)
    for each in senders.values():
        names[each.id].add(each.name)
        owners[each.upload].add(each.id)
    return {
        path: each
        for path, each in senders.items()
        if len(names[each.id]) == 1 and (each.side_file or len(owners[each.upload]) == 1)
    }


def from_moodle(path: Path) -> Sender | None:
    """Moodle's number is a student's in one assignment, and differs in the next."""
    found = next(filter(None, map(MOODLE.fullmatch, path.parts)), None)
    if found is None:
        return None
    return Sender("Moodle", found["id"], found["name"], side_file=found["kind"] != "file")


def from_gradescope(folder: Path, listing: Path, paths: list[Path]) -> dict[Path, list[Sender]]:
    """The listing has an entry for each folder or file beside it."""
    try:
        text = END_OF_DOCUMENT.sub(b"", (folder / listing).read_bytes())
        entries = yaml.load(text, yaml.BaseLoader)  # all as text, so that an ID keeps its zeros
        teams = {
            listing.parent / name: [
                Sender("Gradescope", x.get(":sid") or x[":email"], x[":name"], x.get(":email", ""))
                for x in entry[":submitters"]
            ]
            for name, entry in entries.items()
        }
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise SystemExit(f"{folder / listing} is damaged. Export the submissions again.") from None
    return {listing: []} | {
        path: [each._replace(side_file=path == place / "metadata.yml") for each in teams[place]]
        for path in paths
        for place in (path, *path.parents)
        if teams.get(place)
    }


def can_import(sender: Sender) -> bool:
    """Gradescope imports no marks for notebooks, and Canvas none while they are anonymous."""
    return sender.platform in ("Canvas", "Moodle") and sender.id.isdigit()


def gradebook_rows(marks: list[tuple[Sender, str]], title: str, out_of: int) -> list[list]:
    """The table that the senders' platform imports. Both find a student by the ID alone."""
    if marks[0][0].platform == "Canvas":
        return [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title],
            ["Points Possible", "", "", "", "", out_of],
            *([each.name, each.id, "", "", "", total] for each, total in marks),
        ]
    return [
        ["Identifier", "Full name", "Grade", "Last modified (grade)"],
        *([f"Participant {each.id}", each.name, total, "-"] for each, total in marks),
    ]


def handed_back(sender: Sender, file: str, feedback: str) -> tuple[str, str]:
    """The name and content under which a platform gives one student their feedback."""
    if sender.platform == "Moodle":
        return f"Participant_{sender.id}_assignsubmission_file_/feedback.txt", feedback
    # Canvas gives it the name of the file that the student handed in, so it must be a notebook.
    lines = (
        textwrap.fill(line, 90, subsequent_indent="    " * line.startswith(" "))
        for line in feedback.splitlines()
    )
    cell = new_markdown_cell(textwrap.indent("\n".join(lines), "    "))  # so shown as typed
    return Path(file).name, nbformat.writes(new_notebook(cells=[cell]))
