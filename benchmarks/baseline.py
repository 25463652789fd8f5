"""Set the default baseline for vectors beside logistic regression, on the same labels.

python -m benchmarks.baseline
"""

import numpy as np
import torch
from scipy import stats
from sklearn import datasets
from sklearn.linear_model import LogisticRegression

import fairssl
from fairssl.experiments.fits import comparisons_of
from fairssl.experiments.fitting import rows_of, train_fit
from fairssl.experiments.presets import resolve
from fairssl.experiments.recipes import make_recipe
from fairssl.training.networks import predict

SEEDS = 20  # each draws its own split too. The alternatives were chosen with seeds from 100 up.


def tasks() -> dict[str, tuple[np.ndarray, np.ndarray, int]]:
    """Inputs, labels and a budget. The last two had no part in choosing the alternatives."""
    progress, severity = datasets.load_diabetes(return_X_y=True)
    return {
        "Breast cancer, 20": (*datasets.load_breast_cancer(return_X_y=True), 20),
        "Breast cancer, 100": (*datasets.load_breast_cancer(return_X_y=True), 100),
        "Digits as vectors, 300": (*datasets.load_digits(return_X_y=True), 300),
        "Diabetes, above the median, 60": (progress, severity > np.median(severity), 60),
        "Iris, 15": (*datasets.load_iris(return_X_y=True), 15),
        "Generated, 40 features, 100": (
            *datasets.make_classification(3000, 40, random_state=7),
            100,
        ),
    }


def accuracies(inputs: np.ndarray, labels: np.ndarray, budget: int, seed: int) -> list[float]:
    """On one test part: logistic regression, and our baseline without and with the search."""
    order = np.random.default_rng(seed).permutation(len(labels))
    data = fairssl.from_arrays(inputs[order], labels[order], test=0.4, validation=0.2)
    recipe = make_recipe({"dataset": "own", "methods": "uda", "n_labeled": budget, "seeds": [seed]})
    fits = [
        comparisons_of(recipe, resolve(recipe, "vectors", search))[0].baseline
        for search in (False, True)
    ]
    rows, tested = rows_of(fits[0], data).labeled, data.inputs[data.test]
    plain = LogisticRegression(max_iter=1000).fit(data.inputs[rows], data.labels[rows])
    ours = [predict(train_fit(fit, data)[0], tested).argmax(axis=1) for fit in fits]
    return [
        float(np.mean(each == data.labels[data.test])) for each in (plain.predict(tested), *ours)
    ]


def main() -> None:
    """Print the means, and the search's lead over logistic regression with its 95% margin."""
    torch.set_num_threads(1)
    for name, task in tasks().items():
        scores = 100 * np.array([accuracies(*task, seed) for seed in range(SEEDS)])
        lead = scores[:, 2] - scores[:, 0]
        margin = stats.t.ppf(0.975, SEEDS - 1) * stats.sem(lead)
        means = (f"{mean:.1f}" for mean in scores.mean(axis=0))
        print(name, *means, f"{lead.mean():+.1f} ± {margin:.1f}", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
