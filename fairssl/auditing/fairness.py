"""FACT in an audit: each model's gaps and frontiers, as means over seeds."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fairssl.benefit import CONFIDENCE
from fairssl.codes import renumber, rows_of_each
from fairssl.errors import InputError
from fairssl.fact import frontier, gaps
from fairssl.fact.tensor import Tensor, of_rows
from fairssl.inputs.columns import join_names, titles_of
from fairssl.inputs.fact import COMPARED, ONE_CLASS, Task
from fairssl.reports.findings import Fairness

FRONTIERS = ["DP", "EOp", "EOd"]
TOLERANCES = 21
SLIP = 0.01  # by which labels may beat every threshold on their scores, before we doubt those


def assess(task: Task) -> Fairness:
    """Apply FACT to one experiment with two classes."""
    names, each_seed = join_names(task.parts), rows_of_each(task.seed)

    def tensor_of(model: str, rows: np.ndarray | slice) -> Tensor:
        codes, used = renumber(task.group[rows])
        optional = task.scores.get(model), task.weights, task.clusters
        scores, weights, clusters = (None if each is None else each[rows] for each in optional)
        answers = task.actual[rows], task.selected[model][rows], scores
        return of_rows(names[used], codes, *answers, weights, False, clusters)

    tensors = {model: [tensor_of(model, rows) for rows in each_seed] for model in COMPARED}
    measured = mean_gaps(tensors)
    return Fairness(
        setting=task.setting,
        positive=task.positive,
        both_ways=task.both_ways,
        grouped_by=task.grouped_by,
        titles=titles_of(task.grouped_by, task.parts),
        from_scores=bool(task.scores),
        seeds=len(each_seed),
        errors={m: float(np.mean([each.error for each in tensors[m]])) for m in COMPARED},
        gaps=measured,
        frontiers=mean_frontiers(tensors, measured),
    )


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
        tolerances = np.linspace(0, min(np.ceil(20 * widest + 0.5) / 20, 1), TOLERANCES).round(6)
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
