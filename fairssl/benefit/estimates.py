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

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array

from fairssl.benefit.metrics import ACCURACY, Metric
from fairssl.codes import combine, count_distinct, flattened, owners, renumber, sums_of_products

ROUNDING = 1e-12  # equal accuracies can differ by this much once they are averaged

# Weights on the accuracies of (baseline, semi, ideal).
BASELINE = np.array([1.0, 0.0, 0.0])
SEMI = np.array([0.0, 1.0, 0.0])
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
    cross_fitted: bool = False  # whether the seeds only deal the same rows into other folds
    links: Links | None = None  # if clusters reach across groups

    @property
    def sizes(self) -> np.ndarray:
        """What each group weighs: its size or, if that is unknown, 1."""
        return np.where(np.isinf(self.n), 1, self.n)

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

    def of_these_runs(self) -> "Estimates":
        """Hold the trained models fixed, so that only the test is drawn afresh."""
        if self.scatter.shape[1] == 1 or self.cross_fitted:  # whose runs are not what will ship
            return self
        noise = self.example_part + (self.one_run - self.example_part) / self.seeds[:, None, None]
        none = np.zeros_like(self.scatter[:, :1])
        return replace(self, seeds=self.seeds**0, scatter=none, example_part=noise, one_run=noise)

    def only(self, groups: np.ndarray) -> "Estimates":
        """Keep the groups that a mask picks."""
        kept = replace(self, **rows_of(self, groups))
        if self.links is None:
            return kept
        group, cluster, influence = (each[groups[self.links.group]] for each in self.links[:3])
        links = Links((np.cumsum(groups) - 1)[group], cluster, influence, self.links.units)
        return replace(kept, links=links)


@dataclass(frozen=True)
class Answers:
    """The predictions of one experiment. Each array has an entry for each row.

    Attributes
    ----------
    outcome
        A bit for each model that is right: 1 for the baseline, 2 for semi and 4 for the ideal one.
        For a `metric` of one class, `metrics.py` says what the bits are.
    label, group, seed
        Codes from 0 up.
    example
        Rows with one code are one example of one group. Without them, the
        example part is taken to be as large as it can be.
    cluster
        Codes in place of `example`. Rows with one code may err together, also across groups.
    weight
        Survey weights.
    count
        How many equal rows each stands for, if not one.
    models
        2 if there is no ideal model, whose figures are then 0.
    cross_fitted
        As in `Estimates`.
    """

    outcome: np.ndarray
    label: np.ndarray
    group: np.ndarray
    seed: np.ndarray
    example: np.ndarray | None = None
    cluster: np.ndarray | None = None
    weight: np.ndarray | None = None
    count: np.ndarray | None = None
    metric: Metric = ACCURACY
    models: int = 3
    cross_fitted: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether every row counts, and counts the same."""
        return self.metric is ACCURACY and self.weight is None

    def only(self, rows: np.ndarray) -> "Answers":
        """Keep some rows."""
        return replace(self, **rows_of(self, rows))

    def tallied(self) -> "Answers":
        """Where nothing links or weighs the rows, count equal ones once. All else is then fast."""
        if any(each is not None for each in (self.example, self.cluster, self.weight)):
            return self
        shape = [int(each.max()) + 1 for each in (self.seed, self.group, self.label, self.outcome)]
        if math.prod(shape) > len(self.outcome):
            return self
        kinds = combine(combine(combine(self.seed, self.group), self.label), self.outcome)
        occur = np.flatnonzero(count := np.bincount(kinds))
        seed, group, label, outcome = np.unravel_index(occur, shape)
        return replace(
            self, seed=seed, group=group, label=label, outcome=outcome, count=count[occur]
        )

    def measurable(self) -> np.ndarray:
        """Mark the rows that have weight, where every model has a denominator under that seed."""
        weighty = np.ones(len(self.group), dtype=bool) if self.weight is None else self.weight > 0
        block = combine(self.group, self.seed)
        counted = self.metric.counted[self.outcome, : self.models].T & weighty
        return weighty & np.all([np.bincount(block, each) > 0 for each in counted], axis=0)[block]

    def estimate(self) -> tuple[Estimates | None, np.ndarray]:
        """Estimate the metric in the groups where it is defined, and list those."""
        own = self if self.is_plain else self.only(self.measurable())
        if not len(own.group):
            return None, own.group
        group, measured = renumber(own.group)
        estimates = from_answers(replace(own, group=group, seed=renumber(own.seed)[0]))
        if self.cross_fitted:
            # Each row also trains the other folds' models, so new folds bring no new evidence.
            estimates = replace(estimates, example_part=estimates.one_run, cross_fitted=True)
        return estimates, measured

    def pooled(self) -> Estimates | None:
        """Estimate the metric with all rows in one group."""
        if not len(self.group):
            return None
        return replace(self, group=np.zeros_like(self.group)).estimate()[0]

    def sizes(self) -> np.ndarray:
        """Each group's rows in a seed, and how many the baseline's metric counts: [2, groups]."""
        block, count = combine(self.group, self.seed), 1 if self.count is None else self.count
        seeds = np.bincount(owners(block, self.group), np.bincount(block) > 0)
        counted = np.bincount(self.group, count * self.metric.counted[self.outcome, 0])
        return np.array([np.bincount(self.group, self.count), counted]) / seeds


def rows_of(arrays: Estimates | Answers, rows: np.ndarray) -> dict[str, Any]:
    """Take some rows from each of an object's arrays."""
    return {name: each[rows] for name, each in vars(arrays).items() if isinstance(each, np.ndarray)}


