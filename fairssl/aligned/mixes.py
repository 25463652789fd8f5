"""Which mix of classes to align to: everybody's, and each group's.

A model predicts different mixes for two groups either because they differ, or because it
misreads one. To align away a true difference makes wrong labels, and to keep a false one lets
self-training deepen it. Labels that the model has not seen tell the two cases apart.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln, softmax

from fairssl.aligned.alignment import aligned, sums_by

FOLDS = 5
# Two hypotheses, each a list of cases that are equally likely until the labels are seen.
DIFFERING = np.array([0, 0.1, 0.5, 0.9, 1])  # the share of the groups whose differences are true
STRENGTHS = 4.0 ** np.arange(4)  # how many labels of each class a first estimate is worth

# Learns from the labelled rows at some positions, and gives the unlabelled rows' logits.
Scorer = Callable[[np.ndarray], np.ndarray]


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
        Everybody's mix, if it is known. Otherwise it is that of the labels, less the unevenness
        that chance explains.
    """
    count = np.concatenate([groups, labelled_groups]).max() + 1
    sizes, seen = np.bincount(groups, minlength=count)[:, None], np.bincount(labels)
    classes = len(seen)
    if prior is None:
        common, weights = updated(np.full((1, classes), 1 / classes), seen)[0], np.ones(len(labels))
    else:  # the labels may not have been drawn at random, so they are weighted to match it
        common, weights = prior, prior[labels] * len(labels) / seen[labels]
    if count == 1 or not len(groups):
        return np.tile(common, (count, 1))

    def predicted(some: np.ndarray) -> np.ndarray:
        guesses = aligned(scorer(np.flatnonzero(some)), 0 * groups, common[None])
        return (sums_by(groups, guesses, count) + common) / (sizes + 1)

    # Which foretells a held-out label better: its group's predicted mix, or the common one?
    evidence, folds = np.zeros(count), labels.argsort(kind="stable").argsort() % FOLDS
    for held in (folds == fold for fold in np.unique(folds)):
        if len(np.unique(labels[~held])) > 1:  # one class teaches nothing
            own, label = labelled_groups[held], labels[held]
            odds = predicted(~held)[own, label] / common[label]
            evidence += np.bincount(own, weights[held] * np.log(odds), count)

    # Bayes' rule. The groups share `DIFFERING`, so one with no label is judged by the others.
    differs = DIFFERING[:, None] * np.exp(evidence.clip(-50, 50))  # (cases, groups)
    either = differs + (1 - DIFFERING[:, None])
    trust = (softmax(np.log(either).sum(axis=1)) @ (differs / either))[:, None]
    # A few rows differ from any mix by chance, so a small group keeps what is predicted for it.
    trust = np.maximum(trust, 2 * classes / (2 * classes + sizes))
    mixes = trust * predicted(folds >= 0) + (1 - trust) * common
    counts = sums_by(labelled_groups, weights[:, None] * np.eye(classes)[labels], count)
    return updated(mixes, counts)
