"""Self-training around a scikit-learn estimator.

scikit-learn's own `SelfTrainingClassifier` turns a DataFrame into an array, on which a
pipeline can no longer find its columns. This is the same algorithm, on the rows as they came.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from fairssl.errors import InputError, check_names, described, shown
from fairssl.inputs.arguments import as_count, as_number
from fairssl.randomness import stream
from fairssl.trials.rows import Rows

SETTINGS = {"threshold": 0.75, "rounds": 10}  # as in scikit-learn


@dataclass(frozen=True)
class SelfTrainer:
    """Trains copies of an estimator, with and without its own confident guesses."""

    estimator: Any
    threshold: float
    rounds: int

    @classmethod
    def of(cls, estimator: Any, method: Any, treatment: str, settings: Mapping) -> "SelfTrainer":
        """Check the arguments of `trial`."""
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise InputError(
                "`estimator` must be a scikit-learn classifier or pipeline, such as "
                f"LogisticRegression(), not {described(estimator)}."
            )
        if clone(estimator) is estimator:
            raise InputError("`estimator` is frozen, and a trial must train it. Give it unfrozen.")
        if method != "self-training" or treatment != "none":
            asked = treatment if method == "self-training" else getattr(method, "name", method)
            raise InputError(
                f"An estimator can only be self-trained, with no treatment. For {shown(asked)}, "
                "leave `estimator` out, and fairssl trains a network of its own."
            )
        if not hasattr(estimator, "predict_proba"):
            raise InputError(
                f"Self-training needs predict_proba, and this {type(estimator).__name__} has none. "
                "If it is a classifier, wrap it in scikit-learn's CalibratedClassifierCV."
            )
        check_names("setting for an estimator", settings, SETTINGS)
        chosen = {**SETTINGS, **settings}
        threshold = as_number(chosen["threshold"], "threshold", most=1)
        return cls(estimator, threshold, as_count(chosen["rounds"], "rounds", 1, 1000))

    def __call__(self, rows: Rows, seed: int) -> tuple[Any, Any]:
        """Return the baseline and the SSL model. If no guess was kept, they are one object."""
        state = int(stream(seed, "weights").integers(2**31))
        seeded = {name: state for name in self.estimator.get_params() if is_seed(name)}
        labels, known = rows.labels.copy(), rows.known.copy()

        def fitted() -> Any:
            model = clone(self.estimator).set_params(**seeded)
            return model.fit(_safe_indexing(rows.inputs, np.flatnonzero(known)), labels[known])

        baseline = model = fitted()
        for _ in range(self.rounds):
            if not len(rest := np.flatnonzero(~known)):
                break
            probabilities = model.predict_proba(_safe_indexing(rows.inputs, rest))
            if not (sure := probabilities.max(axis=1) > self.threshold).any():
                break
            labels[rest[sure]] = model.classes_[probabilities[sure].argmax(axis=1)]
            known[rest[sure]] = True
            model = fitted()
        return baseline, model


def is_seed(parameter: str) -> bool:
    """Whether a parameter seeds the estimator, or any step of it."""
    return parameter.rpartition("__")[2] == "random_state"
