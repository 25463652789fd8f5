"""What one experiment shows, and what it does not, in sentences."""

import numpy as np
import pandas as pd

from fairssl.benefit import CONFIDENCE
from fairssl.benefit.metrics import Metric
from fairssl.errors import shown
from fairssl.reports.findings import Fairness, Findings, falls, losses, to_list
from fairssl.reports.tables import POINTS, number, span
from fairssl.reports.terms import Terms, capital, listed

MOST_LISTED = 4  # losses within a class
# Why a ratio can be undetermined.
NO_IDEAL = "there is no ideal model, and no proxy for one"
NO_ROOM = "the ideal accuracy is no better than the baseline's"
LITTLE_ROOM = "the room to improve could be zero, so the interval is unbounded"
NO_NOISE = "the table gives no test size and no second seed to judge the noise by"
ONE_SEED = "the group is in only one of the seeds"


def verdict(result: Findings) -> list[str]:
    """Say what one experiment shows, and what it does not."""
    overall, rows, terms, lost = result.overall, result.by_group, result.terms, losses(result)
    sentences = [
        collapses(result),
        clear_losses(result, lost),
        slices(result),
        average(result),
        other_losses(result, lost),
        why_unclear(result, lost),
    ]
    unmeasured = rows["gain"].isna()
    if unmeasured.any():
        names = rows.index[unmeasured]
        reason = result.undetermined[result.undetermined.index.isin(names)].iloc[0]
        sentences.append(
            f"The {terms.metric} is undefined for {listed(result.named(names))}: {reason}."
        )
    if rows["ideal"].notna().any():
        ratios = rows["benefit_ratio"].count()
        sentences += [spread(result), equality(result)]
        sentences += [trend(overall, terms)] if ratios > 2 else []  # two points lie on a line
        reasons = result.undetermined[~result.undetermined.index.isin(rows.index[unmeasured])]
        for reason, groups in reasons.groupby(reasons, sort=False):
            reason, names = reason.replace("accuracy", terms.metric), result.named(groups.index)
            sentences.append(f"The ratio is undetermined for {listed(names)}: {reason}.")
    elif terms.ssl:
        sentences.append(
            f"No ideal model was given, nor a proxy for its {terms.metric}, so there are no "
            "benefit ratios."
        )
    return [sentence for sentence in [*sentences, scope(result)] if sentence]


def names_of(rows: pd.DataFrame) -> list[str]:
    """The names of some `losses`, in an order that `listed` may cut short."""
    return to_list(rows)["name"].tolist()


def collapses(result: Findings) -> str:
    """Did a class all but vanish from the predictions, in a trial?"""
    if (rows := falls(result)) is None or not len(rows := rows[rows["news"]]):
        return ""
    parts = [
        f"{listed([row.label])} from {row.baseline:.1%} to {row.semi:.1%}"
        + f" of {listed([row.name])}" * (not row.whole)
        for row in rows.head(MOST_LISTED).itertuples()
    ]
    parts += [f"and {len(rows) - MOST_LISTED:,} more"] * (len(rows) > MOST_LISTED)
    return (
        f"A class collapsed. Among the unlabelled rows, SSL cut the predictions of "
        f"{'; '.join(parts)}. Its recall has probably fallen too, even if the labelled rows are "
        "too few to show that."
    )


def clear_losses(result: Findings, lost: pd.DataFrame) -> str:
    """Who lost by more than noise, as a whole or within a true class?"""
    overall, sentences = result.overall, []
    if len(groups := lost.query("kind == 'group' and repeats")):
        change = capital(result.terms.change)
        sentences.append(f"{change} harmed {listed(names_of(groups))} by more than noise.")
    if classes := overall["class_losses"]:
        parts = [
            f"for {listed(result.named([each['group']]))} with the label "
            f"{listed([each['label']])}, from {each['baseline']:.1%} to {each['semi']:.1%}"
            for each in classes[:MOST_LISTED]
        ]
        parts += [f"and in {len(classes) - MOST_LISTED:,} more"] * (len(classes) > MOST_LISTED)
        sentences.append(
            f"Within a true class, accuracy fell by more than noise: {'; '.join(parts)}."
        )
    if len(in_runs := lost.query("kind != 'slice' and clear and not repeats")):
        sentences.append(
            f"In these {overall['seeds']} runs, {listed(names_of(in_runs))} clearly lost, though "
            "the runs are too few, or differ too much, to show that others would."
        )
    if len(gone := lost.query("kind == 'class' and not clear")):
        sentences.append(
            f"Accuracy fell by half or more for {listed(names_of(gone))}, but there are too few "
            "examples to rule chance out."
        )
    return " ".join(sentences)


def slices(result: Findings) -> str:
    """Whom did the search find, if there was one?"""
    if (found := result.evidence[0].slices) is None:
        return ""
    if not found:
        return "The search found no slice that clearly lost. A small one can escape it."
    parts = [
        f"{each['rule']}, {each['n']:,} examples, {number(each['gain'], POINTS)} points "
        f"({span(each['gain_low'], each['gain_high'], POINTS)})"
        for each in found
    ]
    return f"The search found a clear loss, and confirmed it on other rows: {'; '.join(parts)}."


