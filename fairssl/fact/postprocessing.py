"""A scikit-learn classifier that attains the solver's answer."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils.validation import check_is_fitted

from fairssl.codes import renumber
from fairssl.errors import InputError, unknown_name
from fairssl.fact.confusion import least_ratio
from fairssl.fact.definitions import EITHER_WAY, Names, Pair
from fairssl.fact.estimators import Response, fitted, folds_of, out_of_fold, trained
from fairssl.fact.rules import Coins, chances, rules_for
from fairssl.fact.solution import by_definition, cautions
from fairssl.fact.solving import solve
from fairssl.fact.tensor import Tensor, gaps_of, of_rows, short_names
from fairssl.inputs.arguments import (
    as_column,
    check_order,
    positive_class,
    read_numbers,
    read_weights,
)
from fairssl.inputs.fact import as_bounds, as_costs, read_classes, read_groups, unclear_positive

OPTIONS = ["min_selection", "scores", "weights", "ratio", "costs"]  # that go to `solve`


class PostProcessor(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Give each group its own randomized thresholds, to meet definitions at the least error.

    The rules meet the tolerance, in expectation, on the scores of people whom the estimator
    has not seen. On another sample the gaps differ by its noise, which `report` measures.

    A group's rule mixes at most two neighbouring thresholds with a coin that selects the same
    share. A group that `fit` did not see is an error. The inputs are those that the estimator
    takes, and ``sample_weight`` goes to a pipeline's last step.

    Cross-validation, scorers and explainers call ``predict(X)`` alone, so for them keep the
    group in X and give `sensitive_column`. Otherwise, a pipeline takes the groups as
    ``postprocessor__sensitive_features`` in ``fit`` and as ``sensitive_features`` in ``predict``,
    or under that one name throughout if scikit-learn's metadata routing is on.

    Parameters
    ----------
    estimator
        A binary classifier.
    definitions, tolerance, min_selection, scores, weights, ratio, costs
        As in `solve`.
    prefit
        Use the estimator as it is. It must have been trained on other people than those
        given to `fit`. Otherwise a copy is trained, and the rules are fitted out of fold.
    response_method
        ``"predict_proba"`` or ``"decision_function"`` to move thresholds on scores, or
        ``"predict"`` to use only labels, or a regressor's output. By default, the first
        that the estimator has.
    pos_label
        The class that counts as selected. It is needed unless the classes' names say which,
        or the rules are the same either way, as under DP and EOd with no ratio or costs.
    sensitive_column
        The name or position of the group's column in X, or a list of them, in place
        of the argument `sensitive_features`. The estimator still gets all of X.
    random_state
        Seeds `predict`. With a number, a person's coin follows from it and from their features.
        If many people share their features, each call for 100 or fewer draws new coins.
    cv
        The number of folds, or one of scikit-learn's splitters or lists of splits. The
        estimator is trained once more for each fold.

    Attributes
    ----------
    estimator_, classes_
        The fitted estimator, and the two classes in sorted order.
    solution_
        The `Solution` that is attained.
    rules_
        A DataFrame by group. A rule is drawn with the chance ``weight``. It selects the
        scores that are at least its ``threshold`` or, if ``inverted``, the others.
    """

    __metadata_request__fit = {"sensitive_features": True, "sample_weight": True}
    __metadata_request__predict = {"sensitive_features": True}
    __metadata_request__predict_proba = {"sensitive_features": True}
    __metadata_request__score = {"sensitive_features": True, "sample_weight": True}

    def __init__(
        self,
        estimator: Any,
        definitions: Names = "EOd",
        tolerance: float | None = None,
        *,
        min_selection: float = 0.0,
        scores: Pair = None,
        weights: Pair = None,
        prefit: bool = False,
        response_method: str = "auto",
        pos_label: Any = None,
        sensitive_column: Any = None,
        random_state: Any = None,
        cv: Any = 5,
        ratio: float | None = None,
        costs: Pair = None,
    ) -> None:
        self.estimator = estimator
        self.definitions = definitions
        self.tolerance = tolerance
        self.min_selection = min_selection
        self.scores = scores
        self.weights = weights
        self.prefit = prefit
        self.response_method = response_method
        self.pos_label = pos_label
        self.sensitive_column = sensitive_column
        self.random_state = random_state
        self.cv = cv
        self.ratio = ratio
        self.costs = costs

    def __sklearn_tags__(self) -> Any:
        """Two classes, and whatever input the estimator takes."""
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        if hasattr(self.estimator, "__sklearn_tags__"):
            own = self.estimator.__sklearn_tags__().input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = own.sparse, own.allow_nan
        return tags

    def __sklearn_clone__(self) -> "PostProcessor":
        """A clone of a prefit estimator would forget what it had learnt, so it is copied whole."""
        copy = super().__sklearn_clone__()
        return copy.set_params(estimator=deepcopy(self.estimator)) if self.prefit else copy

    def fit(
        self, X: Any, y: ArrayLike, sensitive_features: Any = None, sample_weight: Any = None
    ) -> "PostProcessor":
        """Fit the rules. Definitions that cannot be met together raise an `InputError`."""
        names = short_names(self.definitions)  # these checks come before any training
        ratio, costs = as_bounds(self.tolerance, self.ratio)[1], as_costs(self.costs)
        if y is None:
            raise InputError("PostProcessor requires y to be passed, but the target y is None.")
        check_order(X=X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight)
        either_way = set(names) <= EITHER_WAY and not (self.min_selection or ratio)
        either_way &= costs[1] == costs[2]
        (actual,), positive = read_classes({"y": y}, self.pos_label, either_way)
        if actual.all() or not actual.any():
            raise InputError("`y` has only one class. Fitting needs examples of both.")
        given = self._groups(X, sensitive_features)
        codes, groups = read_groups(given, len(actual))
        weights = None if sample_weight is None else read_weights(sample_weight, len(actual))

        model = fitted(self.estimator) if self.prefit else trained(self.estimator, X, y, weights)
        labels = as_column(y, "y")["y"].to_numpy()
        classes = np.unique(labels)
        response = Response.of(
            model, self.response_method, X, classes.tolist(), positive, actual.mean()
        )
        if self.prefit:
            scores = read_numbers(response.scores(model, X), "X", len(actual))
            selected = response.decisions(model, X, scores)
        else:
            folds = folds_of(self.cv, X, actual, codes)
            scores, selected = out_of_fold(self.estimator, response, X, labels, weights, folds)
        tensor = of_rows(groups, codes, actual, selected, scores, sample_weight)

        options = {name: getattr(self, name) for name in OPTIONS}
        solution = solve(tensor, self.definitions, self.tolerance, **options)
        if solution.tensor is None:
            never = np.isnan(solution.halts_at)
            advice = "Lower it" if never else "Raise the tolerance above that"
            raise InputError(f"{solution!r} {advice}, or drop a definition.")
        for caution in cautions(solution):
            warnings.warn(caution, stacklevel=2)

        self.estimator_, self.classes_, self.solution_ = model, classes, solution
        self.rules_ = rules_for(tensor, solution.tensor)
        self._response, self._coins = response, Coins(X, codes)
        self._group_columns = list(given) if isinstance(given, pd.DataFrame) else []
        return self

    @property
    def n_features_in_(self) -> int:
        """The estimator's."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The estimator's."""
        return self.estimator_.feature_names_in_

    def predict_proba(self, X: Any, sensitive_features: Any = None) -> np.ndarray:
        """The chance that `predict` gives each class. It is not the chance of that class."""
        selected = self._chances(X, sensitive_features)[0][:, None]
        return np.where(self.classes_ == self._response.positive, selected, 1 - selected)

    def predict(
        self, X: Any, sensitive_features: Any = None, random_state: Any = None
    ) -> np.ndarray:
        """Draw a class for each example. A `random_state` here overrides the estimator's."""
        selected, codes = self._chances(X, sensitive_features)
        second = selected if self.classes_[1] == self._response.positive else 1 - selected
        seed = self.random_state if random_state is None else random_state
        return self.classes_[(self._coins.flip(X, codes, seed) < second).astype(int)]

    def tensor(
        self, X: Any, y: ArrayLike, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Tensor:
        """The expected counts on these examples, which involve no random draw."""
        check_is_fitted(self)
        if self.pos_label is None and positive_class(self._response.classes, None) is None:
            raise unclear_positive(self._response.classes)
        return self._tensor(X, y, sensitive_features, sample_weight)

    def score(
        self, X: Any, y: ArrayLike, sensitive_features: Any = None, sample_weight: Any = None
    ) -> float:
        """The expected accuracy."""
        return self._tensor(X, y, sensitive_features, sample_weight).accuracy

    def report(self, X: Any, y: ArrayLike, sensitive_features: Any = None) -> pd.DataFrame:
        """Measure the gaps on held-out examples, with 95% intervals.

        The table is that of `gaps`, with a column ``fitted`` for the gaps in `fit`. If a
        `ratio` was asked for, a column ``ratio`` has the lowest held-out rate over the highest.
        """
        tensor, chosen = self._tensor(X, y, sensitive_features, None), self.solution_.chosen
        table = gaps_of(tensor, chosen)
        table.insert(1, "fitted", self.solution_.gaps)
        if self.solution_.ratio:
            table["ratio"] = by_definition(least_ratio, chosen, tensor)
        return table

    def _tensor(self, X: Any, y: ArrayLike, sensitive_features: Any, sample_weight: Any) -> Tensor:
        check_order(X=X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight)
        selected, codes = self._chances(X, sensitive_features)
        actual = self._response.is_positive(y, "y", len(selected))
        codes, present = renumber(codes)
        groups = self.rules_.index.unique()[present]
        return of_rows(groups, codes, actual, selected, None, sample_weight)

    def _chances(self, X: Any, sensitive_features: Any) -> tuple[np.ndarray, np.ndarray]:
        """The chance of selecting each example, and its group's position among those of `fit`."""
        check_is_fitted(self)
        check_order(X=X, sensitive_features=sensitive_features)
        scores = self._response.scores(self.estimator_, X)
        given = self._groups(X, sensitive_features)
        if isinstance(given, pd.DataFrame) and set(given) == set(self._group_columns):
            given = given[list(dict.fromkeys(self._group_columns))]  # in the order that `fit` saw
        codes, groups = read_groups(given, len(scores), known=True)
        rule_codes, known = self.rules_.index.factorize()
        code_of = {group: code for code, group in enumerate(known)}
        selected = np.empty(len(scores))
        for code, group in enumerate(groups):
            if group not in code_of:
                raise InputError(f"{unknown_name('group', group, known)} Only those were in `fit`.")
            rules = self.rules_[rule_codes == code_of[group]]
            selected[codes == code] = chances(rules, scores[codes == code])
        return selected, np.array([code_of[group] for group in groups])[codes]

    def _groups(self, X: Any, sensitive_features: Any) -> Any:
        return find_groups(X, sensitive_features, self.sensitive_column)


def find_groups(X: Any, sensitive_features: Any, sensitive_column: Any) -> Any:
    """Take the groups from the argument, or from X."""
    if sensitive_column is None:
        if sensitive_features is None:
            raise InputError(
                "No groups reached the post-processor. Pass `sensitive_features`, or name their "
                "column of X as `sensitive_column`, which also works in cross-validation."
            )
        return sensitive_features
    if sensitive_features is not None:
        raise InputError("Give the groups as `sensitive_features` or `sensitive_column`, not both.")
    table = X.tocsr() if issparse(X) else pd.DataFrame(X)
    width = table.shape[1]
    names = list(getattr(table, "columns", range(width)))
    positions = []
    for column in np.ravel(np.array(sensitive_column, object)):
        if column not in names and column not in range(-width, width):
            raise unknown_name("column of X", column, names)
        positions.append(names.index(column) if column in names else column)
    return table[:, positions].toarray() if issparse(X) else table.iloc[:, positions]
