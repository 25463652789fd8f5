"""The slope of benefit ratio against baseline accuracy."""

import numpy as np
import pandas as pd

from fairssl.benefit.estimates import BASELINE, GAIN, ROOM, Estimates
from fairssl.benefit.intervals import across_groups, fieller


def trend(estimates: Estimates, sizes: np.ndarray) -> tuple[float, float, float]:
    """Fit a line through the groups' ratios, and return its slope with its interval.

    A group weighs ``size * room``: the examples that labels would win for it.
    That cancels the ratio's denominator, so a group pulls on the line by its
    gain, however wild a tiny room makes its ratio. All rooms must be positive.
    The slope is a covariance over a variance, so it gets Fieller's interval.
    That covers the noise in these groups, not the choice of groups.
    """
    baseline, gain, room = (estimates.accuracy @ each for each in (BASELINE, GAIN, ROOM))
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


def line_at(by_group: pd.DataFrame, slope: float) -> np.ndarray:
    """The trend's ratio at each group's baseline. It passes through the groups' weighted mean."""
    rows = by_group.dropna(subset="benefit_ratio")
    if len(rows) <= 2:  # two points always lie on a line
        return np.full(len(by_group), np.nan)
    weights = rows["n"].fillna(1) * (rows["ideal"] - rows["baseline"])
    baseline, ratio = np.average(rows[["baseline", "benefit_ratio"]], axis=0, weights=weights)
    return ratio + slope * (by_group["baseline"].to_numpy() - baseline)
