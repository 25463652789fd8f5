"""`Tensor` and `gaps`: from what a user has to the arrays of `confusion.py`, and back to tables."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fairssl.codes import combine, owners, sums_of_products
from fairssl.errors import InputError, shown, unknown_name
from fairssl.fact.confusion import (
    ERRORS,
    class_totals,
    counts_of,
    error_of,
    gap,
    gap_interval,
    perfect,
)
from fairssl.fact.definitions import CELLS, DEFINITIONS, PLAIN_RATES, Chosen, Names, Pair, choose
from fairssl.fact.programme import Programme
from fairssl.fact.regions import Histogram, Region, histograms_of, region
from fairssl.inputs.arguments import as_number, check_order, read_numbers
from fairssl.inputs.fact import (
    as_parameters,
    check_probabilities,
    read_classes,
    read_counts,
    read_groups,
    read_sample_weight,
)
from fairssl.reports.tables import as_html, as_text, for_notebook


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
        """Take ``{group: (tp, fn, fp, tn)}``, or a DataFrame with those columns.

        A row that adds up the others is left out.
        """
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
            default that is so only for whole numbers in a table with one row for each group,
            label and prediction.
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
        return as_text(readable(self))

    def _repr_html_(self) -> str:
        return for_notebook([as_html(readable(self))])


def readable(tensor: Tensor) -> pd.DataFrame:
    """The counts as text, with decimals only where there are any."""
    table = tensor.to_frame().map(lambda count: f"{round(count, 2):,.12g}")
    return table.rename_axis(index=None, columns="group")


def check_tensor(tensor: object) -> None:
    """Refuse anything else in a tensor's place."""
    if not isinstance(tensor, Tensor):
        raise InputError(
            f"`tensor` must be a Tensor, not {type(tensor).__name__}. Make one with "
            "Tensor.from_counts, from_predictions or from_scores."
        )


def chosen_for(tensor: Tensor, definitions: Names, scores: Pair, weights: Pair) -> Chosen:
    """Check what every question to a tensor begins with."""
    check_tensor(tensor)
    return choose(short_names(definitions), tensor.counts, *as_parameters(scores, weights))


def short_names(names: Names) -> list[str]:
    """Read ``"EOd"``, ``"equalized_odds + DP"`` or a list of names."""
    spellings = {
        name: short for short, each in DEFINITIONS.items() for name in [short, *each.names]
    }
    known = {squeezed(name): short for name, short in spellings.items()}
    listed = re.split("[+,]", names) if isinstance(names, str) else names
    if not np.iterable(listed) or not (listed := list(listed)):
        raise InputError(f"Name at least one definition, from: {', '.join(DEFINITIONS)}.")
    for name in listed:
        if squeezed(name) not in known:
            raise unknown_name("definition", name, spellings)
    return list(dict.fromkeys(known[squeezed(name)] for name in listed))


def squeezed(name: object) -> str:
    """What is left of a name without case, spaces and the choice of s or z."""
    return re.sub(r"[\s_-]", "", str(name).lower()).replace("z", "s")


def programme_for(
    tensor: Tensor, model_specific: bool, min_selection: float, costs: np.ndarray = ERRORS
) -> Programme:
    """Pose the linear programme. Model-agnostic regions are those of a perfect model."""
    if model_specific not in (True, False):
        raise InputError(f"`model_specific` must be True or False, not {shown(model_specific)}.")
    least = as_number(min_selection, "min_selection", most=1)
    model = (
        tensor if model_specific else of_labels(tensor.groups, perfect(class_totals(tensor.counts)))
    )
    return Programme(tensor.counts, model.regions, least, costs)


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
    cells = 4 * codes + 2 * actual + (chances >= 0.5)
    weights, are_people = read_sample_weight(sample_weight, head_counts, cells)
    tensor = of_labels(groups, counts_of(codes, actual, chances, weights))
    if scores is not None:
        tensor = replace(tensor, histograms=histograms_of(codes, actual, scores, weights))
    if clusters is not None:
        pairs = combine(codes, clusters)
        added = counts_of(pairs, actual, chances, weights).T
        return replace(tensor, squares=sums_of_products(owners(pairs, codes), added))
    if are_people:
        return tensor
    squares = counts_of(codes, actual, chances, weights**2)
    return replace(tensor, squares=squares[..., None] * np.eye(4))


def gaps(
    tensor: Tensor, definitions: Names | None = None, *, scores: Pair = None, weights: Pair = None
) -> pd.DataFrame:
    """Measure a classifier's gap under each definition, with a 95% interval.

    A gap is the largest difference in one of the definition's rates between any two
    groups. For CG it is the largest distance of a group's rate from its score.

    The interval bounds every pairwise difference at once: Wilson's interval for each rate,
    combined by Newcombe's method, with Bonferroni's correction. It takes `scores` as fixed, and
    errs wide for a randomized classifier. Under survey weights or clusters, a rate's size is the
    smaller of Kish's effective size and the size that gives its variance.

    Parameters
    ----------
    tensor
        The intervals allow for its weights. If it was made from shares in place of
        numbers of people, they are NaN.
    definitions
        By default, all of them.
    scores, weights
        As in `solve`.

    Returns
    -------
    pandas.DataFrame
        A row for each definition, with its long ``name``, the ``gap``, the interval
        from ``low`` to ``high``, and the groups ``omitted`` because one of their rates
        is undefined. The gap is NaN if that leaves nothing to compare.
    """
    names = list(DEFINITIONS) if definitions is None else definitions
    return gaps_of(tensor, chosen_for(tensor, names, scores, weights))


def gaps_of(tensor: Tensor, chosen: Chosen) -> pd.DataFrame:
    """The same, once the definitions' parameters are settled."""
    counts, rows = tensor.counts, {}
    for name, rates in chosen.items():
        omitted = np.isnan(np.stack([rate.of(counts) for rate in rates])).any(axis=0)
        figures = gap(rates, counts), *gap_interval(rates, counts, tensor.squares)
        rows[name] = (DEFINITIONS[name].names[0], *figures, list(tensor.groups[omitted]))
    columns = ["name", "gap", "low", "high", "omitted"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("definition")
