"""Right answers to the homework, written otherwise than its solutions, and some wrong ones.

Each takes the variant's constants as keywords. The known mistakes are in the homework itself.
"""

import itertools
import math
import statistics

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.metrics import confusion_matrix

from fairssl import fact


def targets_in_a_loop(views, temperature, threshold):
    rows = []
    for example in zip(*views, strict=True):
        mean = sum(example) / len(example)
        powers = [each ** (1 / temperature) for each in mean]
        rows.append([each / sum(powers) if max(mean) > threshold else 0 for each in powers])
    return rows


def targets_in_place(views, temperature, threshold):
    views[0] = views.mean(0)
    targets = special.softmax(np.log(views[0]) / temperature, axis=1).astype(np.float32)
    targets[views[0].max(1) <= threshold] = 0
    return pd.DataFrame(targets)


def loss_in_a_loop(targets, strong, weight):
    pairs = zip(targets.flat, strong.flat, strict=True)
    return weight * sum(q * math.log(q / p) for q, p in pairs if q) / len(targets)


def ratio_from_rows(counts, least_room):
    cells = np.array(list(itertools.product([0, 1], repeat=3)))
    baseline, semi, ideal = np.repeat(cells, counts.ravel(), axis=0).mean(axis=0)
    return (semi - baseline) / (ideal - baseline) if ideal - baseline >= least_room else math.nan


def ratio_from_changes(c, least_room):
    gain, room = c[0, 1].sum() - c[1, 0].sum(), c[0, :, 1].sum() - c[1, :, 0].sum()
    return np.nan if room < least_room * c.sum() else gain / room


def margin_from_pairs(values, quantile):
    rows = values.tolist()
    shared = statistics.mean(statistics.covariance(*x) for x in itertools.permutations(rows, 2))
    seeds = statistics.variance(map(statistics.mean, rows)) / len(rows)
    return quantile * math.sqrt(seeds + max(0, shared) / len(rows[0]))


def margin_from_trace(values, quantile):
    matrix, (seeds, examples) = pd.DataFrame(values.T).cov().to_numpy(), values.shape
    shared = (matrix.sum() - np.trace(matrix)) / (seeds**2 - seeds)
    return quantile * (stats.sem(values.mean(1)) ** 2 + shared.clip(0) / examples) ** 0.5


def chances_by_shares(groups, power):
    sizes = pd.Series(groups).value_counts()
    return pd.Series(groups).map(sizes**power / (sizes**power).sum() / sizes)


def align_by_table(guesses, groups, mix, power, steps):
    table = pd.DataFrame(guesses)
    for _ in range(steps):
        table = table * (mix / (table.groupby(groups).transform("mean") + 1e-9)) ** power
        table = table.div(table.sum(axis=1), axis=0)
    return table


def align_in_place(guesses, groups, mix, power, steps):
    for _, group, k in itertools.product(range(steps), set(groups), range(len(mix))):
        if (mean := guesses[groups == group, k].mean()) > 0:
            guesses[groups == group, k] *= (mix[k] / mean) ** power
        if k == len(mix) - 1:
            guesses /= guesses.sum(1)[:, None]
    return guesses


def count_by_sklearn(labels, scores, groups, first, second):
    return [
        confusion_matrix(labels[groups == g], scores[groups == g] >= cut, labels=[1, 0]).ravel()
        for g, cut in enumerate([first, second])
    ]


def count_in_a_loop(labels, scores, groups, first, second):
    counts = np.zeros((2, 4))
    for label, score, group in zip(labels, scores, groups, strict=True):
        outcome = (label, score >= (first, second)[group])
        counts[group, [(1, True), (1, False), (0, True), (0, False)].index(outcome)] += 1
    return counts


def error_by_solver(sizes, positives, tolerance):
    totals = dict(enumerate(zip(positives, sizes - positives, strict=True)))
    tensor = fact.Tensor.from_totals(totals)
    return fact.solve(tensor, "DP", tolerance=tolerance, model_specific=False).error


RIGHT = {
    "make_targets": [targets_in_a_loop, targets_in_place],
    "unlabeled_loss": [
        loss_in_a_loop,
        lambda q, p, weight: weight * special.rel_entr(q, p).sum(1).mean(),
        lambda q, p, weight: weight * (q * (np.log(q + 1e-9) - np.log(p + 1e-9))).sum() / len(q),
    ],
    "ratio_from_counts": [ratio_from_rows, ratio_from_changes],
    "margin_of_error": [margin_from_pairs, margin_from_trace],
    "chances": [
        chances_by_shares,
        lambda g, power: special.softmax((power - 1) * np.log((g == g[:, None]).sum(1))),
    ],
    "align_within": [align_by_table, align_in_place],
    "count_outcomes": [count_by_sklearn, count_in_a_loop],
    "least_error": [
        error_by_solver,
        lambda n, m, tolerance: min(n * max(0, np.ptp(m / n) - tolerance) / sum(n)),
    ],
}
# Each is right for some shapes or orders only. `right` is the solution.
WRONG = {
    "make_targets": [lambda right, v: right(v[:2]), lambda right, v: right(v[:1])],
    "unlabeled_loss": [
        lambda right, q, p: right(q, p) / math.log(2),
        lambda right, q, p: right(q, p) if q.all() else math.nan,
    ],
    "ratio_from_counts": [
        lambda right, c: right(c.transpose(0, 2, 1)),
        lambda right, c: right(c[::-1, ::-1, ::-1]),
        lambda right, c: np.nan_to_num(right(c)),
    ],
    "margin_of_error": [lambda right, v: right(v[:2]), lambda right, v: right(v.T)],
    "chances": [lambda right, g: right(np.sort(g)), lambda right, g: right(g.clip(max=1))],
    "align_within": [
        lambda right, q, g, m: right(q, g, np.sort(m)),
        lambda right, q, g, m: right(q, g.clip(max=1), m),
    ],
    "count_outcomes": [
        lambda right, y, s, g: right(y, s, 1 - g),
        lambda right, y, s, g: right(y, s, g).T,
    ],
    "least_error": [
        lambda right, n, m: right(n, m) * n[0] / n.min(),
        lambda right, n, m: right(n, m) * n.sum(),
    ],
}
