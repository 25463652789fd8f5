"""Confidence intervals for a mean, and Fieller's for a ratio of two means."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, stdtr, stdtrit

from fairssl.benefit import CONFIDENCE
from fairssl.benefit.estimates import (
    GAIN,
    ROUNDING,
    Estimates,
    variance_of,
    without_negative_variance,
)

MANY = 1e9  # degrees of freedom that stand for infinitely many


@dataclass(frozen=True)
class Means:
    """Many sets of k estimated means, each set with the two parts of its covariance."""

    value: np.ndarray  # [sets, k]
    seed_part: np.ndarray  # [sets, k, k]
    example_part: np.ndarray  # [sets, k, k]
    seeds: np.ndarray  # [sets]
    units: np.ndarray  # [sets]
    least_margin: np.ndarray  # [sets]


def within_groups(estimates: Estimates, *weights: np.ndarray) -> Means:
    """Form k weighted sums of each group's accuracies, such as its gain and its room."""
    rows = np.array(weights)  # [k, 3]
    return Means(
        estimates.accuracy @ rows.T,
        rows @ estimates.seed_part @ rows.T,
        rows @ estimates.example_part @ rows.T,
        estimates.seeds,
        estimates.units,
        estimates.least_margin,
    )


def across_groups(estimates: Estimates, *weights: np.ndarray) -> Means:
    """Form k sums over all groups, each with weights [groups, 3]."""
    rows = np.stack(weights, axis=1)  # [groups, k, 3]
    # Summing within each seed first keeps the way that a seed moves groups together.
    scatter = np.einsum("gki,gsi->ks", rows, estimates.scatter)
    links, units = estimates.links, estimates.units.sum(keepdims=True)
    # What links groups is measured on these runs, so each group's own noise must be too.
    own = estimates if links is None else estimates.of_these_runs()
    example_part = (rows @ own.example_part @ rows.transpose(0, 2, 1)).sum(axis=0)[None]
    if links is not None:
        # A cluster with rows in several groups moves them together.
        parts = np.einsum("pki,pi->kp", rows[links.group], links.influence)
        totals = np.array([np.bincount(links.cluster, each) for each in parts])
        example_part = without_negative_variance(example_part + totals @ totals.T - parts @ parts.T)
        units = np.minimum(units, links.units)
    return Means(
        np.einsum("gki,gi->k", rows, estimates.accuracy)[None],
        (scatter @ scatter.T)[None],
        example_part,
        estimates.seeds.max(keepdims=True),
        units,
        estimates.least_margin.min(keepdims=True) if np.isinf(units) else 3 / units,
    )


def together(estimates: Estimates) -> Estimates:
    """Join all groups into one, by their sizes. Groups of unknown size count equally."""
    shares = estimates.sizes / estimates.sizes.sum()
    means = across_groups(estimates, *(np.outer(shares, model) for model in np.eye(3)))
    one_run = np.tensordot(shares**2, estimates.one_run, 1)[None]
    return Estimates(
        n=estimates.n.sum(keepdims=True),
        seeds=means.seeds,
        accuracy=means.value,
        scatter=np.tensordot(shares, estimates.scatter, 1)[None],
        example_part=means.example_part,
        one_run=one_run if estimates.links is None else means.example_part,
        units=means.units,
        least_margin=means.least_margin,
        cross_fitted=estimates.cross_fitted,
    )


def caution(freedom: np.ndarray | float, level: float = 0.75) -> np.ndarray:
    """The factor that takes an estimated variance to an upper confidence limit."""
    return freedom / chdtri(freedom, level)


def freedom_of(means: Means, weights: np.ndarray) -> np.ndarray:
    """The degrees of freedom of one weighted sum, by Satterthwaite's rule: [sets].

    They are few if the seed part dominates, and many if the example part does. As
    published the rule covers too rarely with two or three seeds, since seeds that agree by
    luck then claim many. So it is given a cautious estimate of the seed part.
    """
    of_seeds, of_examples = np.maximum([means.seeds - 1, means.units - 1], 1)
    seed_part = variance_of(weights, means.seed_part) * caution(of_seeds)
    example_part = np.maximum(variance_of(weights, means.example_part), ROUNDING**2)
    share = seed_part / (seed_part + example_part)
    return 1 / np.maximum(share**2 / of_seeds + (1 - share) ** 2 / of_examples, 1 / MANY)


def squared_margin(means: Means, weights: np.ndarray) -> np.ndarray:
    """Scale the covariance by Student's t squared, to suit one weighted sum: [sets, k, k]."""
    quantile = stdtrit(freedom_of(means, weights), (1 + CONFIDENCE) / 2)
    return quantile[:, None, None] ** 2 * (means.seed_part + means.example_part)


def mean_interval(means: Means) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper end for single means."""
    squared = squared_margin(means, np.ones(1))[:, 0, 0]
    margin = np.sqrt(np.maximum(squared, means.least_margin**2))
    return means.value[:, 0] - margin, means.value[:, 0] + margin


def gain_interval(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The two ends for each group's gain. They are NaN where nothing shows the noise."""
    ends = np.clip(mean_interval(within_groups(estimates, GAIN)), -1, 1)
    low, high = np.where(estimates.unjudged, np.nan, ends)
    return low, high


def p_value_below_zero(means: Means) -> np.ndarray:
    """The one-sided test that agrees with `mean_interval`."""
    freedom, value = freedom_of(means, np.ones(1)), means.value[:, 0]
    error = (mean_interval(means)[1] - value) / stdtrit(freedom, (1 + CONFIDENCE) / 2)
    return stdtr(freedom, value / np.maximum(error, ROUNDING))


def fieller(means: Means, least: np.ndarray | float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Divide the first mean by the second, and return the ratio with its two ends.

    The interval holds every r for which ``top - r * bottom`` is within its
    margin of error of zero. No margin is taken to be below `least`.

    If the bottom is not positive, all three are NaN. If it is within its own
    margin of zero, no r is too large, and the ends are infinite.
    """
    top, bottom = means.value.T
    defined = bottom > ROUNDING
    ratio = top / np.where(defined, bottom, np.nan)

    # Write r = ratio + step. Then top - r * bottom = residual - step * bottom, where
    # residual = top - ratio * bottom is zero in this sample, but is noisy.
    weights = np.stack([np.ones_like(ratio), -np.nan_to_num(ratio)], axis=1)
    squared = squared_margin(means, weights)  # each `of_` is t² times a variance or a covariance
    of_residual = np.maximum(variance_of(weights, squared), least**2)
    of_bottom = np.maximum(squared[:, 1, 1], least**2)
    of_both = (weights * squared[:, 1]).sum(axis=1)

    # Solve (step * bottom)² = of_residual - 2 step of_both + step² of_bottom.
    clearance = bottom**2 - of_bottom
    bounded = clearance > 0
    clearance = np.where(bounded, clearance, 1)
    centre = ratio - of_both / clearance
    half_width = np.sqrt(of_both**2 + clearance * of_residual) / clearance
    half_width = np.where(bounded, half_width, np.inf)
    return ratio, centre - half_width, centre + half_width
