"""The bounds' formulas and their checks of input."""

import inspect
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from fairssl import InputError, bounds
from fairssl.bounds import theorems

GOOD = {
    "bayes_error": 0.1,
    "best_error": 0.1,
    "best_noisy_error": 0.1,
    "delta": 0.05,
    "label_error": 0.25,
    "measured_error": 0.1,
    "n": 10_000,
    "n_classifiers": 101,
    "n_labeled": 100,
    "noisy_accuracy": 0.9,
    "noisy_bayes_error": 0.1,
    "total_variation": 0.2,
    "vc_dimension": 2,
}
# Worked out apart from the package, at the values above.
EXPECTED = {
    "benefit_ratio_proxy": 0.2493543,
    "finite_class_bound": 0.1407529,
    "held_out_bound": 0.1122387,
    "hoeffding_margin": 0.0135810,
    "noisy_risk_bound": 0.1296041,
    "published_risk_gap_bounds": (0.2, 0.2),
    "risk_gap_bounds": (0.05, 0.2),
    "semi_supervised_bound": 0.3296041,
    "student_bound": 0.3464490,
    "supervised_bound": 0.1296041,
    "vc_bound": 0.3782178,
}


def parameters(name):
    return list(inspect.signature(getattr(bounds, name)).parameters)


def call(name, **changes):
    return getattr(bounds, name)(**{each: GOOD[each] for each in parameters(name)} | changes)


ARGUMENTS = [(name, argument) for name in EXPECTED for argument in parameters(name)]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_formula_gives_its_value_as_plain_floats(name):
    result = call(name)
    assert result == pytest.approx(EXPECTED[name], abs=2e-7)
    assert {type(each) for each in (result if isinstance(result, tuple) else [result])} == {float}


def test_the_order_of_the_arguments():
    assert bounds.supervised_bound(1000, 0.05, 0) == pytest.approx(0.0936, abs=1e-4)
    assert bounds.benefit_ratio_proxy(0.396, 10_000, 100, 0.05) == pytest.approx(-0.486, abs=1e-3)
    assert bounds.risk_gap_bounds(0.1, 0.1, 0.9) == pytest.approx((-0.1, 0.1))
    assert bounds.risk_gap_bounds(0, 0.32, 0.8) == pytest.approx((0, 0))
    assert bounds.published_risk_gap_bounds(0, 0.32, 0.8) == pytest.approx((0.192, 0))


@pytest.mark.parametrize("name", [name for name in bounds.__all__ if hasattr(theorems, name)])
def test_every_theorem_is_checked_and_gives_its_formula(name):
    assert ".. math::" in getattr(bounds, name).__doc__
    assert name in EXPECTED or name == "label_noise"


@pytest.mark.parametrize(("name", "argument"), ARGUMENTS)
@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_every_argument_takes_an_array(name, argument, container):
    values = [GOOD[argument], 0.95 * GOOD[argument]]
    one_by_one = [call(name, **{argument: value}) for value in values]
    assert np.allclose(np.transpose(call(name, **{argument: container(values)})), one_by_one)


def test_arguments_broadcast_and_results_are_the_caller_s_own():
    assert bounds.supervised_bound([[10], [100]], [0.1, 0.2, 0.3], 0).shape == (2, 3)
    assert bounds.supervised_bound([], 0.1, 0).shape == (0,)
    given = np.array([0.1, 0.2])
    _, upper = bounds.risk_gap_bounds(given, 0.2, [[0.5], [0.6]])
    upper[0] = 0
    assert upper.tolist() == [[0, 0], [0.1, 0.2]] and given.tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    "n", [np.int8(100), np.uint8([100]), Fraction(100), pd.Series([100], dtype="Int64")]
)
def test_the_type_of_a_number_makes_no_difference(n):
    assert bounds.vc_bound(n, 0.05, 0, 1) == pytest.approx(bounds.vc_bound(100.0, 0.05, 0, 1))


def test_nothing_is_clipped_but_rounding():
    assert bounds.supervised_bound(1, 0.05, 0.5) > 3
    assert repr(bounds.risk_gap_bounds(-1e-17, 0, 1 + 1e-15)) == "(0.0, 0.0)"


