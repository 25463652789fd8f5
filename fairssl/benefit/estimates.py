"""Each group's three accuracies, and how much they would vary if all were done again.

Two things would be drawn afresh: the seeds and the test examples. So the
covariance of a group's accuracies has two parts.

- The seed part comes from the scatter of the seeds about their mean.
- The example part is the noise that all seeds share, because they sit the same
  test. Their scatter cannot show it, and more seeds do not shrink it.

With one seed there is no scatter, and all of the test's noise is the example part.
Where rows come in clusters, such as one person's, it is the clusters that are drawn afresh.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from fairssl.tables.codes import combine, owners, sums_of_products

ROUNDING = 1e-12  # equal accuracies can differ by this much once they are averaged

# Weights on the accuracies of (baseline, semi, ideal).
BASELINE = np.array([1.0, 0.0, 0.0])
GAIN = np.array([-1.0, 1.0, 0.0])
ROOM = np.array([-1.0, 0.0, 1.0])

# The eight ways that three models can be right or wrong on an example: [8, 3].
OUTCOMES = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(float)


class Links(NamedTuple):
    """What each cluster adds to the error of each group that it has rows in."""

    group: np.ndarray  # [pairs]
    cluster: np.ndarray  # [pairs]
    influence: np.ndarray  # [pairs, 3]
    units: float  # the effective number of clusters in all groups together


@dataclass(frozen=True)
class Estimates:
    """What one experiment says about its groups. Every interval and test starts here."""

    n: np.ndarray  # [groups], test examples in a seed; infinite if the table does not say
    seeds: np.ndarray  # [groups], how many seeds have the group
    accuracy: np.ndarray  # [groups, 3], the mean over seeds
    scatter: np.ndarray  # [groups, seeds, 3], scaled so that its squares sum to the seed part
    example_part: np.ndarray  # [groups, 3, 3]
    one_run: np.ndarray  # [groups, 3, 3], the test noise of a single seed
    units: np.ndarray  # [groups], how many independent draws the examples are worth
    least_margin: np.ndarray  # [groups], which no interval goes below
    links: Links | None = None  # if clusters reach across groups

    @property
    def seed_part(self) -> np.ndarray:
        """The covariance that the seeds' scatter implies for their mean: [groups, 3, 3]."""
        return self.scatter.transpose(0, 2, 1) @ self.scatter

    @property
    def unknown_noise(self) -> np.ndarray:
        """Which groups have neither a test size nor seeds that differ."""
        return np.isinf(self.n) & (abs(self.scatter).max(axis=(1, 2)) < ROUNDING)

    @property
    def in_one_seed(self) -> np.ndarray:
        """Which groups are in only one of several seeds."""
        return (self.seeds == 1) & (self.scatter.shape[1] > 1)

    @property
    def unjudged(self) -> np.ndarray:
        """Which groups can have no interval, for either of those reasons."""
        return self.unknown_noise | self.in_one_seed

    def only(self, groups: np.ndarray) -> "Estimates":
        """Keep the groups that a mask picks."""
        kept = Estimates(*(getattr(self, field.name)[groups] for field in fields(self)[:-1]))
        if self.links is None:
            return kept
        group, cluster, influence = (each[groups[self.links.group]] for each in self.links[:3])
        links = Links((np.cumsum(groups) - 1)[group], cluster, influence, self.links.units)
        return replace(kept, links=links)


