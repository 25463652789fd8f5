"""Splitting a table into its experiments, and estimating the accuracies of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairssl.benefit.accuracies import Accuracies, read_proxy
from fairssl.benefit.columns import RUN_COLUMNS, Columns, as_list
from fairssl.benefit.estimates import Estimates
from fairssl.benefit.predictions import Predictions
from fairssl.benefit.table import check_table, combine, encode_together, factorize, renumber
from fairssl.errors import InputError, unknown_name


@dataclass(frozen=True)
class Experiment:
    """One value of `by`."""

    setting: tuple
    groups: pd.Index
    estimates: Estimates


@dataclass(frozen=True)
class Layout:
    """Which experiment, seed and group each row belongs to, as codes."""

    experiment: np.ndarray
    seed: np.ndarray
    group: np.ndarray
    settings: list[tuple]  # of each experiment
    parts: list[tuple]  # of each group's name
    holds_accuracies: bool

    @classmethod
    def of(cls, table: pd.DataFrame, columns: Columns) -> "Layout":
        """Check a table's columns and limits, and tell accuracies from predictions."""
        has_labels = columns.label in table
        needed = [name for name in columns.named if has_labels or name != columns.label]
        check_table(table, needed, columns.experiments)
        group, parts = encode_together(table, columns.groups, "groups")
        experiment, settings = encode_together(table, columns.experiments, "experiments")
        seed, _ = encode_together(table, as_list(columns.seed), "seeds")

        # In a table of accuracies by class, the labels are the groups.
        holds_accuracies = (not has_labels or columns.label in columns.groups) and (
            np.bincount(combine(combine(experiment, seed), group)).max() == 1
        )
        if not has_labels and not holds_accuracies:
            advice = "A table of accuracies needs no labels, but has one row per group and seed."
            raise InputError(f"{unknown_name('column', columns.label, table.columns)} {advice}")
        return cls(experiment, seed, group, settings, parts, bool(holds_accuracies))


def split(table: pd.DataFrame, columns: Columns, notes: list[str]) -> Iterator[Experiment]:
    """Check a table, and yield its experiments. What had to be assumed goes into `notes`."""
    layout = Layout.of(table, columns)
    names = join_names(layout.parts)
    reader = (Accuracies if layout.holds_accuracies else Predictions)(table, columns, notes)
    if columns.seed is None:
        note_pooled_runs(table, columns, notes)
    proxy = None
    if columns.proxy is not None:
        proxy = read_proxy(columns.proxy, table, layout.group, names, layout.parts, notes)
        notes.append(
            "The ideal accuracy is a proxy, not a measurement. The ratios, their test and their "
            "trend treat it as exact; the gains do not depend on it."
        )

    for setting, rows in zip(layout.settings, rows_of_each(layout.experiment), strict=True):
        own_group, used = renumber(layout.group[rows])
        estimates = reader.estimate(rows, own_group, renumber(layout.seed[rows])[0])
        if proxy is not None:
            accuracy = np.column_stack([estimates.accuracy[:, :2], proxy[used]])
            estimates = replace(estimates, accuracy=accuracy)
        yield Experiment(setting, names[used], estimates)


def note_pooled_runs(table: pd.DataFrame, columns: Columns, notes: list[str]) -> None:
    """Point out an unused column that seems to tell runs apart."""
    for name in table.columns.drop_duplicates(keep=False).difference(columns.named, sort=False):
        if str(name).lower() in ["seed", *RUN_COLUMNS] and len(factorize(table, name)[1]) > 1:
            notes.append(
                f"Column {name!r} was not used. If it tells runs on one test set apart, name it "
                "with seed= (--seed), or the intervals are too short."
            )


def rows_of_each(codes: np.ndarray) -> Sequence[np.ndarray | slice]:
    """The positions of the rows that have each code."""
    if not codes.any():
        return [slice(None)]  # saves a copy of every column
    order = np.argsort(codes.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes))[:-1])


def join_names(parts: list[tuple]) -> pd.Index:
    """Name each intersection of groups, as in ``female / over 60``."""
    if len(parts[0]) == 1:
        return pd.Index([name for (name,) in parts], name="group", tupleize_cols=False)
    names = pd.Index([" / ".join(map(str, each)) for each in parts], name="group")
    if names.has_duplicates:  # a name has the separator in it
        names = pd.Index([" / ".join(map(repr, each)) for each in parts], name="group")
    return names
