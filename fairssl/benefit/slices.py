"""Finding who was harmed when nobody named the groups.

Among thousands of rules, some always fit a run of bad luck. So one half of the examples
suggests a few rules, and the other half, which had no say in them, tests each.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairssl.benefit.answers import Answers
from fairssl.benefit.arguments import Columns, columns_from
from fairssl.benefit.conditions import SMALLEST, Condition, Feature, feature_of, worst_rule
from fairssl.benefit.estimates import GAIN, Estimates
from fairssl.benefit.features import beside, own_features, read_features
from fairssl.benefit.intervals import mean_interval, within_groups
from fairssl.benefit.significance import clearly_below_zero
from fairssl.benefit.splitting import split
from fairssl.codes import owners
from fairssl.errors import InputError
from fairssl.tables.columns import (
    check_frame,
    with_index_as_columns,
)

COLUMNS = ["rule", "n", "gain", "gain_low", "gain_high"]
MOST_RULES = 5
MOST_SEARCHED = 50_000  # examples; any more go to the test
PROMISING = 4  # the least squared z-score that is worth a test


@dataclass(frozen=True)
class Slice:
    """A rule whose loss the other half has confirmed."""

    rule: str
    words: str
    sizes: np.ndarray  # its examples in both halves, and how many of those the metric counts
    estimates: Estimates
    tests: int  # it had one part in so many of the chance of a false alarm

    def figures(self) -> dict[str, Any]:
        """Its row of the result."""
        gain = within_groups(self.estimates, GAIN)
        ends = np.clip(mean_interval(gain), -1, 1)[:, 0].tolist()
        values = self.rule, round(self.sizes[0]), gain.value.item(), *ends
        return dict(zip(COLUMNS, values, strict=True))


def find_harmed(
    table: pd.DataFrame, features: pd.DataFrame | Sequence[str] | None = None, **columns: Any
) -> pd.DataFrame:
    """Search for slices of the test examples that the new model clearly made worse off.

    A slice is one or two conditions, such as ``age > 60 and region == 'north'``. If no
    slice has truly lost, at most one table in twenty returns any.

    A random half of the examples or clusters, up to 50,000, suggests at most five rules, each
    among the rows that the earlier ones leave. The rest test each rule as a clear loss. The
    first rule has half of a 2.5% chance of a false alarm, the second a quarter, and so on.

    Parameters
    ----------
    table
        Predictions, as for `benefit_ratio`. It needs no column of groups.
    features
        The names of the columns to search; by default, all that describe the examples,
        which leaves out IDs and what seems to be a model's output.
        Or a DataFrame of them, with a row for each row of `table`, or with the values of its
        column ``example`` as the index. For the table of a `trial`, the `X` that was tested.
        There may be up to 100. Numbers and dates may be text, with gaps. A column of very
        many other values is left out with a warning or, if it was named, refused.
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
    check_frame(table)
    table, roles = with_index_as_columns(table), columns_from(columns, Columns)
    if roles.by is not None:
        raise InputError("find_harmed searches one experiment. Select its rows, in place of `by`.")
    roles = replace(roles, ideal=None, proxy=None).or_ungrouped(list(table)).settled(list(table))
    (experiment,) = split(table, roles, notes=[])
    notes: list[str] = []
    if isinstance(features, pd.DataFrame | pd.Series) or getattr(features, "ndim", 1) == 2:
        chosen = read_features(beside(table, features, roles), notes)
    else:
        chosen = own_features(table, roles, features, notes)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return as_table(search(experiment.answers, chosen))


def as_table(slices: list[Slice]) -> pd.DataFrame:
    """List slices, with the same types even if there are none."""
    kinds = dict(zip(COLUMNS, [str, int, float, float, float], strict=True))
    return pd.DataFrame([each.figures() for each in slices], columns=COLUMNS).astype(kinds)


def search(answers: Answers | None, table: pd.DataFrame) -> list[Slice]:
    """Find the slices of one experiment. `table` has the features of each of its rows."""
    if answers is None:
        raise InputError("A search needs a row for each example, and this table has accuracies.")
    if table.columns.empty:
        raise InputError("There is no column to search. Add some features, such as age or region.")
    features = [feature_of(table, name) for name in table]
    searched = searched_half(answers)
    found, covered = [], np.zeros(len(searched), dtype=bool)
    for rank, rule in enumerate(suggestions(answers, features, searched)):
        rows = np.all([each.rows() for each in rule], axis=0)
        estimates = answers.only(rows & ~searched).pooled()
        tests = 2 ** (rank + 1)  # each rule gets half of the chance of a false alarm that is left
        if estimates is None or not clearly_below_zero(estimates, tests=tests)[0]:
            continue
        # A rule must not owe its loss to the rows that it shares with an earlier one.
        own = answers.only(rows & ~searched & ~covered).pooled()
        if own is not None and clearly_below_zero(own)[0]:
            sizes = replace(answers, group=0 * answers.group).only(rows).sizes()[:, 0]
            text, words = zip(*((each.text, each.words) for each in rule), strict=True)
            found.append(Slice(" and ".join(text), " and ".join(words), sizes, estimates, tests))
            covered |= rows
    return found


def searched_half(answers: Answers) -> np.ndarray:
    """Mark the rows that suggest rules. All rows of an example, or of a cluster, stay together."""
    units = answers.example if answers.cluster is None else answers.cluster
    if units is None and answers.seed.any():
        raise InputError(
            "A search must keep each example's rows together, and nothing says which rows are "
            "one example. Name that column with example= (--example)."
        )
    units = np.arange(len(answers.seed)) if units is None else pd.factorize(units)[0]
    if (count := units.max() + 1) < 4 * SMALLEST:
        raise InputError(f"A search needs {4 * SMALLEST} test examples or more, not {count}.")
    return np.random.default_rng(0).permutation(count)[units] < min(count // 2, MOST_SEARCHED)


def suggestions(
    answers: Answers, features: list[Feature], searched: np.ndarray
) -> Iterator[list[Condition]]:
    """Yield the worst rule, then the worst among the examples that it leaves, and so on."""
    half = answers.only(searched)
    items = np.arange(len(half.seed)) if half.example is None else pd.factorize(half.example)[0]
    rows = owners(items, np.flatnonzero(searched))
    gains, shares = (np.bincount(items, each) for each in contributions(half))
    left = np.ones(len(rows), dtype=bool)
    # Where everybody lost, a rule for nearly all of them would hide one for those who lost most.
    common = shares * min(gains.sum(), 0) / max(shares.sum(), 1e-300)
    for searching in [gains - common, *[gains] * (MOST_RULES - 1)]:
        rule, score = worst_rule(features, rows[left], searching[left])
        if score >= PROMISING:
            yield rule
            left &= ~np.all([each.rows()[rows] for each in rule], axis=0)


def contributions(answers: Answers) -> tuple[np.ndarray, np.ndarray]:
    """What each row adds to the overall gain, and its share in the baseline's metric."""
    metric = answers.metric
    stratum = answers.label * metric.by_class
    counted, good = (each[answers.outcome, :2].T for each in (metric.counted, metric.good))
    weights = counted * (1.0 if answers.weight is None else answers.weight)
    old, new = (each / np.maximum(np.bincount(stratum, each), 1e-300)[stratum] for each in weights)
    before = np.bincount(stratum, old * good[0])[stratum]
    return new * (good[1] - before) - old * (good[0] - before), old
