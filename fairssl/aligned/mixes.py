"""Which mix of classes to align to: everybody's, and each group's.

A model predicts different mixes for two groups either because they differ, or because it
misreads one. To align away a true difference makes wrong labels, and to keep a false one lets
self-training deepen it. Labels that the model has not seen tell the two cases apart.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import gammaln

from fairssl.aligned.alignment import TINY, aligned, softmax, sums_by

FOLDS = 5
# In each of these two lists, the cases are equally likely until the labels are seen.
DIFFERING = np.array([0, 0.1, 0.5, 0.9, 1])  # the share of the groups whose differences are true
STRENGTHS = 4.0 ** np.arange(4)  # how many labels of each class a first estimate is worth

# Learns from the labelled rows at some positions, and gives the unlabelled rows' logits.
Scorer = Callable[[np.ndarray], np.ndarray]


def mixes_of(
    labels: np.ndarray,
    labelled_groups: np.ndarray,
    groups: np.ndarray,
    scorer: Scorer,
    prior: np.ndarray | None = None,
) -> np.ndarray:
    """Each group's mix, (groups, classes): between the common one and the one predicted for it.

    Parameters
    ----------
    labels, labelled_groups
        The class and the group of each labelled row. Every class has one.
    groups, scorer
        The group of each unlabelled row, and the baseline's way to score those rows.
    prior
        Everybody's mix, if it is known.
    """
    count, classes = np.concatenate([groups, labelled_groups]).max() + 1, labels.max() + 1
    counts = sums_by(labelled_groups, np.eye(classes)[labels], count)
    seen, even = counts.sum(axis=0), np.full((1, classes), 1 / classes)
    folds = labels.argsort(kind="stable").argsort() % FOLDS
    usable = [fold for fold in np.unique(folds) if len(np.unique(labels[folds != fold])) > 1]

    @cache
    def logits() -> list[np.ndarray]:
        """The baseline's, and then those of the models that each lack one fold."""
        return [scorer(np.flatnonzero(folds != fold)) for fold in (None, *usable)]

    if prior is None and is_quota(seen) and len(groups):
        common = steadied(np.stack([softmax(each).mean(axis=0)[None] for each in logits()]), even)
    else:
        common = updated(even, seen) if prior is None else prior[None]
    if count == 1 or not len(groups):
        return common.repeat(count, axis=0)

    sizes = np.bincount(groups, minlength=count)[:, None]
    totals = [sums_by(groups, aligned(each, 0 * groups, common), count) for each in logits()]
    predicted = (np.stack(totals) + common) / (sizes + 1)  # (models, groups, classes)
    if is_quota(counts):
        return steadied(predicted, common)

    # Unless the labels were drawn at random, they must be weighted to match the common mix.
    drawn = prior is None and not is_quota(seen)
    weights = np.ones(classes) if drawn else common[0] * len(labels) / seen
    # Which foretells a held-out label better: its group's predicted mix, or the common one?
    evidence = np.zeros(count)
    for fold, mixes in zip(usable, predicted[1:], strict=True):
        own, label = labelled_groups[folds == fold], labels[folds == fold]
        evidence += np.bincount(own, weights[label] * np.log(mixes / common)[own, label], count)
    # A few rows differ from any mix by chance, so a small group keeps what is predicted for it.
    trust = np.maximum(chance_of_differing(evidence)[:, None], 1 / (1 + sizes / (2 * classes)))
    return updated(trust * predicted[0] + (1 - trust) * common, weights * counts)


def chance_of_differing(evidence: np.ndarray) -> np.ndarray:
    """Bayes' rule, from each group's log-likelihood ratio.

    The groups share `DIFFERING`, so one that has no label is judged by the others.
    """
    differs = DIFFERING[:, None] * np.exp(evidence.clip(-50, 50))  # (cases, groups)
    either = differs + (1 - DIFFERING[:, None])
    return softmax(np.log(either).sum(axis=1)) @ (differs / either)


def updated(mixes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Move some mixes towards the labelled `counts`, as far as those contradict them.

    Each mix is the mean of a Dirichlet prior, whose strength is weighted by how likely it makes
    the counts. Both arrays are (groups, classes).
    """
    before = mixes.shape[1] * STRENGTHS[:, None, None] * mixes  # (strengths, groups, classes)
    after = before + counts
    evidence = (gammaln(after) - gammaln(before)).sum(axis=2)
    evidence -= gammaln(after.sum(axis=2)) - gammaln(before.sum(axis=2))
    return np.tensordot(softmax(evidence.sum(axis=1)), after / after.sum(axis=2)[..., None], 1)


def is_quota(counts: np.ndarray) -> bool:
    """Whether every cell has as many labels, give or take one. Those say nothing about a mix."""
    return bool(counts.min() > 0 and np.ptp(counts) <= 1)


def steadied(predicted: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Keep as much of each predicted mix's distance from `centre` as other labels would repeat.

    `predicted` is (models, groups, classes): the baseline's, and then one for each fold left out.
    Their scatter gives the jackknife's estimate of its noise.
    """
    distance, folds = predicted[0] - centre, predicted[1:]
    noise = (len(folds) - 1) * folds.var(axis=0).sum(axis=1) if len(folds) > 1 else np.inf
    signal = np.square(distance).sum(axis=1) + TINY
    kept = (1 - noise / signal).clip(0, 0.999)  # so no share is 0
    return centre + kept[:, None] * distance
