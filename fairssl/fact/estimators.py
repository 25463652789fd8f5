"""Training any estimator, and getting from it scores of people whom it has not seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import check_is_fitted

from fairssl.errors import InputError, shown, unknown_name
from fairssl.inputs.arguments import as_column, as_count, read_numbers
from fairssl.inputs.copies import copy_keys, deal_folds

METHODS = ["predict_proba", "decision_function", "predict"]  # the most informative first

Folds = list[tuple[np.ndarray, np.ndarray]]  # the rows to train on, and those to score


@dataclass(frozen=True)
class Response:
    """Which of an estimator's methods to call, and how to read what it returns."""

    method: str
    classes: list
    positive: Any
    gives_labels: bool
    base_rate: float

    @classmethod
    def of(
        cls, estimator: Any, wanted: str, X: Any, classes: list, positive: Any, base_rate: float
    ) -> "Response":
        """Choose the method, and see whether it gives labels."""
        offered = [method for method in METHODS if hasattr(estimator, method)]
        if not offered:
            raise InputError(f"The estimator, a {type(estimator).__name__}, cannot predict.")
        if wanted != "auto" and wanted not in offered:
            raise unknown_name("response_method for this estimator", wanted, ["auto", *offered])
        method = offered[0] if wanted == "auto" else wanted
        labels = method == "predict" and predicted_labels(estimator, X, classes) is not None
        return cls(method, classes, positive, labels, base_rate)

    def scores(self, estimator: Any, X: Any) -> np.ndarray:
        """A number for each example. A label is the score 1 or 0."""
        output, name = getattr(estimator, self.method)(X), f"{self.method}(X)"
        if self.gives_labels:
            return self.is_positive(output, name).astype(float)
        own = np.asarray(getattr(estimator, "classes_", self.classes)).tolist()
        if set(own) != set(self.classes):
            raise InputError(
                f"The estimator's classes are {shown(own)}, but y has {shown(self.classes)}."
            )
        if np.shape(output)[1:] == (2,):
            return read_numbers(np.asarray(output)[:, own.index(self.positive)], name)
        second = read_numbers(output, name)
        if self.positive == own[1]:
            return second
        return -second if self.method == "decision_function" else 1 - second

    def decisions(self, estimator: Any, X: Any, scores: np.ndarray) -> np.ndarray:
        """Whom the estimator selects by itself."""
        if self.method != "predict" and hasattr(estimator, "predict"):
            labels = predicted_labels(estimator, X, self.classes)
            if labels is not None:
                return self.is_positive(labels, "predict(X)")
        if self.method == "decision_function":
            return scores >= 0
        if scores.min() >= 0 and scores.max() <= 1:
            return scores >= 0.5
        # Logits, or a regressor's output: no cut is known, so select as many as are positive.
        return scores > np.quantile(scores, 1 - self.base_rate)

    def is_positive(self, values: Any, name: str, count: int | None = None) -> np.ndarray:
        """Compare labels with the positive class, and refuse a third one."""
        labels = as_column(values, name, count)[name]
        for label in labels.drop_duplicates().tolist():
            if pd.isna(label) or label not in self.classes:
                raise InputError(
                    f"`{name}` has {shown(label)}, but the classes are {shown(self.classes)}."
                )
        return (labels.astype(object) == self.positive).to_numpy(bool)


def predicted_labels(estimator: Any, X: Any, classes: list) -> np.ndarray | None:
    """What `predict` returns, unless that is scores, as a regressor's are."""
    output = np.asarray(estimator.predict(X))
    are_scores = output.dtype.kind == "f" and not set(output.ravel().tolist()) <= set(classes)
    return None if are_scores else output


def fitted(estimator: Any) -> Any:
    """Check a prefit estimator, if it is of a kind that can be checked."""
    try:
        if isinstance(estimator, BaseEstimator) and hasattr(estimator, "fit"):
            check_is_fitted(estimator)
    except NotFittedError:
        raise NotFittedError(
            f"prefit=True, but the {type(estimator).__name__} is not fitted. Fit it first, or "
            "use prefit=False."
        ) from None
    return estimator


def trained(estimator: Any, X: Any, y: Any, weights: np.ndarray | None) -> Any:
    """Fit a copy. A pipeline's weights go to its last step, unless it routes them itself."""
    if weights is None:
        return clone(estimator).fit(X, y)
    name, last = "", estimator
    while isinstance(last, Pipeline) and not get_config()["enable_metadata_routing"]:
        step, last = last.steps[-1]
        name += f"{step}__"
    try:
        return clone(estimator).fit(X, y, **{f"{name}sample_weight": weights})
    except TypeError as error:
        if "sample_weight" not in str(error):
            raise
        raise InputError(
            f"The {type(last).__name__} cannot take `sample_weight`. Train it yourself on other "
            "people, and pass prefit=True."
        ) from None


def folds_of(cv: Any, X: Any, actual: np.ndarray, groups: np.ndarray) -> Folds:
    """Deal each class of each group round the folds, with the copies of a row in one."""
    if not (hasattr(cv, "split") or (isinstance(cv, Iterable) and not isinstance(cv, str))):
        count, keys = as_count(cv, "cv", 2, 100), copy_keys(X, actual)
        fold = deal_folds(keys, actual, groups, count, np.random.default_rng(0))
        folds = [(fold != each, fold == each) for each in np.unique(fold)]
    else:
        folds = list(check_cv(cv).split(X, actual))
    rows = np.arange(len(actual))
    folds = [(rows[seen], rows[unseen]) for seen, unseen in folds]
    if not np.array_equal(np.sort(np.concatenate([unseen for _, unseen in folds])), rows):
        raise InputError("`cv` must hold out every example exactly once.")
    if any(len(np.unique(actual[seen])) < 2 for seen, _ in folds):
        raise InputError(
            "A fold is left with one class to learn from. Add examples of the rare class, or "
            "train the estimator on other people and pass prefit=True."
        )
    return folds


def out_of_fold(
    estimator: Any, response: Response, X: Any, y: Any, weights: np.ndarray | None, folds: Folds
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's score and decision, from a model that was trained without them.

    A forest scores its own training rows almost perfectly, so rules fitted on those
    scores would find nothing to mend.
    """
    X, y = indexable(X, y)
    X, y = (each if hasattr(each, "__getitem__") else np.asarray(each) for each in (X, y))
    scores, selected = np.empty((2, sum(len(unseen) for _, unseen in folds)))
    for seen, unseen in folds:
        own = None if weights is None else weights[seen]
        model = trained(estimator, _safe_indexing(X, seen), _safe_indexing(y, seen), own)
        others = _safe_indexing(X, unseen)
        scores[unseen] = response.scores(model, others)
        selected[unseen] = response.decisions(model, others, scores[unseen])
    return scores, selected
