"""Refusing predictions that are not labels, or that name the classes otherwise than the labels."""

import numpy as np
import pandas as pd

from fairssl.errors import InputError, shown
from fairssl.tables.columns import PROBABILITIES, cell, combine, marks_of_no_label, owners

RECODED = 0.15  # a share of rows with unmatched values that is too large for a slip

Encoded = tuple[np.ndarray, pd.Index]  # a code for each row, and the value of each code


def check_predictions(
    table: pd.DataFrame, column: str, label: str, own: Encoded, truth: Encoded, as_label: np.ndarray
) -> None:
    """Check one model's column. `as_label` gives the class of each of its codes, or -1."""
    (codes, values), (labels, classes) = own, truth
    foreign, predicted = as_label < 0, as_label[codes]
    right = int(np.count_nonzero(predicted == labels))
    advice = f"Use the same names or numbers as in {label!r}."
    if foreign.any():
        check_fractions(table, column, own, foreign)
        found, stray = cell(table, column, predicted < 0), np.mean(predicted < 0)
        if foreign.all() and len(classes) > 1:
            raise InputError(
                f"{found}, and shares no value with {label!r}, which has "
                f"{shown(classes[labels[0]])} there. Use the same names or numbers in both."
            )
        spelt = {loosely(each): each for each in classes.tolist() if isinstance(each, str)}
        for code in np.flatnonzero(foreign):
            if isinstance(values[code], str) and loosely(values[code]) in spelt:
                raise InputError(
                    f"{cell(table, column, codes == code)}, which is never a label, and seems to "
                    f"stand for {shown(spelt[loosely(values[code])])}. {advice}"
                )
        missed = ~np.isin(np.arange(len(classes)), as_label)
        if len(values) == len(classes) > 1 and stray + missed[labels].mean() > RECODED:
            raise InputError(
                f"{found}, which is never a label, and it never predicts "
                f"{shown(classes[labels[np.argmax(missed[labels])]])}. {advice}"
            )
        # A model that knows more classes than the test has still gives each its own name most.
        scale = values.dtype.kind in "iuf" and len(values) >= 2 * len(classes) > 2
        if scale and stray > RECODED:
            named = as_label[commonest(labels, codes)] == np.arange(len(classes))
            if named.mean() <= 0.5:
                raise InputError(
                    f"Column {column!r} takes {len(values):,} values, from {shown(values.min())} "
                    f"to {shown(values.max())}, and {label!r} takes {len(classes):,}. Give labels, "
                    "not scores or deciles: apply your threshold first."
                )
        if missed.any() and len(classes) > 2:
            meant = commonest(codes, labels)
            hits = np.bincount(codes, meant[codes] == labels)
            other_name = foreign & missed[meant] & (hits >= 5) & (hits > np.bincount(codes) / 2)
            if other_name.any():
                raise InputError(
                    f"{cell(table, column, other_name[codes])}, which is never a label, and seems "
                    f"to stand for {shown(classes[meant[codes[np.argmax(other_name[codes])]]])}. "
                    f"{advice}"
                )
    if len(classes) > 2 and right < len(labels) / 3 and fits_when_renamed(own, truth, right):
        raise InputError(
            f"Column {column!r} matches {label!r} in {right / len(labels):.1%} of rows, and would "
            f"match far more if its classes were numbered otherwise, as from 1 and not 0. {advice}"
        )


def loosely(name: str) -> str:
    """A class's name without a full stop or stray spaces, and with spaces for underscores."""
    return " ".join(name.replace("_", " ").rstrip(". ").split())


def commonest(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each code in `keys`, the code in `others` that it is seen with most."""
    pairs = combine(keys, others)
    order = np.argsort(np.bincount(pairs)[pairs], kind="stable")[::-1]
    present, first = np.unique(keys[order], return_index=True)
    return owners(present, others[order[first]])


def fits_when_renamed(own: Encoded, truth: Encoded, right: int) -> bool:
    """Whether predictions that seem no good become good under other names for their classes."""
    step = 1 + len(own[0]) // 100_000  # a sample shows it
    (codes, values), (labels, classes) = (own[0][::step], own[1]), (truth[0][::step], truth[1])
    # One renaming is learnt from the first half of the rows. A shift by one needs no learning.
    order = np.random.default_rng(0).permutation(len(codes))
    seen, unseen = np.array_split(order, 2)
    learnt = np.resize(commonest(codes[seen], labels[seen]), len(values))
    trials = [(learnt[codes[unseen]], labels[unseen])]
    if values.dtype.kind in "iuf" and classes.dtype.kind in "iuf":
        trials += [(classes.get_indexer(values + shift)[codes], labels) for shift in (1, -1)]
    for renamed, actual in trials:
        hits = np.count_nonzero(renamed == actual)
        to_beat = max(3 * right / len(own[0]) * len(actual), np.bincount(actual, minlength=1).max())
        if hits > to_beat + 3 * to_beat**0.5:
            return True
    return False


def check_labels(table: pd.DataFrame, label: str, truth: Encoded, unpredicted: np.ndarray) -> None:
    """Refuse labels that no model predicts, if they are measurements or mark a lack of a label."""
    check_fractions(table, label, truth, unpredicted)
    if (marks := marks_of_no_label(truth[1].tolist()) & unpredicted).any():
        raise InputError(
            f"{cell(table, label, marks[truth[0]])}, which no model predicts, and which marks a "
            "row with no label. Remove those rows. If it is a real class, give it another name."
        )


def check_fractions(table: pd.DataFrame, column: str, own: Encoded, suspect: np.ndarray) -> None:
    """Refuse fractions that no other column shows to be the names of classes."""
    codes, values = own
    for code in np.flatnonzero(suspect):
        if pd.api.types.is_float(values[code]) and not float(values[code]).is_integer():
            raise InputError(f"{cell(table, column, codes == code)}. {PROBABILITIES}")
