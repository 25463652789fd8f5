"""How often a trial is right to say that a class collapsed, and how many collapses it sees.

python -m benchmarks.collapses              # on the test parts
python -m benchmarks.collapses validation   # with other seeds, to try another rule on

Each trial has a few labels, drawn at random, and 3,000 unlabelled rows. The truth is each class's
recall on held-out rows. It needs the built-in data sets, and the extra `text`.
"""

import sys
import warnings
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.parallel import Parallel, delayed

import fairssl
from fairssl.benefit import EVERYBODY
from fairssl.experiments.classifiers import logistic_regression

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ENCODERS = {"bios": MINILM, "civilcomments": MINILM, "ag_news": MINILM}
NAMES = ["synthetic", "digits", "adult", "compas", "cifar100-features", *ENCODERS]
ESTIMATORS = [
    logistic_regression(3, max_iter=500),
    logistic_regression(30, max_iter=500),
    GaussianNB(),
    RandomForestClassifier(30),
]
BUDGETS, UNLABELLED = [50, 100, 300], 3000
SEEDS = {"validation": range(100, 103), "test": range(5)}
FEWEST = 10  # held-out examples, to judge a recall by


def one_trial(data: Any, part: str, estimator: Any, budget: int, seed: int) -> pd.DataFrame:
    """A trial's `shares`, beside the recall of its two models."""
    rows = np.random.default_rng(seed).permutation(data.train)[: budget + UNLABELLED]
    held, groups = getattr(data, part), data.known_groups()
    if data.identities is None and len(data.group_names) >= len(data.class_names) > 2:
        groups = 0 * groups  # those groups are classes, which unlabelled rows would not have
    y = np.where(np.arange(len(rows)) < budget, data.labels[rows], -1)
    test = data.inputs[held].reshape(len(held), -1), data.labels[held], groups[held]
    X = data.inputs[rows].reshape(len(rows), -1)
    with warnings.catch_warnings(action="ignore"):
        result = fairssl.trial(X, y, groups[rows], estimator, seeds=[seed], test=test)
    table = result.table
    right = table[["baseline", "semi"]].eq(table["label"], axis=0).join(table[["group", "label"]])
    both = pd.concat([right.assign(group=EVERYBODY), right]).groupby(["group", "label"], sort=False)
    recall = both.mean().add_prefix("recall_").assign(tested=both.size())
    return result.shares.join(recall).reset_index().assign(estimator=str(estimator), labels=budget)


def summary(rows: pd.DataFrame) -> dict[str, Any]:
    """Count the alarms and the real collapses, in all rows together and in each group."""
    trials = rows.groupby("trial")["collapsed"].any()
    rows = rows[rows["tested"] >= FEWEST]
    before, after, alarm = rows["recall_baseline"], rows["recall_semi"], rows["collapsed"]
    real = (after <= before / 2) & (before >= 0.2)
    return {
        "trials with an alarm": f"{trials.sum()} of {len(trials)}",
        "alarms": alarm.sum(),
        "recall fell": f"{(after < before)[alarm].mean():.0%}",
        "by a third or more": f"{((after <= before * 2 / 3) & (before > 0))[alarm].mean():.0%}",
        "halved recalls": real.sum(),
        "found": f"{alarm[real].mean():.0%}",
    }


def main() -> None:
    """Print the table of the book's page on statistics."""
    part, tables = (sys.argv[1:] or ["test"])[0], {}
    for name in NAMES:
        data = (
            fairssl.embed(name, ENCODERS[name]) if name in ENCODERS else fairssl.load_dataset(name)
        )
        grid = product(ESTIMATORS, BUDGETS, SEEDS[part])
        found = Parallel(2)(delayed(one_trial)(data, part, *each) for each in grid)
        tables[name] = pd.concat(each.assign(trial=f"{name} {n}") for n, each in enumerate(found))
    tables["all"] = whole = pd.concat(tables.values())
    tables |= {str(key): rows for by in ("estimator", "labels") for key, rows in whole.groupby(by)}
    print(pd.DataFrame({name: summary(rows) for name, rows in tables.items()}).T.to_string())


if __name__ == "__main__":
    main()
