"""Each group's three accuracies, and how much they would vary if all were done again.

Two things would be drawn afresh: the seeds and the test examples. So the
covariance of a group's accuracies has two parts.

- The seed part comes from the scatter of the seeds about their mean.
- The example part is the noise that all seeds share, because they sit the same
  test. Their scatter cannot show it, and more seeds do not shrink it.

With one seed there is no scatter, and all of the test's noise is the example part.
"""

from dataclasses import dataclass, fields

import numpy as np

# Weights on the accuracies of (baseline, semi, ideal).
BASELINE = np.array([1.0, 0.0, 0.0])
GAIN = np.array([-1.0, 1.0, 0.0])
ROOM = np.array([-1.0, 0.0, 1.0])

# The eight ways that three models can be right or wrong on an example: [8, 3].
OUTCOMES = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(float)


@dataclass(frozen=True)
class Estimates:
    """What one experiment says about its groups. Every interval and test starts here."""

    n: np.ndarray  # [groups], test examples in a seed; infinite if the table does not say
    seeds: np.ndarray  # [groups], how many seeds have the group
    accuracy: np.ndarray  # [groups, 3], the mean over seeds
    scatter: np.ndarray  # [groups, seeds, 3], scaled so that its squares sum to the seed part
    example_part: np.ndarray  # [groups, 3, 3]
    one_run: np.ndarray  # [groups, 3, 3], the test noise of a single seed

    @property
    def seed_part(self) -> np.ndarray:
        """The covariance that the seeds' scatter implies for their mean: [groups, 3, 3]."""
        return self.scatter.transpose(0, 2, 1) @ self.scatter

    def only(self, groups: np.ndarray) -> "Estimates":
        """Keep the groups that a mask picks."""
        return Estimates(*(getattr(self, field.name)[groups] for field in fields(self)))


def from_outcomes(
    outcome: np.ndarray, group: np.ndarray, seed: np.ndarray, example: np.ndarray | None
) -> Estimates:
    """Summarise predictions.

    Parameters
    ----------
    outcome
        For each row of the table, its row of `OUTCOMES`.
    group, seed
        Codes from 0 up, with none unused.
    example
        Codes from 0 up. Rows with one code are one example of one group. Without
        them, the example part is taken to be as large as it can be.
    """
    shape = (group.max() + 1, seed.max() + 1, 8)
    place = (group * shape[1] + seed) * 8 + outcome
    counts = np.bincount(place, minlength=np.prod(shape)).reshape(shape)
    sizes = counts.sum(axis=2)  # [groups, seeds]
    accuracy = counts @ OUTCOMES / np.maximum(sizes, 1)[..., None]  # [groups, seeds, 3]

    # What one example adds to the error of its seed's accuracies: [groups, seeds, 8, 3].
    divisor = np.sqrt(np.maximum(sizes * (sizes - 1), 1))
    influence = (OUTCOMES - accuracy[:, :, None]) / divisor[..., None, None]
    own = np.einsum("gso,gsoi,gsoj->gij", counts, influence, influence)
    seeds = (sizes > 0).sum(axis=1)[:, None, None]
    example_part = one_run = own / seeds
    if example is not None and shape[1] > 1:
        # The covariance of two seeds, averaged over all pairs of different seeds.
        across = squared_totals(influence, place, group, example) - own
        shared = without_negative_variance(across / np.maximum(seeds * (seeds - 1), 1))
        example_part = np.where(seeds > 1, shared, one_run)
    return average_seeds(accuracy, sizes, example_part, one_run)


def from_accuracies(
    accuracy: np.ndarray, n: np.ndarray, group: np.ndarray, seed: np.ndarray
) -> Estimates:
    """Summarise a table of accuracies, [rows, 3], each measured on `n` examples.

    Such a table does not say which examples each model got right. So the three
    models are taken to err independently, and all seeds to err alike. As a rule
    neither is so, and both make the intervals wider than they need be.
    """
    shape = (group.max() + 1, seed.max() + 1)
    by_seed, sizes = np.zeros((*shape, 3)), np.zeros(shape)
    by_seed[group, seed], sizes[group, seed] = accuracy, n
    variance = by_seed * (1 - by_seed) / np.maximum(sizes - 1, 1)[..., None]
    one_run = (variance.sum(axis=1) / (sizes > 0).sum(axis=1)[:, None])[..., None] * np.eye(3)
    return average_seeds(by_seed, sizes, one_run, one_run)


def average_seeds(
    by_seed: np.ndarray, sizes: np.ndarray, example_part: np.ndarray, one_run: np.ndarray
) -> Estimates:
    """Give each seed an equal say. One that lacks a group has size and accuracies 0 there."""
    present = sizes > 0  # [groups, seeds]
    seeds = present.sum(axis=1)
    accuracy = by_seed.sum(axis=1) / seeds[:, None]
    scale = present / np.sqrt(np.maximum(seeds * (seeds - 1), 1))[:, None]
    scatter = (by_seed - accuracy[:, None]) * scale[..., None]
    return Estimates(sizes.sum(axis=1) / seeds, seeds, accuracy, scatter, example_part, one_run)


def squared_totals(
    influence: np.ndarray, place: np.ndarray, group: np.ndarray, example: np.ndarray
) -> np.ndarray:
    """Add up each example's influence over seeds, and sum the squares: [groups, 3, 3]."""
    totals = [np.bincount(example, influence[..., model].ravel()[place]) for model in range(3)]
    group_of = np.zeros(len(totals[0]), dtype=int)
    group_of[example] = group
    products = [np.bincount(group_of, first * second) for first in totals for second in totals]
    return np.stack(products, axis=1).reshape(-1, 3, 3)


def without_negative_variance(covariance: np.ndarray) -> np.ndarray:
    """Raise negative eigenvalues to 0. A covariance found by subtraction can have them."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.maximum(values, 0)[:, None] @ vectors.transpose(0, 2, 1)


def variance_of(weights: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The variance of a weighted sum, from weights [..., k] and covariance [..., k, k]."""
    return np.einsum("...i,...ij,...j->...", weights, covariance, weights)
