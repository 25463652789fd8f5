"""Planning a test, and gating a release."""

import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.decisions import power
from fairssl import InputError, benefit_ratio, plan, simulate
from tests.helpers import predictions


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"seeds": 5, "training_noise": 0.01}])
def test_a_plan_has_its_power(design):
    assert 0.73 <= power(500, design, pilots=30) <= 0.93


def test_a_plan_for_fixed_models_is_near_the_textbook_s():
    table = predictions(20_000, groups="a")
    changed = (table["baseline"] != table["semi"]).mean()
    examples, seeds = plan(table, detect=0.03).loc["a"]
    assert examples == pytest.approx((1.96 + 0.8416) ** 2 * changed / 0.03**2, rel=0.03)
    assert seeds == 1 and plan(table, 0.06)["examples"]["a"] == pytest.approx(
        examples / 4, rel=0.03
    )
    # Recall counts only the positives, which are half of the examples.
    assert plan(table, metric="recall")["examples"]["a"] == pytest.approx(2 * examples, rel=0.05)


def test_noisier_training_needs_more_seeds():
    calm, noisy = (
        plan(simulate(0.7, 0, 0.9, 5000, seeds=8, training_noise=each)) for each in (0, 0.03)
    )
    assert calm["seeds"][0] == 8 and noisy["seeds"][0] > 20


def test_models_that_agreed_in_a_pilot_still_need_examples():
    table = predictions(2000).assign(semi=lambda rows: rows["baseline"])
    assert plan(table)["examples"].between(250, 500).all()


def test_a_verdict_plans_nothing_unasked():
    result = benefit_ratio(simulate([0.7, 0.7], 0, 0.9, 200, seeds=2, training_noise=0.1))
    assert result.plan()["seeds"].max() > 100
    assert not re.search(r"[Uu]se \d|needs about|power", result.verdict)


def test_with_no_margin_the_gate_names_the_clearly_harmed():
    result = benefit_ratio(simulate(0.7, np.linspace(-1, 0.2, 12), 0.9, 300))
    assert result.lost_more_than(0) == result.overall["clearly_harmed"]
    assert set() < set(result.lost_more_than(0.05)) < set(result.lost_more_than(0))


def test_what_cannot_be_planned_or_tested():
    accuracies = pd.DataFrame({"group": ["a", "b"], "baseline": 0.9, "semi": 0.5})
    with pytest.raises(InputError, match="test sizes"):
        plan(accuracies)
    with pytest.raises(InputError, match="No loss can be tested"):
        benefit_ratio(accuracies).lost_more_than(0.02)
    for detect, message in ((3, "0.03 for three points"), (0, "at least"), ("a", "a number")):
        with pytest.raises(InputError, match=message):
            plan(predictions(), detect)


def test_small_groups_that_all_lose_close_the_gate_together():
    result = benefit_ratio(simulate(np.full(100, 0.7), -0.5, 0.9, 10))
    assert not result.overall["clearly_harmed"] and not result.lost_more_than(0.15)
    assert result.lost_more_than(0.02) == ["everybody together"]