def from_answers(answers: Answers) -> Estimates:
    """Summarise predictions, in which no code of a group or a seed is unused and no weight is 0.

    For plain accuracy, skip the branches on `cluster`, `weight` and `by_class`. A row's influence
    is then (right - accuracy) / sqrt(n (n - 1)), and `own` sums its outer products: with one seed,
    that is the sample's covariance over its size.
    """
    outcome, group, seed, example = answers.outcome, answers.group, answers.seed, answers.example
    cluster, weight, metric = answers.cluster, answers.weight, answers.metric
    shape = (group.max() + 1, seed.max() + 1)
    # A block is one group under one seed. A cell is a block or, for a mean over classes, a class
    # of it. `flattened`, `combine` and `owners`, from `codes.py`, number such pairs.
    cell, block_of = flattened(group, seed, shape[1]), np.arange(np.prod(shape))
    if metric.by_class:
        block, cell = cell, renumber(combine(cell, answers.label))[0]
        block_of = owners(cell, block)
    place = flattened(cell, outcome, len(metric.counted))

    def tally(weights: np.ndarray | None) -> np.ndarray:  # [cells, outcomes]
        totals = np.bincount(place, weights, len(block_of) * len(metric.counted))
        return totals.reshape(len(block_of), -1).astype(float)

    def by_block(values: np.ndarray) -> np.ndarray:  # [cells, ...] to [groups, seeds, ...]
        np.add.at(totals := np.zeros((np.prod(shape), *values.shape[1:])), block_of, values)
        return totals.reshape(*shape, *values.shape[1:])

    counts = tally(answers.count)
    mass, squares = (counts, counts) if weight is None else (tally(weight), tally(weight**2))
    sizes, classes = by_block(counts.sum(axis=1)), by_block(counts.sum(axis=1) > 0)
    counted = metric.counted & (np.arange(3) < answers.models)
    totals = mass @ counted  # [cells, 3]
    rates = divided(mass @ (counted & metric.good), totals)
    # What a unit of weight counts for in its block's figure: [cells, outcomes, 3].
    share = divided(counted, (totals * classes.ravel()[block_of, None])[:, None])
    # Kish's count: a few large weights or clusters among small ones are worth little more.
    worth = divided(totals**2, squares @ counted)[:, :2].min(axis=1)
    units = divided(classes**2, by_block(divided(1, worth)))
    if cluster is not None:
        example = pairs = combine(group, cluster)
        group_of = owners(pairs, group)
        heft = totals_of(share * sizes.ravel()[block_of, None, None], place, pairs, weight)[:2]
        effective = [np.bincount(group_of, x) ** 2 / np.bincount(group_of, x**2) for x in heft]
        units = np.minimum(units, np.min(effective, axis=0)[:, None])
    worth = np.minimum(worth, units.ravel()[block_of])

    # What a unit of weight adds to the error of its seed's accuracies: [cells, outcomes, 3].
    bessel = np.sqrt(np.where(worth > 1 + ROUNDING, 1 - divided(1, worth), 1))
    influence = share * (metric.good - rates[:, None]) / bessel[:, None, None]
    if cluster is not None:
        own = squared_totals(influence, place, group, combine(pairs, seed), weight)
    else:
        own = by_block(np.einsum("co,coi,coj->cij", squares, influence, influence)).sum(axis=1)
    seeds = (sizes > 0).sum(axis=1)[:, None, None]
    example_part = one_run = own / seeds
    if example is not None and shape[1] > 1:
        # The covariance of two seeds, averaged over all pairs of different seeds.
        across = squared_totals(influence, place, group, example, weight) - own
        shared = without_negative_variance(across / np.maximum(seeds * (seeds - 1), 1))
        example_part = np.where(seeds > 1, shared, one_run)
    if weight is not None:
        unseen = by_block(unseen_variance(share, squares, tally(weight**4))).sum(axis=1)
        unseen = unseen[..., None] * np.eye(3) / seeds
        example_part, one_run = example_part + unseen, one_run + unseen
    accuracy = divided(by_block(rates), classes[..., None])
    estimates = average_seeds(accuracy, sizes, units, example_part, one_run)
    if metric.by_class:  # the rule of three holds for the rarest class too
        least = estimates.least_margin.copy()
        np.maximum.at(least, block_of // shape[1], 3 / (worth * classes.ravel()[block_of]))
        estimates = replace(estimates, least_margin=least)
    if cluster is None or count_distinct(pairs) == count_distinct(cluster):
        return estimates

    whole = np.bincount(cluster, weight)
    added = totals_of(influence, place, pairs, weight).T / seeds[group_of, 0]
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
) -> np.ndarray:
    """Add up the influence of the rows that have each code: [3, codes]."""
    table = influence.reshape(-1, 3)  # [places, 3]
    weight = np.ones(len(codes)) if weight is None else weight
    return (coo_array((weight, (codes, place)), shape=(codes.max() + 1, len(table))) @ table).T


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
