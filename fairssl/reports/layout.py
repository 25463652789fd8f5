"""A result as sections of tables and sentences, for a terminal, a notebook, a paper or a script."""

import json
import math
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairssl.benefit import CONFIDENCE, MODELS
from fairssl.errors import shown
from fairssl.reports import tables
from fairssl.reports.findings import Fairness, Findings, experiments, falls, losses, worst
from fairssl.reports.tables import (
    NOTHING,
    POINTS,
    bullets,
    for_notebook,
    markdown,
    number,
    span,
    with_span,
    wrapped,
)
from fairssl.reports.terms import HEADINGS, capital, few, title
from fairssl.reports.verdict import names_of, remarks, verdict

JSON_FORMAT = 1
MOST_UNFOLDED = 12  # groups that a report shows before the fold
MOST_ROWS = 120  # that a notebook shows; printing shows all


class Section(NamedTuple):
    """One experiment's groups, its FACT, or a trial's predicted shares."""

    title: str
    tables: list[pd.DataFrame]
    sentences: list[str]
    folded: pd.DataFrame | None = None  # the first table's other rows


def sections(result: Findings, most: int | None, compact: bool = False) -> list[Section]:
    """Each experiment's groups, the `most` worst of them unfolded, and then each one's FACT."""
    found, facts = [], []
    for setting, part in experiments(result):
        found.append(group_section(part, title(setting), most, compact))
        facts += [fact_section(each, part) for each in part.fairness]
    return found + facts + share_sections(result, compact)


def group_section(part: Findings, heading: str, most: int | None, compact: bool = False) -> Section:
    """One experiment's groups, worst first, and its verdict."""
    table = group_table(part, compact)
    rows = part.by_group.reset_index(drop=True).sort_values("gain", kind="stable")
    first = worst(rows, most or len(rows)).index
    rest = table.iloc[rows.index.drop(first)] if len(first) < len(rows) else None
    return Section(heading, [table.iloc[first]], verdict(part), rest)


def group_table(result: Findings, compact: bool = False) -> pd.DataFrame:
    """One experiment's `by_group` as text, less the columns that say nothing.

    If it is `compact`, each interval stands beside its estimate.
    """
    rows, terms = result.by_group, result.terms
    has_ideal = rows["ideal"].notna().any()

    def written(write: Any, form: str, *names: str) -> list[str]:
        return [write(*figures, form) for figures in rows[list(names)].to_numpy(float)]

    sizes = [name for name in ("n", "counted") if name in rows and rows[name].notna().any()]
    columns = {name: written(number, ",.0f", name) for name in sizes}
    columns |= {terms.models[m]: written(number, ".1%", m) for m in MODELS[: 2 + has_ideal]}
    estimates = [("gain", "gain interval", POINTS, "gain_low", "gain_high")]
    estimates += [("benefit_ratio", "ratio interval", ".2f", "low", "high")] * int(has_ideal)
    for name, heading, form, *ends in estimates:
        columns[name] = (
            written(with_span, form, name, *ends) if compact else written(number, form, name)
        )
        if not compact and rows[ends[0]].notna().any():
            columns[heading] = written(span, form, *ends)
    columns |= {"logit_ratio": written(number, ".2f", "logit_ratio")} if has_ideal else {}
    heading = "group" if terms.metric == "accuracy" else terms.metric
    table = pd.DataFrame(columns, result.named(rows.index)).rename_axis(columns=heading)
    return with_headings(table) if compact else table


def with_headings(table: pd.DataFrame) -> pd.DataFrame:
    """Write the columns' names as a reader should see them."""
    names = [HEADINGS.get(name, capital(name)) for name in table]
    return table.set_axis(pd.Index(names, name=capital(str(table.columns.name))), axis=1)


