"""Finding who was harmed when nobody named the groups.

Among thousands of rules, some always fit a run of bad luck. So one half of the examples
suggests a few rules, and the other half, which had no say in them, tests each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from keyword import iskeyword
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairssl.benefit.estimates import GAIN, Answers
from fairssl.benefit.harm import Family
from fairssl.codes import flattened, owners
from fairssl.errors import InputError, printable
from fairssl.inputs.columns import factorize
from fairssl.inputs.quantities import FEW_VALUES
from fairssl.reports.findings import SLICE_COLUMNS

MOST_RULES = 5
MOST_SEARCHED = 50_000  # examples; any more go to the test
SMALLEST = 10  # examples in a slice, among those that are searched
PROMISING = 4  # the least squared z-score that is worth a test
SECOND_CONDITION = 6  # how much a second condition must add to it
LEADING, PAIRED = 3, 10  # so many features are paired with every other, and with one another
MOST_VALUES = 100  # of a feature that get conditions of their own
QUANTILES = np.linspace(0, 1, 41)[1:-1]  # where a feature with more is cut
SIGNS = {"==": "is", "!=": "is not", "<=": "is up to", ">": "is over"}


@dataclass(frozen=True)
class Slice:
    """A rule whose loss the other half has confirmed."""

    rule: str
    words: str
    sizes: np.ndarray  # its examples in both halves, and how many of those the metric counts
    family: Family  # of one, which had its share of the chance of a false alarm

    def figures(self) -> dict[str, Any]:
        """Its row of the result."""
        gain, ends = self.family.estimates.accuracy @ GAIN, self.family.interval_in_runs()
        values = self.rule, round(self.sizes[0]), gain.item(), *(end.item() for end in ends)
        return dict(zip(SLICE_COLUMNS, values, strict=True))


@dataclass(frozen=True)
class Binned:
    """A feature, cut into bins. Each condition on it holds for some of the bins."""

    column: Any
    bins: np.ndarray  # [rows]
    holds: np.ndarray  # [conditions, bins], as 0 or 1
    tests: list[tuple[str, Any]]  # the sign and the value of each condition


class Condition(NamedTuple):
    """One of a feature's conditions."""

    feature: Binned
    position: int

    def written(self) -> tuple[str, str]:
        """As `DataFrame.query` reads it, and as a report says it."""
        (sign, value), name = self.feature.tests[self.position], printable(self.feature.column)
        code = name if name.isidentifier() and not iskeyword(name) else f"`{name}`"
        if not sign:
            return f"{code}.isna()", f"{name} is missing"
        return f"{code} {sign} {plain(value)!r}", f"{name} {SIGNS[sign]} {plain(value)}"

    def rows(self) -> np.ndarray:
        """Mark the rows that meet it."""
        return (self.feature.holds[self.position] > 0)[self.feature.bins]


def search(answers: Answers, table: pd.DataFrame) -> list[Slice]:
    """Find the slices of one experiment. `table` has the features of each of its rows."""
    searched = searched_half(answers)
    found, covered = [], np.zeros(len(searched), dtype=bool)
    for rank, rule in enumerate(suggestions(answers, table, searched)):
        rows = np.all([each.rows() for each in rule], axis=0)
        estimates = answers.only(rows & ~searched).pooled()
        # Each rule gets half of the chance of a false alarm that is left.
        if estimates is None or not (family := Family(estimates, 2 ** (rank + 1))).lost()[0]:
            continue
        # A rule must not owe its loss to the rows that it shares with an earlier one.
        own = answers.only(rows & ~searched & ~covered).pooled()
        if own is not None and Family(own, 1).lost()[0]:
            sizes = replace(answers, group=0 * answers.group).only(rows).sizes()[:, 0]
            text, words = zip(*(each.written() for each in rule), strict=True)
            found.append(Slice(" and ".join(text), " and ".join(words), sizes, family))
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
    answers: Answers, table: pd.DataFrame, searched: np.ndarray
) -> Iterator[list[Condition]]:
    """Yield the worst rule, then the worst among the examples that it leaves, and so on."""
    half = answers.only(searched)
    items = np.arange(len(half.seed)) if half.example is None else pd.factorize(half.example)[0]
    rows = owners(items, np.flatnonzero(searched))
    gains, shares = (np.bincount(items, each) for each in contributions(half))
    features = [each for name in table for each in binned(table, name, rows, gains)]
    left = np.ones(len(rows), dtype=bool)
    # Where everybody lost, a rule for nearly all of them would hide one for those who lost most.
    common = shares * min(gains.sum(), 0) / max(shares.sum(), 1e-300)
    for turn, searching in enumerate([gains - common, *[gains] * (MOST_RULES - 1)]):
        rule, score = worst_rule(features, rows[left], searching[left])
        if score >= PROMISING:
            yield rule
            left &= ~np.all([each.rows()[rows] for each in rule], axis=0)
        elif turn:
            return


def contributions(answers: Answers) -> tuple[np.ndarray, np.ndarray]:
    """What each row adds to the overall gain, and its share in the baseline's metric."""
    metric = answers.metric
    stratum = answers.label * metric.by_class
    counted, good = (each[answers.outcome, :2].T for each in (metric.counted, metric.good))
    weights = counted * (1.0 if answers.weight is None else answers.weight)
    old, new = (each / np.maximum(np.bincount(stratum, each), 1e-300)[stratum] for each in weights)
    before = np.bincount(stratum, old * good[0])[stratum]
    return new * (good[1] - before) - old * (good[0] - before), old


