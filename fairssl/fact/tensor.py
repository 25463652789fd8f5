"""The fairness-confusion tensor: one confusion matrix for each group."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairssl.codes import combine, owners, sums_of_products
from fairssl.errors import InputError, printable, shown
from fairssl.fact.arguments import (
    as_groups,
    as_numbers,
    read_classes,
    read_groups,
)
from fairssl.fact.definitions import CELLS, PLAIN_RATES
from fairssl.fact.regions import Histogram, Region, region
from fairssl.reporting import for_notebook
from fairssl.tables.arguments import are_head_counts, check_order, read_numbers, read_weights
from fairssl.tables.cells import MAYBE_TOTAL, TOTAL
from fairssl.tables.columns import matching

ERRORS = np.array([0.0, 1.0, 1.0, 0.0])  # the vector c, for one group


@dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    """A classifier's true and false positives and negatives, in each group.

    Make one with a ``from_`` method. It prints as a table.

    Attributes
    ----------
    groups
        The groups' names.
    counts
        An array of shape (groups, 4), in the order TP, FN, FP, TN. Fractions
        are the expected counts of a randomized classifier.
    """

    groups: pd.Index
    counts: np.ndarray
    histograms: tuple[Histogram, ...]  # hard labels are the scores 1 and 0
    # If the counts are not of independent people: over the people or clusters of each group, the
    # sum of products of what each adds to two cells, (groups, 4, 4). Intervals rest on it.
    squares: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not (filled := self.counts.sum(axis=1) > 0).all():
            raise InputError(f"Group {shown(self.groups[np.argmin(filled)])} has nobody in it.")
        self.counts.setflags(write=False)  # or they could come to contradict the histograms

    @classmethod
    def from_counts(cls, counts: Mapping[Hashable, Sequence[float]] | pd.DataFrame) -> "Tensor":
        """Take ``{group: (tp, fn, fp, tn)}``, or a DataFrame with those columns."""
        return of_labels(*read_counts(counts, CELLS))

    @classmethod
    def from_totals(cls, totals: Mapping[Hashable, Sequence[float]] | pd.DataFrame) -> "Tensor":
        """Take ``{group: (positives, negatives)}``, and return a perfect classifier's tensor.

        That is all that a model-agnostic problem needs.
        """
        groups, values = read_counts(totals, ["positives", "negatives"])
        return of_labels(groups, perfect(values))

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        sensitive_features: Any,
        *,
        pos_label: Any = None,
        sample_weight: ArrayLike | None = None,
        head_counts: bool | None = None,
    ) -> "Tensor":
        """Count a model's predicted labels.

        Rows are paired by position, so pandas objects that have one index in different orders
        are refused.

        Parameters
        ----------
        y_true, y_pred
            The true and the predicted class of each example.
        sensitive_features
            The group of each example. Of several columns, each combination is a
            group, named by a tuple.
        pos_label
            The positive class. It is needed unless the classes' names say which, as 0 and
            1, booleans, or "no" and "yes" do.
        sample_weight
            How much each row counts, such as a survey weight. Its unit moves no interval.
        head_counts
            True if each weight is instead a number of people who were all observed. By
            default that is so for whole numbers in a Series named ``count`` or ``n``, and
            in a table with one row for each group, label and prediction.
        """
        columns = {"y_true": y_true, "y_pred": y_pred}
        check_order(**columns, sensitive_features=sensitive_features, sample_weight=sample_weight)
        (actual, predicted), _ = read_classes(columns, pos_label)
        codes, groups = read_groups(sensitive_features, len(actual))
        return of_rows(groups, codes, actual, predicted, None, sample_weight, head_counts)

    @classmethod
    def from_scores(
        cls,
        y_true: ArrayLike,
        y_score: ArrayLike,
        sensitive_features: Any,
        *,
        threshold: float | None = None,
        pos_label: Any = None,
        sample_weight: ArrayLike | None = None,
        head_counts: bool | None = None,
    ) -> "Tensor":
        """Count a model's scores, and keep them so that a solver may move the thresholds.

        `y_score` is higher for the positive class. The tensor's own counts are
        those of selecting every score of `threshold` or more. For probabilities that is 0.5
        by default, and other scores need it. The other arguments are as in `from_predictions`.
        """
        columns = {"y_true": y_true, "y_score": y_score}
        check_order(**columns, sensitive_features=sensitive_features, sample_weight=sample_weight)
        (actual,), _ = read_classes({"y_true": y_true}, pos_label)
        scores = read_numbers(y_score, "y_score", len(actual))
        if threshold is None:
            check_probabilities(scores, actual)
        (cut,) = read_numbers([0.5 if threshold is None else threshold], "threshold")
        codes, groups = read_groups(sensitive_features, len(actual))
        return of_rows(groups, codes, actual, scores >= cut, scores, sample_weight, head_counts)

    @property
    def z(self) -> np.ndarray:
        """The counts in one vector, group after group, as shares of everybody."""
        return self.counts.ravel() / self.counts.sum()

    @property
    def error(self) -> float:
        """The share of everybody who gets the wrong label."""
        return error_of(self.counts)

    @property
    def accuracy(self) -> float:
        """One less the error."""
        return 1 - self.error

    @property
    def rates(self) -> pd.DataFrame:
        """Each group's size and its usual rates. A rate with a zero denominator is NaN."""
        rates = {rate.name: rate.of(self.counts) for rate in PLAIN_RATES}
        return pd.DataFrame({"n": self.counts.sum(axis=1), **rates}, index=self.groups)

    @cached_property
    def regions(self) -> list[Region]:
        """What post-processing can reach in each group. Every problem on this tensor shares it."""
        return [region(histogram) for histogram in self.histograms]

    def to_frame(self) -> pd.DataFrame:
        """The counts, with a row for each group."""
        return pd.DataFrame(self.counts, index=self.groups, columns=CELLS, copy=True)

    def __repr__(self) -> str:
        return readable(self).to_string()

    def _repr_html_(self) -> str:
        return for_notebook([readable(self).to_html(border=0)])


