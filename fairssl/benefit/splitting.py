"""Splitting a table into its experiments, and estimating the accuracies of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit.accuracies import Accuracies, read_proxy, sums_up_others
from fairssl.benefit.answers import Answers, class_losses
from fairssl.benefit.arguments import Columns, as_list
from fairssl.benefit.estimates import Estimates
from fairssl.benefit.independence import refuse_dependent_rows
from fairssl.benefit.metrics import Metric, metric_named
from fairssl.benefit.predictions import Predictions
from fairssl.codes import combine, count_distinct, renumber, rows_of_each
from fairssl.errors import InputError, unknown_name
from fairssl.tables.columns import (
    ID_ADVICE,
    LIMITS,
    MOST_LONE,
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
    rows: np.ndarray | slice  # of the table
    answers: Answers | None  # unless the table has accuracies
    groups: pd.Index
    measured: np.ndarray  # marks the groups in which the metric is defined
    estimates: Estimates  # of those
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
            f"The ideal {metric_named(columns.metric).name} is a proxy, not a measurement. The "
            "ratios, their test and their trend treat it as exact; the gains do not depend on it."
        )

    for setting, rows in zip(layout.settings, rows_of_each(layout.experiment), strict=True):
        own_group, used = renumber(layout.group[rows])
        seed, groups = renumber(layout.seed[rows])[0], names[used]
        answers, losses, measured = None, [], np.ones(len(groups), dtype=bool)
        if isinstance(reader, Accuracies):
            estimates = reader.estimate(rows, own_group, seed)
        else:
            answers = reader.answers(rows, own_group, seed)
            estimates, measured = estimates_of(answers, columns, notes)
            losses = [
                each
                | {"group": groups[[each["group"]]].item()}
                | {"label": reader.classes[[each["label"]]].item()}
                for each in class_losses(answers)
            ]
        if proxy is not None:
            assumed = metric_named(columns.metric).reported(proxy[used][measured])
            accuracy = np.column_stack([estimates.accuracy[:, :2], assumed])
            estimates = replace(estimates, accuracy=accuracy)
        yield Experiment(setting, rows, answers, groups, measured, estimates, losses)


def estimates_of(
    answers: Answers, columns: Columns, notes: list[str]
) -> tuple[Estimates, np.ndarray]:
    """Estimate an experiment's groups, and mark those in which that was possible."""
    (estimates, measured), metric = answers.estimate(), answers.metric
    if estimates is None:
        raise InputError(f"The {metric.name} is undefined in every group: {undefined(metric)}.")
    if len(estimates.n) > MOST_LONE and estimates.n.max() == 1:
        names = " and ".join(map(repr, columns.groups))
        raise InputError(f"Splitting by {names} leaves each example alone. {ID_ADVICE}")
    own = np.isin(np.arange(answers.group.max() + 1), measured)
    if not answers.is_plain:
        rows = own[answers.group]
        if estimates.seeds.sum() < count_distinct(answers.group[rows], answers.seed[rows]):
            notes.append(f"A group's seed was left out where {undefined(metric)}.")
    return estimates, own


def undefined(metric: Metric) -> str:
    """Why a metric can lack a value."""
    if metric.counted.all():
        return "every weight is 0"
    return f"there are no {metric.among}" if metric.counts_heads else "a model selects nobody"
