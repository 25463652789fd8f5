"""From a table's clean arrays to its result: the science's figures, under their groups' names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairssl.auditing.results import BenefitRatio
from fairssl.auditing.search import search
from fairssl.benefit import EVERYBODY, MODELS
from fairssl.benefit.estimates import GAIN, ROUNDING, Answers, Estimates, from_accuracies
from fairssl.benefit.harm import Family, by_class
from fairssl.benefit.intervals import gain_interval, together
from fairssl.benefit.ratio import disparity, group_figures, ratios_of
from fairssl.codes import count_distinct
from fairssl.errors import InputError
from fairssl.inputs.columns import ID_ADVICE, MOST_LONE, titles_of
from fairssl.inputs.roles import Columns, metric_named
from fairssl.inputs.tables import Experiment, Reading
from fairssl.reports.findings import Evidence, Tested
from fairssl.reports.terms import Terms
from fairssl.reports.verdict import (
    LITTLE_ROOM,
    NO_IDEAL,
    NO_NOISE,
    NO_ROOM,
    ONE_SEED,
    notes_on,
    undefined,
)

MIRRORED = {"trend": "trend", "trend_low": "trend_high", "trend_high": "trend_low"}


def measure(
    reading: Reading,
    features: pd.DataFrame | None = None,
    notes: Sequence[str] = (),
    titles: dict | None = None,
) -> BenefitRatio:
    """Work out each experiment's figures and, given each row's `features`, search it."""
    columns, notes = reading.columns, [*notes, *reading.notes]
    metric = metric_named(columns.metric)
    titles = titles or titles_of(columns.groups, reading.parts)
    groups, overall, evidence = zip(
        *(measure_one(each, reading, titles, features, notes) for each in reading.experiments),
        strict=True,
    )
    keys = [(*each.setting, name) for each in reading.experiments for name in each.groups]
    figures = {name: np.concatenate([each[name] for each in groups]) for name in groups[0]}
    index, reasons = make_index(keys, [*columns.experiments, "group"]), figures.pop("reason")
    if not np.isnan(figures["n"]).any():
        figures["n"] = figures["n"].astype(int)
    by_group = pd.DataFrame(figures, index)
    is_ssl, assumed = columns.old is None and columns.new is None, columns.proxy is not None
    terms = Terms(metric.name, metric.lower_is_better, is_ssl, assumed, columns.weight is not None)
    if terms != Terms():
        by_group.attrs["fairssl"] = terms._asdict()
    whole = pd.Series(overall[0])
    if columns.experiments:
        settings = [each.setting for each in reading.experiments]
        whole = pd.DataFrame(overall, make_index(settings, columns.experiments))
    return BenefitRatio(
        by_group=by_group,
        overall=whole,
        undetermined=pd.Series(reasons[reasons != ""], index[reasons != ""], str, "reason"),
        notes=tuple(dict.fromkeys([*notes, *notes_on(terms, columns.weight)])),
        evidence=evidence,
        titles=titles,
        fairness=(),
        gate=None,
    )


def measure_one(
    experiment: Experiment,
    reading: Reading,
    titles: dict,
    features: pd.DataFrame | None,
    notes: list[str],
) -> tuple[dict[str, np.ndarray], dict[str, Any], Evidence]:
    """One experiment's rows of `by_group`, its `overall`, and what they rest on."""
    columns, data = reading.columns, experiment.data
    answers = data.tallied() if isinstance(data, Answers) else None
    estimates, measured = estimates_of(replace(experiment, data=answers or data), columns, notes)
    names, rows = experiment.groups[measured], group_rows(estimates, measured, columns)
    everyone, counted = together(estimates), rows["n"]
    # Only plain accuracy is the mean of the groups' own, by their sizes.
    if answers is not None and not answers.is_plain:
        everyone, (rows["n"], counted) = answers.pooled() or everyone, answers.sizes().round()
        rows |= {} if answers.metric.counted.all() else {"counted": counted.astype(int)}

    def written(keys: list) -> list[str]:
        return [titles.get(key, str(key)) for key in keys]

    groups, keys = Family(estimates, tests=len(names)), names.tolist()
    tested = [Tested("group", groups, keys, written(keys), counted[measured])]
    if len(names) > 1:
        size = np.sum(counted, keepdims=True)
        tested += [Tested("everybody", Family(everyone, 1), [EVERYBODY], [EVERYBODY], size)]
    classes: list[dict[str, Any]] = []
    for family, group, label in by_class(answers) if answers else []:
        keys = np.append(experiment.groups.astype(object), EVERYBODY)[group].tolist()
        labels = reading.classes[label].tolist()
        words = list(map("{}, with the label {}".format, written(keys), labels))
        tested += [Tested("class", family, keys, words, family.estimates.n)]
        # A class over all groups is news only if it is clear in none of them.
        known = [each["label"] for each in classes]
        classes += [each for each in clear_in(family, keys, labels) if each["label"] not in known]
    slices = None
    if features is not None:
        found = search(experiment.answers, features.iloc[experiment.rows])
        tested += [
            Tested("slice", s.family, [s.rule], [s.rule], s.sizes[1:], [s.words]) for s in found
        ]
        slices = [each.figures() for each in found]

    overall = overall_of(groups, names, everyone, columns)
    overall["class_losses"] = sorted(classes, key=lambda each: each["gain_high"])
    return rows, overall, Evidence(measured, tested, slices)


