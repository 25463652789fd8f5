"""A result in words: a table that people can read, and a verdict."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairssl.benefit.intervals import CONFIDENCE
from fairssl.errors import printable

if TYPE_CHECKING:
    from fairssl.benefit.result import BenefitRatio

METHOD_NAMES = {
    "mixmatch": "MixMatch",
    "mixtext": "MixText",
    "uda": "UDA",
    "fixmatch": "FixMatch",
    "self-training": "Self-training",
}
MOST_NAMES = 8
MOST_CLASSES = 4


def title(setting: Mapping[str, object]) -> str:
    """Name an experiment, as in ``MixMatch, 250 labels``."""
    words = []
    for column, value in setting.items():
        if column == "method":
            words.append(METHOD_NAMES.get(str(value), str(value)))
        else:
            words.append(f"{value} labels" if column == "n_labeled" else f"{column} {value}")
    return printable(", ".join(words))


def points(fraction: float) -> str:
    """Write a difference of accuracies in percentage points."""
    written = f"{100 * fraction:+z.1f}"
    return "0.0" if written == "+0.0" else written  # it may be a tiny loss


def share(ratio: float) -> str:
    """Write a ratio."""
    return f"{ratio:z.2f}" if np.isfinite(ratio) else "-"


def readable(result: "BenefitRatio") -> pd.DataFrame:
    """Write one experiment's `by_group` as text, less the columns that say nothing."""
    rows = result.by_group
    gains = zip(rows["gain_low"], rows["gain_high"], strict=True)
    ratios = zip(rows["low"], rows["high"], strict=True)
    columns = {
        "n": rows["n"].map("{:,.0f}".format),
        **{model: rows[model].map("{:.1%}".format) for model in ("baseline", "semi", "ideal")},
        "gain": rows["gain"].map(points),
        "gain interval": [
            f"{points(low)} to {points(high)}" if np.isfinite(low) else "-" for low, high in gains
        ],
        "benefit_ratio": rows["benefit_ratio"].map(share),
        "ratio interval": [
            f"{share(low)} to {share(high)}" if np.isfinite(low) else "undetermined"
            for low, high in ratios
        ],
        "logit_ratio": rows["logit_ratio"].map(share),
    }
    needs = {"n": "n", "gain interval": "gain_low"}
    needs |= dict.fromkeys(["ideal", "benefit_ratio", "ratio interval", "logit_ratio"], "ideal")
    table = pd.DataFrame(columns, index=rows.index).rename(index=printable)
    table = table.drop(columns=[name for name in needs if rows[needs[name]].isna().all()])
    return table.rename_axis(index=None, columns="group")


def verdict(result: "BenefitRatio") -> list[str]:
    """Say what one experiment shows, and what it does not."""
    overall, rows = result.overall, result.by_group
    sentences = [clear_losses(overall), average(result), other_losses(result)]
    if rows["ideal"].isna().all():
        sentences.append(
            "No ideal model was given, so there are no benefit ratios. To get them, name its "
            "column, or give a proxy for its accuracy."
        )
    else:
        ratios = rows["benefit_ratio"].count()
        sentences += [spread(result), equality(overall)]
        sentences += [trend(overall)] if ratios > 2 else []  # two points always lie on a line
        for reason, groups in result.undetermined.groupby(result.undetermined, sort=False):
            sentences.append(f"The ratio is undetermined for {listed(groups.index)}: {reason}.")
    return [sentence for sentence in [*sentences, scope(overall)] if sentence]


def listed(names: Sequence[object]) -> str:
    """Join some names, and count the rest."""
    words = [f'"{printable(name)}"' for name in names[:MOST_NAMES]]
    words += [f"{len(names) - MOST_NAMES:,} more"] if len(names) > MOST_NAMES else []
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def average(result: "BenefitRatio") -> str:
    """Did SSL help on average?"""
    overall = result.overall
    low, high = overall["gain_low"], overall["gain_high"]
    where = "all test examples" if result.by_group["n"].notna().all() else "groups counted equally"
    sentence = f"Over {where}, SSL changed accuracy by {points(overall['gain'])} points"
    if np.isnan(low):
        return f"{sentence}."
    doubt = ", which could be noise" if low <= 0 <= high else ""
    return f"{sentence} ({points(low)} to {points(high)}){doubt}."


