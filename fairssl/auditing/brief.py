"""The first screen of a report: who lost what, how sure that is, and what to do next."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairssl.benefit.findings import Findings, experiments
from fairssl.benefit.metrics import ACCURACY, Metric, metric_named
from fairssl.benefit.planning import DETECT
from fairssl.benefit.verdict import about, named, unsettled
from fairssl.errors import shortened
from fairssl.reporting import Terms, capital, title
from fairssl.tables.columns import EVERYBODY

MOST_NAMED = 2  # losses that get a sentence
MOST_DRAWN = 5
FIGURES = ["baseline", "semi", "gain", "gain_low", "gain_high"]
FOR_WORDS = ["n", "counted", "clear", "metric", "examples", "seeds", "reason", "rule"]


@dataclass(frozen=True)
class Brief:
    """What somebody who decides on a release needs to know."""

    tone: str  # "harm", "open" or "clear"
    headline: str
    who: list[str]
    sure: str
    advice: str
    rows: pd.DataFrame  # for the picture: each one's gain, and whether its loss is `clear`
    caption: str


def brief_of(result: Findings) -> Brief:
    """Sum an audit up in plain words."""
    terms, rows = result.terms, people_of(result)
    change = "semi-supervised learning" if terms.ssl else terms.change
    lost = rows[rows["clear"]]
    doubtful = rows[~rows["clear"] & ~(rows["gain_low"] >= -DETECT)]
    first = lost if len(lost) else doubtful[doubtful["gain"] < 0]
    who = [loss(row, terms) for _, row in first.head(MOST_NAMED).iterrows()]
    if len(lost) > MOST_NAMED:
        who.append(f"The statistics list {len(lost) - MOST_NAMED:,} more that clearly lost.")
    who.append(on_average(result))

    if len(lost):
        tone, headline = "harm", f"Some people are clearly worse off with {change}"
        most, least = -100 * lost[["gain_low", "gain_high"]].iloc[0]
        which = "first loss" if len(lost) > 1 else "loss"
        sure = f"It is more than chance. The {which} is likely to be "
        sure += f"{least:.1f} to {most:.1f} points."
        advice = (
            "Unless that loss is acceptable, keep the old model for them, or get more labels "
            "from them and train again. Then test on new examples."
        )
    elif np.any(result.overall["gain_high"] < 0):
        tone, headline = "harm", f"People are worse off on average with {change}"
        sure = "The average loss is more than chance, but the test cannot say who bears it."
        advice = "Unless that loss is acceptable, keep the old model."
    elif len(doubtful):
        tone, headline = "open", f"Too early to tell whether {change} harms anybody"
        sure, advice = doubt(doubtful.iloc[0], terms)
    else:
        tone, headline = "clear", f"No group is clearly worse off with {change}"
        worst = -100 * rows["gain_low"].min()
        sure = "Fairly sure: " + (
            f"no group is likely to have lost more than {np.ceil(10 * worst) / 10:.1f} points."
            if worst > 0
            else "every group is likely to be at least as well off."
        )
        advice = "This test gives no reason to hold it back. " + (
            "It saw only the groups that were named, so have the data searched for others."
            if result.evidence[0].slices is None
            else "Test again once it is in use."
        )
    drawn = rows.dropna(subset="gain")
    caption = f"Gain or loss in {named(terms)}. Each line shows the likely range."
    if len(drawn) > MOST_DRAWN:
        caption += f" These are the {MOST_DRAWN} of {len(drawn):,} that fared worst."
    return Brief(tone, headline, who, sure, advice, drawn.head(MOST_DRAWN), caption)


def people_of(result: Findings) -> pd.DataFrame:
    """Every group, and every class or slice that clearly lost. The clear losses come first."""
    metric, rows = metric_named(result.terms.metric), []
    for setting, part in experiments(result):
        needed, harmed = unsettled(part), set(part.overall["clearly_harmed"])
        plans = needed.reindex(columns=["examples", "seeds"]).to_dict("index")
        own = [
            {"name": name, "counted": row["n"], **row, **plans.get(name, {})}
            | {"clear": name in harmed, "metric": metric, "reason": part.undetermined.get(name)}
            for name, row in part.by_group.to_dict("index").items()
        ]
        own += [
            each
            | {"name": f"{each['group']}, with the label {each['label']}", "counted": each["n"]}
            | {"gain": each["semi"] - each["baseline"], "clear": True, "metric": ACCURACY}
            for each in part.overall["class_losses"]
            if each["group"] not in harmed  # who have been named already
        ]
        for each in part.evidence[0].slices or []:
            before, after, _ = metric.reported(each.estimates.accuracy[0])
            figures = {"baseline": before, "semi": after, "counted": each.sizes[1]}
            own.append(
                each.figures()
                | figures
                | {"name": each.words, "rule": True, "clear": True, "metric": metric}
            )
        where = f" ({title(setting)})" if setting else ""
        rows += [each | {"name": shortened(each["name"], 100) + where} for each in own]
    table = pd.DataFrame(rows, columns=["name", *FIGURES, *FOR_WORDS]).set_index("name")
    return table.sort_values(["clear", "gain"], ascending=[False, True], kind="stable")


def loss(row: pd.Series, terms: Terms) -> str:
    """Say what one row of `people_of` lost, in points and in people."""
    who = f"Those whose {row.name}" if row["rule"] is True else quoted(str(row.name))
    verb, metric = "lost" if row["clear"] else "may have lost", row["metric"]
    return (
        f"{who} {verb} {-100 * row['gain']:.1f} points: {named(Terms(metric.name))} went from "
        f"{row['baseline']:.1%} to {row['semi']:.1%}. That is "
        f"{in_people(-row['gain'], row['counted'], metric, terms)}."
    )


def in_people(change: float, counted: float, metric: Metric, terms: Terms) -> str:
    """Count heads where each test example is one, and otherwise give a rate."""
    among = metric.among.replace("people", "cases") if terms.clustered else metric.among
    if metric.counts_heads and not terms.weighted and (count := change * counted) >= 1.5:
        return f"about {count:,.0f} {metric.harm} among the {counted:,.0f} {among} in the test"
    base = 100 if change >= 0.03 else 1000
    return f"about {change * base:,.0f} {metric.harm} for every {base:,} {among}"


def quoted(name: str) -> str:
    """Set a group's name off from the sentence."""
    return capital(name) if name == EVERYBODY else f"“{name}”"


