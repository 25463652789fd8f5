"""A trial's two models, made of scikit-learn estimators."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sklearn.utils import _safe_indexing

from fairssl.aligned.arguments import check_parameters, read_prior
from fairssl.aligned.self_training import AlignedSelfTraining
from fairssl.errors import InputError, check_names, shown
from fairssl.inputs.partly_labelled import check_estimator
from fairssl.randomness import stream
from fairssl.trials.preparing import Vectors
from fairssl.trials.rows import Rows, check_all_grouped, codes_of

SETTINGS = ["rounds", "sharpness", "threshold", "prior"]
TREATMENTS = ["none", "align-classes", "align-groups"]
SEMI_SUPERVISED = AlignedSelfTraining, LabelPropagation, LabelSpreading, SelfTrainingClassifier


@dataclass(frozen=True)
class SelfTrainer:
    """Trains copies of an estimator, with and without its own guesses.

    With no estimator, the default student learns from what the `vectoriser` makes.
    """

    model: AlignedSelfTraining
    by_group: bool
    vectoriser: Pipeline | None
    notes: list[str]

    @classmethod
    def of(
        cls,
        rows: Rows,
        given: Any,
        vectors: Vectors | None,
        treatment: str | None,
        settings: Mapping,
    ) -> "SelfTrainer":
        """Check the arguments of `trial`. What is `given` may be a self-trainer already."""
        if not isinstance(model := given, AlignedSelfTraining):
            model = AlignedSelfTraining(given, align=given is None)
        check_parameters(model)
        if treatment is None:
            grouped = len(set(rows.groups)) > 1 and not pd.isna(rows.groups).any()
            treatment = ("align-groups" if grouped else "align-classes") if model.align else "none"
        if treatment not in TREATMENTS:
            raise InputError(
                f"Self-training without a network takes the treatments {', '.join(TREATMENTS)}. "
                f"For {shown(treatment)}, leave `estimator` out, and name a method such as 'uda'."
            )
        if by_group := treatment == "align-groups":
            check_all_grouped(rows, treatment)
        check_names("setting for an estimator", settings, SETTINGS)
        model = clone(model).set_params(align=treatment != "none", **settings)
        check_parameters(model)
        read_prior(model.prior, rows.classes.tolist())
        scope = "within each group" if by_group else "over everybody"
        notes = [f"The pseudo-labels were aligned {scope}."] * model.align
        steps, notes = (vectors.steps, notes + vectors.notes) if vectors else (None, notes)
        return cls(model, by_group, steps, notes)

    def __call__(self, rows: Rows, train: np.ndarray, seed: int) -> tuple[Any, Any]:
        """Return the baseline and the SSL model. If no guess was kept, they are one object."""
        rows, steps = rows.only(train), self.vectoriser and clone(self.vectoriser)
        inputs = steps.fit_transform(rows.inputs) if steps else rows.inputs
        groups = codes_of(rows.groups) * self.by_group
        fitted = seeded(self.model, seed).learn(inputs, rows.known, rows.labels[rows.known], groups)
        models = {id(each): each for each in (fitted.baseline_, fitted.estimator_)}
        whole = [Pipeline([*steps.steps, ("model", m)]) if steps else m for m in models.values()]
        return whole[0], whole[-1]


@dataclass(frozen=True)
class SemiTrainer:
    """Trains one estimator on the labelled rows, and one that understands -1 on them all."""

    estimator: Any
    method: Any
    notes: list[str]

    @classmethod
    def of(cls, estimator: Any, method: Any, treatment: Any, settings: Mapping) -> "SemiTrainer":
        """Check the arguments of `trial`. With no estimator, the method is its own baseline."""
        check_estimator(method, "method")
        check_estimator(estimator := method if estimator is None else estimator, "estimator")
        if treatment not in (None, "none") or settings:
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


def is_semi_supervised(estimator: Any) -> bool:
    """Whether an estimator, or any step of it, is known to be an SSL method."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return False
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(each, SEMI_SUPERVISED) for each in parts)


def seeded(estimator: Any, seed: int) -> Any:
    """A copy, with every step's ``random_state`` set."""
    state = int(stream(seed, "weights").integers(2**31))
    names = [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]
    return clone(estimator).set_params(**dict.fromkeys(names, state))
