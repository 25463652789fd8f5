"""A user's own table of texts, in any file that the audit reads."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from fairssl.datasets.dataset import Dataset
from fairssl.datasets.texts import from_texts
from fairssl.errors import InputError, shortened, shown
from fairssl.tables.cells import MISSING, as_class, as_name, folded, spelling
from fairssl.tables.cleaning import Cells, holds_no_data, merge
from fairssl.tables.delimited import Request
from fairssl.tables.files import read_table

NAMES = ["text", "label", "group", "identity", "test", "paraphrase"]
COLUMN = re.compile("|".join(NAMES) + r"(_?\d+)?")


def from_text_file(path: Path, sheet: str | None, encoding: str | None) -> Dataset:
    """Read the columns ``text`` and ``label``, and any others that `from_texts` takes."""
    table = read_table(path, Request(NAMES, choose_columns), sheet, encoding)
    table = table.astype(object).where(table.notna(), "")
    cells = {name: Cells.of(table, name) for name in table}
    kept = ~holds_no_data(cells, ["text", "label"])
    table = table[kept]
    cells = {name: replace(each, codes=each.codes[kept]) for name, each in cells.items()}
    if table.empty:
        raise InputError(f"{path} has no rows below its header.")

    def wording(name: str) -> pd.Series:
        return table[name].map(lambda cell: " ".join(normalize("NFC", str(cell)).split()))

    def meanings(name: str, key: Callable[[str], Hashable]) -> np.ndarray | None:
        return read_names(table[name], cells[name], key) if name in table else None

    texts, labels = wording("text"), read_names(table["label"], cells["label"], as_class)
    if (texts == "").all():
        raise InputError(f"The column 'text' of {path} is empty.")
    refuse_doubtful_classes(cells["label"])
    paraphrases = [wording(name) for name in sorted(table) if name.startswith("paraphrase")]
    test = meanings("test", as_class)
    for row in [] if test is None else np.flatnonzero([each not in (0, 1) for each in test]):
        raise InputError(
            f"Row {table.index[row]} has {shown(table['test'].iloc[row])} in the column 'test', "
            "which takes 1 or true for a test row, and 0 or false for the others."
        )
    return from_texts(
        texts,
        labels,
        meanings("group", as_name),
        identities=meanings("identity", as_name),
        paraphrases=np.stack(paraphrases, axis=1) if paraphrases else None,
        name=path.stem,
        **({} if test is None else {"test": test.astype(bool)}),  # type: ignore[arg-type]
    )


def choose_columns(head: pd.DataFrame) -> dict[str, int]:
    """Find each known column, whatever its letter case."""
    names = [spelling(name) for name in head.columns]
    for name in ("text", "label"):
        if name not in names:
            listed = ", ".join(shortened(each, 30) for each in head.columns[:20])
            raise InputError(f"A table of texts needs a column {name!r}. This one has: {listed}.")
    known = list(filter(COLUMN.fullmatch, names))
    if twice := [name for name in known if known.count(name) > 1]:
        raise InputError(f"The table has two columns named {twice[0]!r}. Rename one.")
    absent = {"group", "identity"} if {"group", "identity"}.isdisjoint(known) else set()
    for name in sorted(absent | {"paraphrase"} - set(known)):
        for near in get_close_matches(name, set(names) - set(known), n=1, cutoff=0.75):
            raise InputError(
                f"The column {near!r} would be ignored. If it is meant as {name!r}, rename it to "
                "that; if not, to something less like it."
            )
    return {name: names.index(name) for name in known}


def read_names(column: pd.Series, cells: Cells, key: Callable[[str], Hashable]) -> np.ndarray:
    """Read a column of names, in which ``Cat`` is ``cat`` and ``1.0`` is ``1``."""
    # "None" is often a real group or class: the texts that mention nobody.
    empty = cells.where(MISSING.fullmatch(folded(t)) and folded(t) != "none" for t in cells.texts)
    if empty.any():
        raise InputError(
            f"Row {column.index[empty][0]} has {shown(column[empty].iloc[0])} as its "
            f"{column.name}, so it has no {column.name}. Fill it in, or remove the row."
        )
    return np.asarray(cells.column(merge({"": cells}, key, [])), dtype=object)


def refuse_doubtful_classes(labels: Cells) -> None:
    """Stop at spellings that may be two classes, and at a lone label that seems a slip."""
    counts, spellings = labels.counts(), defaultdict(list)
    for text, _ in counts.most_common():
        spellings[as_class(text)].append(text)
    for value, (usual, *others) in spellings.items():
        # Nobody tells "Spam" from "spam", or 1 from 1.0. But "a" and "A" can be two letters.
        may_differ = isinstance(value, float) or (
            len(str(value)) < 3 and value != "no" and isinstance(value, str)
        )
        if may_differ and others and counts[others[0]] > max(2, counts[usual] / 20):
            raise InputError(
                f"The labels {shown(usual)} and {shown(others[0])} are both common. If they are "
                "one class, spell it one way. If they are two, rename one, or pass the exact "
                "labels to fairssl.from_texts."
            )
        if not others and counts[usual] == 1 and isinstance(value, str):
            for near in get_close_matches(usual, [t for t in counts if counts[t] > 9], 1, 0.85):
                raise InputError(
                    f"Only one row has the label {shown(usual)}, which is nearly {shown(near)}. "
                    "Mend it, or remove the row."
                )
