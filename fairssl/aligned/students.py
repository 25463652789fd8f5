"""Teaching any scikit-learn classifier with probabilities, though it takes only labels."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from fairssl.aligned.linear import LinearStudent, Solver

NEGLIGIBLE = 0.05  # a class with less of a row than this is not worth a copy of the row
CAUTION = 4  # the default student's penalty is so many times the baseline's, as guesses are noisy


def copy_of(estimator: Any) -> Any:
    """An unfitted copy, or the default. That keeps the penalty which the labels chose."""
    if estimator is None or isinstance(estimator, LinearStudent):
        return LinearStudent(getattr(estimator, "penalty_", None))
    return clone(estimator)


def probabilities(model: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """A model's probabilities of all the `classes`, although it may have seen only some."""
    own = model.predict_proba(X)
    if own.shape[1] == len(classes):
        return own
    return own @ (np.asarray(model.classes_)[:, None] == classes)


def weight_argument(estimator: Any) -> str | None:
    """The name under which an estimator, or a pipeline's last step, takes weights."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (inner := weight_argument(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def teacher_of(baseline: Any, X: Any, classes: np.ndarray) -> Callable[..., Any]:
    """A function that fits a new model like `baseline` to some targets, with the rows' weights."""

    @lru_cache(1)  # the weights change only if a threshold drops some guesses
    def solver(weights: bytes) -> Solver:
        return baseline.solver(X, np.frombuffer(weights) / CAUTION)

    def teach(targets: np.ndarray, weights: np.ndarray) -> Any:
        if not isinstance(baseline, LinearStudent):
            return learn_from_guesses(clone(baseline), X, classes, targets, weights)
        student = copy(baseline)
        student.coef_, student.intercept_ = solver(weights.tobytes())(targets)
        return student

    return teach


def learn_from_guesses(
    model: Any, X: Any, classes: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> Any:
    """Fit a model to `targets`, (rows, classes), leaving out the rows that have no weight.

    A soft label is the same row once for each likely class, weighted by its probability. A model
    that takes no weights gets the likeliest class.
    """
    if (argument := weight_argument(model)) is None:
        rows = np.flatnonzero(weights)
        return model.fit(_safe_indexing(X, rows), classes[targets[rows].argmax(axis=1)])
    shares = weights[:, None] * targets
    rows, labels = np.nonzero(shares > NEGLIGIBLE * shares.max(axis=1, keepdims=True))
    with config_context(enable_metadata_routing=False):  # or a pipeline would refuse the name
        return model.fit(
            _safe_indexing(X, rows), classes[labels], **{argument: shares[rows, labels]}
        )