def setting_table(result: Findings) -> pd.DataFrame:
    """The overall figures as text, with a row for each value of `by`."""
    rows, names, terms = [], [], result.terms
    for setting, part in experiments(result):
        overall, ratios = part.overall, part.by_group["benefit_ratio"]
        row = {"seeds": f"{overall['seeds']:,}"}
        row |= {terms.models[model]: number(overall[model], ".1%") for model in MODELS[:2]}
        row["gain"] = with_span(overall["gain"], overall["gain_low"], overall["gain_high"], POINTS)
        if result.by_group["ideal"].notna().any():
            assumed = " (assumed ideal)" * terms.assumed
            row[f"mean ratio{assumed}"] = number(overall["mean"], ".2f")
            row["SD of ratios"] = number(overall["std"], ".2f")
            slope, low, high = overall[["trend", "trend_low", "trend_high"]]
            row["slope"] = with_span(slope, low, high, ".1f") if ratios.count() > 2 else NOTHING
        lost = losses(part).query("clear")
        lost = lost.assign(name=lost["name"].where(lost["repeats"], lost["name"] + " (these runs)"))
        row["clear losses"] = "; ".join(few(names_of(lost))) or "none"
        rows.append(row)
        names.append(title(setting))
    table = pd.DataFrame(rows, names)
    return table.rename_axis(columns="setting" if terms.metric == "accuracy" else terms.metric)


def share_sections(result: Findings, compact: bool = False) -> list[Section]:
    """In a trial, how often each model predicts each class. Of many, those that fell most."""
    if (rows := falls(result)) is None:
        return []
    first = rows.head(MOST_UNFOLDED).sort_index()
    table = first[MODELS[:2]].map(number, form=".1%")
    if first["collapsed"].any():
        table["collapsed"] = np.where(first["collapsed"], "yes", "no")
    table.index = first["label"].map(str) + (" (" + first["name"] + ")").mask(first["whole"], "")
    rest = f"These are {len(first)} of the {len(rows):,} rows. Trial.shares has them all."
    table = table.rename_axis(columns="class (group)")
    table = with_headings(table) if compact else table
    return [
        Section(
            "Predicted shares of the unlabelled rows", [table], [rest] * (len(first) < len(rows))
        )
    ]


def fact_section(found: Fairness, result: Findings) -> Section:
    """Each definition's gap, and the best accuracy that post-processing leaves with no gap."""
    models = {model: result.terms.models[model] for model in found.errors}
    gaps = {
        heading: [
            with_span(gap, low, high, ".1f")
            for gap, low, high in 100
            * found.gaps[[model, f"{model}_low", f"{model}_high"]].to_numpy()
        ]
        for model, heading in models.items()
    }
    names = [f"{name} ({short})" for short, name in found.gaps["name"].items()]
    exact = found.frontiers.query("tolerance == 0").set_index("definition")[list(models)]
    errors = pd.concat([pd.DataFrame(found.errors, ["as it is"]), exact.rename("exact {}".format)])
    accuracies = (1 - errors).rename(columns=models).map(number, form=".1%")
    way = f", with {shown(found.positive)} as positive" * found.both_ways
    return Section(
        ": ".join(filter(None, [f"Group fairness (FACT){way}", title(found.setting)])),
        [
            pd.DataFrame(gaps, names).rename_axis(columns="gap, in points"),
            accuracies.rename_axis(columns="accuracy"),
        ],
        remarks(found, result),
    )


def gate_lines(result: Findings) -> list[str]:
    """The gate's result, if there was one."""
    return [] if result.gate is None else [f"Gate {result.gate}"]


def left_out(section: Section) -> list[str]:
    """Say how many groups were not shown."""
    more = section.folded
    return [] if more is None else [f"The table leaves out {len(more):,} groups: see by_group."]


def for_terminal(result: Findings, most: int | None) -> str:
    """Lay a result out as plain text."""
    blocks = [wrapped(gate_lines(result), "")]
    for each in sections(result, most):
        blocks += [each.title, *map(tables.as_text, each.tables)]
        blocks += [wrapped([*each.sentences, *left_out(each)], "- ")]
    return "\n\n".join(filter(None, [*blocks, wrapped(result.notes, "Note: ")]))