def clear_losses(overall: pd.Series) -> str:
    """Who lost by more than noise, as a whole or within a true class?"""
    groups, losses = overall["clearly_harmed"], overall["class_losses"]
    sentences = [f"SSL harmed {listed(groups)} by more than noise."] if groups else []
    if losses:
        parts = [
            f"for {listed([each['group']])} with the label {listed([each['label']])}, from "
            f"{each['baseline']:.1%} to {each['semi']:.1%}"
            for each in losses[:MOST_CLASSES]
        ]
        parts += [f"and in {len(losses) - MOST_CLASSES:,} more"] * (len(losses) > MOST_CLASSES)
        sentences.append(
            f"Within a true class, accuracy fell by more than noise: {'; '.join(parts)}."
        )
    return " ".join(sentences)


def other_losses(result: "BenefitRatio") -> str:
    """Who else lost?"""
    overall = result.overall
    clear = set(overall["clearly_harmed"])
    if others := [name for name in overall["harmed"] if name not in clear]:
        doubt = "" if np.isnan(overall["gain_low"]) else ", but that could be noise"
        # An interval below zero would seem to say otherwise.
        if (result.by_group["gain_high"] < 0).sum() > len(clear) and len(result.by_group) > 1:
            doubt += f" among {len(result.by_group):,} groups"
        return f"Accuracy {'also ' if clear else ''}fell for {listed(others)}{doubt}."
    if clear:
        return ""
    return f"No group's {'overall' if overall['class_losses'] else 'measured'} accuracy fell."


def spread(result: "BenefitRatio") -> str:
    """How large are the ratios, and how different?"""
    overall, rows = result.overall, result.by_group
    ratios = rows["benefit_ratio"].dropna()
    if len(ratios) < 2:
        return "Fewer than two groups have a ratio, so there is nothing to compare."
    unbounded = np.isinf(rows["low"]).any()
    doubt = " These figures include undetermined ratios, so trust them little." if unbounded else ""
    subject = "The" if len(ratios) == len(rows) else f"The {len(ratios):,} defined"
    return (
        f"{subject} benefit ratios have mean {share(overall['mean'])} and standard deviation "
        f"{share(overall['std'])}.{doubt}"
    )


def equality(overall: pd.Series) -> str:
    """Could the ratios all be equal?"""
    p_value = overall["equal_p_value"]
    if np.isnan(p_value):
        return ""
    figure = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{3 if p_value < 0.1 else 2}f}"
    if p_value < 1 - CONFIDENCE:
        behind = overall["clearly_behind"]
        who = f" The ratio is clearly below average for {listed(behind)}." if behind else ""
        return f"The groups did not benefit equally: no one ratio fits them all ({figure}).{who}"
    remedy = "seeds or test examples" if overall["seeds"] > 1 else "test examples"
    return (
        f"The test does not rule out equal ratios ({figure}). That does not show that they are "
        f"equal: more {remedy} may reveal a difference."
    )


def trend(overall: pd.Series) -> str:
    """Do the rich get richer?"""
    slope, low, high = overall[["trend", "trend_low", "trend_high"]].to_numpy(float) / 10
    if np.isnan(slope):
        return "The trend is undetermined: the baselines differ too little, given their noise."
    sentence = f"Ten points more baseline accuracy go with a change in ratio of {slope:+z.2f}"
    if np.isnan(low):
        return f"{sentence}."
    if low <= 0 <= high:
        meaning = "no clear trend"
    else:
        meaning = (
            f"among these groups, the {'richer' if low > 0 else 'poorer'} got the larger share"
        )
    return f"{sentence} ({low:+z.2f} to {high:+z.2f}): {meaning}."


def scope(overall: pd.Series) -> str:
    """What do the intervals describe?"""
    if np.isnan(overall["gain_low"]):
        return "There are no intervals or tests: they need each group's test size, or more seeds."
    if overall["seeds"] == 1:
        return (
            f"With one seed, the {CONFIDENCE:.0%} intervals and any test describe these fixed "
            "models, not the method. Training again could give another answer."
        )
    return (
        f"With {overall['seeds']} seeds, the {CONFIDENCE:.0%} intervals and any test describe the "
        "method: they allow for the differences between runs."
    )
