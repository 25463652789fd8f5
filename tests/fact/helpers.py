"""Small FACT problems, and a slow solver that shares no code with ours."""

import itertools

import numpy as np
from hypothesis import strategies
from scipy.optimize import linprog

from fairssl.fact import Tensor

SMALL = {"A": (4, 1, 1, 4), "B": (3, 2, 1, 9)}
# Adult's held-out rows, and the authors' draws of their two synthetic sets.
ADULT = {"Male": (1212, 762, 415, 4142), "Female": (174, 166, 85, 2813)}
UNBIASED = {1: (67, 6, 5, 38), 0: (64, 9, 12, 39)}
BIASED = {1: (116, 8, 13, 15), 0: (15, 7, 4, 62)}
LINEAR = ["DP", "EOp", "PE", "EOd", "EFNR", "PCB", "NCB", "CB", "REOd"]
RATES = {
    "DP": [lambda tp, fn, fp, tn: (tp + fp) / (tp + fn + fp + tn)],
    "EOd": [lambda tp, fn, fp, tn: tp / (tp + fn), lambda tp, fn, fp, tn: fp / (fp + tn)],
    "PCB": [lambda tp, fn, fp, tn: (0.7 * tp + 0.2 * fn) / (tp + fn)],
    "NCB": [lambda tp, fn, fp, tn: (0.7 * fp + 0.2 * tn) / (fp + tn)],
    "REOd": [lambda tp, fn, fp, tn: 0.3 * fp / (fp + tn) + 0.9 * fn / (tp + fn)],
}

one_group = strategies.tuples(*[strategies.integers(0, 40)] * 4).filter(any)
counts = strategies.lists(one_group, min_size=2, max_size=4).map(lambda rows: dict(enumerate(rows)))
tolerances = strategies.sampled_from([0.0, 0.02, 0.1])


def some_of(names):
    return strategies.lists(strategies.sampled_from(names), min_size=1, max_size=3, unique=True)


def rows_of(counts):
    """Labels, predictions and groups that have these counts."""
    cells = [(1, 1), (1, 0), (0, 1), (0, 0)]
    rows = [
        (*cell, group)
        for group, own in counts.items()
        for cell, count in zip(cells, own, strict=True)
        for _ in range(count)
    ]
    return tuple(np.array(column) for column in zip(*rows, strict=True))


def scored(seed, people=300, separations=(2.0, 1.0, -1.0)):
    """Labels, scores with ties, and groups. By default one group's scores point the wrong way."""
    random = np.random.default_rng(seed)
    groups = random.integers(len(separations), size=people)
    labels = (random.random(people) < 0.25 + 0.15 * groups).astype(int)
    scores = labels * np.take(separations, groups) + random.normal(size=people)
    return labels, scores.round(1), groups


def scored_tensor(*arguments, **options):
    return Tensor.from_scores(*scored(*arguments, **options), threshold=0.5)


def reference_error(
    tensor: Tensor, differences=(), tolerance=0.0, windows=(), ratio=0, costs=(1, 1)
):
    """Mix every threshold and its inverse, and compare every pair of groups.

    Each of `differences` maps (TP, FN, FP, TN) to a rate. Each window is a numerator's
    cell, the denominator's other cell, and the least and the most that they may give.
    """
    rules, owners = [], []
    for group, (_, positives, negatives) in enumerate(tensor.histograms):
        for cut in range(len(positives) + 1):
            tp, fn, fp, tn = (sum(c[p]) for c in (positives, negatives) for p in np.s_[:cut, cut:])
            rules += [(tp, fn, fp, tn), (fn, tp, tn, fp)]
            owners += [group, group]
    rules, member = np.array(rules).T, np.arange(len(tensor.groups))[:, None] == owners
    rows = [
        (rate(*rules) * (1.0 * a - b), tolerance)
        for rate in differences
        for a, b in itertools.permutations(member, 2)
    ]
    rows += [
        (rate(*rules) * (ratio * a - 1.0 * b), 0)
        for rate in differences
        for a, b in itertools.permutations(member, 2)
    ]
    for cell, other, least, most in windows:
        top, bottom = rules[cell], rules[cell] + rules[other]
        rows += [
            (own * side, 0)
            for own in member
            for side in (least * bottom - top, top - most * bottom)
        ]
    errors = (costs[1] * rules[1] + costs[0] * rules[2]) / tensor.counts.sum()
    result = linprog(errors, *zip(*rows, strict=True), member, np.ones(len(member)))
    return result.fun if result.success else np.inf