def group_rows(
    estimates: Estimates, measured: np.ndarray, columns: Columns
) -> dict[str, np.ndarray]:
    """The columns of `by_group`, also for groups that were not `measured`, and each ``reason``."""
    metric, figures = metric_named(columns.metric), group_figures(estimates)
    causes = {
        NO_IDEAL: np.full(len(estimates.n), not columns.has_ideal),
        NO_ROOM: np.isnan(figures["benefit_ratio"]),
        ONE_SEED: estimates.in_one_seed,
        NO_NOISE: estimates.unknown_noise,
        LITTLE_ROOM: np.isinf(figures["low"]),
    }
    shares = metric.reported(estimates.accuracy) * [1, 1, 1 if columns.has_ideal else np.nan]
    found = {"n": np.where(np.isinf(estimates.n), np.nan, estimates.n.round())}
    found |= dict(zip(MODELS, shares.T, strict=True)) | figures
    rows = {name: np.full(len(measured), np.nan) for name in found}
    rows["reason"] = np.full(len(measured), undefined(metric), dtype=object)
    for name, values in (found | {"reason": np.select([*causes.values()], [*causes], "")}).items():
        rows[name][measured] = values
    return rows


def overall_of(groups: Family, names: pd.Index, everyone: Estimates, columns: Columns) -> dict:
    """The entries of `overall` that are about whole groups."""
    metric, accuracy = metric_named(columns.metric), groups.estimates.accuracy
    spread, seeds = disparity(groups.estimates), groups.estimates.scatter.shape[1]
    if metric.lower_is_better:  # the slope is against the baseline as it is reported
        spread |= {name: -spread[other] for name, other in MIRRORED.items()}
    ranked = ratios_of(accuracy) if columns.has_ideal else accuracy @ GAIN
    (baseline, semi, _), ((low,), (high,)) = (
        metric.reported(everyone.accuracy[0]),
        gain_interval(everyone),
    )
    return {
        "seeds": seeds,
        "describes": "method" if seeds > 1 else "fixed models",
        "baseline": baseline,
        "semi": semi,
        "gain": round((everyone.accuracy @ GAIN).item(), 12),  # so that a tie prints alike anywhere
        "gain_low": low,
        "gain_high": high,
        "worst_group": None if np.isnan(ranked).all() else names.tolist()[np.nanargmin(ranked)],
        "harmed": names[accuracy @ GAIN < -ROUNDING].tolist(),
        "clearly_harmed": names[groups.lost_by_method].tolist(),
        **spread,
        "clearly_behind": names[spread["clearly_behind"]].tolist(),
        "metric": metric.name,
        "ideal_is_assumed": columns.proxy is not None,
    }


def estimates_of(
    experiment: Experiment, columns: Columns, notes: list[str]
) -> tuple[Estimates, np.ndarray]:
    """Estimate an experiment's groups, and mark those in which that was possible."""
    data, measured = experiment.data, np.ones(len(experiment.groups), dtype=bool)
    if not isinstance(data, Answers):
        estimates = from_accuracies(*data)
    else:
        found, used = data.estimate()
        if found is None:
            cause = undefined(data.metric)
            raise InputError(f"The {data.metric.name} is undefined in every group: {cause}.")
        estimates, measured = found, np.isin(np.arange(len(measured)), used)
        if len(estimates.n) > MOST_LONE and estimates.n.max() == 1:
            names = " and ".join(map(repr, columns.groups))
            raise InputError(f"Splitting by {names} leaves each example alone. {ID_ADVICE}")
        if not data.is_plain:
            rows = measured[data.group]
            if estimates.seeds.sum() < count_distinct(data.group[rows], data.seed[rows]):
                notes.append(f"A group's seed was left out where {undefined(data.metric)}.")
    if experiment.proxy is None:
        return estimates, measured
    accuracy = np.column_stack([estimates.accuracy[:, :2], experiment.proxy[measured]])
    return replace(estimates, accuracy=accuracy), measured


def clear_in(classes: Family, groups: list, labels: list) -> Iterator[dict[str, Any]]:
    """The entries of ``class_losses`` that a family gives."""
    estimates = classes.estimates
    low, high = gain_interval(estimates)
    for at in np.flatnonzero(classes.lost_by_method):
        figures = [*estimates.accuracy[at, :2], low[at], high[at]]
        entry = {"group": groups[at], "label": labels[at], "n": round(estimates.n[at])}
        yield entry | dict(
            zip([*MODELS[:2], "gain_low", "gain_high"], map(float, figures), strict=True)
        )


def make_index(keys: list[tuple], names: list[str]) -> pd.Index:
    """An index with a level for each name."""
    if len(names) == 1:
        return pd.Index([key for (key,) in keys], name=names[0], tupleize_cols=False)
    return pd.MultiIndex.from_tuples(keys, names=names)
