"""A test of Equalized Benefit Ratio: could one ratio r hold for every group?

If it does, each group's ``gain - r * room`` is zero but for noise. The test
finds the r that fits best, and asks whether the misfit that remains is more
than noise. It never divides by a room, so groups with little room do no harm.
"""

import numpy as np
from scipy.special import fdtrc

from fairssl.benefit.estimates import (
    GAIN,
    ROOM,
    ROUNDING,
    Estimates,
    variance_of,
    without_negative_variance,
)
from fairssl.benefit.intervals import MANY, caution


def equal_p_value(estimates: Estimates) -> float:
    """The chance of so large a misfit, if all groups had one ratio.

    With one seed this is a score test, with a chi-squared law on one degree of
    freedom fewer than there are groups. A seed moves many groups at once, in
    ways that a few seeds cannot map. So the law is Box's approximation: an F
    whose degrees of freedom follow from the noise's overall size and shape.
    """
    rough = rough_covariance(estimates)
    weights = best_fit(estimates, rough)
    misfit = estimates.accuracy @ weights
    scale = precision(variance_of(weights, rough), misfit, estimates.units) ** 0.5

    # Fitting r has removed the noise along one direction, that of the rooms.
    fitted = scale * (estimates.accuracy @ ROOM)
    fitted /= np.linalg.norm(fitted)
    scatter = scale[:, None] * (estimates.scatter @ weights)  # [groups, seeds]
    scatter -= np.outer(fitted, fitted @ scatter)
    example = variance_of(weights, estimates.example_part)
    example = scale**2 * under_equality(example, misfit, estimates.units)

    statistic = np.sum((scale * misfit) ** 2)
    if statistic < ROUNDING:
        return 1.0
    return box_p_value(statistic, scatter, example, fitted)


def rough_covariance(estimates: Estimates) -> np.ndarray:
    """A covariance to weigh the groups by. A group's own few seeds would be too erratic."""
    unshared = (estimates.one_run - estimates.example_part) / estimates.seeds[:, None, None]
    # Scatter beyond the test's own noise comes from training. Large groups show it best.
    weights = np.minimum(estimates.units, MANY) ** 2
    training = np.average(estimates.seed_part - unshared, axis=0, weights=weights)
    return estimates.example_part + unshared + without_negative_variance(training[None])


def under_equality(variance: np.ndarray, misfit: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Measure test noise about zero, not about the sample's mean: safer in small groups."""
    return variance * (1 - 1 / n) + misfit**2 / n


def precision(variance: np.ndarray, misfit: np.ndarray, n: np.ndarray) -> np.ndarray:
    """The weight of a group's squared misfit, which stays finite if the models always agree."""
    return 1 / (under_equality(variance, misfit, n) + np.maximum(0.1 / n**2, ROUNDING))


def best_fit(estimates: Estimates, covariance: np.ndarray) -> np.ndarray:
    """The weights of ``gain - r * room``, up to a factor, for the r that fits best."""
    # With r = tan(angle), a grid of angles covers every r. Each round zooms in.
    best, reach = 0.0, np.pi / 2
    for _ in range(5):
        angles = best + np.linspace(-reach, reach, 61)
        weights = np.outer(np.cos(angles), GAIN) - np.outer(np.sin(angles), ROOM)  # [61, 3]
        misfit = weights @ estimates.accuracy.T  # [61, groups]
        variance = np.tensordot(weights[:, :, None] * weights[:, None], covariance.T)
        winner = np.argmin((misfit**2 * precision(variance, misfit, estimates.units)).sum(axis=1))
        best, reach = angles[winner], reach / 30
    return weights[winner]


def box_p_value(
    statistic: float, scatter: np.ndarray, example: np.ndarray, fitted: np.ndarray
) -> float:
    """Compare a sum of squares with the noise that it would hold by chance.

    The noise has covariance A + B. A is ``diag(example)`` with the direction
    `fitted` projected out, and B is ``scatter @ scatter.T``.
    """
    groups, seeds = scatter.shape
    size_a = example @ (1 - fitted**2)  # tr(A)
    square_a = example**2 @ (1 - 2 * fitted**2) + (example @ fitted**2) ** 2  # tr(A²)
    size_b = np.sum(scatter**2)  # tr(B)
    if size_b < ROUNDING:
        if size_a < ROUNDING:
            return np.nan
        return float(fdtrc(size_a**2 / square_a, MANY, statistic / size_a))

    # In how many independent directions do seeds vary? A few seeds show too few. Huynh
    # and Feldt's correction is erratic, so it may not vouch for the precision of B.
    seen = size_b**2 / np.sum((scatter.T @ scatter) ** 2)
    corrected = np.clip((seeds * seen - 2) / max(seeds - 1 - seen, 1e-6), 1, groups - 1)
    freedom = (seeds - 1) * seen

    factor = caution(freedom)
    product = factor * example @ (scatter**2).sum(axis=1)  # tr(AB)
    cautious_b = factor * size_b
    above = (size_a + cautious_b) ** 2 / (square_a + 2 * product + cautious_b**2 / corrected)
    below = min(freedom * (1 + size_a / cautious_b) ** 2, MANY)
    return float(fdtrc(above, below, statistic / (size_a + size_b)))
