"""The default student: a ridge regression on class probabilities, which fits in one step."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import diags_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import StandardScaler

from fairssl.aligned.alignment import softmax

# In units of the rows' variance. A few labels cannot choose well from a wider range.
PENALTIES = np.geomspace(0.3, 3, 7)
MOST_TO_CHOOSE = 2000  # rows, since the choice takes time with their cube
LOGIT_SCALE = 6  # from a regression's outputs to roughly calibrated logits


class Penalty(NamedTuple):
    """scikit-learn's ``alpha``, and what to multiply each column by first, if anything."""

    alpha: float
    scales: np.ndarray | None


class LinearStudent(ClassifierMixin, BaseEstimator):
    """Regresses each class's probability on some clean vectors, dense or sparse.

    Parameters
    ----------
    penalty
        By default, the one with the least leave-one-out error.
    """

    def __init__(self, penalty: Penalty | None = None) -> None:
        self.penalty = penalty

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Learn from labels."""
        classes, labels = np.unique(y, return_inverse=True)
        return self.fit_soft(X, classes, np.eye(len(classes))[labels])

    def fit_soft(
        self, X: Any, classes: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> Self:
        """Learn from probabilities, (rows, classes)."""
        alpha, scales = self.penalty_ = self.penalty or best_penalty(X, targets)
        solver = "lsqr" if issparse(X) or min(X.shape) > MOST_TO_CHOOSE else "cholesky"
        ridge = Ridge(alpha, solver=solver).fit(scaled(X, scales), targets, weights)
        self.classes_, self.intercept_ = classes, ridge.intercept_
        self.coef_ = scaled(ridge.coef_, scales)  # (classes, features), in the units of X
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, (rows, classes)."""
        return softmax(LOGIT_SCALE * (X @ self.coef_.T + self.intercept_).astype(float))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def scaled(X: Any, scales: np.ndarray | None) -> Any:
    """Multiply each column by its scale."""
    if scales is None:
        return X
    return X @ diags_array(scales) if issparse(X) else X * scales.astype(X.dtype)


def best_penalty(X: Any, targets: np.ndarray) -> Penalty:
    """Try the `PENALTIES` on the columns as they are, and standardized.

    Ages beside incomes need standardizing. In pixels and in an encoder's features it would
    magnify the columns that hold least.
    """
    rows = np.random.default_rng(0).permutation(len(targets))[:MOST_TO_CHOOSE]
    X, scores = X[rows].astype(float), []
    columns = StandardScaler(with_mean=False).fit(X)
    varies = np.isclose(columns.var_, columns.scale_**2, atol=0)  # a constant's scale is 1
    for scales in (None, varies / columns.scale_):
        variance = scaled(np.sqrt(columns.var_), scales) ** 2
        ridge = RidgeCV(PENALTIES * (variance.sum() or 1)).fit(scaled(X, scales), targets[rows])
        scores.append((ridge.best_score_, Penalty(float(ridge.alpha_), scales)))
    return max(scores, key=lambda each: each[0])[1]