def on_average(result: Findings) -> str:
    """Say how everybody together fared."""
    if isinstance(result.overall, pd.DataFrame):
        low, high = (100 * end(result.overall["gain"]) for end in (min, max))
        return (
            f"In the {len(result.overall):,} experiments, the average gain ran from {low:+z.1f} "
            f"to {high:+z.1f} points."
        )
    gain, low, high = result.overall[["gain", "gain_low", "gain_high"]]
    sentence = (
        f"On average, {named(result.terms)} is {abs(100 * gain):.1f} points "
        f"{'worse' if gain < 0 else 'better'}"
    )
    return f"{sentence}." if low > 0 or high < 0 else f"{sentence}, which could be chance."


def doubt(row: pd.Series, terms: Terms) -> tuple[str, str]:
    """How unsure the most doubtful group is, and what would help."""
    name = quoted(str(row.name))
    if np.isnan(row["gain"]):
        sure = f"Not sure: {named(terms)} cannot be measured for {name}: {row['reason']}."
        return sure, "Look into that, and audit by another measure before you decide."
    if np.isnan(row["gain_low"]):
        sure = f"Unknown: the table does not show how much chance moves the result for {name}."
        return sure, "Audit the predictions themselves, with every group in every run."
    sure = (
        f"Not sure. The change for {name} could be anything from {100 * row['gain_low']:+z.1f} to "
        f"{100 * row['gain_high']:+z.1f} points."
    )
    advice = "Test more before you decide."
    if row["examples"] > 0:
        runs = f", and {row['seeds']:,.0f} training runs," * bool(row["seeds"] > 1)
        advice += (
            f" About {about(max(row['examples'], row['n']))} examples from this group (it has "
            f"{row['n']:,.0f}){runs} would probably show a loss of {100 * DETECT:g} points."
        )
    return sure, advice
