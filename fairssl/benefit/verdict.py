"""What one experiment shows, and what it does not, in sentences."""

import numpy as np
import pandas as pd

from fairssl.benefit.findings import Findings
from fairssl.benefit.planning import DETECT, POWER
from fairssl.reporting import CONFIDENCE, Terms, capital, listed

MOST_LISTED = 4  # losses within a class, or groups that need more data


def percent(fraction: float) -> str:
    """Write a metric."""
    return "-" if np.isnan(fraction) else f"{fraction:z.1%}"


def points(fraction: float) -> str:
    """Write a difference of accuracies in percentage points."""
    if np.isnan(fraction):
        return "-"
    written = f"{100 * fraction:+z.1f}"
    return "0.0" if written == "+0.0" else written  # it may be a tiny loss


def ratio_text(ratio: float) -> str:
    """Write a ratio."""
    return f"{ratio:z.2f}" if np.isfinite(ratio) else "-"


def verdict(result: Findings) -> list[str]:
    """Say what one experiment shows, and what it does not."""
    overall, rows, terms = result.overall, result.by_group, result.terms
    sentences = [
        clear_losses(overall, terms),
        slices(result),
        average(result),
        other_losses(result),
    ]
    undefined = rows["gain"].isna()
    if undefined.any():
        names = rows.index[undefined]
        reason = result.undetermined[result.undetermined.index.isin(names)].iloc[0]
        sentences.append(f"The {terms.metric} is undefined for {listed(names)}: {reason}.")
    if rows["ideal"].notna().any():
        ratios = rows["benefit_ratio"].count()
        sentences += [spread(result), equality(overall)]
        sentences += [trend(overall, terms)] if ratios > 2 else []  # two points lie on a line
        reasons = result.undetermined[~result.undetermined.index.isin(rows.index[undefined])]
        for reason, groups in reasons.groupby(reasons, sort=False):
            reason = reason.replace("accuracy", terms.metric)
            sentences.append(f"The ratio is undetermined for {listed(groups.index)}: {reason}.")
    elif terms.ssl:
        sentences.append(
            f"No ideal model was given, nor a proxy for its {terms.metric}, so there are no "
            "benefit ratios."
        )
    return [sentence for sentence in [*sentences, scope(result), advice(result)] if sentence]


def average(result: Findings) -> str:
    """Did the change help on average?"""
    overall, terms = result.overall, result.terms
    sign = -1 if terms.lower_is_better else 1
    low, high = sorted([sign * overall["gain_low"], sign * overall["gain_high"]])
    where = "all test examples" if result.by_group["n"].notna().all() else "groups counted equally"
    change = points(sign * overall["gain"])
    sentence = f"Over {where}, {terms.change} changed {named(terms)} by {change} points"
    if np.isnan(low):
        return f"{sentence}."
    doubt = ", which could be noise" if low <= 0 <= high else ""
    return f"{sentence} ({points(low)} to {points(high)}){doubt}."


def named(terms: Terms) -> str:
    """The metric, as a sentence has it."""
    return "the " * terms.metric.endswith("rate") + terms.metric


def clear_losses(overall: pd.Series, terms: Terms) -> str:
    """Who lost by more than noise, as a whole or within a true class?"""
    groups, losses = overall["clearly_harmed"], overall["class_losses"]
    sentences = []
    if groups:
        sentences.append(f"{capital(terms.change)} harmed {listed(groups)} by more than noise.")
    if losses:
        parts = [
            f"for {listed([each['group']])} with the label {listed([each['label']])}, from "
            f"{each['baseline']:.1%} to {each['semi']:.1%}"
            for each in losses[:MOST_LISTED]
        ]
        parts += [f"and in {len(losses) - MOST_LISTED:,} more"] * (len(losses) > MOST_LISTED)
        sentences.append(
            f"Within a true class, accuracy fell by more than noise: {'; '.join(parts)}."
        )
    return " ".join(sentences)


def slices(result: Findings) -> str:
    """Whom did the search find, if there was one?"""
    if (found := result.evidence[0].slices) is None:
        return ""
    if not found:
        return "The search found no slice that clearly lost. A small one can escape it."
    parts = [
        f"{each['rule']}, {each['n']:,} examples, {points(each['gain'])} points "
        f"({points(each['gain_low'])} to {points(each['gain_high'])})"
        for each in (each.figures() for each in found)
    ]
    return f"The search found a clear loss, and confirmed it on other rows: {'; '.join(parts)}."


