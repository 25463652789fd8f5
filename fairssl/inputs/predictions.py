"""From columns of predictions to who was right on which example, once they prove to be labels."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairssl.benefit.metrics import ACCURACY, METRICS
from fairssl.codes import combine, owners
from fairssl.errors import InputError, shown
from fairssl.inputs.arguments import positive_class
from fairssl.inputs.cells import MISSING, folded
from fairssl.inputs.columns import (
    PROBABILITIES,
    Encoded,
    cell,
    empty_cells,
    encode,
    factorize,
    first_row,
    marks_of_no_label,
)
from fairssl.inputs.files import BATCH
from fairssl.inputs.roles import Columns, metric_named

RECODED = 0.15  # a share of rows with unmatched values that is too large for a slip
FEW_EMPTY = 0.005  # of a group's answers. However these count, no figure moves by more.


class Predictions(NamedTuple):
    """Each array has an entry for each row of the table."""

    label: np.ndarray
    classes: pd.Index
    right: np.ndarray  # 1 for the baseline, 2 for semi and 4 for the ideal model, added up
    outcome: np.ndarray  # the same, or who was selected, as the metric needs


def read_predictions(
    table: pd.DataFrame, columns: Columns, group: np.ndarray, notes: list[str]
) -> Predictions:
    """Mark each model's answers."""
    # Numbering a column of words is most of the work, and pandas does it outside Python's lock.
    with ThreadPoolExecutor() as pool:
        slow = len(table) > BATCH and table[columns.label].dtype.kind == "O"
        encoded = (pool.map if slow else map)(partial(factorize, table), columns.models)
        labels, classes = truth = encode(table, columns.label)
        answers = dict(zip(columns.models, encoded, strict=True))
    marks = set() if columns.exact else marks_of_nothing(classes, [v for _, v in answers.values()])
    if (missing := empty_cells(labels, classes, marks)) is not None:
        raise InputError(
            f"{cell(table, columns.label, missing)}, which marks a missing value. Fill it in, or "
            "remove the row. If it is a class, use exact=True (--exact)."
        )
    code_of = {value: code for code, value in enumerate(classes.tolist())}  # so 1 == 1.0 == True
    metric, said = metric_named(columns.metric), []
    right, unpredicted = np.zeros(len(table), dtype=np.uint8), np.ones(len(classes), dtype=bool)

    for bit, (column, (codes, values)) in enumerate(answers.items()):
        as_label = np.array([code_of.get(value, -1) for value in values.tolist()] + [-1])
        # Each row's predicted class, or -1 for none.
        said.append(codes if values.equals(classes) else as_label[codes])
        right += (hits := said[-1] == labels).view(np.uint8) << bit
        unpredicted[as_label[as_label >= 0]] = False
        if said[-1].min() >= 0 and np.count_nonzero(hits) >= len(hits) / 3:
            continue
        empty = empty_cells(codes, values, marks)
        if empty is not None:
            among = group if metric is ACCURACY else combine(group, labels)
            allow_empty(table, column, empty, among, columns.empty_is_wrong, notes)
        if len(rows := table if empty is None else table[~empty]):
            check_predictions(rows, column, columns.label)
        if (foreign := (said[-1] < 0) & (True if empty is None else ~empty)).any():
            notes.append(
                f"Column {column!r} has an answer that is never a true label in "
                f"{first_row(table, foreign)}. Such answers count as wrong."
            )
    if unpredicted.any():
        check_labels(table, columns.label, truth, unpredicted)
        notes.append(
            f"Column {columns.label!r} has a label that no model ever predicts in "
            f"{first_row(table, unpredicted[labels])}: {np.mean(unpredicted[labels]):.1%} of rows."
        )
    if not metric.of_one_class:
        return Predictions(labels, classes, right, right)

    positive = positive_class(classes.tolist(), columns.pos_label)
    if positive is None:
        raise InputError(
            f"The {metric.name} is of one class, and the labels, such as {shown(classes[0])}, do "
            "not say which is positive. Name it with pos_label= (--pos-label)."
        )
    notes.append(f"To be selected is to be given the label {shown(positive)}.")
    code = code_of.get(positive, len(classes))
    outcome = (labels == code).view(np.uint8) << 3
    for bit, own in enumerate(said):
        # No answer is a wrong one, so for a negative it is a false alarm. But it selects nobody.
        false_alarm = (own < 0) & (labels != code) & (metric is not METRICS["selection_rate"])
        outcome += ((own == code) | false_alarm).view(np.uint8) << bit
    return Predictions(labels, classes, right, outcome)