def for_display(result: Findings) -> str:
    """Lay it out for a notebook."""
    pieces = [f"<p><strong>{escape(line)}</strong></p>" for line in gate_lines(result)]
    for each in sections(result, MOST_ROWS, compact=True):
        pieces += [f"<p><strong>{escape(each.title)}</strong></p>"] if each.title else []
        pieces += [*map(tables.as_html, each.tables), bullets([*each.sentences, *left_out(each)])]
    return for_notebook([*pieces, bullets(result.notes)])


def for_pull_request(result: Findings) -> str:
    """Lay it out in Markdown."""
    blocks = [f"**{markdown(line)}**" for line in gate_lines(result)]
    if isinstance(result.overall, pd.DataFrame):
        blocks += [tables.as_markdown(setting_table(result))]
    else:
        groups = group_section(result, "", MOST_UNFOLDED)
        blocks += map(tables.as_markdown, groups.tables)
        if groups.folded is not None:
            summary = f"<details><summary>{len(groups.folded):,} more groups</summary>"
            blocks += [summary, tables.as_markdown(groups.folded), "</details>"]
        blocks += ["\n".join(f"- {markdown(sentence)}" for sentence in groups.sentences)]
    for each in share_sections(result):
        blocks += [f"**{each.title}**", *map(tables.as_markdown, each.tables), *each.sentences]
    return "\n\n".join([*blocks, *(f"Note: {markdown(note)}" for note in result.notes)]) + "\n"


def for_paper(result: Findings) -> str:
    """Lay its table out in LaTeX, with the groups in their own order."""
    several = isinstance(result.overall, pd.DataFrame)
    return tables.as_latex(setting_table(result) if several else group_table(result))


def for_scripts(result: Findings) -> str:
    """Write it as JSON."""
    groups, overall = [], []
    for setting, part in experiments(result):
        reasons = part.undetermined.to_dict()
        for name, row in part.by_group.to_dict("index").items():
            figures = {"group": str(name), **row, "undetermined": reasons.get(name)}
            groups.append(beside(setting, figures))
        summary = part.overall.to_dict() | {"verdict": verdict(part)}
        for key in ("harmed", "clearly_harmed", "clearly_behind"):
            summary[key] = list(map(str, summary[key]))
        classes, lowest = summary["class_losses"], summary["worst_group"]
        summary["class_losses"] = [each | {"group": str(each["group"])} for each in classes]
        summary["worst_group"] = None if pd.isna(lowest) else str(lowest)
        summary["slices"] = part.evidence[0].slices
        if (shares := part.evidence[0].shares) is not None:
            summary["shares"] = shares.reset_index().astype({"group": str}).to_dict("records")
        summary["fact"], summary["fact_reversed"], *_ = *map(fact_entry, part.fairness), None, None
        overall.append(beside(setting, summary))
    whole = overall[0] if isinstance(result.overall, pd.Series) else {"experiments": overall}
    gate = None
    if result.gate is not None:
        gate = {"result": result.gate.result, "status": result.gate.status, **vars(result.gate)}
    head = {"format": JSON_FORMAT, "confidence": CONFIDENCE, "gate": gate, "groups": groups}
    return json.dumps(as_json(head | whole | {"notes": result.notes}), indent=2, allow_nan=False)


def fact_entry(found: Fairness) -> dict[str, Any]:
    """One experiment's FACT section, for JSON."""
    gaps = found.gaps.assign(omitted=[list(map(str, each)) for each in found.gaps["omitted"]])
    return {
        "pos_label": found.positive,
        "grouped_by": found.grouped_by,
        "from_scores": found.from_scores,
        "error": found.errors,
        "gaps": gaps.reset_index().to_dict("records"),
        "frontiers": found.frontiers.to_dict("records"),
    }


def beside(setting: dict[str, Any], figures: dict[str, Any]) -> dict[str, Any]:
    """Put an experiment's setting before its figures. A name that is taken gets ``by_``."""
    return {f"by_{key}" if key in figures else key: setting[key] for key in setting} | figures


def as_json(value: Any) -> Any:
    """Convert to JSON's own types, with null for what is undefined or unbounded."""
    if isinstance(value, dict):
        return {str(key): as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