def other_losses(result: Findings) -> str:
    """Who else lost?"""
    overall, terms = result.overall, result.terms
    clear, fell = set(overall["clearly_harmed"]), "rose" if terms.lower_is_better else "fell"
    if others := [name for name in overall["harmed"] if name not in clear]:
        doubt = "" if np.isnan(overall["gain_low"]) else ", but that could be noise"
        # An interval below zero would seem to say otherwise.
        if (result.by_group["gain_high"] < 0).sum() > len(clear) and len(result.by_group) > 1:
            doubt += f" among {len(result.by_group):,} groups"
        also = "also " if clear else ""
        return f"{capital(named(terms))} {also}{fell} for {listed(others)}{doubt}."
    if clear:
        return ""
    in_part = overall["class_losses"] or result.evidence[0].slices
    return f"No group's {'overall' if in_part else 'measured'} {terms.metric} {fell}."


def spread(result: Findings) -> str:
    """How large are the ratios, and how different?"""
    overall, rows = result.overall, result.by_group
    ratios = rows["benefit_ratio"].dropna()
    if len(ratios) < 2:
        return "Fewer than two groups have a ratio, so there is nothing to compare."
    unbounded = np.isinf(rows["low"]).any()
    doubt = " These figures include undetermined ratios, so trust them little." if unbounded else ""
    subject = "The" if len(ratios) == len(rows) else f"The {len(ratios):,} defined"
    return (
        f"{subject} benefit ratios have mean {ratio_text(overall['mean'])} and standard deviation "
        f"{ratio_text(overall['std'])}.{doubt}"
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


def trend(overall: pd.Series, terms: Terms) -> str:
    """Do the rich get richer?"""
    slope, low, high = overall[["trend", "trend_low", "trend_high"]].to_numpy(float) / 10
    if np.isnan(slope):
        return "The trend is undetermined: the baselines differ too little, given their noise."
    before = f"{terms.models['baseline']} {terms.metric}"
    sentence = f"Ten points more {before} go with a change in ratio of {slope:+z.2f}"
    if np.isnan(low):
        return f"{sentence}."
    if low <= 0 <= high:
        meaning = "no clear trend"
    else:
        who = "poorer" if (low > 0) == terms.lower_is_better else "richer"
        meaning = f"among these groups, the {who} got the larger share"
    return f"{sentence} ({low:+z.2f} to {high:+z.2f}): {meaning}."


def scope(result: Findings) -> str:
    """What do the intervals describe?"""
    overall = result.overall
    if np.isnan(overall["gain_low"]):
        return "There are no intervals or tests: they need each group's test size, or more seeds."
    if result.evidence[0].cross_fitted:
        return (
            f"The {CONFIDENCE:.0%} intervals allow for cross-fitting. They are for new examples "
            "that are like the labelled ones."
        )
    if overall["seeds"] == 1:
        return (
            f"With one seed, the {CONFIDENCE:.0%} intervals and any test describe these fixed "
            "models, not the method. Training again could give another answer."
        )
    return (
        f"With {overall['seeds']} seeds, the {CONFIDENCE:.0%} intervals and any test describe the "
        "method: they allow for the differences between runs."
    )


def unsettled(result: Findings) -> pd.DataFrame:
    """The groups that may or may not have lost, and lack the data to tell: the worst first."""
    rows = result.by_group
    harmed = result.overall["clearly_harmed"]
    # Beside a clear loss, only the doubt about another large one is worth a word.
    least = DETECT if harmed or result.evidence[0].slices else 0
    rows = rows[(rows["gain_low"] < -least) & ~rows.index.isin(harmed)]
    if rows.empty:
        return rows
    rows = rows.join(result.plan())
    short = (rows["examples"] > rows["n"]) | (rows["seeds"] > result.overall["seeds"])
    return rows[short].sort_values("gain_low", kind="stable")


def about(count: float) -> str:
    """Round a planned size up to two digits. A pilot knows no more."""
    step = 10 ** max(len(str(int(count))) - 2, 0)
    return f"{int(-(-count // step) * step):,}"


def advice(result: Findings) -> str:
    """How much data would settle what is open?"""
    if (rows := unsettled(result)).empty:
        return ""
    kind = "labelled" if result.evidence[0].cross_fitted else "test"
    parts = [
        f"{listed([name])} needs about {about(max(examples, n))} {kind} examples (it has {n:,.0f})"
        for name, examples, n in rows.head(MOST_LISTED)[["examples", "n"]].itertuples()
    ]
    if len(rows) > MOST_LISTED:
        most = about(rows["examples"].iloc[MOST_LISTED:].max())
        others = len(rows) - MOST_LISTED
        several = f"{others:,} more groups need up to {most} each"
        parts.append(several if others > 1 else f"one more group needs about {most}")
    seeds = int(rows["seeds"].max())
    return (
        f"More data would settle it. For {POWER:.0%} power to detect a loss of {100 * DETECT:g} "
        f"points, {'; '.join(parts)}.{f' Use {seeds:,} seeds.' * (seeds > 1)}"
    )
