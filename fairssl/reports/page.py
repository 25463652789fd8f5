"""The report's page. Its first screen says who lost what, how sure that is, and what to do."""

import re
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from fairssl.benefit import EVERYBODY
from fairssl.benefit.harm import LARGE
from fairssl.benefit.metrics import ACCURACY, METRICS
from fairssl.errors import InputError, printable, shortened
from fairssl.release import VERSION
from fairssl.reports.findings import Findings, all_losses, may_have_lost, most_lost, worst
from fairssl.reports.layout import MOST_UNFOLDED, sections
from fairssl.reports.tables import POINTS, cells_of, span
from fairssl.reports.terms import Terms, capital
from fairssl.reports.verdict import collapses

MOST_NAMED = 2  # losses that get a sentence
MOST_DRAWN = 5
NOTABLE = 0.03  # without a gate, the loss that a test should rule out
REPORT = re.compile(  # how one begins
    rb"<!DOCTYPE html>.*<title>Who gained from (SSL|the new model)\?", re.DOTALL
)
Picture = dict[str, str]  # its `svg` and its `caption`


@dataclass(frozen=True)
class Brief:
    """What somebody who decides on a release needs to know."""

    tone: str  # "harm", "open" or "clear"
    headline: str
    who: list[str]
    sure: str
    advice: str
    rows: pd.DataFrame  # for the picture: some of the `losses`
    caption: str


