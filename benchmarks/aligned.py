"""The methods without a network: beside scikit-learn's, at ten times the rows, and in a trial.

python -m benchmarks.aligned peers     # a quarter of an hour
python -m benchmarks.aligned growth    # three minutes
python -m benchmarks.aligned default   # ten minutes; needs the data sets, and the extra `text`

All run on one thread. Two make scikit-learn's self-training slower here.
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from threadpoolctl import threadpool_limits

import fairssl
import fairssl.experiments.running  # so that no timing includes the imports
from benchmarks.timing import seconds
from fairssl.aligned.spreading import graph_of, spread
from fairssl.datasets.splits import draw_split
from fairssl.experiments.classifiers import logistic_regression

TUNING, TESTING = range(100, 103), range(20)  # seeds
SELF_TRAINERS = [
    SelfTrainingClassifier(logistic_regression(each, max_iter=300), threshold=threshold)
    for each, threshold in product([10, 30, 100, 300], [0.5, 0.75, 0.9])
]
SPREADERS = [
    LabelSpreading("knn", n_neighbors=count, alpha=alpha)
    for count, alpha in product([7, 15, 30, 60], [0.05, 0.2, 0.8, 0.95])
] + [
    LabelSpreading(gamma=gamma, alpha=alpha)
    for gamma, alpha in product([7, 12, 20], [0.5, 0.8, 0.95])
]


def scored(
    model: Any, data: Any, budget: int, shares: Any, seeds: range, part: str
) -> tuple[float, float]:
    """The mean accuracy on a part, and the seconds that all the fits and predictions took."""
    held, right, started = getattr(data, part), [], time.perf_counter()
    grouped = isinstance(model, fairssl.AlignedSelfTraining)
    for seed in seeds:
        labelled = np.isin(data.train, draw_split(data, budget, seed, shares=shares).labeled)
        rows = data.inputs[data.train], np.where(labelled, data.labels[data.train], -1)
        fitted = clone(model).fit(*rows, *[data.groups[data.train]] * grouped)
        right.append(fitted.score(data.inputs[held], data.labels[held]))
    return float(np.mean(right)), time.perf_counter() - started


def report(name: Any, accuracy: float, taken: float) -> None:
    """Print a row of the book's table."""
    print(f"| {' '.join(str(name).split())} | {accuracy:.1%} | {taken:.1f} s |", flush=True)


def peers() -> None:
    """Tune scikit-learn's methods on validation data, and test them and ours on the same rows."""
    score = partial(scored, data=fairssl.load_dataset("languages"), budget=70, shares="random")
    best = max(SELF_TRAINERS, key=lambda each: score(each, seeds=TUNING, part="validation")[0])
    for model in (best, fairssl.AlignedSelfTraining()):
        report(model, *score(model, seeds=TESTING, part="test"))

    data = fairssl.load_dataset("cifar100-features")
    score = partial(scored, data=data, budget=100, shares=None)
    tuned = {each: score(each, seeds=TUNING, part="validation")[0] for each in SPREADERS}
    for kernel in ("knn", "rbf"):
        best = max((each for each in tuned if each.kernel == kernel), key=tuned.__getitem__)
        report(best, *score(best, seeds=TESTING, part="test"))
    started = time.perf_counter()  # this call trains the baselines and the ideal models too
    options: dict[str, Any] = {"n_labeled": 100, "seeds": TESTING, "treatment": "align-classes"}
    table = fairssl.compare(data, "label-spreading", **options, progress=False)
    report(
        "label-spreading", table["semi"].eq(table["label"]).mean(), time.perf_counter() - started
    )


def cost(work: Callable, repeats: int) -> str:
    """The time of some work, and the most memory that it adds."""
    tracemalloc.start()
    taken = seconds(work, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds(work, repeats) if repeats else taken:.2f} s, {peak / 1e6:,.0f} MB"


def growth() -> None:
    """Noisy copies of the languages' rows, at two sizes."""
    data, random = fairssl.load_dataset("languages"), np.random.default_rng(0)
    for size in (10_000, 100_000):
        rows = random.choice(data.train, size)
        X = normalize(data.inputs[rows] + 0.02 * random.standard_normal((size, 192), np.float32))
        y = np.where(np.arange(size) < 70, data.labels[rows], -1)
        graphs: list = []
        steps = [
            cost(partial(fairssl.AlignedSelfTraining().fit, X, y, data.groups[rows]), 3),
            cost(lambda X=X, graphs=graphs: graphs.append(graph_of(X, 10, 3)), 0),
            cost(
                partial(spread, graphs[0], (y[:, None] == np.arange(7)).astype("f4"), 0.95, 30), 3
            ),
        ]
        print(f"| {size:,} | {' | '.join(steps)} |", flush=True)


def tasks() -> Iterator[tuple[str, Any, np.ndarray, Any]]:
    """Each task's name, inputs, labels and groups, as a user has them, less any test part."""
    for name in ("adult", "compas", "synthetic-claims"):
        table = fairssl.load_table(name)
        table = table[table.pop("part") == "train"] if "part" in table else table
        yield name, table, table.pop("label").to_numpy(), table["sex"].to_numpy()
    inputs, labels = load_breast_cancer(return_X_y=True)
    yield "breast cancer", inputs, labels, None
    bios = fairssl.embed("bios", "sentence-transformers/all-MiniLM-L6-v2")
    names = ["digits", "synthetic", "ag_news", "languages", "cifar100-features"]
    for data in (*map(fairssl.load_dataset, names), bios):
        rows = np.concatenate([data.train, data.validation])
        X = data.inputs[rows].reshape(len(rows), -1)
        grouped = data.name in ("synthetic", "languages", "bios")
        groups = data.known_groups()[rows] if grouped else None
        yield data.name, pd.Series(X[:, 0]) if data.is_text else X, data.labels[rows], groups


def default() -> None:
    """A trial's default, beside its network. A third of up to 6,000 rows is held out."""
    for name, X, y, groups in tasks():
        cells = []
        for budget, method in product([60, 240], [None, "self-training"]):
            found = []
            for seed in TUNING:
                rows = np.random.default_rng(seed).permutation(len(y))[:6000]
                test = np.arange(len(rows)) >= len(rows) * 2 // 3
                labels = np.where((np.arange(len(rows)) < budget) | test, y[rows], np.nan)
                inputs = X.iloc[rows].reset_index(drop=True) if hasattr(X, "iloc") else X[rows]
                given = inputs, labels, None if groups is None else groups[rows], None, method
                result = fairssl.trial(*given, [seed], test, cluster=False, progress=False)
                found.append(result.overall["semi"])
            cells.append(f"{100 * np.mean(found):.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        {"peers": peers, "growth": growth, "default": default}[sys.argv[1]]()
