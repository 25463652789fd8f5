"""From a user's table to its experiments, as clean arrays. Every way in comes through here."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairssl.benefit.estimates import Answers
from fairssl.codes import combine, count_distinct, renumber, rows_of_each
from fairssl.errors import InputError, unknown_name
from fairssl.inputs.accuracies import (
    TOTALS_NOTE,
    Accuracies,
    read_accuracies,
    read_proxy,
    rows_of_totals,
)
from fairssl.inputs.cells import as_class, tidy
from fairssl.inputs.columns import (
    LIMITS,
    SETTING_COLUMNS,
    check_columns,
    check_frame,
    check_rows,
    encode,
    encode_together,
    first_row,
    join_names,
    refuse_measurements,
    with_index_as_columns,
)
from fairssl.inputs.files import Request, read_file, select
from fairssl.inputs.predictions import read_predictions
from fairssl.inputs.quantities import as_decimals, read_survey_weights
from fairssl.inputs.repeats import Codes, pair, refuse_dependent_rows, refuse_mixed_settings
from fairssl.inputs.roles import (
    FOLD,
    Columns,
    IfPresent,
    as_list,
    choose_columns,
    metric_named,
    near_ideal,
)
from fairssl.inputs.tidying import tidied


@dataclass(frozen=True)
class Experiment:
    """One value of `by`."""

    setting: tuple
    rows: np.ndarray | slice  # of the table
    groups: pd.Index
    data: Answers | Accuracies
    proxy: np.ndarray | None  # for each group

    @property
    def answers(self) -> Answers:
        """Its `data`, where the door has already refused accuracies."""
        assert isinstance(self.data, Answers)
        return self.data


@dataclass(frozen=True)
class Reading:
    """What a table was found to hold."""

    table: pd.DataFrame
    columns: Columns  # with every default settled
    experiments: list[Experiment]
    classes: pd.Index  # of which a table of accuracies has none
    right: np.ndarray  # for each row of predictions, as in `Predictions`
    parts: list[tuple]  # of each group's name
    notes: list[str]  # on what had to be assumed


class Layout(NamedTuple):
    """Which experiment, seed and group each row belongs to, as codes."""

    experiment: np.ndarray
    seed: np.ndarray
    group: np.ndarray
    settings: list[tuple]  # of each experiment
    parts: list[tuple]
    holds_accuracies: bool


def load(
    source: Any, columns: Columns, sheet: str | None, encoding: str | None, notes: list[str]
) -> tuple[pd.DataFrame, Path | None]:
    """Take the columns that are needed from a file or a DataFrame, and tidy them."""

    def check_start(table: pd.DataFrame) -> None:  # a wrong column shows in the first rows
        if len(start := tidied(table, columns, notes=[])):
            layout_of(start, columns.settled(list(start)))

    request = Request(columns.wanted, lambda head: choose_columns(head, columns), check_start)
    if isinstance(source, pd.DataFrame):
        return tidied(select(with_index_as_columns(source), request), columns, notes), None
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give a file's path or a DataFrame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    return tidied(read_file(path, request, sheet, encoding), columns, notes), path.absolute()


def read_experiments(table: pd.DataFrame, given: Columns, grouped: bool = True) -> Reading:
    """Check a table, and split it by `by`. It needs no groups unless it must be `grouped`."""
    check_frame(table)
    table, notes = with_index_as_columns(table), list[str]()
    columns = (given if grouped else given.or_ungrouped(list(table))).settled(list(table))
    layout, predictions, weights, proxy = layout_of(table, columns), None, None, None
    if isinstance(given.ideal, IfPresent) and not columns.has_ideal:
        refuse_misspelt_ideal(table, columns, layout.holds_accuracies)

    if layout.holds_accuracies:
        if (totals := rows_of_totals(table, columns)).any():
            notes.append(f"{TOTALS_NOTE}: {first_row(table, totals)}.")
            layout = layout_of(table := table[~totals], columns)
        refuse_mixed_settings(table, columns, layout.experiment, None)
        accuracy, sizes, step = read_accuracies(table, columns, notes)
    else:
        if given.n is not None:
            raise InputError(
                "`n` is for a table of accuracies, and this one has predictions. If a row stands "
                "for several examples, repeat it so many times, and pass cluster=False."
            )
        predictions = read_predictions(table, columns, layout.group, notes)
        whole = Codes(layout.group, layout.seed, predictions.label, predictions.right)
        check_rows_apart(table, columns, layout, whole)
        if columns.weight is not None:
            weights = read_survey_weights(table, columns.weight)
    names, metric = join_names(layout.parts), metric_named(columns.metric)
    if columns.proxy is not None:
        proxy = read_proxy(columns.proxy, table, layout.group, names, layout.parts, notes)

    experiments = []
    ids = table[list(dict.fromkeys(filter(None, [columns.example, columns.cluster])))]
    for setting, rows in zip(layout.settings, rows_of_each(layout.experiment), strict=True):
        group, seed, used = layout.group, layout.seed, np.arange(len(names))
        if len(layout.settings) > 1:
            (group, used), seed = renumber(group[rows]), renumber(seed[rows])[0]
        data: Answers | Accuracies
        if predictions is None:
            data = Accuracies(accuracy[rows], sizes[rows], group, seed, step)
        else:
            own = Codes(group, seed, predictions.label[rows], predictions.right[rows])
            data = Answers(
                predictions.outcome[rows],
                own.label,
                group,
                seed,
                *pair(ids.iloc[rows], columns, own, notes),
                weight=None if weights is None else weights[rows],
                metric=metric,
                models=len(columns.models),
                cross_fitted=FOLD in table,
            )
        assumed = None if proxy is None else metric.reported(proxy[used])
        experiments.append(Experiment(setting, rows, names[used], data, assumed))
    classes, right = (pd.Index([]), np.empty(0)) if predictions is None else predictions[1:3]
    return Reading(table, columns, experiments, classes, right, layout.parts, notes)


def read_settings(table: pd.DataFrame, by: str) -> Reading:
    """Read settings that share their seeds and examples. Each group under each is one group."""
    check_frame(table)
    check_columns(list(table := with_index_as_columns(table)), ["example", "seed", "group", by])
    example, seed, group, setting = (
        encode(table, name)[0] for name in ("example", "seed", "group", by)
    )
    item, run = combine(group, example), combine(seed, setting)
    whole = count_distinct(item) * count_distinct(seed) * count_distinct(setting)
    if not seed.any() or not len(table) == whole == count_distinct(item, run):
        raise InputError(
            f"Each {by} needs one row for each example and seed, and at least two seeds. "
            "If the table mixes methods, budgets or treatments, select one of each of the others."
        )
    columns = Columns(group=[by, "group"], ideal="ideal", cluster="example")
    return read_experiments(table, columns)


def layout_of(table: pd.DataFrame, columns: Columns) -> Layout:
    """Check a table's columns and limits, and tell accuracies from predictions."""
    check_rows(len(table))
    has_labels = columns.label in table
    needed = [name for name in columns.named if has_labels or name != columns.label]
    check_columns(list(table.columns), [*needed, *columns.features])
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
        refuse_mixed_settings(table, columns, experiment, None)
        advice = "A table of accuracies needs no labels, but has one row per group and seed."
        raise InputError(f"{unknown_name('column', columns.label, table.columns)} {advice}")
    return Layout(experiment, seed, group, settings, parts, bool(holds_accuracies))


