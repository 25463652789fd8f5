"""From one experiment's estimates to its figures: by group, and overall."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from fairssl.benefit import intervals
from fairssl.benefit.equality import equal_p_value
from fairssl.benefit.estimates import GAIN, ROOM, ROUNDING, Estimates
from fairssl.benefit.harm import clearly_behind, clearly_below_zero
from fairssl.benefit.trend import trend

NO_IDEAL = "there is no ideal model, and no proxy for one"
NO_ROOM = "the ideal accuracy is no better than the baseline's"
LITTLE_ROOM = "the room to improve could be zero, so the interval is unbounded"
NO_NOISE = "the table gives no test size and no second seed to judge the noise by"
ONE_SEED = "the group is in only one of the seeds"


def group_figures(estimates: Estimates, has_ideal: bool) -> dict[str, np.ndarray]:
    """The columns of `by_group`, and the ``reason`` for each undetermined ratio."""
    baseline, semi, ideal = estimates.accuracy.T
    ratio, low, high = intervals.fieller(
        intervals.by_group(estimates, GAIN, ROOM), estimates.least_margin
    )
    gain_low, gain_high = intervals.mean_interval(intervals.by_group(estimates, GAIN))
    for end in (low, high, gain_low, gain_high):
        end[estimates.unjudged] = np.nan

    causes = {
        NO_IDEAL: np.full(len(ratio), not has_ideal),
        NO_ROOM: np.isnan(ratio),
        ONE_SEED: estimates.in_one_seed,
        NO_NOISE: estimates.unknown_noise,
        LITTLE_ROOM: np.isinf(low),
    }
    return {
        "n": np.where(np.isinf(estimates.n), np.nan, estimates.n.round()),
        "baseline": baseline,
        "semi": semi,
        "ideal": ideal if has_ideal else np.full(len(ideal), np.nan),
        "gain": np.where(abs(semi - baseline) > ROUNDING, semi - baseline, 0),
        "benefit_ratio": ratio,
        "low": low,
        "high": high,
        "gain_low": gain_low.clip(-1, 1),
        "gain_high": gain_high.clip(-1, 1),
        "logit_ratio": logit_ratio(estimates.accuracy, ~np.isnan(ratio)),
        "reason": np.select(list(causes.values()), list(causes), ""),
    }


def several(estimates: Estimates) -> bool:
    """Whether the experiment has more than one seed."""
    return estimates.scatter.shape[1] > 1


def logit_ratio(accuracy: np.ndarray, defined: np.ndarray) -> np.ndarray:
    """The benefit ratio of the log-odds of being right. Accuracies of 0 and 1 have none."""
    finite = (accuracy > ROUNDING) & (accuracy < 1 - ROUNDING) & defined[:, None]
    log_odds = logit(np.where(finite, accuracy, np.nan))
    return (log_odds @ GAIN) / (log_odds @ ROOM)


def overall_figures(
    estimates: Estimates, names: pd.Index, figures: dict[str, np.ndarray], has_ideal: bool
) -> dict[str, Any]:
    """The entries of `overall`."""
    ratios, gains = figures["benefit_ratio"], figures["gain"]
    has_ratio = ~np.isnan(ratios)
    defined = ratios[has_ratio]
    sizes = np.where(np.isinf(estimates.n), 1, estimates.n)

    everyone = intervals.across_groups(estimates, np.outer(sizes / sizes.sum(), GAIN))
    gain_low, gain_high = np.clip(intervals.mean_interval(everyone), -1, 1)[:, 0]
    p_value = slope = slope_low = slope_high = np.nan
    behind = []
    if len(defined) > 1:
        compared = estimates.only(has_ratio)
        p_value = equal_p_value(compared)
        slope, slope_low, slope_high = trend(compared, sizes[has_ratio])
        if p_value < 1 - intervals.CONFIDENCE:
            behind = names[has_ratio][clearly_behind(compared, sizes[has_ratio])].tolist()
    if estimates.unknown_noise.all():
        gain_low = gain_high = p_value = slope_low = slope_high = np.nan

    ranked = ratios if has_ideal else gains
    return {
        "seeds": estimates.scatter.shape[1],
        "describes": "method" if several(estimates) else "fixed models",
        "gain": everyone.value.item(),
        "gain_low": gain_low,
        "gain_high": gain_high,
        "mean": defined.mean() if len(defined) else np.nan,
        "std": defined.std(ddof=1) if len(defined) > 1 else np.nan,
        "worst_group": None if np.isnan(ranked).all() else names.tolist()[np.nanargmin(ranked)],
        "harmed": names[gains < 0].tolist(),
        "clearly_harmed": names[clearly_below_zero(estimates)].tolist(),
        "clearly_behind": behind,
        "equal_p_value": p_value,
        "trend": slope,
        "trend_low": slope_low,
        "trend_high": slope_high,
    }
