"""What stands clear of noise across the groups: unequal ratios, losses, and the trend."""

from dataclasses import replace

import numpy as np
from scipy.special import betainc, fdtrc

from fairssl.benefit import CONFIDENCE
from fairssl.benefit.estimates import (
    BASELINE,
    GAIN,
    ROOM,
    ROUNDING,
    Estimates,
    variance_of,
    without_negative_variance,
)
from fairssl.benefit.intervals import (
    MANY,
    Means,
    across_groups,
    caution,
    fieller,
    mean_interval,
    p_value_below_zero,
    within_groups,
)

# Among a hundred unchanged groups, some always seem to lose. So the groups share one
# chance of a false alarm, and their classes share another: 5% for the two together.
FALSE_ALARM = (1 - CONFIDENCE) / 2
BORROWED = 2  # the degrees of freedom that the other groups' scatter is worth
FEWEST_LOSSES = 6  # five losses and no win are as likely as five heads: 1 in 32


def equal_p_value(estimates: Estimates) -> float:
    """The chance of so large a misfit, if all groups had one ratio.

    If one ratio r holds, each group's ``gain - r * room`` is zero but for noise. The test
    finds the r that fits best, and asks whether the misfit that remains is more than noise.
    It never divides by a room, so groups with little room do no harm.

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


def clearly_below_zero(
    estimates: Estimates, weights: np.ndarray = GAIN, tests: int | None = None, margin: float = 0
) -> np.ndarray:
    """Mark the groups whose gain plus `margin` is negative, by Holm's rule among `tests`."""
    means = within_groups(estimates, weights)
    means = replace(means, value=means.value + margin)
    unclear = estimates.unjudged | (mean_interval(means)[1] > -ROUNDING)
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
    p_values = np.maximum(p_value_below_zero(means), sign_test(means))
    p_values[unclear] = 1
    order = np.argsort(p_values)
    limits = FALSE_ALARM / np.maximum((tests or len(order)) - np.arange(len(order)), 1)
    clear = np.empty(len(order), dtype=bool)
    clear[order] = np.logical_and.accumulate(p_values[order] <= limits)
    return clear


def sign_test(means: Means) -> np.ndarray:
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


def clearly_behind(estimates: Estimates) -> np.ndarray:
    """Mark the groups whose ratio is clearly below that of all the groups together."""
    totals = estimates.sizes @ estimates.accuracy
    pooled = (totals @ GAIN) / (totals @ ROOM)
    return clearly_below_zero(estimates, GAIN - pooled * ROOM)


def trend(estimates: Estimates) -> tuple[float, float, float]:
    """Fit a line through the groups' ratios, and return its slope with its interval.

    A group weighs ``size * room``: the examples that labels would win for it.
    That cancels the ratio's denominator, so a group pulls on the line by its
    gain, however wild a tiny room makes its ratio. All rooms must be positive.
    The slope is a covariance over a variance, so it gets Fieller's interval.
    That covers the noise in these groups, not the choice of groups.
    """
    baseline, gain, room = (estimates.accuracy @ each for each in (BASELINE, GAIN, ROOM))
    sizes = estimates.sizes
    total = sizes @ room
    share = sizes * room / total
    offset = baseline - share @ baseline
    excess = GAIN - ROOM * (sizes @ gain) / total  # gain beyond what the pooled ratio would give
    weight = sizes / total

    covariance = weight @ (offset * (estimates.accuracy @ excess))
    variance = weight @ (offset**2 * room)

    # Both multiply a noisy baseline by something that shares its noise. Left in, that
    # would give many small groups a downward trend even if all ratios were equal.
    own = estimates.scatter @ BASELINE  # [groups, seeds]
    centred = own - share @ own
    tested = estimates.example_part @ BASELINE * (1 - share)[:, None]
    shared = np.einsum("gs,gsi->gi", centred, estimates.scatter) + tested  # Cov(offset, accuracy)
    covariance -= weight @ (shared @ excess)
    variance -= weight @ (room * (shared @ BASELINE) + 2 * offset * (shared @ ROOM))

    # How each of the two moves with each accuracy: [groups, 3].
    slopes = (
        np.outer(estimates.accuracy @ excess, BASELINE) + np.outer(offset, excess),
        np.outer(2 * offset * room, BASELINE) + np.outer(offset**2, ROOM),
    )
    means = across_groups(estimates, *(weight[:, None] * each for each in slopes))
    means.value[0] = covariance, variance
    slope, low, high = fieller(means, least=0)
    # With a variance that could be zero, the corrected slope can be anything.
    return slope.item() if np.isfinite(low.item()) else np.nan, low.item(), high.item()
