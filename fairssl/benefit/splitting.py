"""Splitting a table into its experiments, and estimating the accuracies of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit.accuracies import Accuracies, read_proxy, sums_up_others
from fairssl.benefit.arguments import Columns, as_list
from fairssl.benefit.estimates import Estimates
from fairssl.benefit.independence import refuse_dependent_rows
from fairssl.benefit.predictions import Predictions
from fairssl.errors import InputError, unknown_name
from fairssl.tables.codes import combine, renumber, rows_of_each
from fairssl.tables.columns import (
    LIMITS,
    check_table,
    encode_together,
    first_row,
    join_names,
    refuse_measurements,
)

TOTALS_NOTE = "Totals were left out"


@dataclass(frozen=True)
class Experiment:
    """One value of `by`."""

    setting: tuple
    groups: pd.Index
    estimates: Estimates
    class_losses: list[dict[str, Any]]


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
        seed, seeds = encode_together(table, as_list(columns.seed), "seeds")
        if len(parts) * len(seeds) > (limit := LIMITS["groups times seeds"]):
            raise InputError(
                f"The table has {len(parts):,} groups and {len(seeds):,} seeds, and the limit is "
                f"{limit:,} groups times seeds. Merge groups, or take fewer seeds."
            )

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
    if layout.holds_accuracies:
        totals = sums_up_others(table, columns, layout.experiment, layout.seed)
        if totals.any():
            notes.append(f"{TOTALS_NOTE}: {first_row(table, totals)}.")
            table = table[~totals]
            layout = Layout.of(table, columns)
        reader: Accuracies | Predictions = Accuracies(table, columns, notes)
    else:
        reader = Predictions(table, columns, notes)
        sizes = np.bincount(layout.group) / (layout.seed.max() + 1) / len(layout.settings)
        refuse_measurements(columns.groups, layout.parts, sizes)
        if columns.cluster is None:
            refuse_dependent_rows(
                table, columns, layout.experiment, layout.seed, layout.group, reader.labels
            )
    names = join_names(layout.parts)
    proxy = None
    if columns.proxy is not None:
        proxy = read_proxy(columns.proxy, table, layout.group, names, layout.parts, notes)
        notes.append(
            "The ideal accuracy is a proxy, not a measurement. The ratios, their test and their "
            "trend treat it as exact; the gains do not depend on it."
        )

    for setting, rows in zip(layout.settings, rows_of_each(layout.experiment), strict=True):
        own_group, used = renumber(layout.group[rows])
        estimates, losses = reader.estimate(rows, own_group, renumber(layout.seed[rows])[0])
        if proxy is not None:
            accuracy = np.column_stack([estimates.accuracy[:, :2], proxy[used]])
            estimates = replace(estimates, accuracy=accuracy)
        groups = names[used].tolist()
        losses = [each | {"group": groups[each["group"]]} for each in losses]
        yield Experiment(setting, names[used], estimates, losses)
