"""A trial's two models, made of scikit-learn estimators.

scikit-learn's own `SelfTrainingClassifier` turns a DataFrame into an array, on which a
pipeline can no longer find its columns. `SelfTrainer` is the same algorithm, on the rows as they
came.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sklearn.utils import _safe_indexing

from fairssl.errors import InputError, check_names, described, shown
from fairssl.inputs.arguments import as_count, as_number
from fairssl.randomness import stream
from fairssl.trials.rows import Rows

SETTINGS = {"threshold": 0.75, "rounds": 10}  # as in scikit-learn
SEMI_SUPERVISED = LabelPropagation, LabelSpreading, SelfTrainingClassifier


@dataclass(frozen=True)
class SelfTrainer:
    """Trains copies of an estimator, with and without its own confident guesses."""

    estimator: Any
    threshold: float
    rounds: int
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, estimator: Any, method: Any, treatment: str, settings: Mapping) -> "SelfTrainer":
        """Check the arguments of `trial`."""
        check_estimator(estimator, "estimator")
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

    def __call__(self, rows: Rows, train: np.ndarray, seed: int) -> tuple[Any, Any]:
        """Return the baseline and the SSL model. If no guess was kept, they are one object."""
        estimator, labels, known = (
            seeded(self.estimator, seed),
            rows.labels[train],
            rows.known[train],
        )

        def fitted() -> Any:
            return clone(estimator).fit(_safe_indexing(rows.inputs, train[known]), labels[known])

        baseline = model = fitted()
        for _ in range(self.rounds):
            if not len(rest := np.flatnonzero(~known)):
                break
            probabilities = model.predict_proba(_safe_indexing(rows.inputs, train[rest]))
            if not (sure := probabilities.max(axis=1) > self.threshold).any():
                break
            labels[rest[sure]] = model.classes_[probabilities[sure].argmax(axis=1)]
            known[rest[sure]] = True
            model = fitted()
        return baseline, model


@dataclass(frozen=True)
class SemiTrainer:
    """Trains one estimator on the labelled rows, and one that understands -1 on them all."""

    estimator: Any
    method: Any
    notes: list[str]

    @classmethod
    def of(cls, estimator: Any, method: Any, treatment: str, settings: Mapping) -> "SemiTrainer":
        """Check the arguments of `trial`. With no estimator, the method is its own baseline."""
        check_estimator(method, "method")
        check_estimator(estimator := method if estimator is None else estimator, "estimator")
        if treatment != "none" or settings:
            raise InputError(
                f"{type(method).__name__} learns from the unlabelled rows in its own way, so it "
                "takes no `treatment` and no `settings`. Set its own parameters."
            )
        if estimator is method:
            note = "The baseline is the same estimator, given only the labelled rows."
        else:
            note = (
                f"The baseline is a {type(estimator).__name__} and the SSL model a "
                f"{type(method).__name__}, so a gain may come from the kind of model, and not "
                "from the unlabelled rows."
            )
        return cls(estimator, method, [note])

    def __call__(self, rows: Rows, train: np.ndarray, seed: int) -> tuple[Any, Any]:
        """Return the baseline and the SSL model."""
        labelled = train[rows.known[train]]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "y contains no unlabeled")
            baseline = self.fitted(seeded(self.estimator, seed), rows, labelled)
        return baseline, self.fitted(seeded(self.method, seed), rows, train)

    def fitted(self, model: Any, rows: Rows, train: np.ndarray) -> Any:
        """Fit a model. Where it needs -1, the classes must be numbers from 0 up."""
        labels, known = rows.labels[train], rows.known[train]
        inputs, classes = _safe_indexing(rows.inputs, train), np.unique(labels[known])
        if known.all() and not is_semi_supervised(model):
            return model.fit(inputs, labels)
        numbered = labels.dtype.kind == "i" and classes.min() >= 0
        model.fit(inputs, np.where(known, labels if numbered else classes.searchsorted(labels), -1))
        if -1 in (model.classes_ if hasattr(model, "classes_") else model.predict(inputs)):
            raise InputError(
                f"{type(model).__name__} took -1 for a class, so it is no semi-supervised method. "
                "To self-train it, give it as `estimator`."
            )
        # Where every weight of its kernel is 0, label spreading gives all rows the first class.
        if not getattr(model, "label_distributions_", np.ones((1, 1))).any(axis=1).mean() > 0.5:
            raise InputError(
                f"No label reached most of the rows in {type(model).__name__}'s graph. Scale the "
                "inputs, or lower its `gamma`, or give it kernel='knn' and more neighbours."
            )
        return model if numbered else Renamed(model, classes)


@dataclass(frozen=True, eq=False)
class Renamed:
    """A model that learnt the positions of its classes, and answers with their names."""

    model: Any
    classes_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, (examples, classes)."""
        return self.model.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        """The class of each example."""
        return self.classes_[self.model.predict(X).astype(int)]


def check_estimator(estimator: Any, name: str) -> None:
    """Refuse what cannot be copied and trained."""
    if isinstance(estimator, type) or not all(
        hasattr(estimator, n) for n in ("get_params", "predict")
    ):
        raise InputError(
            f"`{name}` must be a scikit-learn classifier or pipeline, such as "
            f"{'LabelSpreading' if name == 'method' else 'LogisticRegression'}(), not "
            f"{described(estimator)}."
        )
    if clone(estimator) is estimator:
        raise InputError(f"`{name}` is frozen, and a trial must train it. Give it unfrozen.")


def is_semi_supervised(estimator: Any) -> bool:
    """Whether an estimator, or any step of it, is one of scikit-learn's own SSL methods."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return False
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(each, SEMI_SUPERVISED) for each in parts)


def seeded(estimator: Any, seed: int) -> Any:
    """A copy, with every step's ``random_state`` set."""
    state = int(stream(seed, "weights").integers(2**31))
    names = [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]
    return clone(estimator).set_params(**dict.fromkeys(names, state))
