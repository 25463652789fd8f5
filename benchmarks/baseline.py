"""Set the default baseline for vectors beside logistic regression, on the same labels.

python -m benchmarks.baseline
"""

import numpy as np
import torch
from sklearn import datasets
from sklearn.linear_model import LogisticRegression

import fairssl
from fairssl.experiments.fitting import rows_of, train_fit
from fairssl.experiments.plan import plan
from fairssl.experiments.presets import resolve
from fairssl.experiments.recipes import make_recipe
from fairssl.training.loop import predict

SEEDS = 10  # the alternatives were chosen with seeds from 100 up


def tasks() -> dict[str, tuple[np.ndarray, np.ndarray, int]]:
    """Inputs, labels and a budget. The last three had no part in choosing the alternatives."""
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


def main() -> None:
    """Print mean test accuracies: logistic regression, and ours without and with the search."""
    torch.set_num_threads(1)
    for name, (inputs, labels, budget) in tasks().items():
        data = fairssl.from_arrays(inputs, labels, test=0.4, validation=0.2)
        recipe = make_recipe(
            {"dataset": name, "methods": "uda", "n_labeled": budget, "seeds": SEEDS}
        )
        tested, truth, scores = data.inputs[data.test], data.labels[data.test], []
        plans = (plan(recipe, resolve(recipe, "vectors", search)) for search in (False, True))
        for pair in zip(*plans, strict=True):
            rows = rows_of(pair[0].baseline, data).labeled
            plain = LogisticRegression(max_iter=1000).fit(data.inputs[rows], data.labels[rows])
            ours = [predict(train_fit(each.baseline, data)[0], tested).argmax(1) for each in pair]
            scores.append([np.mean(each == truth) for each in (plain.predict(tested), *ours)])
        print(name, *(f"{mean:.1%}" for mean in np.mean(scores, axis=0)), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
