"""The public questions to a table: its ratios, its audit, a plan, its slices, and its changes."""

import os
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from fairssl.auditing.fairness import assess
from fairssl.auditing.gate import gate_of
from fairssl.auditing.measuring import estimates_of, measure
from fairssl.auditing.results import Audit, BenefitRatio, slice_table
from fairssl.auditing.search import search
from fairssl.benefit.changes import STATISTICS, changes
from fairssl.errors import InputError, unknown_name
from fairssl.inputs.accuracies import TOTALS_NOTE
from fairssl.inputs.arguments import as_fraction
from fairssl.inputs.fact import read_tasks
from fairssl.inputs.features import read_features
from fairssl.inputs.roles import FACT_COLUMNS, IDEAL, Columns, Proxy
from fairssl.inputs.tables import load, read_experiments, read_settings
from fairssl.reports.terms import listed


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
    metric: str = "accuracy",
    weight: str | None = None,
    pos_label: Any = None,
    old: str | None = None,
    new: str | None = None,
    empty_is_wrong: bool = False,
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
    metric
        ``"accuracy"``, ``"balanced_accuracy"``, ``"recall"``, ``"precision"``,
        ``"selection_rate"`` or ``"false_positive_rate"``. A gain is always a change for the
        better, so a rise in the last is a negative gain.
    weight
        A column of survey weights.
    pos_label
        The class that the last four metrics are about, if the classes' names do not say.
    old, new
        In place of `baseline` and `semi`, for any other change of model than SSL. The verdict
        then speaks of an old and a new model, and the result's columns keep their names.
    empty_is_wrong
        Count every empty prediction as a wrong one. Without it, only so few are taken that they
        move no group's figure by more than half a point.

    Returns
    -------
    BenefitRatio

    Notes
    -----
    **Inputs.** The table is taken as it is; `audit` tidies it first. One that has the same
    examples under several values of ``method``, ``n_labeled`` or ``treatment`` needs `by`. A table
    of accuracies takes no other metric and no weights, and a row that adds up the others is left
    out. The metrics of one class set it against all others. Names that show the positive class
    are 1 beside 0 or -1, True, ``yes``, ``positive``, and ``toxic`` beside ``not toxic``.

    **Variance.** It has a part from the seeds' scatter, and a part from the test examples that
    they share, which more seeds do not shrink. Other metrics than accuracy use the delta
    method. Under `weight` or `cluster`, the sample's size n is Kish's effective size. A
    proxy counts as exact. An example that is listed under several groups counts as a cluster,
    unless its labels and answers show that each group merely numbers its own from the start.

    Without `example`, rows are paired in order if every seed, or group, lists the same labels.
    Otherwise all test noise is taken to be shared, which is the worst case. So it is for
    accuracies with `n`, where the models are also taken to err independently. For accuracies
    without `n`, the intervals describe only this test set. A table with a column
    ``trial_fold`` is taken to be cross-fitted, and keeps all of one seed's test noise.

    **Intervals.** Their degrees of freedom follow Satterthwaite's rule, with the seeds' part
    at its upper 75% confidence limit, since a few seeds can agree by luck. No margin is below
    3/n, or below the last digit of a table of accuracies. No ratio is clipped.

    **Clear losses.** In each experiment, the groups share a 2.5% chance of a false alarm by
    Holm's rule, and their true classes share another. With one seed, the sign test is
    McNemar's exact test.

    **Equal ratios and the trend.** Both need two groups with a ratio. The test is a score test
    with one seed, and uses Box's F approximation with more. The trend is a least-squares line
    in which a group weighs its size times its room, corrected for the baseline's noise, which
    is on both axes. It is NaN if the baselines differ by little more than noise.
    """
    roles = label, group, baseline, semi, ideal, proxy, seed, example, n, by, cluster
    columns = Columns(*roles, metric, weight, pos_label, old, new, empty_is_wrong)
    return measure(read_experiments(table, columns))


def audit(
    source: str | os.PathLike | pd.DataFrame,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    exact: bool = False,
    fact: bool = True,
    pos_label: Any = None,
    fail_on_harm: float | None = None,
    **columns: Any,
) -> Audit:
    """Read a table as people save them, and find who gained from SSL, or from any new model.

    Unlike `benefit_ratio`, this tidies the table first: letter case, stray spaces or
    full stops, and the way that numbers are written make no difference. For a task
    with two classes it adds FACT: gaps and frontiers, before and after.

    Parameters
    ----------
    source
        A DataFrame, or a file: CSV, TSV, a workbook, Parquet, JSON Lines or Stata.
    sheet
        Which sheet of a workbook to read, if more than one holds such a table.
    encoding
        The code page of a text file that is not Unicode, such as ``"cp1250"``.
    exact
        Compare cells as they are written, so that ``A`` and ``a`` are two classes.
    fact
        False leaves FACT out.
    pos_label
        The positive class. If the classes' names do not say, FACT takes each in turn.
    fail_on_harm
        A margin, such as 0.02 for two points, for the result's ``gate``.
    **columns
        The keyword arguments of `benefit_ratio`, such as ``group="sex"``, and FACT's:
        ``baseline_score`` and ``semi_score`` for the models' scores, and ``identity``
        for its groups, if they are not the ratio's. Each is by default the column of
        that name, if there is one. ``find_harmed=True`` adds the search of `find_harmed`
        on all the other columns, and a list of names on those.

    Returns
    -------
    Audit

    Notes
    -----
    A file's content tells its format, not its name. A title above the header, blank rows, an
    index column and a header that repeats where files were joined make no difference. A merged
    cell counts in each of its rows. Groups such as ``007`` and ``3.10`` keep their zeros, and
    one called ``NA`` is a group. A note says when two spellings were merged. Messages number
    rows as a spreadsheet shows them, from 1 in other formats, and by a DataFrame's index.

    FACT needs two or more groups, and both classes within a group. Its groups are the column
    ``identity`` if there is one and `group` is not given, and otherwise the group columns less
    the label. Scores must be for one fixed class, and are used only if both models have them.
    A prediction that is neither class counts as not selected. With several seeds, each gap and
    frontier is the mean over seeds, and a gap's interval also allows for their differences.
    """
    columns |= {"pos_label": pos_label, "exact": exact}
    roles = Columns.of(columns | ({} if fact else dict.fromkeys(FACT_COLUMNS)), audit=True)
    margin = None if fail_on_harm is None else as_fraction(fail_on_harm, "fail_on_harm", zero=True)
    tidying, added = list[str](), list[str]()
    table, path = load(source, roles, sheet, encoding, tidying)
    reading, features = read_experiments(table, roles), None
    if roles.find_harmed:
        features = read_features(reading, None, added)
        added.append(f"The search looked at {listed(features.columns)}.")
    result = measure(reading, features, tidying)
    fairness = tuple(map(assess, read_tasks(table, reading.columns, added))) if fact else ()
    gate = None if margin is None else gate_of(result, margin)
    tidying += [each for each in result.notes if each.startswith(TOTALS_NOTE)]
    notes = (*result.notes, *dict.fromkeys(added))
    result = replace(result, notes=notes, fairness=fairness, gate=gate)
    return Audit(**vars(result), source=path, reading_notes=tuple(tidying))


def plan(table: pd.DataFrame, detect: float = 0.03, **columns: Any) -> pd.DataFrame:
    """Say, from a pilot, how much testing would show whether a group has lost.

    With this design, the audit calls a true loss of `detect` in any one group clear four
    times in five. A pilot with one seed gets a plan for its fixed models, and one with
    several a plan for the method.

    That plan takes the fewest seeds, from five up, that keep training's noise to half of the
    variance that the design can afford, and then the fewest examples that give that power.

    Parameters
    ----------
    table
        The pilot, as for `benefit_ratio`.
    detect
        The loss that should not be missed: 0.03 is three points.
    **columns
        The keyword arguments of `benefit_ratio`.

    Returns
    -------
    pandas.DataFrame
        For each group, the test ``examples`` and the ``seeds`` in all, those of the pilot
        included. They are NaN for a group whose noise the pilot does not show.
    """
    design = measure(read_experiments(table, Columns.of(columns), grouped=False)).plan(detect)
    if design["examples"].isna().all():
        raise InputError("A plan needs the pilot's test sizes. Give them in a column 'n'.")
    return design


def find_harmed(
    table: pd.DataFrame, features: pd.DataFrame | Sequence[str] | None = None, **columns: Any
) -> pd.DataFrame:
    """Search for slices of the test examples that the new model clearly made worse off.

    A slice is one or two conditions, such as ``age > 60 and region == 'north'``. If no
    slice has truly lost, at most one table in twenty returns any.

    A random half of the examples or clusters, up to 50,000, suggests at most five rules, each
    among the rows that the earlier ones leave. The rest test each rule as a clear loss. The
    first rule has half of a 2.5% chance of a false alarm, the second a quarter, and so on. With
    several seeds, the test and the interval are for the runs that were given.

    Every single condition is tried. So is every pair among the ten features that stand out most,
    and each of the first three with every other. The time therefore grows with the features.

    Parameters
    ----------
    table
        Predictions, as for `benefit_ratio`. It needs no column of groups.
    features
        The names of the columns to search; by default, all that describe the examples,
        which leaves out IDs and, with a warning, the models' own scores and answers.
        Or a DataFrame of them, with a row for each row of `table`, or with the values of its
        column ``example`` as the index. For the table of a `trial`, the `X` that was tested.
        There may be up to 100. Numbers and dates may be text, with gaps. A column of very
        many other values, all rare, is left out with a warning or, if it was named, refused.
    **columns
        The keyword arguments of `benefit_ratio`, such as `metric`, `old` and `new`.

    Returns
    -------
    pandas.DataFrame
        A row for each slice, in the order found: its ``rule``; its ``n`` test examples; and
        its ``gain``, from ``gain_low`` to ``gain_high``. The last three come from the half of the
        examples that did not suggest the rule. `DataFrame.query` reads a rule on plain numbers,
        dates or words.
    """
    apart = isinstance(features, pd.DataFrame | pd.Series) or getattr(features, "ndim", 1) == 2
    named = True if apart or features is None else features
    roles = replace(Columns.of(columns), ideal=None, proxy=None, find_harmed=named)
    if roles.by is not None:
        raise InputError("find_harmed searches one experiment. Select its rows, in place of `by`.")
    reading, notes = read_experiments(table, roles, grouped=False), list[str]()
    chosen = read_features(reading, features if apart else None, notes)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return slice_table([each.figures() for each in search(reading.experiments[0].answers, chosen)])


def changes_from(table: pd.DataFrame, by: str, reference: Hashable) -> pd.DataFrame:
    """Measure how a treatment or a budget changes the mean and the spread of the groups' results.

    Parameters
    ----------
    table
        Predictions, as `fairssl.compare` returns them. Every value of `by` needs
        the same seeds, at least two, and the same examples.
    by, reference
        The column of the setting, and its value that the others are compared with.

    Returns
    -------
    pandas.DataFrame
        For each statistic and value of `by`: its ``value``, its ``change``, and the ``low``
        and ``high`` ends of the change's 95% interval. A spread is the sample standard
        deviation across groups, after the seeds are averaged. A group without room has no ratio.
        If any group's room could be zero, the intervals for the ratios are unbounded.
    """
    reading = read_settings(table, by)
    settings = reading.table[by].unique().tolist()
    if reference not in settings:
        raise unknown_name(by, str(reference), map(str, settings))
    estimates = estimates_of(reading.experiments[0], reading.columns, [])[0]
    setting = pd.Index(settings).get_indexer([each for each, _ in reading.parts])
    figures = changes(estimates, setting, settings.index(reference))
    index = pd.MultiIndex.from_product([STATISTICS, settings], names=["statistic", by])
    return pd.DataFrame({name: each.ravel() for name, each in figures.items()}, index)
