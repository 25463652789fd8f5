"""A variant's marking scheme: what `tools.homework` stores, and `tools.grade` reads."""

import re
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tools.repository import ROOT

HOMEWORK = ROOT / "_homework"  # not in _build, which every build of the book empties
FILE = Path("instructor", "scheme.json")
TIME_LIMIT = 60  # seconds for one statement. The solutions take under one in all
# How a notebook says what it is, and whose. These are text, since editors can drop metadata.
STAMP = re.compile(r"fairssl homework (?P<assignment>[\w-]+), variant (?P<variant>[0-9a-f]{8})")
NAME_LABEL, NO_NAME = "**Your name:**", "*double-click, and write it here*"
NO_ANSWER = "*Double-click, and write your answer here.*"
NO_WORKING = "# Any working goes here. Type the figures that you rely on into your answer."


class Item(BaseModel):
    """A question, with either an Otter test file or a model answer."""

    prompt: str
    points: int
    test: str | None
    answer: str | None


class Scheme(BaseModel):
    """The items of each assignment, under their names for Otter, such as ``q1``."""

    format: Literal[1]
    variant: str
    practice: bool  # made from the public key
    assignments: dict[str, dict[str, Item]]

    def stamp(self, assignment: str) -> str:
        """The line that `STAMP` finds."""
        return f"This is fairssl homework {assignment}, variant {self.variant}."


def load(folder: Path) -> Scheme:
    """Read the scheme of the variant in a folder."""
    path = folder / FILE
    if not path.is_file():
        raise SystemExit(f"There is no {path}. Run `make homework` with your course's KEY first.")
    try:
        return Scheme.model_validate_json(path.read_bytes())
    except ValidationError:
        raise SystemExit(f"{path} is damaged, or was made by a newer fairssl.") from None


def unused(folder: Path) -> Path:
    """The first of NAME-1, NAME-2 and so on that is free, so that no earlier work is replaced."""
    names = (folder.with_name(f"{folder.name}-{number}") for number in count(1))
    return next(each for each in names if not each.exists())
