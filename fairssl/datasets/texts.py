"""Data sets from texts: in a list, or in any table that the audit reads."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from fairssl.datasets.arrays import divide
from fairssl.datasets.dataset import Dataset
from fairssl.datasets.teachers import with_teacher
from fairssl.errors import InputError, shortened, shown
from fairssl.inputs.arguments import check_order, read_categories
from fairssl.inputs.cells import MISSING, as_class, as_name, folded, spelling
from fairssl.inputs.copies import FEW
from fairssl.inputs.files import Request, read_file
from fairssl.inputs.quantities import as_decimals
from fairssl.inputs.tidying import Cells, holds_no_data, meanings, spellings_of, without

NAMES = ["text", "label", "group", "identity", "test", "teacher_label", "paraphrase"]
PROBABILITY = "teacher_probability_"  # and then a class
COLUMN = re.compile("|".join(NAMES) + rf"(_?\d+)?|{PROBABILITY}.+")


def from_texts(
    texts: ArrayLike,
    labels: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    identities: ArrayLike | None = None,
    paraphrases: ArrayLike | None = None,
    test: float | ArrayLike = 0.4,
    validation: float = 0.2,
    name: str = "texts",
    teacher: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> Dataset:
    """Make a data set from your own texts.

    Copies of a text, in any letter case and spacing, all go to one part. So do texts
    that a paraphrase links.

    Parameters
    ----------
    texts
        One string for each example.
    labels
        The class of each example: numbers or text.
    groups
        The group of each example. By default, each class is a group.
    identities
        In place of `groups`: who each text is about, or by. Every pair of an
        identity and a label is then a group, and the predictions table gains
        the column ``identity``.
    paraphrases
        Ready rewordings for augmentation: one for each text, or a table with a
        column for each. Where one is missing, the text itself stands in.
    test
        The fraction of each group to hold out for testing, or a boolean mask of
        those rows. With a mask, other copies of a test text are left unused.
    validation
        The fraction of the remainder to hold out for tuning.
    name
        What messages and records call the data set.
    teacher, clusters
        As in `from_arrays`.

    Returns
    -------
    Dataset
    """
    arguments = {"groups": groups, "identities": identities, "paraphrases": paraphrases}
    check_order(
        texts=texts, labels=labels, test=test, teacher=teacher, clusters=clusters, **arguments
    )
    inputs = with_paraphrases(as_texts(texts), paraphrases)
    if identities is not None:
        if groups is not None:
            raise InputError("Give groups or identities, not both: identities make the groups.")
        groups, identity_of = by_label(identities, labels, len(inputs))

    dataset = divide(name, inputs, labels, groups, test, validation, text_keys(inputs), clusters)
    dataset = with_teacher(dataset, teacher)
    if identities is None:
        return dataset
    return replace(dataset, identities=[identity_of[group] for group in dataset.group_names])


def text_keys(inputs: np.ndarray) -> np.ndarray:
    """Give one key to all the examples that a shared wording links."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    forms, distinct = pd.factorize(np.array([plain_form(t) for t in inputs.ravel()], dtype=object))
    forms = forms.reshape(inputs.shape)
    texts, wordings = np.unique([np.repeat(forms[:, 0], forms.shape[1]), forms.ravel()], axis=1)
    # What very many texts share is a paraphraser's stock reply, and no paraphrase.
    real = np.bincount(wordings)[wordings] <= FEW
    links = coo_array((real[real], (texts[real], wordings[real])), shape=(len(distinct),) * 2)
    return connected_components(links, directed=False)[1][forms[:, 0]]


def plain_form(text: str) -> str:
    """What is left of a text without the differences that an encoder ignores."""
    return " ".join(folded(text).split())


def as_texts(texts: ArrayLike) -> np.ndarray:
    """Check that there is one string for each example."""
    values = np.asarray(texts, dtype=object)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.ndim != 1 or not len(values):
        raise InputError(f"Give one text for each example. The texts have shape {values.shape}.")
    refuse_other_types(values, "texts")
    return values


def with_paraphrases(texts: np.ndarray, paraphrases: ArrayLike | None) -> np.ndarray:
    """Return an array of shape (examples, wordings), with the texts in the first column."""
    if paraphrases is None:
        return texts[:, None].copy()
    others = np.asarray(paraphrases, dtype=object)
    if others.ndim not in (1, 2) or len(others) != len(texts):
        raise InputError(
            f"There are {len(texts):,} texts, but the paraphrases have shape {others.shape}."
        )
    columns = [texts]
    for column in others.reshape(len(texts), -1).T:
        column = np.where(pd.isna(column), "", column)
        refuse_other_types(column, "paraphrases")
        columns.append(np.where([bool(each.strip()) for each in column], column, texts))
    return np.stack(columns, axis=1)