def marks_of_nothing(classes: pd.Index, answers: list[pd.Index]) -> set:
    """``NA`` is a class only as a label and a prediction, among other words."""
    labels, predicted = set(classes), set().union(*answers)
    words = {value for value in labels | predicted if isinstance(value, str)}
    marks = {word for word in words if MISSING.fullmatch(folded(word))}
    if labels & words - marks:
        marks -= {word for word in labels & marks if word in predicted or folded(word) == "none"}
    return marks


def allow_empty(
    table: pd.DataFrame,
    column: str,
    empty: np.ndarray,
    group: np.ndarray,
    allowed: bool,
    notes: list[str],
) -> None:
    """A model may have given no answer, or may never have been asked. Ask, if that matters."""
    if allowed or (np.bincount(group, empty) <= FEW_EMPTY * np.bincount(group)).all():
        notes.append(
            f"Column {column!r} is empty in {first_row(table, empty)}. That counts as wrong."
        )
        return
    found = f"Column {column!r} is empty in {first_row(table, empty)}."
    otherwise = ""
    if not pd.isna(first := table[column].iloc[np.argmax(empty)]) and first != "":
        found = f"{cell(table, column, empty)}, which marks a missing value."
        otherwise = " If it is a class, use exact=True (--exact)."
    raise InputError(
        f"{found} If the model gave no answer, count that as wrong with empty_is_wrong=True "
        f"(--empty-is-wrong). If it was never asked, remove the row.{otherwise}"
    )


def check_predictions(table: pd.DataFrame, column: str, label: str) -> None:
    """Refuse a model's column if its answers are scores, or name the classes in another way."""
    (codes, values), (labels, classes) = own, truth = encode(table, column), encode(table, label)
    code_of = {value: code for code, value in enumerate(classes.tolist())}
    as_label = np.array([code_of.get(value, -1) for value in values.tolist()])
    foreign, predicted = as_label < 0, as_label[codes]
    right = int(np.count_nonzero(predicted == labels))
    advice = f"Use the same names or numbers as in {label!r}."
    if foreign.any():
        check_fractions(table, column, own, foreign, len(classes))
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
        if missed.any():
            # It is the usual answer in a class that is never predicted, and is rare outside it.
            usual, sizes = commonest(labels, codes), np.bincount(labels)
            hits = np.bincount(labels, usual[labels] == codes)
            elsewhere = (np.bincount(codes)[usual] - hits) / (len(labels) - sizes).clip(1)
            renamed = missed & foreign[usual] & (hits >= 5) & (hits > sizes * 3 * elsewhere)
            if renamed.any() and len(classes) > 1:
                raise InputError(
                    f"{cell(table, column, codes == usual[renamed][0])}, which is never a label, "
                    f"and seems to stand for {shown(classes[renamed][0])}. {advice} If it is no "
                    "answer, leave those cells empty, and pass empty_is_wrong=True "
                    "(--empty-is-wrong)."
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
        largest = int(np.bincount(actual, minlength=1).max())
        to_beat = max(3 * right / len(own[0]) * len(actual), largest)
        if hits > to_beat + 3 * to_beat**0.5:
            return True
    return False


def check_labels(table: pd.DataFrame, label: str, truth: Encoded, unpredicted: np.ndarray) -> None:
    """Refuse labels that no model predicts, if they are measurements or mark a lack of a label."""
    check_fractions(table, label, truth, unpredicted, int(np.sum(~unpredicted)))
    if (marks := marks_of_no_label(truth[1].tolist()) & unpredicted).any():
        raise InputError(
            f"{cell(table, label, marks[truth[0]])}, which no model predicts, and which marks a "
            "row with no label. Remove those rows. If it is a real class, give it another name."
        )


def check_fractions(
    table: pd.DataFrame, column: str, own: Encoded, unmatched: np.ndarray, classes: int
) -> None:
    """Refuse `unmatched` fractions between two classes, or in most rows.

    A few among many classes are numerical answers, such as a wrong 10.5.
    """
    codes, values = own
    fractions = [pd.api.types.is_float(each) and not float(each).is_integer() for each in values]
    rows = (unmatched & fractions)[codes]
    if rows.mean() > (0.5 if classes > 2 else 0):
        raise InputError(f"{cell(table, column, rows)}. {PROBABILITIES}")
