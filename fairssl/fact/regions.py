"""The (TPR, FPR) pairs that each group can be given.

A post-processor may apply any threshold, invert it, and choose among such rules at random. So a
group's region is the convex hull of its ROC points and their opposites, (1 - TPR, 1 - FPR). For
hard labels that is a parallelogram, and for a perfect model the whole unit square. Inversion
makes every region symmetric about its centre, so the upper boundary describes it.
"""

from typing import NamedTuple

import numpy as np


class Histogram(NamedTuple):
    """One group's distinct scores, highest first, and how many of each class have each."""

    scores: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray


class Region(NamedTuple):
    """The corners of the upper boundary, from selecting nobody to selecting everybody.

    A corner's rule selects the scores that are at least its threshold or, if it is
    inverted, the others.
    """

    rates: np.ndarray  # (corners, 2): TPR and FPR; 0 throughout for a class that is absent
    selection: np.ndarray
    thresholds: np.ndarray
    inverted: np.ndarray

    @property
    def outline(self) -> np.ndarray:
        """All the corners, in order around the region."""
        return np.concatenate([self.rates, self.rates[-1] - self.rates[1:]])


def region(histogram: Histogram) -> Region:
    """Find the corners that one group's scores give."""
    scores = histogram.scores
    people = np.column_stack([histogram.positives, histogram.negatives])  # (scores, 2)
    scores, people = scores[people.any(axis=1)], people[people.any(axis=1)]
    # Half-way suits new data best, but must not round down to the lower score.
    between = np.maximum(scores[:-1] / 2 + scores[1:] / 2, np.nextafter(scores[1:], np.inf))
    thresholds = np.r_[np.inf, between, -np.inf]
    chosen = np.concatenate([np.zeros((1, 2)), people.cumsum(axis=0)])  # TP and FP
    totals = chosen[-1]

    # TP comes first, but is the vertical axis, so swapping the columns finds the lower side. The
    # opposites of its corners lie on top. Thinning each side first leaves few points to merge.
    upper, lower = upper_hull(chosen), upper_hull(chosen[:, ::-1])[1:-1]
    points = np.concatenate([chosen[upper], totals - chosen[lower]])
    thresholds, inverted = thresholds[np.r_[upper, lower]], np.arange(len(points)) >= len(upper)
    # Sort by the number selected, then by most TP, and then with the uninverted first.
    order = np.lexsort((inverted, -points[:, 0], points.sum(axis=1)))
    corners = order[upper_hull(points[order])]

    rates = points[corners] / np.where(totals > 0, totals, 1)
    selection = points[corners].sum(axis=1) / totals.sum()
    return Region(rates, selection, thresholds[corners], inverted[corners])


def upper_hull(points: np.ndarray) -> np.ndarray:
    """The positions of the corners among (TP, FP) points, which are sorted by their sum.

    Qhull would refuse a flat region, such as that of a model at chance.
    """
    kept = np.flatnonzero(np.r_[True, np.diff(points.sum(axis=1)) > 0])
    while True:
        steps = np.diff(points[kept], axis=0) / points[-1].sum()
        bends = steps[:-1, 0] * steps[1:, 1] > steps[:-1, 1] * steps[1:, 0]
        if bends.all():
            return kept
        kept = kept[np.r_[True, bends, True]]  # a point that makes no outward bend is no corner


def histograms_of(
    codes: np.ndarray, actual: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[Histogram, ...]:
    """Count the classes at each distinct score of each group."""
    # Sort by the number selected, then by most TP, and then with the uninverted first.
    order = np.lexsort((-scores, codes))
    codes, actual, scores, weights = (each[order] for each in (codes, actual, scores, weights))
    starts = np.flatnonzero(np.r_[True, (codes[1:] != codes[:-1]) | (scores[1:] != scores[:-1])])
    columns = [
        scores[starts],
        *(np.add.reduceat(weights * own, starts) for own in (actual, ~actual)),
    ]
    ends = np.flatnonzero(np.diff(codes[starts])) + 1
    return tuple(map(Histogram, *(np.split(column, ends) for column in columns)))
