"""The classifiers of the summaries, none of which is a network.

Two are simple: a baseline on features must match them, or SSL would get credit for too much.
Three are fair, to lay over FACT's frontiers. Each of those starts from a fitted logistic
regression, learns only from `seen`, and returns its chance of selecting each person in `unseen`.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, minimize
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from fairssl.datasets import Dataset
from fairssl.fact.postprocessing import PostProcessor

# scikit-learn's C. The features have length one, so the useful range is about the same for all.
INVERSE_REGULARISATIONS = [0.03, 0.1, 0.3, 1, 3, 10, 30, 100]


def logistic_regression(inverse_regularisation: float, max_iter: int = 1000) -> LogisticRegression:
    """An unfitted model. From 1.10, which Python 3.11 lacks, scikit-learn wants 1 / C as alpha."""
    model = LogisticRegression(max_iter=max_iter)
    if hasattr(model, "alpha"):
        return model.set_params(alpha=1 / inverse_regularisation)
    return model.set_params(C=inverse_regularisation)


def logistic_regressions(dataset: Dataset, labeled: np.ndarray) -> list[np.ndarray]:
    """Every example's predicted class, under each of the `INVERSE_REGULARISATIONS`."""
    inputs, labels = dataset.inputs[labeled], dataset.labels[labeled]
    models = map(logistic_regression, INVERSE_REGULARISATIONS)
    return [model.fit(inputs, labels).predict(dataset.inputs) for model in models]


def nearest_mean(dataset: Dataset, labeled: np.ndarray) -> np.ndarray:
    """Every example's predicted class: the one whose labelled examples' mean is nearest."""
    inputs, labels = dataset.inputs[labeled], dataset.labels[labeled]
    classes = np.unique(labels)
    means = np.stack([inputs[labels == each].mean(axis=0) for each in classes])
    return classes[cdist(dataset.inputs, means).argmin(axis=1)]


def validation_accuracy(dataset: Dataset, balanced: bool, predicted: np.ndarray) -> float:
    """The share that is right, over the examples or, if `balanced`, over the groups."""
    held = dataset.validation
    weights = 1 / dataset.count_by_group(held)[dataset.groups[held]] if balanced else None
    return float(np.average(predicted[held] == dataset.labels[held], weights=weights))


class Sample(NamedTuple):
    """Some people."""

    inputs: np.ndarray
    labels: np.ndarray
    groups: np.ndarray


def reductions(
    model: LogisticRegression, seen: Sample, unseen: Sample, definition: str, bound: float
) -> np.ndarray:
    """Retrain on reweighted examples, and mix the models (Agarwal et al., through fairlearn)."""
    from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient

    constraint = {"DP": DemographicParity, "EOd": EqualizedOdds}[definition]
    mixture = ExponentiatedGradient(clone(model), constraint(difference_bound=bound))
    mixture.fit(seen.inputs, seen.labels, sensitive_features=seen.groups)
    members = mixture.weights_.items()
    chances = sum(weight * mixture.predictors_[at].predict(unseen.inputs) for at, weight in members)
    return np.clip(chances, 0, 1)


def post_processing(
    model: LogisticRegression, seen: Sample, unseen: Sample, definition: str, tolerance: float
) -> np.ndarray:
    """Flip some predicted labels at random, at rates that depend on the group (Hardt et al.)."""
    fair = PostProcessor(model, definition, tolerance, prefit=True, response_method="predict")
    return fair.fit(*seen).predict_proba(unseen.inputs, unseen.groups)[:, 1]


def covariance(
    model: LogisticRegression, seen: Sample, unseen: Sample, definition: str, share: float
) -> np.ndarray:
    """Limit the covariance of group and log-odds to a share of the model's (after Zafar et al.).

    For EOd we limit it within each true class. Unlike their form for error rates, that
    keeps the problem convex.
    """
    inputs = np.column_stack([seen.inputs, np.ones(len(seen.labels))])
    start = np.append(model.coef_, model.intercept_)
    inverse_regularisation = 1 / model.alpha if hasattr(model, "alpha") else model.C
    ridge = np.append(np.ones(model.coef_.size), 0) / (inverse_regularisation * len(inputs))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ weights
        value = np.mean(np.logaddexp(0, logits) - seen.labels * logits) + ridge @ weights**2 / 2
        return value, inputs.T @ (expit(logits) - seen.labels) / len(inputs) + ridge * weights

    names, sizes = np.unique(seen.groups, return_counts=True)
    # The covariances of all groups sum to zero, so the largest group needs no row.
    members = seen.groups[:, None] == np.delete(names, sizes.argmax())
    classes = [[0, 1]] if definition == "DP" else [[0], [1]]
    strata = [np.isin(seen.labels, each) for each in classes]
    rows = np.concatenate(
        [(members[own] - members[own].mean(axis=0)).T @ inputs[own] / own.sum() for own in strata]
    )
    limits = share * np.abs(rows @ start)
    result = minimize(
        loss,
        start,
        jac=True,
        method="SLSQP",
        constraints=LinearConstraint(rows, -limits, limits),
        options={"maxiter": 2000, "ftol": 1e-10},
    )
    if not result.success:
        raise ArithmeticError(f"The constrained regression did not converge: {result.message}.")
    return (unseen.inputs @ result.x[:-1] + result.x[-1] >= 0).astype(float)


CLASSIFIERS = {each.__name__: each for each in (reductions, post_processing, covariance)}
