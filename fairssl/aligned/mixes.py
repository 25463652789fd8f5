"""Which mix of classes to align to: everybody's, and each group's.

A model predicts different mixes for two groups either because they differ, or because it
misreads one. To align away a true difference makes wrong labels, and to keep a false one lets
self-training deepen it. Labels that the model has not seen tell the two cases apart.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from fairssl.aligned.alignment import TINY, aligned, softmax, sums_by

FOLDS = 5
DOUBT = 3  # standard errors, by which labelled rows must differ to be no random sample
# In each of these two lists, the cases are equally likely until the labels are seen.
DIFFERING = np.array([0, 0.1, 0.5, 0.9, 1])  # the share of the groups whose differences are true
STRENGTHS = 4.0 ** np.arange(4)  # how many labels of each class a first estimate is worth

# Learns from the labelled rows at some positions, and gives logits: of the unlabelled rows, and
# then of all the labelled ones.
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
        The group of each unlabelled row, and the baseline's way to score the rows.
    prior
        Everybody's mix, if it is known.
    """
    count, classes = np.concatenate([groups, labelled_groups]).max() + 1, labels.max() + 1
    counts = sums_by(labelled_groups, np.eye(classes)[labels], count)
    seen, sizes = counts.sum(axis=0), np.bincount(groups, minlength=count)[:, None]
    common = updated(np.full((1, classes), 1 / classes), seen) if prior is None else prior[None]
    if not len(groups) or (count == 1 and prior is not None):
        return common.repeat(count, axis=0)

    def by_group(guesses: np.ndarray) -> np.ndarray:
        return (sums_by(groups, guesses, count) + common) / (sizes + 1)

    # Everybody's mix is the labels', unless somebody chose which classes to label.
    logits, folds, unseen = cross_fitted(labels, scorer)
    guesses = np.stack([softmax(each) for each in logits])  # (models, rows, classes)
    expected = by_group(guesses.mean(axis=0))[labelled_groups]
    drawn = prior is None and not is_quota(seen) and is_sample(unseen, expected)
    if prior is None and not drawn:
        common = steadied(guesses.mean(axis=1, keepdims=True), common)
    if count == 1:
        return common

    predicted = np.stack([by_group(aligned(each, 0 * groups, common)) for each in logits])
    if is_quota(counts):
        return steadied(predicted, common)
    # Which foretells a held-out label better: its group's predicted mix, or the common one?
    weights = np.ones(classes) if drawn else common[0] * len(labels) / seen
    odds = (predicted / common)[folds, labelled_groups, labels]
    evidence = np.bincount(labelled_groups, (folds > 0) * weights[labels] * np.log(odds), count)
    # A few rows differ from any mix by chance, so a small group keeps what is predicted for it.
    trust = np.maximum(chance_of_differing(evidence)[:, None], 1 / (1 + sizes / (2 * classes)))
    return updated(trust * predicted[0] + (1 - trust) * common, weights * counts)


def cross_fitted(labels: np.ndarray, scorer: Scorer) -> tuple[list, np.ndarray, np.ndarray]:
    """Train on all the labels, and then without each fold of them.

    Return every model's logits for the unlabelled rows; for each labelled row, which model never
    saw it; and that model's guess. Both are 0 for a row without which only one class is left.
    """
    dealt = labels.argsort(kind="stable").argsort() % FOLDS
    scores, folds = [scorer(np.arange(len(labels)))], np.zeros_like(dealt)
    unseen = np.zeros((len(labels), labels.max() + 1))
    for held in (dealt == fold for fold in np.unique(dealt)):
        if len(np.unique(labels[~held])) > 1:
            scores.append(scorer(np.flatnonzero(~held)))
            folds[held], unseen[held] = len(scores) - 1, softmax(scores[-1][-len(labels) :][held])
    return [each[: -len(labels)] for each in scores], folds, unseen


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


def is_sample(guesses: np.ndarray, expected: np.ndarray) -> bool:
    """Whether labelled rows get the same `guesses` as their groups' unlabelled rows, on average.

    They do not if somebody went looking for a rare class. Both arrays are (labelled, classes).
    """
    differences = (guesses - expected)[guesses.any(axis=1)]
    variance = (expected - expected**2).sum(axis=0) + 0.5  # so that no single row decides
    return bool((np.square(differences.sum(axis=0)) <= DOUBT**2 * variance).all())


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
