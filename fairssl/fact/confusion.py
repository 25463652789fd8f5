"""The fairness-confusion tensor as an array, and how far it is from each definition.

``counts`` has a confusion matrix for each group: (groups, 4), in the order TP, FN, FP, TN. Laid in
one row and divided by its sum, it is FACT's vector z. A classifier cannot change who is positive,
so two rates for each group, (TPR, FPR), decide all of it.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from fairssl.benefit import CONFIDENCE
from fairssl.fact.definitions import Mean, Rate

ERRORS = np.array([0.0, 1.0, 1.0, 0.0])  # the vector c, for one group


def counts_of(
    group: np.ndarray, actual: np.ndarray, chances: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The expected counts of a classifier that selects each example with a given chance."""
    rows, size = 2 * group + ~actual, 2 * group.max() + 2
    cells = [np.bincount(rows, weights * share, size) for share in (chances, 1 - chances)]
    return np.column_stack(cells).reshape(-1, 4)


def error_of(counts: np.ndarray, costs: np.ndarray = ERRORS) -> float:
    """FN and FP as a share of everybody or, with other `costs` of those two, the mean cost."""
    return float((counts[:, 1:3] * costs[1:3]).sum() / counts.sum())


def class_totals(counts: np.ndarray) -> np.ndarray:
    """Each group's positives and negatives, which no classifier can change: (groups, 2)."""
    return counts[:, ::2] + counts[:, 1::2]


def perfect(totals: np.ndarray) -> np.ndarray:
    """The counts of a classifier that makes no mistake, from `class_totals`."""
    return np.insert(totals, [1, 1], 0, axis=1)


def from_rates(counts: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The counts that the same people would have under other (TPR, FPR): (groups, 4)."""
    totals = class_totals(counts)
    return np.stack([totals * rates, totals * (1 - rates)], axis=2).reshape(-1, 4)


def gap(rates: Sequence[Rate], counts: np.ndarray) -> float:
    """A rate's highest value less its lowest, or its greatest distance from its target.

    Of several rates, it is the largest. A group in which a rate is undefined is left out.
    """
    found = []
    for rate in rates:
        values = rate.of(counts)
        values = values[~np.isnan(values)]
        if rate.target is not None and len(values):
            found.append(np.abs(values - rate.target).max())
        elif len(values) > 1:
            found.append(np.ptp(values))
    return float(max(found, default=np.nan))


def least_ratio(rates: Sequence[Rate], counts: np.ndarray) -> float:
    """The smallest ratio of one group's rate to another's. Rates that are all 0 are equal."""
    found = []
    for rate in rates:
        values = rate.of(counts)
        if len(values := values[~np.isnan(values)]) > 1:
            found.append(values.min() / values.max() if values.max() > 0 else 1)
    return float(min(found, default=np.nan))


def gap_interval(
    rates: Sequence[Rate], counts: np.ndarray, squares: np.ndarray | None
) -> tuple[float, float]:
    """Bound every difference at once, by Bonferroni's rule, and so bound the largest.

    A bootstrap would do badly here: the largest of many noisy differences is biased
    upwards, and a group of one person would seem to have no noise at all. `squares`,
    (groups, 4, 4), sums the products of what each weighted person or cluster adds to two cells.
    It is None for plain counts.
    """
    totals = class_totals(counts)
    defined = [(rate, ~np.isnan(rate.of(counts))) for rate in rates]
    comparisons = sum(
        own.sum() * (own.sum() - 1) // 2 if rate.target is None else own.sum()
        for rate, own in defined
    )
    are_shares = squares is None and not np.allclose(totals, totals.round(), rtol=1e-9, atol=1e-4)
    if not comparisons or are_shares:
        return np.nan, np.nan
    quantile = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / comparisons)
    low = high = 0.0
    for rate, own in defined:
        values = rate.of(counts)[own]
        each = [margins(mean, counts, squares, quantile)[:, own] for mean in rate.means]
        down, up = np.sqrt(np.sum(np.square(each), axis=0))
        if rate.target is None:
            # Newcombe's method: one group's margin up and the other's down add as squares.
            pairs = ~np.eye(len(values), dtype=bool)
            differences, reach = (values[:, None] - values)[pairs], np.hypot(up[:, None], down)
            lows, highs = differences - reach.T[pairs], differences + reach[pairs]
        else:
            lows, highs = values - down - rate.target, values + up - rate.target
        low = np.maximum(lows, -highs).max(initial=low)
        high = np.maximum(highs, -lows).max(initial=high)
    return float(low), float(high)


def margins(
    mean: Mean, counts: np.ndarray, squares: np.ndarray | None, quantile: float
) -> np.ndarray:
    """How far Wilson's interval reaches below and above each group's mean: (2, groups)."""
    least, most = mean.span
    sizes = mean.sizes(counts)
    share = np.clip((counts @ mean.values / sizes - least) / ((most - least) or 1), 0, 1)
    if squares is not None:
        # The fewer of two effective sizes: Kish's, and the one that gives the share's variance.
        errors = ((mean.values - least) / ((most - least) or 1) - share[:, None]) * mean.among
        spread = np.einsum("gi,gij,gj->g", errors, squares, errors)
        spread /= np.maximum(share * (1 - share), 1e-9)
        sizes = sizes**2 / np.maximum(squares @ mean.among @ mean.among, spread)
    centre = (sizes * share + quantile**2 / 2) / (sizes + quantile**2)
    half = quantile * np.sqrt(sizes * share * (1 - share) + quantile**2 / 4) / (sizes + quantile**2)
    return (most - least) * np.array([share - centre + half, centre + half - share])
