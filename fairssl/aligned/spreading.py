"""Label spreading (Zhou and others, 2004), on a graph of nearest neighbours.

Its classifier is a vote among an example's nearest neighbours. The baseline's voters are the
labelled rows. After spreading, every row has a guess to vote with.
"""

import numpy as np
from scipy.sparse import csr_array

from fairssl.aligned.alignment import TINY

CELLS = 2**23  # similarities that are held at once
MOST_ROWS = 100_000  # since every pair is compared


def nearest(rows: np.ndarray, among: np.ndarray, count: int, power: float) -> csr_array:
    """The weights of each row's nearest neighbours, (rows, among). All have length one.

    A weight is a `power` of the cosine, so that a near neighbour counts for more than a far one.
    """
    count, step = min(count, len(among)), max(CELLS // len(among), 1)
    found, cosines = [], []
    for start in range(0, len(rows), step):
        block = rows[start : start + step] @ among.T
        found.append(np.argpartition(block, -count, axis=1)[:, -count:].copy())
        cosines.append(np.take_along_axis(block, found[-1], axis=1))
    weights = np.concatenate(cosines).clip(0) ** power + TINY
    cells = weights.ravel(), np.concatenate(found).ravel(), count * np.arange(len(rows) + 1)
    return csr_array(cells, shape=(len(rows), len(among)))


def graph_of(rows: np.ndarray, count: int, power: float) -> csr_array:
    """Join each row to its neighbours both ways, and scale by the degrees so that no hub rules."""
    weights = nearest(rows, rows, count + 1, power)  # each row finds itself too
    weights.setdiag(0)
    weights = weights + weights.T
    scale = 1 / np.sqrt(weights.sum(axis=1))
    return csr_array(weights * scale[:, None] * scale)


def spread(graph: csr_array, labels: np.ndarray, reach: float, steps: int) -> np.ndarray:
    """Let the labels flow along the graph, and return every row's class probabilities.

    `labels` is (rows, classes): one-hot where a row has a label, and zero elsewhere.
    Each step passes on the share `reach` of what a row has received.
    """
    received = labels
    for _ in range(steps):
        received = reach * (graph @ received) + labels
    return vote(received + TINY)  # a row that nothing reached has no preference


def vote(totals: np.ndarray) -> np.ndarray:
    """Turn each row's totals into shares."""
    return totals / totals.sum(axis=1, keepdims=True)
