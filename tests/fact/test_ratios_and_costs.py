"""The four-fifths rule and unequal costs, against another solver and against fairlearn."""

import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_ratio
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ErrorRate, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairssl import InputError, fact
from fairssl.fact import Tensor
from tests.fact.helpers import ADULT, RATES, reference_error, rows_of, scored, scored_tensor

PARAMETERS = {"scores": (0.2, 0.7), "weights": (0.3, 0.9)}
INCOMES = Tensor.from_counts(ADULT)


@pytest.mark.parametrize("name", RATES)
@pytest.mark.parametrize("costs", [(1, 1), (1, 5), (300, 70), (0, 1)])
@pytest.mark.parametrize(("ratio", "tolerance"), [(0.8, None), (0.95, 0.03), (None, 0.02)])
def test_another_solver_finds_the_same_cost(name, costs, ratio, tolerance):
    tensor = scored_tensor(1)
    found = fact.solve(tensor, name, tolerance, ratio=ratio, costs=costs, **PARAMETERS)
    least = reference_error(tensor, RATES[name], tolerance or 1, ratio=ratio or 0, costs=costs)
    assert found.cost == pytest.approx(least, abs=1e-7) == found.lower_bound
    _, missed, alarms, _ = found.tensor.counts.sum(axis=0) / 300
    assert found.cost == pytest.approx(costs[0] * alarms + costs[1] * missed)
    assert found.error == pytest.approx(alarms + missed)
    assert found.ratios[name] >= (ratio or 0) - 1e-8


@pytest.mark.parametrize(("name", "cell", "other"), [("PP", 0, 2), ("EFOR", 1, 3)])
def test_a_quadratic_rate_is_searched_for_under_a_ratio_too(name, cell, other):
    tensor, options = scored_tensor(2, 120), {"ratio": 0.9, "costs": (1, 2)}
    on_grid = min(
        reference_error(tensor, windows=[(cell, other, 0.9 * high, high)], costs=(1, 2))
        for high in np.linspace(0, 1, 101)
    )
    found = fact.solve(tensor, name, **options)
    assert on_grid - 0.005 < found.cost <= on_grid + 1e-7
    assert found.cost > fact.solve(tensor, name, 1, costs=(1, 2)).cost + 1e-4
    assert found.ratios[name] >= 0.9 - 1e-7


def test_a_ratio_alone_leaves_the_difference_free():
    rule = fact.solve(INCOMES, "DP", ratio=0.8)
    assert rule.ratios["DP"] == pytest.approx(0.8) and "DP 0.8000" in repr(rule)
    exact = fact.solve(INCOMES, "DP")
    assert INCOMES.error < rule.error == rule.cost < exact.error
    for options in ({"ratio": 1}, {"ratio": 0.8, "tolerance": 0}):
        assert fact.solve(INCOMES, "DP", **options).error == pytest.approx(exact.error)


def test_the_unit_of_the_costs_changes_no_decision():
    small, large = (fact.solve(INCOMES, "PP", ratio=0.95, costs=(c, 5 * c)) for c in (1e-9, 1e9))
    assert np.allclose(small.tensor.counts, large.tensor.counts)


def test_a_frontier_keeps_the_ratio_and_has_a_band_on_the_cost():
    options = {"ratio": 0.8, "costs": (2, 10)}
    curve = fact.frontier(INCOMES, "DP", 5, resamples=20, **options)
    solutions = [fact.solve(INCOMES, "DP", each, **options) for each in curve["tolerance"]]
    for column in ("cost", "error", "lower_bound"):
        assert np.allclose(curve[column], [getattr(each, column) for each in solutions])
    assert curve["cost"].between(curve["cost_low"], curve["cost_high"], "neither").all()


def test_a_ratio_that_no_tolerance_allows():
    options = {"ratio": 0.9, "min_selection": 1}  # precision is then the base rate
    solution = fact.solve(INCOMES, ["PP", "DP"], **options)
    assert solution.conflict == ("PP",) and "No tolerance allows the ratio 0.9" in repr(solution)
    assert not fact.frontier(INCOMES, "PP", 3, **options)["feasible"].any()


def test_the_post_processor_meets_the_rule_as_fairlearn_measures_it():
    labels, scores, groups = scored(0, 20_000, (2.0, 1.0, 1.5))
    X, options = scores[:, None], {"ratio": 0.8, "costs": (2, 1), "random_state": 0}
    fair = fact.PostProcessor(LogisticRegression(), "DP", **options).fit(X, labels, groups)
    measured = demographic_parity_ratio(labels, fair.predict(X, groups), sensitive_features=groups)
    assert measured == pytest.approx(0.8, abs=0.03)
    assert fair.report(X, labels, groups)["ratio"]["DP"] == pytest.approx(0.8, abs=0.03)
    for option in ({"ratio": 0.8}, {"costs": (1, 2)}):  # under which the classes cannot swap
        with pytest.raises(InputError, match="which is positive"):
            fact.PostProcessor(LogisticRegression(), "DP", **option).fit(X, labels + 1, groups)


def test_costs_that_balance_the_classes_agree_with_fairlearn_s_thresholds():
    labels, scores, groups = scored(0, 600, (2.0, 1.0))
    X, costs = scores[:, None], (0.5 / (1 - labels.mean()), 0.5 / labels.mean())
    model = LogisticRegression().fit(X, labels)
    options = {"objective": "balanced_accuracy_score", "grid_size": 10_000, "prefit": True}
    theirs = ThresholdOptimizer(estimator=model, constraints="equalized_odds", **options)
    theirs.fit(X, labels, sensitive_features=groups)
    chances = theirs._pmf_predict(X, sensitive_features=groups)[:, 1]
    ours = fact.PostProcessor(model, "EOd", costs=costs, prefit=True).fit(X, labels, groups)
    cost = np.where(labels, costs[1] * (1 - chances), costs[0] * chances).mean()
    assert ours.solution_.cost == pytest.approx(cost, abs=1e-4)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:::fairlearn")
def test_fairlearn_s_ratio_lies_between_two_of_ours():
    # It bounds each group against the overall rate. Our r implies its r, which implies our r².
    labels, predictions, groups = rows_of(ADULT)
    X, costs = np.column_stack([predictions, groups == "Male"]), (0.4, 0.6)
    theirs = ExponentiatedGradient(
        DecisionTreeClassifier(),
        DemographicParity(ratio_bound=0.9, ratio_bound_slack=0),
        objective=ErrorRate(costs={"fp": costs[0], "fn": costs[1]}),
    ).fit(X, labels, sensitive_features=groups)
    chances = theirs._pmf_predict(X)[:, 1]
    cost = np.where(labels, costs[1] * (1 - chances), costs[0] * chances).mean()
    rates = [chances[groups == name].mean() for name in ADULT]
    loose, same, strict = (
        fact.solve(INCOMES, "DP", ratio=each, costs=costs).cost
        for each in (0.81, min(rates) / max(rates), 0.9)
    )
    assert loose < cost < strict and cost == pytest.approx(same, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("DP", {"ratio": 80}, "from 0 to 1"),
        ("CG", {"ratio": 0.8}, "use CA"),
        ("DP", {"costs": (0, 0)}, "one must be above 0"),
        ("DP", {"costs": (1, -1)}, "0 or more"),
        ("DP", {"costs": {"fp": 1, "fn": 5}}, "false positive, false negative"),
        ("DP", {"costs": 5}, "list of numbers"),
    ],
)
def test_bad_rules_are_named(name, options, message):
    for solver in (fact.solve, fact.frontier):
        with pytest.raises(InputError, match=message):
            solver(INCOMES, name, **options)