def from_outcomes(
    outcome: np.ndarray,
    group: np.ndarray,
    seed: np.ndarray,
    example: np.ndarray | None,
    cluster: np.ndarray | None = None,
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
    cluster
        Codes from 0 up, in place of those. Rows with one code may err together.
    """
    shape = (group.max() + 1, seed.max() + 1, 8)
    place = (group * shape[1] + seed) * 8 + outcome
    counts = np.bincount(place, minlength=np.prod(shape)).reshape(shape)
    sizes = counts.sum(axis=2)  # [groups, seeds]
    accuracy = counts @ OUTCOMES / np.maximum(sizes, 1)[..., None]  # [groups, seeds, 3]
    seeds = (sizes > 0).sum(axis=1)[:, None, None]

    units = sizes
    if cluster is not None:
        example = pairs = combine(group, cluster)
        rows, group_of = np.bincount(pairs), owners(pairs, group)
        # Kish's count: a few large clusters among small ones are worth little more than a few.
        effective = np.bincount(group_of, rows) ** 2 / np.bincount(group_of, rows**2.0)
        units = np.minimum(sizes, effective[:, None])

    # What one row adds to the error of its seed's accuracies: [groups, seeds, 8, 3].
    divisor = np.maximum(sizes, 1) * np.sqrt(np.where(units > 1, 1 - 1 / np.maximum(units, 1), 1))
    influence = (OUTCOMES - accuracy[:, :, None]) / divisor[..., None, None]
    if cluster is not None:
        own = squared_totals(influence, place, group, combine(pairs, seed))
    else:
        own = np.einsum("gso,gsoi,gsoj->gij", counts, influence, influence)
    example_part = one_run = own / seeds
    if example is not None and shape[1] > 1:
        # The covariance of two seeds, averaged over all pairs of different seeds.
        across = squared_totals(influence, place, group, example) - own
        shared = without_negative_variance(across / np.maximum(seeds * (seeds - 1), 1))
        example_part = np.where(seeds > 1, shared, one_run)
    estimates = average_seeds(accuracy, sizes, units, example_part, one_run)
    if cluster is None:
        return estimates

    whole = np.bincount(cluster)
    if np.count_nonzero(rows) == np.count_nonzero(whole):
        return estimates
    added = np.column_stack(totals_of(influence, place, pairs)) / seeds[group_of, 0]
    links = Links(group_of, owners(pairs, cluster), added, whole.sum() ** 2 / np.sum(whole**2.0))
    return replace(estimates, links=links)


def from_accuracies(
    accuracy: np.ndarray, n: np.ndarray, group: np.ndarray, seed: np.ndarray, step: float
) -> Estimates:
    """Summarise accuracies, [rows, 3], each measured on `n` examples and rounded to a `step`.

    Such a table does not say which examples each model got right. So the three
    models are taken to err independently, and all seeds to err alike. As a rule
    neither is so, and both make the intervals wider than they need be.
    """
    shape = (group.max() + 1, seed.max() + 1)
    by_seed, sizes = np.zeros((*shape, 3)), np.zeros(shape)
    by_seed[group, seed], sizes[group, seed] = accuracy, n
    variance = by_seed * (1 - by_seed) / np.maximum(sizes - 1, 1)[..., None]
    one_run = (variance.sum(axis=1) / (sizes > 0).sum(axis=1)[:, None])[..., None] * np.eye(3)
    estimates = average_seeds(by_seed, sizes, sizes, one_run, one_run)
    return replace(estimates, least_margin=np.maximum(estimates.least_margin, step))


def average_seeds(
    by_seed: np.ndarray,
    sizes: np.ndarray,
    units: np.ndarray,
    example_part: np.ndarray,
    one_run: np.ndarray,
) -> Estimates:
    """Give each seed an equal say. One that lacks a group has size and accuracies 0 there."""
    present = sizes > 0  # [groups, seeds]
    seeds = present.sum(axis=1)
    accuracy = by_seed.sum(axis=1) / seeds[:, None]
    scale = present / np.sqrt(np.maximum(seeds * (seeds - 1), 1))[:, None]
    scatter = (by_seed - accuracy[:, None]) * scale[..., None]
    n, units = sizes.sum(axis=1) / seeds, units.sum(axis=1) / seeds
    # The rule of three: what none of n examples shows may still happen to 3 in n. Without
    # it, models that agree on every example of a small group would get an interval of width zero.
    return Estimates(n, seeds, accuracy, scatter, example_part, one_run, units, 3 / units)


def totals_of(influence: np.ndarray, place: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    """Add up the influence of the rows that have each code, for each of the three models."""
    return [np.bincount(codes, influence[..., model].ravel()[place]) for model in range(3)]


def squared_totals(
    influence: np.ndarray, place: np.ndarray, group: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Sum the squares of those totals within each group: [groups, 3, 3]."""
    return sums_of_products(owners(codes, group), totals_of(influence, place, codes))


def without_negative_variance(covariance: np.ndarray) -> np.ndarray:
    """Raise negative eigenvalues to 0. A covariance found by subtraction can have them."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.maximum(values, 0)[:, None] @ vectors.transpose(0, 2, 1)


def variance_of(weights: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The variance of a weighted sum, from weights [..., k] and covariance [..., k, k]."""
    return np.einsum("...i,...ij,...j->...", weights, covariance, weights)