def readable(tensor: Tensor) -> pd.DataFrame:
    """The counts as text, with decimals only where there are any."""
    table = tensor.to_frame().map(lambda count: f"{round(count, 2):,.12g}")
    return table.rename(index=printable).rename_axis(index=None, columns="group")


def check_tensor(tensor: object) -> None:
    """Refuse anything else in a tensor's place."""
    if not isinstance(tensor, Tensor):
        raise InputError(
            f"`tensor` must be a Tensor, not {type(tensor).__name__}. Make one with "
            "Tensor.from_counts, from_predictions or from_scores."
        )


def check_probabilities(scores: np.ndarray, actual: np.ndarray) -> None:
    """Refuse scores that it would be wrong to cut at 0.5."""
    if scores.min() < 0 or scores.max() > 1:
        raise InputError(
            f"`y_score` runs from {scores.min():g} to {scores.max():g}, so it holds no "
            "probabilities. Give the model's `threshold`, such as 0 for logits."
        )
    excess = scores.mean() - actual.mean()  # which is near zero for probabilities
    if scores.min() >= 0.5 and excess > 1.5 / len(scores) ** 0.5:
        raise InputError(
            "No `y_score` is below 0.5, so it seems to be the confidence in whichever class was "
            "predicted. Give the score of the positive class or, if it is that, the `threshold`."
        )


def read_counts(given: Any, columns: list[str]) -> tuple[pd.Index, np.ndarray]:
    """Check a mapping or a table of counts."""
    layout = f"({', '.join(columns).lower()})"
    if isinstance(given, pd.DataFrame):
        table = given.set_index("group") if "group" in given else given
        if table.index.has_duplicates:
            raise InputError("A table of counts must have each group once.")
        given = dict(table.iterrows())
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"Give the counts as a dictionary from each group to its {layout}.")
    groups, rows = as_groups(list(given)), []
    for group, values in given.items():
        if hasattr(values, "items"):  # counts with names are read by name
            named = {str(name).lower(): value for name, value in values.items()}
            if not all(name.lower() in named for name in columns):
                raise InputError(f"The counts of group {shown(group)} must be named {layout}.")
            values = [named[name.lower()] for name in columns]
        rows.append(as_numbers(values, f"counts[{shown(group)}]"))
        if len(rows[-1]) != len(columns):
            raise InputError(f"Group {shown(group)} has {len(rows[-1])} counts. Give {layout}.")
    if groups.hasnans:
        raise InputError("A group's name is a missing value. Name it, or leave it out.")
    counts, sure, maybe = np.array(rows), matching(TOTAL, groups), matching(MAYBE_TOTAL, groups)
    adds_up = np.isclose(2 * counts, counts.sum(axis=0)).all(axis=1)
    total = (sure & ~sure.all()) | (maybe & adds_up & (len(counts) > 1))  # a table's margin
    return groups[~total], counts[~total]


