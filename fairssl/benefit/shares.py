"""Whether a class all but vanished from a model's answers, which takes no label to see.

A few labels cannot show that a rare class lost its recall. Thousands of unlabelled rows can show
that it is no longer predicted.
"""

import numpy as np
from scipy.special import ndtri

from fairssl.benefit.significance import FALSE_ALARM
from fairssl.codes import flattened


def count_classes(answers: np.ndarray, group: np.ndarray, groups: int, classes: int) -> np.ndarray:
    """How often each class is given: [1 + groups, classes]. The first row is for everybody.

    A row whose group is -1 counts only there.
    """
    places = flattened(group + 1, answers, classes)
    counts = np.bincount(places, minlength=(1 + groups) * classes).reshape(-1, classes)
    counts[0] = counts.sum(axis=0)
    return counts


def collapsed(before: np.ndarray, after: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Mark the classes that lost half of their answers or more, given three `count_classes`.

    The baseline may have named a class too often. So the class must also end below half of its
    share among the labels, for which a group's own are eked out with the mix of them all.
    """
    mix = labelled[0] / labelled[0].sum()
    eked = labelled + len(mix) * mix
    due = eked / eked.sum(axis=1, keepdims=True) * after.sum(axis=1, keepdims=True)
    # A sign test, as if every answer had changed, with one chance of a false alarm for all.
    beyond_luck = before - after - 1 > -ndtri(FALSE_ALARM / before.size) * np.sqrt(before + after)
    return beyond_luck & (after <= np.minimum(before, due) / 2)
