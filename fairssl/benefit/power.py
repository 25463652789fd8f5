"""How many test examples and seeds it takes to show a loss of a given size.

A pilot's variance is taken apart into what more examples shrink, what more seeds shrink, and
what either does. The design then grows until the audit's own test would find the loss.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from fairssl.benefit.estimates import GAIN, Estimates, variance_of
from fairssl.benefit.intervals import Means, caution, freedom_of
from fairssl.benefit.significance import FALSE_ALARM

POWER = 0.8
FEWEST_SEEDS = 5  # with fewer, Student's quantile wastes examples


def needs(estimates: Estimates, detect: float) -> np.ndarray:
    """The examples and the seeds that each group needs: [2, groups]. NaN if nothing tells."""
    unknown = estimates.unjudged | np.isinf(estimates.n)
    units, had = np.where(unknown, 1, estimates.units), estimates.seeds
    # Variances of the gain: for one example, or in the case of training for one seed.
    whole = units * variance_of(GAIN, estimates.one_run)
    shared = np.minimum(units * variance_of(GAIN, estimates.example_part), whole)
    # A few seeds often agree by luck, so their scatter is taken to be on the high side.
    scatter = had * variance_of(GAIN, estimates.seed_part) * caution(np.maximum(had - 1, 1), 2 / 3)
    # New folds only deal the same rows again, so more rows calm all of their scatter.
    unshared = units * scatter if estimates.cross_fitted else whole - shared
    training = np.maximum(scatter - unshared / units, 0)
    # A loss takes changed answers, even if the pilot saw none. And it may have missed a few.
    changed = np.maximum(whole + (estimates.accuracy @ GAIN) ** 2, detect) + 1 / units
    shared = shared + np.maximum(changed - detect**2 - whole, 0)
    alarm = FALSE_ALARM / len(had)  # what Holm's rule gives a loss that stands alone

    def quantiles(freedom: np.ndarray) -> np.ndarray:
        return stdtrit(freedom, 1 - alarm) + stdtrit(freedom, POWER)

    def enough(size: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        seed_part, example_part = (unshared / size + training) / seeds, shared / size
        parts = seed_part[:, None, None], example_part[:, None, None]
        freedom = freedom_of(Means(0 * size[:, None], *parts, seeds, size, 3 / size), np.ones(1))
        reach = quantiles(freedom) * np.sqrt(seed_part + example_part)
        return reach + 1 / size <= detect  # the sign test is exact, which costs one answer

    # Training's noise may take half of the variance that the design can afford.
    seeds = least(lambda s: 2 * training * quantiles(s - 1) ** 2 <= s * detect**2, 0 * had + 2)
    seeds = np.maximum(seeds, np.maximum(had, FEWEST_SEEDS))
    seeds = np.where((had == 1) | enough(units, had), had, seeds)
    examples = np.ceil(least(lambda size: enough(size, seeds), 0 * had + 2) * estimates.n / units)
    return np.where(unknown, np.nan, [examples, seeds])


def least(suffices: Callable[[np.ndarray], np.ndarray], start: np.ndarray) -> np.ndarray:
    """The least whole numbers from `start` up that pass a test, by doubling and then halving."""
    low, high = start - 1.0, start.astype(float)
    while (short := ~suffices(high)).any():
        low, high = np.where(short, high, low), np.where(short, 2 * high, high)
    while (high - low > 1).any():
        passes = suffices(middle := np.ceil((low + high) / 2))
        low, high = np.where(passes, low, middle), np.where(passes, middle, high)
    return high
