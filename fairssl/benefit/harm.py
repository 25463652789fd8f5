"""Which groups clearly lost, when many are looked at.

Among a hundred unchanged groups, some always seem to lose. So the groups share one
chance of a false alarm, and their classes share another: 5% for the two together.
"""

from dataclasses import replace

import numpy as np
from scipy.special import betainc

from fairssl.benefit import intervals
from fairssl.benefit.equality import rough_covariance
from fairssl.benefit.estimates import GAIN, ROOM, ROUNDING, Estimates, variance_of
from fairssl.benefit.intervals import CONFIDENCE

FALSE_ALARM = (1 - CONFIDENCE) / 2
BORROWED = 2  # the degrees of freedom that the other groups' scatter is worth
FEWEST_LOSSES = 6  # five losses and no win are as likely as five heads: 1 in 32


def clearly_below_zero(
    estimates: Estimates, weights: np.ndarray = GAIN, tests: int | None = None
) -> np.ndarray:
    """Mark the groups whose gain is negative by Holm's rule, among `tests` that were looked at."""
    means = intervals.by_group(estimates, weights)
    unclear = estimates.unjudged | (intervals.mean_interval(means)[1] > -ROUNDING)
    if unclear.all():
        return ~unclear
    if estimates.scatter.shape[1] > 1:
        # Among many groups, some have seeds that agree by luck. Those borrow from the others.
        typical = variance_of(weights, rough_covariance(estimates) - estimates.example_part)
        own, freedom = means.seed_part[:, 0, 0], estimates.seeds - 1
        borrowed = min(BORROWED, len(own) - 1)
        blend = np.maximum(
            own, (freedom * own + borrowed * typical) / np.maximum(freedom + borrowed, 1)
        )
        means = replace(means, seed_part=blend[:, None, None], seeds=estimates.seeds + borrowed)
    p_values = np.maximum(intervals.p_value_below_zero(means), sign_test(means))
    p_values[unclear] = 1
    order = np.argsort(p_values)
    limits = FALSE_ALARM / ((tests or len(order)) - np.arange(len(order)))
    clear = np.empty(len(order), dtype=bool)
    clear[order] = np.logical_and.accumulate(p_values[order] <= limits)
    return clear


def sign_test(means: intervals.Means) -> np.ndarray:
    """The chance of so many losses among the changed answers, if each were a coin flip.

    Student's law is too bold where few answers changed. With one seed this is McNemar's
    exact test. With more, it uses the counts that would give the same mean and variance.
    """
    counted = np.isfinite(means.units)
    n, gain = np.where(counted, means.units, 1), means.value[:, 0]
    net = n * np.maximum(-gain, 0)
    changed = n * ((n - 1) * (means.seed_part + means.example_part)[:, 0, 0] + gain**2)
    losses = np.where(changed >= net, (changed + net) / 2, net**2 / np.maximum(changed, ROUNDING))
    wins = np.maximum(changed - net, 0) / 2
    return np.where(counted, betainc(np.maximum(losses, ROUNDING), wins + 1, 0.5), 0)


def clearly_behind(estimates: Estimates, sizes: np.ndarray) -> np.ndarray:
    """Mark the groups whose ratio is clearly below that of all the groups together."""
    pooled = (sizes @ estimates.accuracy @ GAIN) / (sizes @ estimates.accuracy @ ROOM)
    return clearly_below_zero(estimates, GAIN - pooled * ROOM)
