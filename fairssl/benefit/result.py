"""What `benefit_ratio` returns, and how it reads: a table, and a verdict in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairssl.errors import printable
from fairssl.reporting import CONFIDENCE, bullets, for_notebook, listed, title, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 120  # that a notebook shows; printing shows all

MOST_CLASSES = 4


@dataclass(frozen=True, eq=False, repr=False)
class BenefitRatio:
    """What `benefit_ratio` found. It prints as a table and a verdict.

    Attributes
    ----------
    by_group
        A DataFrame with a row for each group, or each value of `by` and group.
    overall
        A Series of figures for all groups together. With `by`, a DataFrame
        with a row for each experiment.
    undetermined
        A Series that gives the reason for each group whose ratio has no
        bounded interval.
    notes
        Sentences on what had to be assumed about the table.
    """

    by_group: pd.DataFrame
    overall: pd.Series | pd.DataFrame
    undetermined: pd.Series
    notes: tuple[str, ...]

    @property
    def equal_p_value(self) -> float | pd.Series:
        """The test of Equalized Benefit Ratio. With `by`, a Series with one for each experiment."""
        return self.overall["equal_p_value"]

    @property
    def verdict(self) -> str:
        """The findings in plain words. The wording can change between releases."""
        blocks = [[title(setting), *verdict(part)] for setting, part in experiments(self)]
        return "\n\n".join("\n".join(filter(None, block)) for block in blocks)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each group's ratio against its baseline accuracy, and return the axes.

        The dashed line is the reported trend, unless that is undetermined. Without an
        ideal model or a proxy there are no ratios, so it plots the gains.
        """
        from fairssl import plots  # Matplotlib is slow to import

        if self.by_group["ideal"].isna().all():
            return plots.intervals_by_group(self.by_group, "gain", ax)
        lines = [line_at(part.by_group, part.overall["trend"]) for _, part in experiments(self)]
        return plots.ratio_against_baseline(self.by_group.assign(trend=np.concatenate(lines)), ax)

    def __str__(self) -> str:
        return as_text(self, None)

    def __repr__(self) -> str:
        return as_text(self, MOST_ROWS)

    def _repr_html_(self) -> str:
        pieces = []
        for setting, part in experiments(self):
            pieces += [f"<p><strong>{escape(title(setting))}</strong></p>"] if setting else []
            pieces += [readable(part).to_html(border=0, max_rows=MOST_ROWS)]
            pieces += [bullets(verdict(part))]
        return for_notebook([*pieces, bullets(self.notes)])


def experiments(result: BenefitRatio) -> Iterator[tuple[dict, BenefitRatio]]:
    """Yield the setting and the result of each value of `by`, or else the whole result."""
    if isinstance(result.overall, pd.Series):
        yield {}, result
        return
    names = result.overall.index.names
    levels = list(range(len(names)))
    # Experiments are stored one after another, in the order of `overall`.
    number = result.by_group.index.droplevel(-1).factorize()[0]
    reasons = result.undetermined.reindex(result.by_group.index)
    for position, (values, overall) in enumerate(result.overall.iterrows()):
        rows = number == position
        setting = dict(zip(names, values if len(names) > 1 else [values], strict=True))
        by_group, own = result.by_group[rows].droplevel(levels), reasons[rows].droplevel(levels)
        yield setting, BenefitRatio(by_group, overall, own.dropna(), ())


def as_text(result: BenefitRatio, most_rows: int | None) -> str:
    """Lay a result out for a terminal."""
    blocks = []
    for setting, part in experiments(result):
        with pd.option_context("display.unicode.east_asian_width", True):
            table = readable(part).to_string(max_rows=most_rows)
        lines = [line.rstrip() for line in table.splitlines()]
        blocks += [title(setting), "\n".join(lines), wrapped(verdict(part), "- ")]
    return "\n\n".join(filter(None, [*blocks, wrapped(result.notes, "Note: ")]))


def points(fraction: float) -> str:
    """Write a difference of accuracies in percentage points."""
    written = f"{100 * fraction:+z.1f}"
    return "0.0" if written == "+0.0" else written  # it may be a tiny loss


def ratio_text(ratio: float) -> str:
    """Write a ratio."""
    return f"{ratio:z.2f}" if np.isfinite(ratio) else "-"


def readable(result: BenefitRatio) -> pd.DataFrame:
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
        "benefit_ratio": rows["benefit_ratio"].map(ratio_text),
        "ratio interval": [
            f"{ratio_text(low)} to {ratio_text(high)}" if np.isfinite(low) else "undetermined"
            for low, high in ratios
        ],
        "logit_ratio": rows["logit_ratio"].map(ratio_text),
    }
    needs = {"n": "n", "gain interval": "gain_low"}
    needs |= dict.fromkeys(["ideal", "benefit_ratio", "ratio interval", "logit_ratio"], "ideal")
    table = pd.DataFrame(columns, index=rows.index).rename(index=printable)
    table = table.drop(columns=[name for name in needs if rows[needs[name]].isna().all()])
    return table.rename_axis(index=None, columns="group")


def verdict(result: BenefitRatio) -> list[str]:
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


def average(result: BenefitRatio) -> str:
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


def other_losses(result: BenefitRatio) -> str:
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


def spread(result: BenefitRatio) -> str:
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


def line_at(by_group: pd.DataFrame, slope: float) -> np.ndarray:
    """The trend's ratio at each group's baseline. It passes through the groups' weighted mean."""
    rows = by_group.dropna(subset="benefit_ratio")
    if len(rows) <= 2:  # two points always lie on a line
        return np.full(len(by_group), np.nan)
    weights = rows["n"].fillna(1) * (rows["ideal"] - rows["baseline"])
    baseline, ratio = np.average(rows[["baseline", "benefit_ratio"]], axis=0, weights=weights)
    return ratio + slope * (by_group["baseline"].to_numpy() - baseline)
