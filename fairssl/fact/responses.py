"""Getting scores out of any estimator, such that higher means positive."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fairssl.errors import InputError, shown, unknown_name
from fairssl.tables.arguments import as_column, read_numbers

METHODS = ["predict_proba", "decision_function", "predict"]  # the most informative first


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