def render(
    result: Findings,
    source: Path | None,
    brief: Brief,
    overview: Picture,
    pictures: list[list[Picture]],
) -> str:
    """Write the page, given each section's pictures. Jinja escapes every name from the user."""
    environment = Environment(
        loader=PackageLoader("fairssl.reports", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("page.html").render(
        name=source and printable(source.name),  # not the folder, which is nobody else's business
        result=result,
        terms=result.terms,
        brief=brief,
        overview=overview,
        sections=zip_longest(sections(result, MOST_UNFOLDED), pictures),
        cells_of=cells_of,
        version=VERSION,
    )


def brief_of(result: Findings) -> Brief:
    """Sum an audit up in plain words. If there is a gate, its result decides them."""
    terms, gate = result.terms, result.gate
    change = "semi-supervised learning" if terms.ssl else terms.change
    rows = all_losses(result, gate.margin if gate else 0)
    lost = rows[rows["lost"]]
    doubtful = rows[may_have_lost(rows, gate.margin + LARGE if gate else NOTABLE)]
    fell = rows[rows["clear"] | (rows.index.isin(doubtful.index) & (rows["gain"] < 0))]
    # Beside a loss that is named, the largest is worth a word even if it is not clear.
    named = worst(rows[rows["gain"] < 0], MOST_NAMED) if len(fell) else fell
    named = named[named.index.isin(fell.index) | (named.index == most_lost(rows))]
    who = [loss(row, terms) for _, row in named.iterrows()]
    if more := rows["clear"].drop(named.index).sum():
        who.append(f"The statistics list {more:,} more that clearly lost.")
    who.append(on_average(result))

    if len(lost):
        first = lost.iloc[0]
        some = "Results are worse on average" if first["kind"] == "everybody" else None
        tone, headline = "harm", f"{some or 'Some groups are clearly worse off'} with {change}"
        sure = (
            f"It is more than chance. The {'first ' * (len(named) > 1)}loss is likely to be "
            f"{-100 * first['high']:.1f} to {-100 * first['low']:.1f} points."
        )
        if not first["repeats"]:
            sure += " That is for these runs: training again could give another result."
        advice = "Unless that loss is acceptable, keep the old model" + (
            "." if some else " for them, or get more of their labels and train again."
        )
    elif len(doubtful):
        tone, headline = "open", f"Too early to tell whether {change} harms any group"
        sure, advice = doubt(doubtful.iloc[0], terms)
    else:
        tone, headline = "clear", f"No group is clearly worse off with {change}"
        if gate and gate.margin:
            headline = f"No group clearly lost more than {100 * gate.margin:g} points with {change}"
        most = -100 * rows["low"].min()
        sure = (
            f"No group is likely to have lost more than {np.ceil(10 * most) / 10:.1f} points."
            if most > 0
            else "Every group is likely to be at least as well off."
        )
        advice = f"This {'gate' if gate else 'test'} gives no reason to hold it back. " + (
            "It saw only the groups that were named, so have the data searched for others."
            if result.evidence[0].slices is None
            else "Test again once it is in use."
        )
    if collapse := collapses(result):
        who.insert(0, collapse)
        if not len(lost):
            tone, headline = "harm", f"A class all but vanishes with {change}"
            sure = (
                "The fall is more than chance. It shows what is predicted, and not what is right."
            )
            advice = "Label some of the rows that left that class, before you use the new model."
    drawn = worst(measured := rows.dropna(subset="gain"), MOST_DRAWN)
    if len(odd := drawn[~drawn["clear"] & (drawn["high"] < 0)]):
        name, why = odd[["words", "why"]].iloc[0]
        sure += f" For {quoted(name)} the range lies below zero, yet the loss is not clear: {why}."

    caption = f"Gain or loss in {terms.the_metric}. Each line shows the likely range"
    caption += " for the runs that were given." if np.any(result.overall["seeds"] > 1) else "."
    if len(measured) > MOST_DRAWN:
        caption += f" These are the {MOST_DRAWN} of {len(measured):,} that fared worst."
    return Brief(tone, headline, who, sure, advice, drawn, caption)


def loss(row: pd.Series, terms: Terms) -> str:
    """Say what one of the `losses` lost, in points and in examples."""
    name = shortened(row["words"], 160)
    who = f"The examples whose {name}" if row["kind"] == "slice" else quoted(name)
    metric = next(each for each in METRICS.values() if each.name == terms.metric)
    if row["kind"] == "class":
        metric, terms = ACCURACY, terms._replace(metric=ACCURACY.name)
    # Count heads where each test example is one, and otherwise give a rate.
    fall, counted = -row["gain"], row["counted"]
    if metric.counts_heads and not terms.weighted and fall * counted >= 1.5:
        size = f"{fall * counted:,.0f} {metric.harm} among the {counted:,.0f} {metric.among}"
    else:
        base = 100 if fall >= 0.03 else 1000
        size = f"{fall * base:,.0f} {metric.harm} for every {base:,} {metric.among}"
    return (
        f"{who} {'lost' if row['clear'] else 'may have lost'} {100 * fall:.1f} points: "
        f"{terms.the_metric} went from {row['baseline']:.1%} to {row['semi']:.1%}. That is "
        f"about {size}."
    )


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
    gain, ((low,), (high,)) = result.overall["gain"], result.evidence[0].everyone.interval_in_runs()
    sentence = (
        f"On average, {result.terms.the_metric} is {abs(100 * gain):.1f} points "
        f"{'worse' if gain < 0 else 'better'}"
    )
    return f"{sentence}." if low > 0 or high < 0 else f"{sentence}, which could be chance."


def doubt(row: pd.Series, terms: Terms) -> tuple[str, str]:
    """How unsure the most doubtful group is, and what would help."""
    name = quoted(shortened(row["words"], 160))
    if np.isnan(row["gain"]):
        sure = f"Not sure: {terms.the_metric} cannot be measured for {name}: {row['why']}."
        return sure, "Look into that, and audit by another measure before you decide."
    if np.isnan(row["low"]):
        sure = f"Unknown: the table does not show how much chance moves the result for {name}."
        return sure, "Audit the predictions themselves, with every group in every run."
    sure = (
        f"Not sure. The change for {name} could be anything from "
        f"{span(row['low'], row['high'], POINTS)} points."
    )
    has = f" It has {row['counted']:,.0f}." * bool(np.isfinite(row["counted"]))
    return sure, f"Test more examples of it before you decide.{has}"


def check_destination(path: Path, source: Path | None) -> None:
    """Do not let a slip of the hand replace anything but an earlier report."""
    try:
        if source is not None and path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is the file being audited. Give the report another name.")
        is_table = path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet")
        if is_table or (path.exists() and not path.is_file()):
            raise InputError(f"Cannot write a web page to {path}. Give a name that ends in .html.")
        if path.exists() and path.stat().st_size:
            with path.open("rb") as file:
                if not REPORT.match(file.read(1000)):
                    raise InputError(f"{path} exists, and is not a report. Give another name.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
