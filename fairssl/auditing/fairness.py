"""An audit's FACT section: gaps and frontiers before and after SSL, as figures and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fairssl.auditing.cleaning import AuditColumns
from fairssl.benefit.arguments import IfPresent, as_list
from fairssl.benefit.metrics import metric_named
from fairssl.codes import renumber, rows_of_each
from fairssl.errors import InputError, check_names, shown
from fairssl.fact import frontier, gaps
from fairssl.fact.arguments import MOST_GROUPS
from fairssl.fact.tensor import Tensor, of_rows
from fairssl.reporting import (
    CONFIDENCE,
    Terms,
    bullets,
    capital,
    for_notebook,
    listed,
    title,
    wrapped,
)
from fairssl.tables.arguments import evident_positive
from fairssl.tables.cleaning import clean_floats, clean_weights
from fairssl.tables.columns import cell, encode, encode_together, join_names

COMPARED = ["baseline", "semi"]
FRONTIERS = ["DP", "EOp", "EOd"]
POINTS = 21
MOST_RUNS, MOST_GROUP_RUNS = 100, 2_000  # seeds times experiments; and that times groups
SLIP = 0.01  # by which labels may beat every threshold on their scores, before we doubt those
ONE_CLASS = (
    "FACT needs the score of one fixed class, not the confidence in whichever class was "
    "predicted. Give that, or leave the scores out."
)


@dataclass(frozen=True)
class Fairness:
    """What FACT found in one experiment. With several seeds, each figure is their mean."""

    setting: dict[str, Any]
    positive: Any
    both_ways: bool  # if the classes do not say which is positive, each has its turn
    grouped_by: list[str]
    from_scores: bool
    seeds: int
    errors: dict[str, float]  # of each model as it is
    gaps: pd.DataFrame
    frontiers: pd.DataFrame
    losers: Sequence = ()  # the groups that clearly lost
    terms: Terms = Terms()


def assess(table: pd.DataFrame, roles: AuditColumns, notes: list[str]) -> list[Fairness]:
    """Apply FACT to each experiment of a cleaned table that has two classes."""
    if roles.weight is not None:
        weights = clean_weights(table, roles.weight)
        table = table.assign(**{roles.weight: weights})[weights > 0]
    experiment, settings = encode_together(table, roles.experiments, "experiments")
    parts = rows_of_each(experiment)
    classes = [table[roles.label].iloc[r].nunique() if roles.label in table else 0 for r in parts]
    binary = {
        key: table.iloc[r] for key, r, n in zip(settings, parts, classes, strict=True) if n == 2
    }
    if not binary:
        unused = roles.pos_label is not None and not metric_named(roles.metric).of_one_class
        if unused or not all(isinstance(each, IfPresent) for each in roles.for_fact):
            has = f"{classes[0]:,}" if classes[0] else "no column of labels"
            raise InputError(f"FACT's options need two classes, and the table has {has}.")
        return []

    groups = len(encode_together(table, choose_groups(table, roles), "groups")[1])
    runs = sum(1 if roles.seed is None else part[roles.seed].nunique() for part in binary.values())
    if groups > MOST_GROUPS or runs > MOST_RUNS or runs * groups > MOST_GROUP_RUNS:
        notes.append(
            f"FACT was left out: an audit applies it to at most {MOST_GROUPS:,} groups, "
            f"{MOST_RUNS} runs, and {MOST_GROUP_RUNS:,} groups times runs. This table has "
            f"{groups:,} groups in {runs:,} run(s)."
        )
        return []
    found = []
    for key, part in binary.items():
        setting = dict(zip(roles.experiments, key, strict=True))
        positives = find_positives(
            encode(part, roles.label, sort=True)[1].tolist(), roles.pos_label
        )
        found += [
            assess_one(part, setting, roles, each, len(positives) > 1, notes) for each in positives
        ]
    return list(filter(None, found))


def assess_one(
    table: pd.DataFrame,
    setting: dict[str, Any],
    roles: AuditColumns,
    positive: Any,
    both_ways: bool,
    notes: list[str],
) -> Fairness | None:
    """Apply FACT to one experiment with two classes."""
    classes = encode(table, roles.label, sort=True)[1].tolist()
    actual = (table[roles.label] == positive).to_numpy()
    grouped_by = choose_groups(table, roles)
    group, parts = encode_together(table, grouped_by, "groups")
    if len(parts) < 2 or np.count_nonzero(np.bincount(2 * group + actual)) == len(parts):
        notes.append(
            f"FACT was left out{' for ' * bool(setting)}{title(setting)}: it needs two or more "
            "groups, and both classes within a group. If another column holds such groups, name "
            "it with identity= (--identity)."
        )
        return None

    scores, names = read_scores(table, roles, notes), join_names(parts)
    each_seed = rows_of_each(encode_together(table, as_list(roles.seed), "seeds")[0])
    clusters = encode(table, roles.cluster)[0] if roles.cluster else None
    tensors: dict[str, list[Tensor]] = {}
    for model in COMPARED:
        selected = read_selected(table, getattr(roles, model), classes, positive, notes)
        for rows in each_seed:
            codes, used = renumber(group[rows])
            own = scores[model][rows] if scores else None
            if own is not None and is_confidence(own, selected[rows], codes):
                column = getattr(roles, f"{model}_score")
                raise InputError(f"No score in column {column!r} is below a half. {ONE_CLASS}")
            within = None if clusters is None else clusters[rows]
            weights = None if roles.weight is None else table[roles.weight].to_numpy()[rows]
            answers = actual[rows], selected[rows], own
            tensor = of_rows(names[used], codes, *answers, weights, False, within)
            tensors.setdefault(model, []).append(tensor)
    measured = mean_gaps(tensors)
    return Fairness(
        setting=setting,
        positive=positive,
        both_ways=both_ways,
        grouped_by=grouped_by,
        from_scores=bool(scores),
        seeds=len(each_seed),
        errors={m: float(np.mean([each.error for each in tensors[m]])) for m in COMPARED},
        gaps=measured,
        frontiers=mean_frontiers(tensors, measured),
    )


def find_positives(classes: list, pos_label: Any) -> list:
    """The positive class, or both in turn."""
    if pos_label is None:
        return classes[::-1] if (positive := evident_positive(classes)) is None else [positive]
    check_names("positive label", [pos_label], classes)
    return [pos_label]


def choose_groups(table: pd.DataFrame, roles: AuditColumns) -> list[str]:
    """FACT compares the classes inside a group, so its groups must not be split by label."""
    unasked = isinstance(roles.identity, IfPresent)
    if roles.identity in table and not (unasked and roles.groups != ["group"]):
        return [str(roles.identity)]
    return [name for name in roles.groups if name != roles.label]


def read_selected(
    table: pd.DataFrame, column: str, classes: list, positive: Any, notes: list[str]
) -> np.ndarray:
    """Whom a model selects. To call an abstention wrong would let the solver read the label."""
    if not table[column].isin(classes).all():
        notes.append("In FACT, a prediction that is never a true label counts as not selected.")
    return (table[column] == positive).to_numpy()


def read_scores(
    table: pd.DataFrame, roles: AuditColumns, notes: list[str]
) -> dict[str, np.ndarray]:
    """Read both models' scores, or neither's: scores give a better frontier than labels do."""
    columns = {model: getattr(roles, f"{model}_score") for model in COMPARED}
    present = [name for name in columns.values() if name in table and not is_unused(table, name)]
    if len(present) == 1:
        notes.append(
            f"Column {present[0]!r} was not used, since the other model has no scores. Name "
            "both, with baseline_score= and semi_score= (--baseline-score and --semi-score)."
        )
    scores = {model: clean_floats(table[columns[model]]) for model in COMPARED if len(present) == 2}
    for model, numbers in scores.items():
        if not (finite := np.isfinite(numbers)).all():
            raise InputError(
                f"{cell(table, columns[model], ~finite)}, where a score belongs. Fill it in, or "
                "leave FACT out with fact=False (--no-fact)."
            )
    return scores


def is_confidence(scores: np.ndarray, selected: np.ndarray, group: np.ndarray) -> bool:
    """Whether scores lie from a half up, and in no direction put the selected on one side."""
    low, high = scores.min(), scores.max()
    if not (low >= 0.5 and high <= 1 or low >= 50 and high <= 100):
        return False
    ends = pd.Series(scores).groupby([group, selected]).agg(["min", "max"])
    sides = ends.groupby(level=0)
    return bool(((sides.size() == 2) & (sides["min"].max() < sides["max"].min())).any())


def is_unused(table: pd.DataFrame, column: str | None) -> bool:
    """Whether a column that nobody asked for is empty, as for an experiment with no scores."""
    cells = table[column].dropna()
    return isinstance(column, IfPresent) and (cells.empty or bool((cells == "").all()))


def mean_gaps(tensors: dict[str, list[Tensor]]) -> pd.DataFrame:
    """Each model's gaps and intervals, side by side."""
    columns: dict[str, Any] = {}
    omitted = []
    for model, each_seed in tensors.items():
        tables = [gaps(tensor) for tensor in each_seed]
        by_definition = pd.concat(tables)[["gap", "low", "high"]].groupby(level=0, sort=False)
        figures = by_definition.mean()
        gap, between = figures["gap"], 0.0
        if len(tables) > 1:  # the noise of the test and that between runs add as squares
            error = by_definition["gap"].sem().fillna(0)
            between = stdtrit(len(tables) - 1, (1 + CONFIDENCE) / 2) * error
        columns |= {"name": tables[0]["name"], model: gap}
        for end, sign in (("low", -1), ("high", 1)):
            reach = np.hypot(figures[end] - gap, between)
            columns[f"{model}_{end}"] = (gap + sign * reach).clip(0, 1)
        omitted += [each["omitted"] for each in tables]
    columns["omitted"] = [list(dict.fromkeys(sum(own, []))) for own in zip(*omitted, strict=True)]
    return pd.DataFrame(columns)