def of_labels(groups: pd.Index, counts: np.ndarray) -> Tensor:
    """The tensor of a model that gives labels and no scores."""
    levels = np.array([1.0, 0.0])
    return Tensor(groups, counts, tuple(Histogram(levels, row[:2], row[2:]) for row in counts))


def with_counts(tensor: Tensor, counts: np.ndarray) -> Tensor:
    """The tensor of another classifier of the same people."""
    other = of_labels(tensor.groups, counts)
    if tensor.squares is None:
        return other
    # Each class is worth as many independent people as it was.
    by_class = np.einsum("gcicj->gc", tensor.squares.reshape(-1, 2, 2, 2, 2))
    totals = class_totals(tensor.counts)
    scale = np.repeat(by_class / np.where(totals > 0, totals, 1), 2, axis=1)
    return replace(other, squares=(counts * scale)[..., None] * np.eye(4))


def of_rows(
    groups: pd.Index,
    codes: np.ndarray,
    actual: np.ndarray,
    chances: np.ndarray,
    scores: np.ndarray | None = None,
    sample_weight: Any = None,
    head_counts: bool | None = None,
    clusters: np.ndarray | None = None,
) -> Tensor:
    """The expected tensor of a classifier that selects each example with a given chance.

    `codes` are positions in `groups`. The rows of one of the `clusters` may err together.
    """

    def cells_of(units: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rows, size = 2 * units + ~actual, 2 * units.max() + 2
        parts = [np.bincount(rows, weights * share, size) for share in (chances, 1 - chances)]
        return np.column_stack(parts).reshape(-1, 4)

    weights = read_weights(sample_weight, len(actual))
    tensor = of_labels(groups, cells_of(codes, weights))
    if scores is not None:
        tensor = replace(tensor, histograms=histograms_of(codes, actual, scores, weights))
    if clusters is not None:
        pairs = combine(codes, clusters)
        added = list(cells_of(pairs, weights).T)
        return replace(tensor, squares=sums_of_products(owners(pairs, codes), added))
    if sample_weight is None or (weights == 1).all():
        return tensor
    if head_counts is None:
        cells = 4 * codes + 2 * actual + (chances >= 0.5)
        head_counts = are_head_counts(sample_weight, weights, cells)
    if head_counts:
        return tensor
    return replace(tensor, squares=cells_of(codes, weights**2)[..., None] * np.eye(4))


def histograms_of(
    codes: np.ndarray, actual: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[Histogram, ...]:
    """Count the classes at each distinct score of each group."""
    order = np.lexsort((-scores, codes))
    codes, actual, scores, weights = (each[order] for each in (codes, actual, scores, weights))
    starts = np.flatnonzero(np.r_[True, (codes[1:] != codes[:-1]) | (scores[1:] != scores[:-1])])
    columns = [
        scores[starts],
        *(np.add.reduceat(weights * own, starts) for own in (actual, ~actual)),
    ]
    ends = np.flatnonzero(np.diff(codes[starts])) + 1
    return tuple(map(Histogram, *(np.split(column, ends) for column in columns)))


def from_rates(tensor: Tensor, rates: np.ndarray) -> np.ndarray:
    """The counts that the same people would have under other (TPR, FPR): (groups, 4)."""
    totals = class_totals(tensor.counts)
    return np.stack([totals * rates, totals * (1 - rates)], axis=2).reshape(-1, 4)


def perfect(totals: np.ndarray) -> np.ndarray:
    """The counts of a classifier that makes no mistake, from `class_totals`."""
    return np.insert(totals, [1, 1], 0, axis=1)


def class_totals(counts: np.ndarray) -> np.ndarray:
    """Each group's positives and negatives, which no classifier can change: (groups, 2)."""
    return counts[:, ::2] + counts[:, 1::2]


def error_of(counts: np.ndarray, costs: np.ndarray = ERRORS) -> float:
    """FN and FP as a share of everybody or, with other `costs` of the cells, the mean cost."""
    return float((counts[:, 1:3] * costs[1:3]).sum() / counts.sum())
