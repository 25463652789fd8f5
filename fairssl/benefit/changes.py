"""How a treatment or a budget changes the mean and the spread of the groups' results.

Each statistic is a smooth function of the accuracies, so near the measured ones it is a weighted
sum of them (the delta method). A change is then one more sum across groups, once each group under
each setting counts as a group. The settings share their seeds and their test examples, and
`across_groups` allows for both.
"""

import numpy as np

from fairssl.benefit.estimates import GAIN, ROOM, ROUNDING, SEMI, Estimates
from fairssl.benefit.intervals import across_groups, mean_interval, within_groups
from fairssl.benefit.ratio import ratios_of

STATISTICS = ["mean accuracy", "spread of accuracies", "mean ratio", "spread of ratios"]


def changes(estimates: Estimates, setting: np.ndarray, reference: int) -> dict[str, np.ndarray]:
    """Compare each setting with one. `setting` has the code of each of the groups in `estimates`.

    Returns the ``value``, the ``change`` and its ``low`` and ``high``: [statistics, settings].
    """
    members = setting == np.arange(setting.max() + 1)[:, None]  # [settings, groups]
    values, slopes = zip(*(statistics(estimates.accuracy, own) for own in members), strict=True)
    margin = np.zeros((len(STATISTICS), len(members)))
    for statistic, other in np.ndindex(margin.shape):
        weights = slopes[other][statistic] - slopes[reference][statistic]
        low, high = mean_interval(across_groups(estimates, weights))
        margin[statistic, other] = (high - low).item() / 2

    # One ratio whose room could be zero leaves the ratios' mean and spread without bounds.
    least, most = mean_interval(within_groups(estimates, ROOM))
    unbounded = members @ ((least <= 0) & (most > 0))
    margin[2:, unbounded | unbounded[reference]] = np.inf
    margin[:, reference] = 0
    value = np.transpose(values)
    change = value - value[:, [reference]]
    return {"value": value, "change": change, "low": change - margin, "high": change + margin}


def statistics(accuracy: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `STATISTICS` of the groups marked as `own`, and their slopes: [statistics, groups, 3]."""
    ratios = ratios_of(accuracy)
    ratio_slopes = (GAIN - np.outer(ratios, ROOM)) / np.maximum(accuracy @ ROOM, ROUNDING)[:, None]
    found = [
        *mean_and_spread(accuracy @ SEMI, np.tile(SEMI, (len(own), 1)), own),
        *mean_and_spread(ratios, ratio_slopes, own & ~np.isnan(ratios)),
    ]
    return np.array([value for value, _ in found]), np.array([slopes for _, slopes in found])


def mean_and_spread(
    values: np.ndarray, slopes: np.ndarray, own: np.ndarray
) -> list[tuple[float, np.ndarray]]:
    """The mean and the sample standard deviation of some values, each with its slopes."""
    count, slopes = own.sum(), np.where(own[:, None], slopes, 0)
    mean = values[own].mean() if count else np.nan
    spread = values[own].std(ddof=1) if count > 1 else np.nan
    pull = np.nan_to_num((values - mean) / max((count - 1) * spread, ROUNDING))
    return [(mean, slopes / max(count, 1)), (spread, slopes * pull[:, None])]
