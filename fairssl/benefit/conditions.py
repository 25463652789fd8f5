"""The conditions that a slice's rule may put on a feature, and the search for the worst rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from keyword import iskeyword
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairssl.errors import printable
from fairssl.tables.columns import factorize

MOST_VALUES = 100  # of a feature that get conditions of their own
QUANTILES = np.linspace(0, 1, 41)[1:-1]  # where a feature with more is cut
FEW_VALUES = 12  # so few numbers may be the codes of categories
SMALLEST = 10  # examples in a slice, among those that are searched
SIGNS = {"==": "is", "!=": "is not", "<=": "is up to", ">": "is over"}
SECOND_CONDITION = 6  # how much a second condition must add to the squared z-score


@dataclass(frozen=True)
class Feature:
    """A column, cut into bins. A condition holds for some of the bins."""

    bins: np.ndarray  # [rows]
    holds: np.ndarray  # [conditions, bins]
    texts: list[str]  # as `DataFrame.query` reads them
    words: list[str]  # as a report says them


class Condition(NamedTuple):
    """One of a feature's conditions."""

    feature: Feature
    position: int

    @property
    def text(self) -> str:
        return self.feature.texts[self.position]

    @property
    def words(self) -> str:
        return self.feature.words[self.position]

    def rows(self) -> np.ndarray:
        """Mark the rows that meet it."""
        return self.feature.holds[self.position, self.feature.bins]


def feature_of(table: pd.DataFrame, column: Any) -> Feature:
    """Compare what has an order with thresholds, and anything else with its commonest values."""
    kind, name = table[column].dtype, printable(column)
    name = name if name.isidentifier() and not iskeyword(name) else f"`{name}`"
    ordered = kind.kind in "iufmM" or getattr(kind, "ordered", False)
    codes, values = factorize(table, column, sort=ordered)
    tests: list[tuple[str, Any, np.ndarray]] = []
    if ordered and len(values) > MOST_VALUES:
        cuts = cuts_of(values, codes[codes >= 0])
        bin_of = np.searchsorted(values.searchsorted(cuts, "right"), range(len(values)), "right")
        each = np.arange(len(cuts) + 2)  # the last bin is for missing values
    elif ordered:
        cuts, bin_of, each = values[:-1], np.arange(len(values)), np.arange(len(values) + 1)
    else:
        sizes = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
        common = np.argsort(-sizes, kind="stable")[:MOST_VALUES]
        bin_of, each = np.full(len(values), len(common)), np.arange(len(common) + 2)
        bin_of[common] = range(len(common))
        cuts, values = values[:0], values[common]
    if not ordered or len(values) <= FEW_VALUES:
        tests += [("==", value, each == at) for at, value in enumerate(values)]
    if not ordered and len(values) > 2:
        tests += [("!=", value, each != at) for at, value in enumerate(values)]
    for at, cut in enumerate(cuts):
        tests += [("<=", cut, each <= at), (">", cut, (each > at) & (each < each[-1]))]
    texts = [f"{name} {sign} {plain(value)!r}" for sign, value, _ in tests]
    holds = [*(test[2] for test in tests), each == each[-1]]
    bins = np.append(bin_of, each[-1]).astype(np.uint8)[codes]
    words = [f"{column} {SIGNS[sign]} {plain(value)}" for sign, value, _ in tests]
    return Feature(
        bins, np.array(holds), [*texts, f"{name}.isna()"], [*words, f"{column} is missing"]
    )


def cuts_of(values: pd.Index, codes: np.ndarray) -> pd.Index:
    """Quantiles, each written with no more digits than tell it from its neighbours."""
    cuts = values[np.unique(np.quantile(codes, QUANTILES, method="lower"))]
    if values.dtype.kind in "iuf":
        numbers = cuts.to_numpy(float)
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) > 1:
            digits = -np.floor(np.log10(np.gradient(numbers))).astype(int)
            return pd.Index(np.unique(list(map(round, numbers.tolist(), digits.tolist()))))
    return cuts


def plain(value: Any) -> Any:
    """Make a value a number, without a needless decimal point, or else text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | float) else str(value)


def worst_rule(
    features: Sequence[Feature], rows: np.ndarray, gains: np.ndarray
) -> tuple[list[Condition], float]:
    """Try every condition and every pair on some rows, and return the loss that stands out most.

    A rule's score is the square of its z-score: its total loss, over the noise in that total.
    Totals are first taken for each pair of bins, so a pair of features costs one pass.
    """

    typical = np.mean(gains**2) if gains.any() else 1.0

    def scores(count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
        # By its own noise alone, a rule could take in any rows on which the models agree.
        noise = (squares + np.maximum(count, 1) * typical) / 2
        return (count >= SMALLEST) * np.minimum(total, 0) ** 2 / noise

    summed = [None, gains, gains**2]
    bins = [feature.bins[rows].astype(int) for feature in features]
    best: tuple[list[Condition], float] = [], 0.0
    for feature, own in zip(features, bins, strict=True):
        width = feature.holds.shape[1]
        found = scores(*(feature.holds @ np.bincount(own, each, width) for each in summed))
        if found.max() > best[1]:
            best = [Condition(feature, int(found.argmax()))], found.max()
    for (first, left), (second, right) in combinations_with_replacement(
        zip(features, bins, strict=True), 2
    ):
        shape = first.holds.shape[1], second.holds.shape[1]
        pairs = left * shape[1] + right
        grids = (1.0 * np.bincount(pairs, each, np.prod(shape)).reshape(shape) for each in summed)
        found = scores(*(first.holds @ grid @ second.holds.T for grid in grids)) - SECOND_CONDITION
        if found.max() > best[1]:
            one, other = divmod(int(found.argmax()), found.shape[1])
            one, other = sorted([one, other]) if first is second else (one, other)
            best = [Condition(first, one), Condition(second, other)], found.max()
    return best
