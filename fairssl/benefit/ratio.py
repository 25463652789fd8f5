"""The benefit ratio of Zhu, Luo and Liu (2022), from a table."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from fairssl.benefit.columns import IDEAL, Columns, Proxy, check_frame
from fairssl.benefit.experiments import split
from fairssl.benefit.result import BenefitRatio
from fairssl.benefit.summary import group_figures, overall_figures
from fairssl.tables.columns import with_index_as_columns


def benefit_ratio(
    table: pd.DataFrame,
    *,
    label: str = "label",
    group: str | Sequence[str] = "group",
    baseline: str = "baseline",
    semi: str = "semi",
    ideal: str | None = IDEAL,
    proxy: Proxy | None = None,
    seed: str | None = None,
    example: str | None = None,
    n: str | None = None,
    by: str | Sequence[str] | None = None,
    cluster: str | Literal[False] | None = None,
) -> BenefitRatio:
    r"""Measure how much of its possible gain each group got from SSL.

    .. math:: \mathrm{BR} = \frac{a_\text{semi} - a_\text{baseline}}
                                 {a_\text{ideal} - a_\text{baseline}}

    Accuracies are averaged over seeds before dividing, since one seed's small
    denominator would dominate an average of ratios. Where the ideal model is no
    better than the baseline the ratio is NaN: a negative denominator would make
    harm look like benefit.

    Parameters
    ----------
    table
        Predictions, with a row for each seed and test example. Or accuracies,
        with a row for each seed and group, and no column of labels.
    label
        The column of true labels.
    group
        The column of groups. With several, each combination is a group.
    baseline, semi
        The columns of each model's predicted labels, or of its accuracies.
    ideal
        The same for the ideal model. If this is None, or is left out and the
        table has no such column, there are gains but no ratios.
    proxy
        An accuracy to assume in place of an ideal model's: one fraction, a
        mapping from each group to a fraction, or the name of a column.
    seed
        The column that tells repeated runs apart.
    example
        The column that shows which rows are the same test example.
    n
        In a table of accuracies, the column of test sizes. Like `seed` and
        `example`, it is by default the column of that name, if there is one.
    by
        Columns that split the table into experiments, such as
        ``["method", "n_labeled"]``. A table that mixes experiments needs it.
    cluster
        The column that shows which rows are one person's, or otherwise err together.
        A table whose IDs repeat needs it, or False if its rows are independent all the same.

    Returns
    -------
    BenefitRatio
    """
    check_frame(table)
    columns = Columns(label, group, baseline, semi, ideal, proxy, seed, example, n, by, cluster)
    return measure(with_index_as_columns(table), columns)


def measure(table: pd.DataFrame, columns: Columns, notes: Sequence[str] = ()) -> BenefitRatio:
    """Work out the figures of each experiment, and put them into tables."""
    columns, notes = columns.settled(list(table.columns)), list(notes)
    has_ideal = columns.ideal is not None or columns.proxy is not None
    settings, index, groups, overall = [], [], [], []
    for experiment in split(table, columns, notes):
        figures = group_figures(experiment.estimates, has_ideal)
        groups.append(figures)
        whole = overall_figures(experiment.estimates, experiment.groups, figures, has_ideal)
        overall.append(whole | {"class_losses": experiment.class_losses})
        settings.append(experiment.setting)
        index += [(*experiment.setting, name) for name in experiment.groups]

    by_group = pd.DataFrame(
        {name: np.concatenate([each[name] for each in groups]) for name in groups[0]},
        index=make_index(index, [*columns.experiments, "group"]),
    )
    reasons = by_group.pop("reason")
    if by_group["n"].notna().all():
        by_group["n"] = by_group["n"].astype(int)
    return BenefitRatio(
        by_group=by_group,
        overall=pd.DataFrame(overall, index=make_index(settings, columns.experiments))
        if columns.experiments
        else pd.Series(overall[0]),
        undetermined=reasons[reasons != ""],
        notes=tuple(dict.fromkeys(notes)),
    )


def make_index(keys: list[tuple], names: list[str]) -> pd.Index:
    """An index with a level for each name."""
    if len(names) == 1:
        return pd.Index([key for (key,) in keys], name=names[0], tupleize_cols=False)
    return pd.MultiIndex.from_tuples(keys, names=names)
