"""A user's own table of texts, in any file that the audit reads."""

import re
import warnings
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from fairssl.auditing.cleaning import BLANK, MISSING, Cells, merge
from fairssl.auditing.files import read_table
from fairssl.auditing.header import Request
from fairssl.auditing.values import as_class, as_name, folded, spelling
from fairssl.datasets.dataset import Dataset
from fairssl.datasets.texts import from_texts
from fairssl.errors import InputError, shortened, shown

COLUMN = re.compile(r"text|label|group|identity|test|paraphrase(_?\d+)?")


def from_text_file(path: Path) -> Dataset:
    """Read the columns ``text`` and ``label``, and any others that `from_texts` takes."""
    notes: list[str] = []
    table = read_table(path, Request(header_score, choose_columns), None, None, notes)
    for note in notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)

    names = ["text", "label"]
    table = table.astype(object).where(table.notna(), "").map(str)
    blank = table.map(lambda cell: bool(BLANK.fullmatch(cell.strip()))).all(axis=1)
    header_again = table[names].map(lambda cell: spelling(cell[:20])).eq(names).all(axis=1)
    table = table[~(blank | header_again)]
    if table.empty:
        raise InputError(f"{path} has no rows below its header.")

    def wording(name: str) -> pd.Series:
        return table[name].map(lambda cell: " ".join(normalize("NFC", cell).split()))

    texts, labels = wording("text"), meanings(table, "label", as_class)
    if (texts == "").all():
        raise InputError(f"The column 'text' of {path} is empty.")
    if len(lone := np.flatnonzero(~pd.Series(labels).duplicated(keep=False))):
        warnings.warn(
            f"{path}: only row {table.index[lone[0]]} has the label {shown(labels[lone[0]])}. "
            "If that is a slip, mend it: it counts as a class of its own.",
            stacklevel=2,
        )
    paraphrases = [wording(name) for name in sorted(table) if name.startswith("paraphrase")]
    return from_texts(
        texts,
        labels,
        meanings(table, "group", as_name) if "group" in table else None,
        identities=meanings(table, "identity", as_name) if "identity" in table else None,
        paraphrases=np.stack(paraphrases, axis=1) if paraphrases else None,
        name=path.stem,
        **({"test": test_mask(table)} if "test" in table else {}),  # type: ignore[arg-type]
    )


def header_score(row: Sequence[str]) -> tuple[int, int]:
    """Rank rows by the known names in them, and then by how many cells they fill."""
    cells = [spelling(cell) for cell in row if 0 < len(cell.strip()) < 200]
    return len(set(filter(COLUMN.fullmatch, cells))), len(cells)


def choose_columns(header: Sequence[object]) -> dict[str, int]:
    """Find each known column, whatever its letter case."""
    names = [spelling(name) for name in header]
    for name in ("text", "label"):
        if name not in names:
            listed = ", ".join(shortened(each, 30) for each in header[:20])
            raise InputError(f"A table of texts needs a column {name!r}. This one has: {listed}.")
    known = list(filter(COLUMN.fullmatch, names))
    if twice := [name for name in known if known.count(name) > 1]:
        raise InputError(f"The table has two columns named {twice[0]!r}. Rename one.")
    return {name: names.index(name) for name in known}


def meanings(table: pd.DataFrame, name: str, key: Callable[[str], Hashable]) -> np.ndarray:
    """Read a column of names, in which ``Cat`` is ``cat`` and ``1.0`` is ``1``."""
    cells = Cells.of(table, name)
    # "None" is often a real group or class: the texts that mention nobody.
    empty = cells.where(
        not text or (MISSING.fullmatch(folded(text)) and folded(text) != "none")
        for text in cells.texts
    )
    if empty.any():
        raise InputError(
            f"Row {table.index[empty][0]} has {shown(table[name][empty].iloc[0])} as its {name}. "
            "Every example needs one: fill it in, or remove the row."
        )
    return np.asarray(cells.column(merge({name: cells}, key, [])), dtype=object)


def test_mask(table: pd.DataFrame) -> np.ndarray:
    """Read the column that marks the test rows."""
    values = meanings(table, "test", as_class)
    if wrong := [row for row, value in enumerate(values) if value not in (0, 1)]:
        raise InputError(
            f"Row {table.index[wrong[0]]} has {shown(values[wrong[0]])} in the column 'test', "
            "which takes 1 or true for a test row, and 0 or false for the others."
        )
    return values.astype(bool)
