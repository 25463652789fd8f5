"""`solve`, `compatibility` and `frontier`: known optima, another solver, and properties."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from fairssl import InputError, fact
from fairssl.fact import Tensor, branching
from tests.fact.helpers import (
    ADULT,
    BIASED,
    LINEAR,
    RATES,
    SMALL,
    counts,
    reference_error,
    scored_tensor,
    some_of,
    tolerances,
)

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())["cases"]


def least_error(counts, *arguments, **options):
    error = fact.solve(Tensor.from_counts(counts), *arguments, **options).error
    return np.inf if np.isnan(error) else error


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_reference_case(case):
    specific = case["mode"] == "model-specific"
    groups = {group["name"]: list(group.values())[1:] for group in case["groups"]}
    tensor = Tensor.from_counts(groups) if specific else Tensor.from_totals(groups)
    options = {"model_specific": specific, "min_selection": case.get("min_selection", 0)}
    solution = fact.solve(tensor, case["definitions"], tolerance=case["tol"], **options)
    assert solution.feasible and solution.error == pytest.approx(case["min_error"], abs=1e-8)
    assert 0 <= solution.error - solution.lower_bound <= 1e-7
    assert not solution.gaps.max() > case["tol"] + 1e-8
    if "groups_with_undefined_rate" in case:
        assert solution.omitted.get("precision", []) == case["groups_with_undefined_rate"]


def test_two_small_optima():
    tensor = Tensor.from_counts(SMALL)
    odds, parity = fact.solve(tensor, "EOd"), fact.solve(tensor, "DP")
    assert (odds.error, parity.error) == pytest.approx((0.24375, 0.256))
    assert np.allclose(odds.tensor.rates["true_positive_rate"], 0.625)
    assert np.allclose(odds.tensor.rates["false_positive_rate"], 0.15625)
    assert np.allclose(parity.tensor.rates["selection_rate"], 4 / 15)


def test_a_model_whose_true_positive_rate_is_below_a_half():
    assert least_error({0: (30, 70, 10, 90), 1: (40, 60, 10, 90)}, "EOd", 1) == pytest.approx(0.375)


@pytest.mark.parametrize(("row", "rate"), [((0, 0, 20, 80), "true"), ((20, 80, 0, 0), "false")])
def test_a_group_without_a_class_leaves_only_that_constraint(row, rate):
    tensor = Tensor.from_counts({"A": (40, 10, 10, 40), "B": row, "C": (15, 15, 7, 63)})
    solution = fact.solve(tensor, "EOd")
    assert solution.omitted == {f"{rate}_positive_rate": ["B"]}
    assert f'The {rate} positive rate of "B" is undefined' in repr(solution)
    other = {"true": "false", "false": "true"}[rate]
    assert np.ptp(solution.tensor.rates[f"{other}_positive_rate"].to_numpy()) < 1e-9


def test_selecting_nobody_is_flagged_and_can_be_ruled_out():
    tensor = Tensor.from_counts(ADULT)
    solution = fact.solve(tensor, "PP")
    assert solution.selects_nobody == ["Female"] and "min_selection" in repr(solution)
    floor = fact.solve(tensor, "PP", min_selection=0.01)
    assert floor.selects_nobody == [] and floor.tensor.rates["selection_rate"].min() > 0.01 - 1e-9
    assert fact.frontier(tensor, "PP", 3)["selects_nobody"].tolist() == [True, False, False]


@pytest.mark.parametrize("name", RATES)
@pytest.mark.parametrize(("seed", "tolerance"), [(0, 0.0), (1, 0.03), (2, 0.1)])
def test_scores_against_a_mixture_of_every_threshold(name, seed, tolerance):
    tensor = scored_tensor(seed)
    solution = fact.solve(tensor, name, tolerance, scores=(0.2, 0.7), weights=(0.3, 0.9))
    assert solution.error == pytest.approx(reference_error(tensor, RATES[name], tolerance))


def test_calibration_is_a_distance_from_the_scores():
    tensor = scored_tensor(3)
    windows = [(0, 2, 0.5, 0.7), (1, 3, 0.15, 0.35)]
    expected = reference_error(tensor, windows=windows)
    assert fact.solve(tensor, "CG", 0.1, scores=(0.25, 0.6)).error == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "cells", "steps"),
    [("PP", [(0, 2)], 61), ("EFOR", [(1, 3)], 61), ("CA", [(0, 2), (1, 3)], 13)],
)
@pytest.mark.slow
def test_a_quadratic_optimum_beats_a_grid_and_is_attained(name, cells, steps):
    tensor = scored_tensor(4, people=150)
    solution = fact.solve(tensor, name, 0.03)

    def error_at(starts, width=0.03):
        windows = [(*pair, s, s + width) for pair, s in zip(cells, starts, strict=True)]
        return reference_error(tensor, windows=windows)

    grid = min(map(error_at, itertools.product(np.linspace(0, 1, steps), repeat=len(cells))))
    assert solution.error - 1e-7 <= solution.lower_bound <= grid < np.inf
    found = solution.tensor.counts
    starts = [np.min(found[:, top] / (found[:, top] + found[:, other])) for top, other in cells]
    assert error_at(starts, 0.03 + 1e-8) == pytest.approx(solution.error, abs=1e-6)


def test_an_isolated_precision_is_found():
    # B is at chance, so 0.3 is the only precision that it can have.
    tensor = Tensor.from_counts({"A": (40, 10, 10, 40), "B": (12, 18, 28, 42)})
    precisions = fact.solve(tensor, "PP", min_selection=0.05).tensor.rates["precision"]
    assert np.allclose(precisions, 0.3, atol=1e-7)


def test_rare_positives():
    tensor = Tensor.from_counts({"a": (40, 10, 100, 4000), "b": (30, 20, 10, 9000)})
    solution = fact.solve(tensor, "REOd, EFOR")
    assert solution.error - solution.lower_bound < 1e-6 and solution.gaps.max() < 1e-7


def test_an_unfinished_search_warns_and_keeps_an_honest_bound(monkeypatch):
    tensor = scored_tensor(4)
    error = fact.solve(tensor, "CA", 0.01).error
    monkeypatch.setattr(branching, "MOST_SPLITS", 40)
    with pytest.warns(UserWarning, match="The search stopped after 40 splits"):
        unfinished = fact.solve(tensor, "CA", 0.01)
    assert unfinished.lower_bound < error - 1e-6 and not unfinished.error < error - 1e-7


@pytest.mark.parametrize(
    ("counts", "names", "conflict"),
    [
        (ADULT, "CG+PCB+NCB", ("CG",)),
        (BIASED, "DP+EOp+CG", ("DP", "CG")),
        (SMALL, "PE+DP+CA", ("DP", "CA")),
    ],
)
@pytest.mark.slow
def test_an_infeasible_set_gives_its_conflict_and_where_it_halts(counts, names, conflict):
    tensor = Tensor.from_counts(counts)
    solution = fact.solve(tensor, names, model_specific=False)
    assert not solution.feasible and np.isnan(solution.error) and solution.tensor is None
    assert solution.conflict == conflict and " + ".join(conflict) in repr(solution)
    assert 0 < solution.halts_above <= solution.halts_at
    assert fact.solve(tensor, names, solution.halts_at, model_specific=False).feasible


def test_a_quadratic_halt_is_the_least_tolerance():
    tensor = scored_tensor(2, separations=(2.0, 0.8))
    halt = fact.solve(tensor, "EOd + PP", min_selection=0.3)
    assert halt.halts_at - halt.halts_above < 1e-6
    for step, feasible in [(-1e-5, False), (1e-5, True)]:
        solution = fact.solve(tensor, "EOd + PP", halt.halts_at + step, min_selection=0.3)
        assert solution.feasible == feasible


def test_the_halts_have_closed_forms():
    tensor = Tensor.from_counts(ADULT)
    men, women = tensor.rates["base_rate"]
    alone = fact.solve(tensor, "CG", model_specific=False)
    assert alone.halts_at == pytest.approx(928 / 7883 - women, abs=1e-6)
    assert alone.halts_at - alone.halts_above < 1e-6
    curve = fact.frontier(tensor, "CG", tolerances=[0.5, 0.0], model_specific=False)
    assert curve["feasible"].tolist() == [False, True] and np.isnan(curve["error"][0])
    assert fact.frontier(tensor, "CG", 3, model_specific=False)["tolerance"][0] == alone.halts_at
    assert least_error(ADULT, "DP", model_specific=False) == pytest.approx(
        3238 / 9769 * (men - women)
    )


@pytest.mark.parametrize("base_rates", [(0.4, 0.4), (0.3, 0.6), (0.1, 0.6), (0.2, 0.8)])
@pytest.mark.parametrize(("v0", "v1"), [(0.2, 0.8), (0, 0.8), (0.2, 1), (0, 1)])
@pytest.mark.slow
def test_the_conditions_for_compatibility(base_rates, v0, v1):
    sizes = zip((100, 300), base_rates, strict=True)
    tensor = Tensor.from_totals({n: (n * rate, n - n * rate) for n, rate in sizes})
    equal, inside = np.ptp(base_rates) == 0, v0 <= min(base_rates) and max(base_rates) <= v1
    conditions = {"CG": True, "CG+DP": equal, "CG+DP+PP+PE": equal}
    conditions |= dict.fromkeys(["CG+EOp", "CG+PCB"], equal or v0 == 0)
    conditions |= dict.fromkeys(["CG+PE", "CG+NCB"], equal or v1 == 1)
    conditions |= dict.fromkeys(["CG+EOd", "CG+PCB+NCB"], equal or (v0, v1) == (0, 1))
    for names, holds in conditions.items():
        assert fact.solve(tensor, names, scores=(v0, v1)).feasible == (inside and holds), names


def test_the_compatibility_table_holds_each_pair_s_solution():
    table = fact.compatibility(Tensor.from_counts(BIASED), "DP+EOd+CG", model_specific=False)
    assert table.equals(table.T) and np.isnan(table.loc["DP", "CG"])
    assert table.loc["EOd", "EOd"] == 0 and table.loc["DP", "EOd"] == pytest.approx(94 / 240)
    assert fact.compatibility(Tensor.from_counts(ADULT), min_selection=0.01).shape == (13, 13)


@pytest.mark.slow
@settings(max_examples=60)
@given(counts, some_of([*LINEAR, "PP", "EFOR", "CG"]), tolerances, strategies.randoms())
def test_group_order_and_scaling_change_nothing(counts, names, tolerance, random):
    error = least_error(counts, names, tolerance)
    shuffled = dict(random.sample(list(counts.items()), len(counts)))
    assert least_error(shuffled, names, tolerance) == pytest.approx(error, abs=1e-6)
    for factor in (1e-3, 1e9 / 7):
        scaled = {group: np.multiply(row, factor) for group, row in counts.items()}
        assert least_error(scaled, names, tolerance) == pytest.approx(error, abs=1e-6)


@settings(max_examples=60)
@given(counts, some_of([*LINEAR, "PP", "CG"]), tolerances)
def test_model_specific_never_beats_model_agnostic(counts, names, tolerance):
    agnostic = least_error(counts, names, tolerance, model_specific=False)
    assert agnostic <= least_error(counts, names, tolerance) + 1e-6


@pytest.mark.slow
@settings(max_examples=40)
@given(counts, some_of([*LINEAR, "EFOR", "CG"]), strategies.booleans())
def test_a_frontier_never_rises_and_matches_solving_afresh(counts, names, specific):
    curve = fact.frontier(Tensor.from_counts(counts), names, points=6, model_specific=specific)
    assert len(curve) == 6 and curve["feasible"].all()
    assert (np.diff(curve["tolerance"]) > 0).all() and (np.diff(curve["error"]) <= 0).all()
    afresh = [
        least_error(counts, names, each, model_specific=specific) for each in curve["tolerance"]
    ]
    assert curve["error"].tolist() == pytest.approx(afresh, abs=1e-6)
    assert afresh[-1] == pytest.approx(
        least_error(counts, names, 1, model_specific=specific), abs=1e-6
    )


def test_scores_never_do_worse_than_their_labels():
    tensor = scored_tensor(5)
    steps = {"tolerances": [0, 0.05, 0.2]}
    labels = fact.frontier(Tensor.from_counts(tensor.to_frame()), "EOd", **steps)
    assert (fact.frontier(tensor, "EOd", **steps)["error"] < labels["error"]).all()


def test_a_band_is_seeded_and_has_the_width_of_the_error_s_noise():
    def band(seed):
        options = {"tolerances": [0, 1], "resamples": 200, "random_state": seed}
        return fact.frontier(Tensor.from_counts(ADULT), "EOd", **options)

    curve = band(0)
    assert curve.equals(band(0)) and not curve.equals(band(1))
    assert (curve["error_low"] < curve["error"]).all()
    binomial = 1.96 * np.sqrt(0.1462 * 0.8538 / 9769)
    assert curve["error_high"][1] - curve["error"][1] == pytest.approx(binomial, rel=0.25)


@pytest.mark.filterwarnings("ignore:There are fewer than 10")
def test_three_people_who_were_all_scored_right_leave_doubt():
    tensor = Tensor.from_counts({"a": (270, 30, 30, 270), "b": (3, 0, 0, 3)})
    curve = fact.frontier(tensor, "EOd", tolerances=[0], resamples=100)
    assert curve["error_high"].item() > curve["error"].item() + 0.1


def test_a_rare_group_survives_the_bootstrap_with_a_warning():
    tensor = Tensor.from_predictions([0, 1, 1, 0, 1], [0, 1, 0, 1, 1], list("aaaab"))
    with pytest.warns(UserWarning, match='fewer than 10 positives or negatives in "a" and "b"'):
        curve = fact.frontier(tensor, "EOd+DP", 3, resamples=100)
    assert (curve["error_high"] - curve["error_low"] > 0.3).all()
    assert curve["error_low"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (fact.solve, {"definitions": "EOdd"}, "Did you mean 'EOd'"),
        (fact.solve, {"definitions": []}, "at least one definition"),
        (fact.solve, {"model_specific": "False"}, "True or False"),
        (fact.solve, {"tolerance": -0.1}, "`tolerance` must be a number from 0 to 1"),
        (fact.solve, {"tolerance": 2}, "`tolerance` must be a number from 0 to 1"),
        (fact.solve, {"tolerance": np.nan}, "not nan"),
        (fact.solve, {"min_selection": "5%"}, "`min_selection` must be a number"),
        (fact.solve, {"scores": (0.9, 0.1)}, "v0 below v1"),
        (fact.solve, {"scores": [0.1] * 3}, "two numbers, not 3"),
        (fact.solve, {"weights": (0, 0)}, "both be 0"),
        (fact.frontier, {"points": 10**9}, "`points` must be a whole number from 2 to 10,000"),
        (fact.frontier, {"tolerances": 0.1}, "list of numbers"),
        (fact.frontier, {"tolerances": np.linspace(0, 1, 10_001)}, "more than 10,000"),
        (fact.lafop_frontier, {"epsilons": range(10**12)}, "more than 10,000"),
        (fact.frontier, {"resamples": True}, "`resamples` must be a whole number"),
        (fact.frontier, {"resamples": 50}, "whole numbers of people"),
        (fact.frontier, {"random_state": "x"}, "`random_state`"),
    ],
)
def test_bad_arguments_name_their_cause(function, options, message):
    tensor = Tensor.from_counts({"a": (0.5, 1, 1, 1), "b": (1, 2, 3, 4)})
    with pytest.raises(InputError, match=message):
        function(tensor, **{"definitions": "DP"} | options)