def mean_frontiers(tensors: dict[str, list[Tensor]], measured: pd.DataFrame) -> pd.DataFrame:
    """Each model's least error, at tolerances from zero to beyond both models' own gaps."""
    tables = []
    for name in FRONTIERS:
        widest = np.nan_to_num(measured.loc[name, COMPARED].to_numpy(float)).max()
        tolerances = np.linspace(0, min(np.ceil(20 * widest + 0.5) / 20, 1), POINTS).round(6)
        columns = {}
        for model, each_seed in tensors.items():
            # The last tolerance holds nothing back, and so tests the scores.
            errors = [frontier(t, name, tolerances=[*tolerances, 1])["error"] for t in each_seed]
            *columns[model], best = np.mean(errors, axis=0)
            if best > np.mean([tensor.error for tensor in each_seed]) + SLIP:
                raise InputError(
                    f"No threshold on the {model} model's scores is as accurate as its labels. "
                    f"{ONE_CLASS}"
                )
        tables.append(pd.DataFrame({"definition": name, "tolerance": tolerances, **columns}))
    return pd.concat(tables, ignore_index=True)


def heading_of(found: Fairness) -> str:
    """Head the section."""
    way = f", with {shown(found.positive)} as positive" * found.both_ways
    return ": ".join(filter(None, [f"Group fairness (FACT){way}", title(found.setting)]))