def average(result: Findings) -> str:
    """Did the change help on average?"""
    overall, terms = result.overall, result.terms
    sign = -1 if terms.lower_is_better else 1
    low, high = sorted([sign * overall["gain_low"], sign * overall["gain_high"]])
    where = "all test examples" if result.by_group["n"].notna().all() else "groups counted equally"
    change = number(sign * overall["gain"], POINTS)
    sentence = f"Over {where}, {terms.change} changed {terms.the_metric} by {change} points"
    if np.isnan(low):
        return f"{sentence}."
    noise = "noise" if overall["seeds"] == 1 else "the noise of training or of the test"
    doubt = f", which could be {noise}" if low <= 0 <= high else ""
    return f"{sentence} ({span(low, high, POINTS)}){doubt}."


def other_losses(result: Findings, lost: pd.DataFrame) -> str:
    """Who else lost?"""
    terms, groups = result.terms, lost.query("kind == 'group'")
    fell = "rose" if terms.lower_is_better else "fell"
    if len(others := groups.query("gain < 0 and not clear")):
        doubt = "" if np.isnan(result.overall["gain_low"]) else ", but that could be noise"
        also = "also " if groups["clear"].any() else ""
        return f"{capital(terms.the_metric)} {also}{fell} for {listed(names_of(others))}{doubt}."
    if groups["clear"].any():
        return ""
    return f"No group's {'overall' if lost['clear'].any() else 'measured'} {terms.metric} {fell}."


def why_unclear(result: Findings, lost: pd.DataFrame) -> str:
    """An interval below zero seems to show a loss. If the loss is not clear, why not?"""
    below = lost["key"].isin(result.by_group.query("gain_high < 0").index) | (lost["high"] < 0)
    return " ".join(
        f"The interval lies below zero for {listed(names_of(groups))}, yet the loss is not clear: "
        f"{reason}."
        for reason, groups in lost[below & ~lost["clear"] & lost["kind"].eq("group")].groupby("why")
    )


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
        f"{subject} benefit ratios have mean {number(overall['mean'], '.2f')} and standard "
        f"deviation {number(overall['std'], '.2f')}.{doubt}"
    )


def equality(result: Findings) -> str:
    """Could the ratios all be equal?"""
    overall = result.overall
    p_value = overall["equal_p_value"]
    if np.isnan(p_value):
        return ""
    figure = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{3 if p_value < 0.1 else 2}f}"
    if p_value < 1 - CONFIDENCE:
        behind = result.named(overall["clearly_behind"])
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
    if result.evidence[0].groups.estimates.cross_fitted:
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


def remarks(found: Fairness, result: Findings) -> list[str]:
    """What FACT's figures for one experiment rest on."""
    used, terms = "scores" if found.from_scores else "predicted labels", result.terms
    columns = " and ".join(map(shown, found.grouped_by))
    sentences = [
        "The classes do not say which is positive, so FACT is reported both ways round; "
        "pos_label= (--pos-label) picks one."
        if found.both_ways
        else f"The positive class is {shown(found.positive)}; pos_label= (--pos-label) changes it.",
        f"A gap is the largest difference between two groups, by {columns}.",
        f"Each exact accuracy is the best that post-processing the model's {used} can reach on "
        "these same examples, so it is optimistic for new ones.",
    ]
    if len(lost := losses(result).query("clear and kind in ['group', 'class']")):
        sentences.insert(
            0,
            f"{capital(terms.change)} clearly cost {listed(result.named(lost['key'].unique()))} "
            f"{terms.metric}, overall or within a class. A gap can close that way, "
            "so a smaller one need not be good news.",
        )
    if found.seeds > 1:
        sentences.append(
            f"Each figure is the mean of {found.seeds} seeds. The intervals allow for the noise of "
            "the test examples, and for the differences between runs."
        )
    if omitted := list(dict.fromkeys(sum(found.gaps["omitted"], []))):
        sentences.append(
            f"Some rates of {listed([found.titles.get(each, each) for each in omitted])} have a "
            "zero denominator, and were left out of the gaps that need them."
        )
    return sentences


def undefined(metric: Metric) -> str:
    """Why a metric can lack a value."""
    if metric.counted.all():
        return "every weight is 0"
    return f"there are no {metric.among}" if metric.counts_heads else "a model selects nothing"


def notes_on(terms: Terms, weight: str | None) -> list[str]:
    """How to read the figures, where that is not as usual."""
    notes = {
        f"The ideal {terms.metric} is a proxy, not a measurement. The ratios, their test and their "
        "trend treat it as exact; the gains do not depend on it.": terms.assumed,
        f"A rise in the {terms.metric} is a loss, so its gain is negative.": terms.lower_is_better,
        "A fall in the selection rate counts as a loss. If it is bad to be selected, name the "
        "other class with pos_label= (--pos-label).": terms.metric == "selection rate",
        f"Each example counts by its survey weight, in {shown(weight)}.": terms.weighted,
    }
    return [note for note, applies in notes.items() if applies]
