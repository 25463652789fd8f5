"""How often the 95% interval of a gain covers the truth: for each metric, and in a trial.

python -m benchmarks.coverage metrics   # one minute
python -m benchmarks.coverage trial     # five minutes
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.parallel import Parallel, delayed

import fairssl

# scikit-learn's own figures, signed so that more is better.
TRUE: dict[str, Any] = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "recall": metrics.recall_score,
    "false_positive_rate": lambda y, p, **more: metrics.recall_score(y, p, pos_label=0, **more) - 1,
    "precision": metrics.precision_score,
    "selection_rate": lambda y, p, sample_weight: np.average(p, weights=sample_weight),
}
# The share of positives, the examples and the weights.
SAMPLES = [
    (0.3, 50, None),
    (0.3, 1000, None),
    (0.05, 300, None),
    (0.3, 200, "weight"),
    (0.3, 2000, "weight"),
]
# The estimator, the labelled rows and the features.
TRIALS = {
    "logistic regression, 60 labels": (LogisticRegression(), 60, 10),
    "logistic regression, 300 labels": (LogisticRegression(), 300, 20),
    "naive Bayes, 100 labels": (GaussianNB(), 100, 10),
    "naive Bayes, 500 labels": (GaussianNB(), 500, 10),
    "a tree, 200 labels": (DecisionTreeClassifier(min_samples_leaf=5), 200, 4),
}


def population(positives: float, size: int = 400_000) -> pd.DataFrame:
    """Two models that mostly agree. The new one is worse for the people with large weights."""
    random = np.random.default_rng(0)
    label, heavy = random.random(size) < positives, random.normal(size=size)
    score = 2.0 * label + random.normal(size=size)
    changed = score + 0.5 * random.normal(size=size) + 0.3 * heavy * np.where(label, -1, 1)
    answers = {"label": label, "baseline": score > 1.2, "semi": changed > 1.3}
    return pd.DataFrame(answers).astype(int).assign(weight=np.exp(heavy), group="a")


def metric_coverage(
    people: pd.DataFrame, metric: str, n: int, weight: str | None, repeats: int = 4000
) -> float:
    """The share of samples whose interval holds the population's gain."""
    weights = None if weight is None else people[weight]
    old, new = (
        TRUE[metric](people["label"], people[model], sample_weight=weights)
        for model in ("baseline", "semi")
    )
    # Each sample is a group of its own, which is much faster than an experiment each.
    sample = people.sample(n * repeats, replace=True, random_state=1)
    sample["group"] = np.arange(n * repeats) // n
    rows = fairssl.benefit_ratio(sample, metric=metric, weight=weight, cluster=False).by_group
    rows = rows.dropna(subset="gain")
    return ((rows["gain_low"] <= new - old) & (new - old <= rows["gain_high"])).mean()


def draw(random: np.random.Generator, size: int, features: int) -> tuple[np.ndarray, ...]:
    """Inputs, labels and groups. The smaller group is harder, and needs another feature."""
    group, label = random.random(size) < 0.35, random.integers(2, size=size)
    inputs = random.normal(size=(size, features))
    inputs[:, :2] += (label[:, None] - 0.5) * np.where(group[:, None], [1, 1.5], [3, 0])
    inputs[:, 2] += 2 * group
    return inputs, label, group.astype(int)


def one_trial(estimator: Any, labels: int, features: int, repeat: int) -> pd.DataFrame:
    """A trial's intervals, the same without the allowance for folds, and its model's true gain."""
    X, y, groups = draw(np.random.default_rng(1000 + repeat), labels + 800, features)
    y[labels:] = -1
    result = fairssl.trial(X, y, groups, estimator, progress=False)
    X, y, groups = draw(np.random.default_rng(0), 40_000, features)
    gains = 1.0 * (result.model.predict(X) == y) - (result.baseline.predict(X) == y)
    plain = fairssl.benefit_ratio(result.table.drop(columns="trial_fold")).by_group
    true = pd.Series(gains).groupby(groups).mean()
    return result.by_group.assign(true=true).join(plain.add_prefix("plain_"))


def main() -> None:
    """Print a table of the book's page on statistics."""
    if sys.argv[1:] == ["metrics"]:
        for metric in TRUE:
            shares = [metric_coverage(population(p), metric, n, w) for p, n, w in SAMPLES]
            print(metric, *(f"{each:.1%}" for each in shares), sep=" | ", flush=True)
        return
    for name, design in TRIALS.items():
        rows = pd.concat(Parallel(2)(delayed(one_trial)(*design, each) for each in range(200)))
        mean = rows["true"].groupby(level=0).transform("mean")
        shares = [
            truth.between(rows[f"{kind}gain_low"], rows[f"{kind}gain_high"]).mean()
            for kind in ("", "plain_")
            for truth in (rows["true"], mean)
        ]
        print(name, *(f"{each:.0%}" for each in shares), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
