"""Alignment: shifting a model's scores until its guesses have a given mix of classes."""

import numpy as np
from scipy.sparse import csr_array

STEPS = 20  # of Sinkhorn's iteration
TINY = 1e-12  # keeps a class that was ruled out within reach


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities, (rows, classes). With few classes this is three times as fast as SciPy's."""
    powers = np.ascontiguousarray(logits.T)
    powers = np.exp(powers - powers.max(axis=0))
    return (powers / powers.sum(axis=0)).T


def sharpened(
    probabilities: np.ndarray, sharpness: float, pool: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Logits that vary among the rows of the `pool` with a standard deviation of `sharpness`.

    One temperature cannot suit a timid regression and an overconfident naive Bayes. This scale
    is the same however sure the model claims to be.
    """
    # Where a model counts votes, as a forest does, none is only a little less than one.
    floor = max(probabilities.min(where=probabilities > 0, initial=1) / 2, TINY)
    logits = np.log(np.ascontiguousarray(probabilities.T).clip(floor))  # (classes, rows)
    logits -= logits.mean(axis=0)
    return logits.T * (sharpness / np.sqrt(logits[:, pool].var(axis=1).mean() + TINY))


def sums_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Add up (rows, classes) within each of so many groups: (groups, classes)."""
    return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1)


def offsets(logits: np.ndarray, groups: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """What to add to each group's logits, for its guesses to average to its mix.

    Sinkhorn's iteration scales a group's classes to their wanted totals, then each row back to a
    sum of one, and repeats. Within a group, the order of the rows by their odds never changes.

    Parameters
    ----------
    logits, groups
        Each row's scores, (rows, classes), and the number of its group.
    mixes
        The share that each class should have in each group, (groups, classes).
    """
    (rows, classes), sizes = logits.shape, np.bincount(groups, minlength=len(mixes))[:, None]
    start = -sums_by(groups, logits, len(mixes)) / sizes.clip(1)  # every class is then in play
    guesses = softmax(logits + start[groups]) + TINY
    # Each pair of a group and a class gets a column, so two products serve all the groups.
    columns = classes * groups[:, None] + np.arange(classes)
    cells = guesses.ravel(), columns.ravel(), classes * np.arange(rows + 1)
    table = csr_array(cells, shape=(rows, mixes.size))
    wanted, factors = (mixes * sizes).ravel() + TINY, np.ones(mixes.size)
    turned = table.T
    for _ in range(STEPS):
        factors = wanted / (turned @ (1 / (table @ factors)) + TINY)
    return start + np.log(factors).reshape(mixes.shape)


def aligned(logits: np.ndarray, groups: np.ndarray, mixes: np.ndarray) -> np.ndarray:
    """The guesses that have each group's mix, (rows, classes)."""
    return softmax(logits + offsets(logits, groups, mixes)[groups])