def test_a_class_can_be_too_large_for_a_float():
    expected = np.sqrt(2 * (10_001 * np.log(2) - np.log(0.05)) / 1e6)
    assert bounds.finite_class_bound(10**6, 0.05, 0, 2**10_000) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "argument"), ARGUMENTS)
@pytest.mark.parametrize(
    "bad", [-0.5, np.nan, np.inf, None, "0.5", True, 1j, [[1], [1, 1]], [0.5, pd.NA], [10**400]]
)
def test_a_bad_argument_is_named(name, argument, bad):
    with pytest.raises(InputError, match=f"`{argument}`"):
        call(name, **{argument: bad})


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("supervised_bound", {"n": 0}, "`n` must be finite and at least 1, but is 0."),
        ("supervised_bound", {"delta": 0}, "above 0 and below 1"),
        ("supervised_bound", {"delta": 1}, "above 0 and below 1"),
        ("supervised_bound", {"bayes_error": 15}, "a fraction from 0 to 1, but is 15."),
        ("supervised_bound", {"n": [5, 5, -1]}, "is -1 at position [2]"),
        ("supervised_bound", {"n": [5, 5], "delta": [0.1] * 3}, "`n` has (2,), `delta` has (3,)"),
        ("finite_class_bound", {"n_classifiers": 0}, "at least 1"),
        ("benefit_ratio_proxy", {"n": 100}, "`n` (100) must be above `n_labeled` (100)"),
        ("supervised_bound", {"n": [100, "a"]}, "but has 'a'"),
        ("supervised_bound", {"n": np.ma.array([5, 5], mask=[0, 1])}, "masked"),
        ("student_bound", {"n": [200, 99]}, "`n` (99) must be at least `n_labeled` (100)"),
    ],
)
def test_an_error_says_what_is_wanted(name, changes, message):
    with pytest.raises(InputError) as caught:
        call(name, **changes)
    assert message in str(caught.value)


def test_values_that_no_problem_has_get_a_warning():
    with pytest.warns(UserWarning, match="no problem has these values"):
        assert bounds.risk_gap_bounds(0.1, 0.5, 1) == (0.5, 0.1)


def test_the_two_measures_of_noise():
    assert bounds.label_noise([0.8, 0.2], [0.8, 0.2]) == pytest.approx((0, 0.32))
    found = bounds.label_noise([[0.9, 0.1], [1, 0]], [[0.3, 0.7]])
    assert np.allclose(found, [[0.6, 0.7], [0.66, 0.7]])


def test_one_hot_labels_are_read_and_class_numbers_are_refused():
    guesses = [[0.9, 0.1], [0.2, 0.8]]
    assert np.allclose(bounds.label_noise(pd.get_dummies([0, 1]), guesses), [[0.1, 0.2]] * 2)
    with pytest.raises(InputError, match="Turn class numbers into rows"):
        bounds.label_noise([0, 1], guesses)


@pytest.mark.parametrize(
    ("noisy_labels", "message"),
    [
        ([0.5, 0.6], "divide each row by its sum), but is 1.1"),
        ([1.5, -0.5], "from 0 to 1"),
        (1, "a row for each input"),
        ([1], "two or more classes"),
        ([0.2, 0.3, 0.5], "do not broadcast"),
    ],
)
def test_a_bad_distribution_is_named(noisy_labels, message):
    with pytest.raises(InputError, match="noisy_labels") as caught:
        bounds.label_noise([0.5, 0.5], noisy_labels)
    assert message in str(caught.value)


@pytest.mark.slow
def test_the_theory_needs_no_torch():
    code = "import sys, fairssl; fairssl.bounds.supervised_bound(9, 0.1, 0)"
    code += "; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("index", "message"), [("ba", "different orders"), ("ac", "has 'b' in")])
def test_figures_by_group_are_not_paired_with_another_group_s(index, message):
    sizes, errors = pd.Series([10, 20], list("ab")), pd.Series([0.1, 0.2], list(index))
    with pytest.raises(InputError, match=message):
        bounds.held_out_bound(sizes, 0.05, errors)
