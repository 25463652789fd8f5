"""The benefit ratio of Zhu, Luo and Liu (2022): what SSL gave a group, over what labels would.

Three models have each been tested on every group: a *baseline* that had a few labels, a
*semi*-supervised model that also had unlabelled data, and an *ideal* one that had every label.
"""

from typing import Any

import numpy as np
from scipy.special import logit

from fairssl.benefit import CONFIDENCE
from fairssl.benefit.estimates import GAIN, ROOM, ROUNDING, Estimates
from fairssl.benefit.intervals import fieller, gain_interval, within_groups
from fairssl.benefit.significance import clearly_behind, equal_p_value, trend


def ratios_of(accuracy: np.ndarray) -> np.ndarray:
    """Divide each group's gain by its room to improve: [groups, 3] to [groups].

    Without room the ratio is NaN, since a negative denominator would make harm look like benefit.
    """
    baseline, semi, ideal = accuracy.T
    gain, room = semi - baseline, ideal - baseline
    return gain / np.where(room > ROUNDING, room, np.nan)


def logit_ratios_of(accuracy: np.ndarray) -> np.ndarray:
    """The same for the log-odds of being right. Accuracies of 0 and 1 have none."""
    finite = (accuracy > ROUNDING) & (accuracy < 1 - ROUNDING)
    return ratios_of(logit(np.where(finite, accuracy, np.nan)))


def group_figures(estimates: Estimates) -> dict[str, np.ndarray]:
    """Each group's gain and ratio, with their intervals.

    The accuracies were averaged over seeds before they are divided here, since one
    seed's small room would dominate an average of ratios.
    """
    gain = estimates.accuracy @ GAIN
    gain_low, gain_high = gain_interval(estimates)
    _, *ends = fieller(within_groups(estimates, GAIN, ROOM), estimates.least_margin)
    low, high = np.where(estimates.unjudged, np.nan, ends)
    return {
        "gain": np.where(abs(gain) > ROUNDING, gain, 0),
        "benefit_ratio": ratios_of(estimates.accuracy),
        "low": low,
        "high": high,
        "gain_low": gain_low,
        "gain_high": gain_high,
        "logit_ratio": logit_ratios_of(estimates.accuracy),
    }


def disparity(estimates: Estimates) -> dict[str, Any]:
    """Did the groups benefit equally, who is behind, and did the rich get richer?

    The ``trend`` is the slope of the ratios against the baseline's accuracies. Its interval, and
    the two tests, are in `significance.py`.
    """
    ratios = ratios_of(estimates.accuracy)
    has_ratio = ~np.isnan(ratios)
    ratios, behind = ratios[has_ratio], np.zeros_like(has_ratio)
    p_value = slope = slope_low = slope_high = np.nan
    if len(ratios) > 1:
        compared = estimates.only(has_ratio)
        p_value = equal_p_value(compared)
        slope, slope_low, slope_high = trend(compared)
        if p_value < 1 - CONFIDENCE:
            behind[has_ratio] = clearly_behind(compared)
    if estimates.unknown_noise.all():
        p_value = slope_low = slope_high = np.nan
    return {
        "mean": ratios.mean() if len(ratios) else np.nan,
        "std": ratios.std(ddof=1) if len(ratios) > 1 else np.nan,
        "clearly_behind": behind,
        "equal_p_value": p_value,
        "trend": slope,
        "trend_low": slope_low,
        "trend_high": slope_high,
    }
