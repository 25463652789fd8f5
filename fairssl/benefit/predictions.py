"""From a table of predictions to who was right on which example, once they prove to be labels."""

from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit.answers import Answers
from fairssl.benefit.arguments import FOLD, Columns
from fairssl.benefit.metrics import metric_named
from fairssl.codes import combine, count_distinct, owners
from fairssl.errors import InputError, shown, unknown_name
from fairssl.tables.arguments import evident_positive
from fairssl.tables.cleaning import clean_weights
from fairssl.tables.columns import (
    PROBABILITIES,
    cell,
    encode,
    marks_of_no_label,
)

RECODED = 0.15  # a share of rows with unmatched values that is too large for a slip

Encoded = tuple[np.ndarray, pd.Index]  # a code for each row, and the value of each code


class Predictions:
    """A table with a row for each seed and test example."""

    def __init__(self, table: pd.DataFrame, columns: Columns, notes: list[str]) -> None:
        self.table, self.columns, self.notes = table, columns, notes
        self.labels, self.classes = encode(table, columns.label)
        self.outcome = outcomes(table, columns, (self.labels, self.classes), notes)
        if (ids := columns.cluster or columns.example) is not None:
            self.ids = example_codes(table, ids)
        self.metric, self.selections, self.weights = metric_named(columns.metric), None, None
        if self.metric.of_one_class:
            positive = positive_of(self.classes.tolist(), columns.pos_label, self.metric.name)
            self.selections = selections(table, columns, positive)
            notes.append(f"To be selected is to be given the label {shown(positive)}.")
        if columns.weight is not None:
            self.weights = clean_weights(table, columns.weight)

    def answers(self, rows: np.ndarray | slice, group: np.ndarray, seed: np.ndarray) -> Answers:
        """The rows of one experiment."""
        outcome = self.outcome if self.selections is None else self.selections
        return Answers(
            outcome[rows],
            self.labels[rows],
            group,
            seed,
            *self.pair(rows, group, seed),
            weight=None if self.weights is None else self.weights[rows],
            metric=self.metric,
            models=len(self.columns.models),
            cross_fitted=FOLD in self.table,
        )

    def pair(
        self, rows: np.ndarray | slice, group: np.ndarray, seed: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Find the rows that show one example under different seeds, or else one cluster."""
        if self.columns.cluster:
            return None, combine(np.zeros_like(group), self.ids[rows])
        if self.columns.example is not None:
            example = ids = combine(np.zeros_like(group), self.ids[rows])
            if (owners(ids, group)[ids] != group).any():
                example = combine(group, ids)
            listed = combine(example, seed) if seed.any() else example
            self.refuse_repeats(rows, listed, self.columns.example)
            if seed.any() and count_distinct(example) * (seed.max() + 1) > len(seed):
                self.notes.append("Some examples are missing from some seeds.")
            if example is not ids:
                # Each group may number its examples from 0. But rows that also agree in their
                # label and answers are one example, listed under several groups.
                listing, answers = combine(ids, seed), 8 * self.labels[rows] + self.outcome[rows]
                if (owners(listing, answers)[listing] == answers).all():
                    return None, ids
            return example, None
        if seed.max() == 0:
            return None, None
        position = pair_by_position(combine(group, self.labels[rows]), seed)
        self.notes.append(
            "No 'example' column says which rows are the same test example. "
            + (
                "The intervals allow for the worst case, and may be wider than they need be."
                if position is None
                else "Every seed lists the same labels and groups, so rows were paired in order."
            )
        )
        return position, None

    def refuse_repeats(self, rows: np.ndarray | slice, codes: np.ndarray, column: str) -> None:
        """An example that is counted twice would make the intervals too narrow."""
        if np.bincount(codes).max() > 1:
            raise InputError(
                f"{cell(self.table.iloc[rows], column, pd.Index(codes).duplicated())}, as an "
                "earlier row of the same group and seed does. Remove repeated rows, or name the "
                "column that tells the runs apart, with seed= or by= (--seed or --by). If they are "
                "one person's rows, name this column with cluster= (--cluster)."
            )


def outcomes(table: pd.DataFrame, columns: Columns, truth: Encoded, notes: list[str]) -> np.ndarray:
    """Code each row by the models that got it right: 1 baseline, 2 semi and 4 ideal."""
    labels, classes = truth
    code_of = {value: code for code, value in enumerate(classes.tolist())}  # so 1 == 1.0 == True
    outcome = np.zeros(len(table), dtype=np.uint8)
    unpredicted = np.ones(len(classes), dtype=bool)

    for bit, column in enumerate(columns.models):
        codes, values = encode(table, column)
        as_label = np.array([code_of.get(value, -1) for value in values.tolist()])
        right = as_label[codes] == labels
        outcome += right.view(np.uint8) << bit
        unpredicted[as_label[as_label >= 0]] = False
        if (foreign := as_label < 0).any() or right.mean() < 1 / 3:
            check_predictions(table, column, columns.label, (codes, values), truth, as_label)
        if foreign.any():
            notes.append(
                f"{cell(table, column, foreign[codes])}, which is never a true label. Such "
                f"predictions, {np.count_nonzero(foreign[codes]):,} in all, count as wrong."
            )
    if unpredicted.any():
        check_labels(table, columns.label, truth, unpredicted)
        notes.append(
            f"{cell(table, columns.label, unpredicted[labels])}, which no model ever predicts. "
            f"Such labels fill {np.mean(unpredicted[labels]):.1%} of rows."
        )
    return outcome


def positive_of(classes: list, pos_label: Any, metric: str) -> Any:
    """The class that was named, or else the one that the names show to be positive."""
    if pos_label is not None:
        if not pd.api.types.is_scalar(pos_label) or pos_label not in classes:
            raise unknown_name("positive label", pos_label, classes)
        return pos_label
    if len(classes) > 2 or (positive := evident_positive(classes)) is None:
        raise InputError(
            f"The {metric} is of one class, and the labels, such as {shown(classes[0])}, do not "
            "say which is positive. Name it with pos_label= (--pos-label)."
        )
    return positive


def selections(table: pd.DataFrame, columns: Columns, positive: Any) -> np.ndarray:
    """Code each row by the models that selected it, and add 8 if it is truly positive."""
    outcome = np.zeros(len(table), dtype=np.uint8)
    for bit, column in [*enumerate(columns.models), (3, columns.label)]:
        codes, values = encode(table, column)
        outcome += np.array([each == positive for each in values.tolist()], np.uint8)[codes] << bit
    return outcome


def example_codes(table: pd.DataFrame, column: str) -> np.ndarray:
    """Number the examples."""
    ids = table[column].to_numpy() if table[column].dtype.kind == "i" else None
    if ids is not None and ids.dtype.kind == "i" and 0 <= ids.min() <= ids.max() < 4 * len(ids):
        return ids.astype(int, copy=False)  # row numbers need no hash table
    return encode(table, column)[0]


def pair_by_position(layout: np.ndarray, seed: np.ndarray) -> np.ndarray | None:
    """Number the examples by their order, if every seed lists the same `layout` of codes."""
    sizes = np.bincount(seed)
    if np.ptp(sizes):
        return None
    rows = np.argsort(seed.astype(np.int16), kind="stable").reshape(len(sizes), -1)
    if (layout[rows] != layout[rows[0]]).any():
        return None
    position = np.empty(len(seed), dtype=int)
    position[rows] = np.arange(sizes[0])
    return position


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