def gap_table(found: Fairness) -> pd.DataFrame:
    """Each definition's gap in percentage points, with its interval."""
    table = {}
    for model in COMPARED:
        figures = 100 * found.gaps[[model, f"{model}_low", f"{model}_high"]].to_numpy()
        table[found.terms.models[model]] = [
            "-" if np.isnan(gap) else f"{gap:.1f} ({low:.1f} to {high:.1f})"
            for gap, low, high in figures
        ]
    names = [f"{name} ({short})" for short, name in found.gaps["name"].items()]
    return pd.DataFrame(table, index=names).rename_axis(columns="gap, in points")


def accuracy_table(found: Fairness) -> pd.DataFrame:
    """Each model's accuracy, and the best that post-processing leaves with no gap at all."""
    exact = found.frontiers.query("tolerance == 0").set_index("definition")[COMPARED]
    errors = pd.concat([pd.DataFrame(found.errors, ["as it is"]), exact.rename("exact {}".format)])
    errors = errors.rename(columns=found.terms.models)
    return (1 - errors).map("{:.1%}".format).rename_axis(columns="accuracy")


def remarks(found: Fairness) -> list[str]:
    """What the figures rest on."""
    used = "scores" if found.from_scores else "predicted labels"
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
    if found.losers:
        sentences.insert(
            0,
            f"{capital(found.terms.change)} clearly cost {listed(found.losers)} "
            f"{found.terms.metric}, overall or within a class. A gap can close that way, "
            "so a smaller one need not be good news.",
        )
    if found.seeds > 1:
        sentences.append(
            f"Each figure is the mean of {found.seeds} seeds. The intervals allow for the noise of "
            "the test examples, and for the differences between runs."
        )
    if omitted := list(dict.fromkeys(sum(found.gaps["omitted"], []))):
        sentences.append(
            f"Some rates of {listed(omitted)} have a zero denominator, and were left out "
            "of the gaps that need them."
        )
    return sentences


def as_text(found: Fairness) -> str:
    """Lay the section out for a terminal."""
    tables = [table(found).to_string() for table in (gap_table, accuracy_table)]
    return "\n\n".join([heading_of(found), *tables, wrapped(remarks(found), "- ")])


def as_html(found: Fairness) -> str:
    """Lay it out for a notebook."""
    tables = [table(found).to_html(border=0) for table in (gap_table, accuracy_table)]
    heading = f"<p><strong>{escape(heading_of(found))}</strong></p>"
    return for_notebook([heading, *tables, bullets(remarks(found))])
