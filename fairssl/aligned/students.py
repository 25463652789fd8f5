"""Teaching any scikit-learn classifier with probabilities, though it takes only labels."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from fairssl.aligned.linear import LinearStudent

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


def learn_from_guesses(
    model: Any, X: Any, classes: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> Any:
    """Fit a model to `targets`, (rows, classes), leaving out the rows that are all zero.

    A soft label is the same row once for each likely class, weighted by its probability. A model
    that takes no weights gets the likeliest class.
    """
    kept = targets.any(axis=1)
    if isinstance(model, LinearStudent):
        return model.fit_soft(X, classes, targets, weights * kept / CAUTION)
    if (argument := weight_argument(model)) is None:
        rows = np.flatnonzero(kept)
        return model.fit(_safe_indexing(X, rows), classes[targets[rows].argmax(axis=1)])
    rows, labels = np.nonzero(targets > NEGLIGIBLE * targets.max(axis=1, keepdims=True))
    shares = {argument: weights[rows] * targets[rows, labels]}
    with config_context(enable_metadata_routing=False):  # or a pipeline would refuse the name
        return model.fit(_safe_indexing(X, rows), classes[labels], **shares)
