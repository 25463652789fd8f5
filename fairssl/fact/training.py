"""Training the post-processor's estimator, and scoring people whom it has not seen."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable

from fairssl.errors import InputError
from fairssl.fact.inputs import as_count
from fairssl.fact.responses import Response
from fairssl.tables.copies import copy_keys

Folds = list[tuple[np.ndarray, np.ndarray]]  # the rows to train on, and those to score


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
        firsts = np.random.default_rng(0).permutation(np.unique(keys))
        firsts = firsts[np.lexsort((groups[firsts], actual[firsts]))]
        fold = np.zeros(len(keys), dtype=int)
        fold[firsts] = np.arange(len(firsts)) % count
        folds = [(fold[keys] != each, fold[keys] == each) for each in np.unique(fold)]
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