def check_rows_apart(table: pd.DataFrame, columns: Columns, layout: Layout, rows: Codes) -> None:
    """Refuse predictions whose groups are no groups, or whose rows are not different examples."""
    # Whole numbers are no measurement, and need no count.
    if len(layout.parts) > 5 and any(table[name].dtype.kind != "i" for name in columns.groups):
        sizes = np.bincount(layout.group) / (layout.seed.max() + 1) / len(layout.settings)
        refuse_measurements(columns.groups, layout.parts, sizes)
    if any(name in table for name in SETTING_COLUMNS):
        refuse_mixed_settings(table, columns, layout.experiment, combine(rows.group, rows.label))
    if columns.cluster is None:
        refuse_dependent_rows(table, columns, layout.experiment, rows)


def refuse_misspelt_ideal(table: pd.DataFrame, columns: Columns, holds_accuracies: bool) -> None:
    """Ask about a spare column that is nearly called ``ideal``, and holds what that would."""
    sample = table.iloc[:: 1 + len(table) // 1000]
    for name in near_ideal(columns.spare(list(table.columns.drop_duplicates(keep=False)))):
        if holds_accuracies:
            fits = not np.isnan(as_decimals(sample[name])).any()
        else:
            label, own = (
                pd.Series([as_class(tidy(cell)) for cell in sample[each]], dtype=object)
                for each in (columns.label, name)
            )
            fits = (label == own).groupby(label, sort=False).mean().mean() > 2 / 3
        if fits:
            raise InputError(
                f"Unknown column 'ideal'. Did you mean {name!r}? Name it with ideal= (--ideal) or, "
                "if it is no ideal model, give it another name."
            )
