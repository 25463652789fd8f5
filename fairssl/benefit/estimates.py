"""Each group's three accuracies, and how much they would vary if all were done again.

Two things would be drawn afresh: the seeds and the test examples. So the
covariance of a group's accuracies has two parts.

- The seed part comes from the scatter of the seeds about their mean.
- The example part is the noise that all seeds share, because they sit the same
  test. Their scatter cannot show it, and more seeds do not shrink it.
  It is the covariance between two different seeds' accuracies, averaged over all
  pairs of seeds, with negative eigenvalues raised to zero.

With one seed there is no scatter, and all of the test's noise is the example part.
Where rows come in clusters, such as one person's, it is the clusters that are drawn afresh.

"Accuracy" stands here for any of the `metrics`, as a share of good answers. Each is a ratio of
two weighted sums, and its noise is that of the ratio's linear approximation (the delta method).
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from fairssl.benefit.metrics import ACCURACY, Metric
from fairssl.codes import combine, count_distinct, owners, renumber, sums_of_products

ROUNDING = 1e-12  # equal accuracies can differ by this much once they are averaged

# Weights on the accuracies of (baseline, semi, ideal).
BASELINE = np.array([1.0, 0.0, 0.0])
GAIN = np.array([-1.0, 1.0, 0.0])
ROOM = np.array([-1.0, 0.0, 1.0])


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
    metric: Metric = ACCURACY,
    weight: np.ndarray | None = None,
    label: np.ndarray | None = None,
    models: int = 3,
) -> Estimates:
    """Summarise predictions.

    Parameters
    ----------
    outcome
        For each row of the table, its row in the tables of the `metric`.
    group, seed
        Codes from 0 up, with none unused.
    example
        Codes from 0 up. Rows with one code are one example of one group. Without
        them, the example part is taken to be as large as it can be.
    cluster
        Codes from 0 up, in place of those. Rows with one code may err together.
    weight, label
        Each row's survey weight, above 0, and the code of its class.
    models
        2 if there is no ideal model, whose figures are then 0.
    """
    shape = (group.max() + 1, seed.max() + 1)
    # A run is one group under one seed. A cell is a run or, for a mean over classes, a class of it.
    cell, run_of = group * shape[1] + seed, np.arange(np.prod(shape))
    if metric.by_class and label is not None:
        run, cell = cell, renumber(combine(cell, label))[0]
        run_of = owners(cell, run)
    place = cell * len(metric.counted) + outcome

    def tally(weights: np.ndarray | None) -> np.ndarray:  # [cells, outcomes]
        totals = np.bincount(place, weights, len(run_of) * len(metric.counted))
        return totals.reshape(len(run_of), -1).astype(float)

    def by_run(values: np.ndarray) -> np.ndarray:  # [cells, ...] to [groups, seeds, ...]
        np.add.at(totals := np.zeros((np.prod(shape), *values.shape[1:])), run_of, values)
        return totals.reshape(*shape, *values.shape[1:])

    counts = tally(None)
    mass, squares = (counts, counts) if weight is None else (tally(weight), tally(weight**2))
    sizes, cells = by_run(counts.sum(axis=1)), by_run(counts.sum(axis=1) > 0)
    counted = metric.counted & (np.arange(3) < models)
    totals = mass @ counted  # [cells, 3]
    rates = divided(mass @ (counted & metric.good), totals)
    # What a unit of weight counts for in its run's figure: [cells, outcomes, 3].
    share = divided(counted, (totals * cells.ravel()[run_of, None])[:, None])
    # Kish's count: a few large weights or clusters among small ones are worth little more.
    worth = divided(totals**2, squares @ counted)[:, :2].min(axis=1)
    units = divided(cells**2, by_run(divided(1, worth)))
    if cluster is not None:
        example = pairs = combine(group, cluster)
        group_of = owners(pairs, group)
        heft = totals_of(share * sizes.ravel()[run_of, None, None], place, pairs, weight)[:2]
        effective = [np.bincount(group_of, x) ** 2 / np.bincount(group_of, x**2) for x in heft]
        units = np.minimum(units, np.min(effective, axis=0)[:, None])
    worth = np.minimum(worth, units.ravel()[run_of])

    # What a unit of weight adds to the error of its seed's accuracies: [cells, outcomes, 3].
    bessel = np.sqrt(np.where(worth > 1 + ROUNDING, 1 - divided(1, worth), 1))
    influence = share * (metric.good - rates[:, None]) / bessel[:, None, None]
    if cluster is not None:
        own = squared_totals(influence, place, group, combine(pairs, seed), weight)
    else:
        own = by_run(np.einsum("co,coi,coj->cij", squares, influence, influence)).sum(axis=1)
    seeds = (sizes > 0).sum(axis=1)[:, None, None]
    example_part = one_run = own / seeds
    if example is not None and shape[1] > 1:
        # The covariance of two seeds, averaged over all pairs of different seeds.
        across = squared_totals(influence, place, group, example, weight) - own
        shared = without_negative_variance(across / np.maximum(seeds * (seeds - 1), 1))
        example_part = np.where(seeds > 1, shared, one_run)
    if weight is not None:
        unseen = by_run(unseen_variance(share, squares, tally(weight**4))).sum(axis=1)
        unseen = unseen[..., None] * np.eye(3) / seeds
        example_part, one_run = example_part + unseen, one_run + unseen
    accuracy = divided(by_run(rates), cells[..., None])
    estimates = average_seeds(accuracy, sizes, units, example_part, one_run)
    if metric.by_class:  # the rule of three holds for the rarest class too
        least = estimates.least_margin.copy()
        np.maximum.at(least, run_of // shape[1], 3 / (worth * cells.ravel()[run_of]))
        estimates = replace(estimates, least_margin=least)
    if cluster is None or count_distinct(pairs) == count_distinct(cluster):
        return estimates

    whole = np.bincount(cluster, weight)
    added = np.column_stack(totals_of(influence, place, pairs, weight)) / seeds[group_of, 0]
    links = Links(group_of, owners(pairs, cluster), added, whole.sum() ** 2 / np.sum(whole**2.0))
    return replace(estimates, links=links)


def unseen_variance(share: np.ndarray, squares: np.ndarray, fourths: np.ndarray) -> np.ndarray:
    """What the noise of unequal weights may be beyond what was seen: [cells, 3].

    Most of it comes from the few heaviest rows. If the models happen to agree on those, the
    sample looks calm. So each model is given half of a changed answer on a typical heavy row.
    With equal weights this is zero.
    """
    second, fourth = (
        (each[..., None] * share**p).sum(axis=1) for each, p in ((squares, 2), (fourths, 4))
    )
    return np.maximum(divided(fourth, second) - second**2, 0) / 2


def divided(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    """Divide, with 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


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


def totals_of(
    influence: np.ndarray, place: np.ndarray, codes: np.ndarray, weight: np.ndarray | None
) -> list[np.ndarray]:
    """Add up the influence of the rows that have each code, for each of the three models."""
    by_row = (influence[..., model].ravel()[place] for model in range(3))
    return [np.bincount(codes, each if weight is None else each * weight) for each in by_row]


def squared_totals(
    influence: np.ndarray,
    place: np.ndarray,
    group: np.ndarray,
    codes: np.ndarray,
    weight: np.ndarray | None,
) -> np.ndarray:
    """Sum the squares of those totals within each group: [groups, 3, 3]."""
    return sums_of_products(owners(codes, group), totals_of(influence, place, codes, weight))


def without_negative_variance(covariance: np.ndarray) -> np.ndarray:
    """Raise negative eigenvalues to 0. A covariance found by subtraction can have them."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.maximum(values, 0)[:, None] @ vectors.transpose(0, 2, 1)


def variance_of(weights: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The variance of a weighted sum, from weights [..., k] and covariance [..., k, k]."""
    return np.einsum("...i,...ij,...j->...", weights, covariance, weights)