def refuse_other_types(values: Iterable[object], name: str) -> None:
    """Name the first value that is not a string."""
    for row, value in enumerate(values):
        if not isinstance(value, str):
            raise InputError(f"The {name} have {shown(value)} in row {row}, which is not a string.")


def by_label(
    identities: ArrayLike, labels: ArrayLike, count: int
) -> tuple[list[str], dict[str, str]]:
    """Name each example's pair of identity and label, and give each pair's identity."""
    identity_codes, identity_names = read_categories(identities, "identities", count)
    label_codes, class_names = read_categories(labels, "labels", count)
    pairs = zip(identity_codes, label_codes, strict=True)
    groups = [f"{identity_names[identity]}, {class_names[label]}" for identity, label in pairs]
    named = zip(groups, identity_codes, strict=True)
    return groups, {group: str(identity_names[identity]) for group, identity in named}


def from_text_file(path: Path, sheet: str | None, encoding: str | None) -> Dataset:
    """Read the columns ``text`` and ``label``, and any others that `from_texts` takes."""
    table = read_file(path, Request(NAMES, text_columns), sheet, encoding)
    table = table.astype(object).where(table.notna(), "")
    cells = {name: Cells.of(table, name) for name in table}
    table, cells = without(holds_no_data(cells, ["text", "label"]), table, cells)
    if table.empty:
        raise InputError(f"{path} has no rows below its header.")

    def wording(name: str) -> pd.Series:
        return table[name].map(lambda cell: " ".join(normalize("NFC", str(cell)).split()))

    def names_in(name: str, key: Callable[[str], Hashable]) -> np.ndarray | None:
        return read_names(table[name], cells[name], key) if name in table else None

    texts, labels = wording("text"), read_names(table["label"], cells["label"], as_class)
    if (texts == "").all():
        raise InputError(f"The column 'text' of {path} is empty.")
    refuse_doubtful_classes(cells["label"])
    paraphrases = [wording(name) for name in sorted(table) if name.startswith("paraphrase")]
    test = names_in("test", as_class)
    if test is not None and (wrong := [n for n, each in enumerate(test) if each not in (0, 1)]):
        row = wrong[0]
        raise InputError(
            f"Row {table.index[row]} has {shown(table['test'].iloc[row])} in the column 'test', "
            "which takes 1 or true for a test row, and 0 or false for the others."
        )
    return from_texts(
        texts,
        labels,
        names_in("group", as_name),
        identities=names_in("identity", as_name),
        paraphrases=np.stack(paraphrases, axis=1) if paraphrases else None,
        name=path.stem,
        teacher=teacher_columns(table, labels),
        **({} if test is None else {"test": test.astype(bool)}),  # type: ignore[arg-type]
    )


def teacher_columns(table: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame | pd.Series | None:
    """A teacher's probabilities, under the names of their classes, or else its labels."""
    columns = [name for name in table if name.startswith(PROBABILITY)]
    if not columns:
        return table.get("teacher_label")
    classes = {spelling(f"{PROBABILITY}{each}"): each for each in pd.unique(labels)}
    numbers = pd.DataFrame({name: as_decimals(table[name]) for name in columns}, table.index)
    return numbers.rename(columns=classes)


def text_columns(head: pd.DataFrame) -> dict[str, int]:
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
        if near := get_close_matches(name, set(names) - set(known), n=1, cutoff=0.75):
            raise InputError(
                f"The column {near[0]!r} would be ignored. If it is meant as {name!r}, rename it "
                "to that; if not, to something less like it."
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
    return np.asarray(cells.column(meanings([cells], key)), dtype=object)


def refuse_doubtful_classes(labels: Cells) -> None:
    """Stop at spellings that may be two classes, and at a lone label that seems a slip."""
    counts = labels.counts()
    spellings = spellings_of((text for text, _ in counts.most_common()), as_class)
    common = [text for text, count in counts.items() if count > 9]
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
        lone = not others and counts[usual] == 1 and isinstance(value, str)
        if lone and (near := get_close_matches(usual, common, 1, 0.85)):
            raise InputError(
                f"Only one row has the label {shown(usual)}, which is nearly {shown(near[0])}. "
                "Mend it, or remove the row."
            )
