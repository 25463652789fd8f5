"""`AlignedSelfTraining`: guess, align the guesses, learn from them, and repeat."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing

from fairssl.aligned.alignment import aligned, sharpened, softmax
from fairssl.aligned.arguments import fitted_inputs, read_arguments, read_prior, tags_of
from fairssl.aligned.mixes import mixes_of
from fairssl.aligned.students import copy_of, probabilities, teacher_of
from fairssl.inputs.arguments import as_column
from fairssl.inputs.partly_labelled import read_labels
from fairssl.settings import ROUNDS, SHARPNESS

WORTH = 500  # all the guesses together weigh as much as so many labels, at most


class AlignedSelfTraining(ClassifierMixin, BaseEstimator):
    """Self-train a classifier, and keep its pseudo-labels to the right mix of classes.

    A model that misreads a group crowds it into a few classes, and plain self-training deepens
    that mistake. Here each group's guesses are shifted to that group's estimated mix before the
    next model learns from them. The fitted model needs no groups.

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline with ``predict_proba``, which gets `X` as it is. It
        learns from soft labels if its last step takes ``sample_weight``. By default it is a ridge
        regression on numbers, whose penalty is chosen by leaving out one label at a time.
    align
        False turns the alignment off.
    rounds
        How many times to guess and to learn. Many rounds drift away from the labels.
    sharpness
        The standard deviation to which the logits are scaled. More gives harder labels.
    threshold
        Keep a guess only if the model's own probability, before any alignment, exceeds this.
    prior
        Each class's relative size over everybody, by class. Otherwise it is estimated from
        the labels or, if they are plainly no random sample, from the baseline's guesses.

    Attributes
    ----------
    baseline_, estimator_
        The model that saw only the labels, and the last student. If no guess was kept, they are
        one object.
    classes_, groups_, mixes_
        The classes, the groups, and any shares that they were aligned to, (groups, classes).
    pseudo_labels_
        What the last student was taught, (rows, classes). A guess that was not kept is all zero.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        align: bool = True,
        rounds: int = ROUNDS,
        sharpness: float = SHARPNESS,
        threshold: float = 0.0,
        prior: Mapping | None = None,
    ) -> None:
        self.estimator, self.align, self.rounds = estimator, align, rounds
        self.sharpness, self.threshold, self.prior = sharpness, threshold, prior

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from the rows of `X`. In `y`, a missing value or -1 marks one with no label.

        Given `groups`, one column or several, it aligns within them, and otherwise over everybody.
        """
        X, known, labels, codes, self.groups_ = read_arguments(self, X, y, groups)
        return self.learn(X, known, labels, codes)

    def learn(self, X: Any, known: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Self:
        """The same on checked rows: a mask of the labelled, their labels, and numbered groups."""
        classes, labels = np.unique(labels, return_inverse=True)
        self.classes_, labelled, pool = classes, np.flatnonzero(known), np.flatnonzero(~known)
        given = _safe_indexing(X, labelled)
        model = self.baseline_ = copy_of(self.estimator).fit(given, classes[labels])
        first = probabilities(model, X, classes)

        def logits_from(some: np.ndarray) -> np.ndarray:
            guesses = first
            if len(some) < len(labels):
                fewer = copy_of(model).fit(_safe_indexing(given, some), classes[labels[some]])
                guesses = probabilities(fewer, X, classes)
            return sharpened(guesses, self.sharpness)[np.concatenate([pool, labelled])]

        prior = read_prior(self.prior, classes.tolist())
        if self.align:
            self.mixes_ = mixes_of(labels, groups[labelled], groups[pool], logits_from, prior)
        self.pseudo_labels_ = targets = np.zeros((len(known), len(classes)))
        targets[labelled, labels] = 1
        weights, teach = np.ones(len(known)), teacher_of(model, X, classes)

        for _ in range(self.rounds if len(pool) else 0):
            guesses = (first if model is self.baseline_ else probabilities(model, X, classes))[pool]
            kept = (guesses > self.threshold).sum(axis=1, keepdims=True) > 0
            if not kept.any():
                break
            logits = sharpened(guesses, self.sharpness)
            guesses = aligned(logits, groups[pool], self.mixes_) if self.align else softmax(logits)
            targets[pool] = kept * guesses
            weights[pool] = kept[:, 0] * min(WORTH / len(pool), 1)
            model = teach(targets, weights)
        self.estimator_ = model
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`, (rows, classes). They are not calibrated."""
        X = fitted_inputs(self, X)
        return self.estimator_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row."""
        X = fitted_inputs(self, X)
        return self.estimator_.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
        answers = self.predict(X)
        known, labels = read_labels(as_column(y, "y", len(answers)), self.classes_.tolist())
        known &= np.isin(labels, self.classes_) | (labels != -1)  # a fold may hold a single class
        weights = known * (1 if sample_weight is None else np.asarray(sample_weight))
        return float(np.average(answers == labels, weights=weights))

    def __sklearn_tags__(self) -> Any:
        return tags_of(super().__sklearn_tags__(), self.estimator)
