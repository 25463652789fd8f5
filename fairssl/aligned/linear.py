"""The default student: a ridge regression on class probabilities, which fits in one step."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import diags_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import StandardScaler

from fairssl.aligned.alignment import offsets, softmax

# In units of the rows' variance. A few labels cannot choose well from a wider range.
PENALTIES = np.geomspace(0.3, 3, 7)
MOST_TO_CHOOSE = 2000  # rows, since the choice takes time with their cube
GENTLY = 2  # the sharpness at which a rare class is rescued
LOGIT_SCALE = 6  # from a regression's outputs to roughly calibrated logits

# From targets to the slopes, (classes, features), and the intercepts.
Solver = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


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
        self.classes_, labels = np.unique(y, return_inverse=True)
        targets = np.eye(len(self.classes_))[labels]
        self.penalty_ = self.penalty or best_penalty(X, targets)
        self.coef_, self.intercept_ = self.solver(X, np.ones(len(labels)))(targets)
        return self

    def solver(self, X: Any, weights: np.ndarray) -> Solver:
        """What fits these rows to any targets, (rows, classes), under this model's penalty."""
        alpha, scales = self.penalty_
        regress = ridge(scaled(X, scales), weights, alpha)

        def solve(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            slopes, intercepts = regress(targets)
            slopes = scaled(slopes, scales)  # in the units of X
            outputs = X @ slopes.T + intercepts
            return slopes, intercepts + rescue(outputs, weights @ targets, weights)

        return solve

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, (rows, classes)."""
        return softmax(LOGIT_SCALE * (X @ self.coef_.T + self.intercept_).astype(float))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def ridge(X: Any, weights: np.ndarray, alpha: float) -> Solver:
    """Do the part of a regression that does not depend on its targets, which is most of it."""

    def by_scikit_learn(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model = Ridge(alpha).fit(X, targets, weights)
        return model.coef_, model.intercept_

    if issparse(X) or X.shape[1] > min(X.shape[0], MOST_TO_CHOOSE):
        return by_scikit_learn
    shares, roots = weights / weights.sum(), np.sqrt(weights, dtype=X.dtype)[:, None]
    centred = X - (centre := shares.astype(X.dtype) @ X)
    centred *= roots
    products = centred.T @ centred + alpha * np.eye(X.shape[1])

    def solve(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mix = shares @ targets
        slopes = np.linalg.solve(products, centred.T @ (roots * (targets - mix).astype(X.dtype))).T
        return slopes.astype(X.dtype), mix - slopes @ centre

    return solve


def rescue(outputs: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What to add to the intercepts, if some class is predicted under half as often as it occurs.

    A regression's output for a rare class can stay below the others' even where that class is
    plain to see. The outputs, (rows, classes), are then aligned to the classes' `totals`.
    """
    predicted = np.bincount(outputs.argmax(axis=1), weights, len(totals))
    if (predicted >= totals / 2).all() or not (spread := outputs.std(axis=0).mean()):
        return np.zeros(len(totals))
    logits, everybody = outputs.astype(float) * GENTLY / spread, np.zeros(len(outputs), int)
    return offsets(logits, everybody, totals[None] / totals.sum())[0] * spread / GENTLY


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
