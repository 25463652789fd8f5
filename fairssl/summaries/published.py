"""Reducing each of the paper's training logs to the accuracies that it was scored by."""

import pandas as pd

from fairssl.datasets.cifar import COARSE_OF
from fairssl.datasets.published_logs import Log

LAST = 10  # evaluations that make the score at the end of a run
AROUND_PEAK = (2, 1)  # evaluations before and after the best one that join it in the peak score


def summarise_logs(logs: list[Log]) -> dict[str, pd.DataFrame]:
    """Score each run and fine class as the authors' script does, at the end, and at the peak."""
    groups, tables = sorted(COARSE_OF), []
    for log in logs:
        best = int(log.percent.sum(axis=1).argmax())
        at_end = log.percent[-LAST:]
        # The script takes UDA's semi-supervised and ideal runs where they do best on the test set.
        by_peak = log.method == "uda" and log.model != "baseline"
        around = log.percent[max(best - AROUND_PEAK[0], 0) : best + AROUND_PEAK[1] + 1]
        columns = {
            "method": log.method,
            "n_labeled": log.n_labeled,
            "model": log.model,
            "run": log.name,
            "group": groups,
            "label": [COARSE_OF[group] for group in groups],
            "as_published": (around if by_peak else at_end).mean(axis=0) / 100,
            "at_end": at_end.mean(axis=0) / 100,
            "at_peak": around.mean(axis=0) / 100,
        }
        tables.append(pd.DataFrame(columns))
    return {"accuracies": pd.concat(tables, ignore_index=True)}