def binned(
    table: pd.DataFrame, column: Any, rows: np.ndarray, gains: np.ndarray
) -> Iterator[Binned]:
    """Compare what has an order with thresholds, and categories with each of their values.

    Of too many categories, those are kept that are largest or that lost most in some `rows`.
    """
    kind = table[column].dtype
    ordered = kind.kind in "iufmM" or getattr(kind, "ordered", False)
    codes, values = factorize(table, column, sort=ordered)

    def with_tests(bin_of: np.ndarray, count: int, tests: list[tuple]) -> Binned:
        tests.append(("", None, np.arange(count) == count - 1))  # the last bin is for gaps
        bins, holds = np.append(bin_of, count - 1).astype(np.uint8), [each[2] for each in tests]
        return Binned(column, bins[codes], np.array(holds, float), [each[:2] for each in tests])

    if ordered:
        cuts, bin_of = values[:-1], np.arange(len(values))
        if len(values) > MOST_VALUES:
            cuts = cuts_of(values, codes[codes >= 0])
            bin_of = np.searchsorted(values.searchsorted(cuts, "right"), bin_of, "right")
        each = np.arange(len(cuts) + 2)
        tests = [("==", v, each == at) for at, v in enumerate(values[: FEW_VALUES + 1])]
        tests *= len(values) <= FEW_VALUES
        for at, cut in enumerate(cuts):
            tests += [("<=", cut, each <= at), (">", cut, (each > at) & (each < each[-1]))]
        yield with_tests(bin_of, len(each), tests)
        # Many whole numbers may be codes too, such as those of shops, which no cut would part.
        if len(values) <= FEW_VALUES or kind.kind not in "iuf" or (values % 1).to_numpy().any():
            return

    sizes, totals = (np.bincount(codes[rows] + 1, w, len(values) + 1)[1:] for w in (None, gains))
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= SMALLEST)]
    by_loss = by_size[np.argsort(totals[by_size] / np.sqrt(sizes[by_size]), kind="stable")]
    first = np.r_[by_size[: MOST_VALUES // 2], by_loss]
    kept = by_size[np.isin(by_size, pd.unique(first)[:MOST_VALUES])]
    bin_of, each = np.full(len(values), len(kept)), np.arange(len(kept) + 2)
    bin_of[kept] = range(len(kept))
    tests = [("==", value, each == at) for at, value in enumerate(values[kept])]
    if len(values) > 2 and not ordered:
        # All but a rare value is everybody, and that value may be somebody's name.
        common = values[kept[sizes[kept] >= len(rows) / 20]]
        tests += [("!=", value, each != at) for at, value in enumerate(common)]
    if tests or not ordered:
        yield with_tests(bin_of, len(each), tests)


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
    features: Sequence[Binned], rows: np.ndarray, gains: np.ndarray
) -> tuple[list[Condition], float]:
    """Try every condition and many pairs on some rows, and return the loss that stands out most.

    A rule's score is the square of its z-score: its total loss, over the noise in that total.
    Totals are first taken for each pair of bins, so a pair of features costs one pass.
    """
    typical = np.mean(gains**2) if gains.any() else 1.0

    def scores(count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
        # By its own noise alone, a rule could take in any rows on which the models agree.
        noise = (squares + np.maximum(count, 1) * typical) / 2
        return (count >= SMALLEST) * np.minimum(total, 0) ** 2 / noise

    summed = [None, gains, gains**2]
    bins = [feature.bins[rows] for feature in features]
    best: tuple[list[Condition], float] = [], 0.0
    uneven = []  # how far each feature's worst condition is below the average, even if both gain
    for feature, own in zip(features, bins, strict=True):
        width = feature.holds.shape[1]
        count, total, squares = (feature.holds @ np.bincount(own, each, width) for each in summed)
        uneven.append(scores(count, total - count * gains.sum() / max(len(rows), 1), squares).max())
        if (found := scores(count, total, squares)).max() > best[1]:
            best = [Condition(feature, int(found.argmax()))], found.max()

    # All pairs would take a time that grows with the square of the features.
    ranked = np.argsort(uneven, kind="stable")[::-1].tolist()
    pairs = [*zip(ranked, ranked, strict=True), *combinations(ranked[:PAIRED], 2)]
    for left, right in sorted(
        {tuple(sorted(each)) for each in [*pairs, *product(ranked[:LEADING], ranked)]}
    ):
        first, second = features[left], features[right]
        shape = first.holds.shape[1], second.holds.shape[1]
        cells = flattened(bins[left], bins[right], shape[1])
        grids = (1.0 * np.bincount(cells, each, np.prod(shape)).reshape(shape) for each in summed)
        found = scores(*(first.holds @ grid @ second.holds.T for grid in grids)) - SECOND_CONDITION
        if found.max() > best[1]:
            one, other = divmod(int(found.argmax()), found.shape[1])
            one, other = sorted([one, other]) if first is second else (one, other)
            best = [Condition(first, one), Condition(second, other)], found.max()
    return best
