"""A verdict names no loss that is only noise, and hides none that is clear."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairssl import audit, benefit_ratio, simulate
from tests.helpers import predictions


@pytest.mark.parametrize(
    ("groups", "design"),
    [(10, {}), (100, {}), (20, {"seeds": 2, "training_noise": 0.05})],
    ids=str,
)
@pytest.mark.slow
def test_many_groups_do_not_make_harm_out_of_noise(groups, design):
    table = simulate(np.full(groups, 0.7), 0, 0.9, 150, repeats=200, **design)
    overall = benefit_ratio(table, ideal=None, by="repeat").overall
    assert (overall["clearly_harmed"].map(bool) | overall["class_losses"].map(bool)).mean() <= 0.05


def test_a_real_loss_is_found_among_a_hundred_groups():
    result = benefit_ratio(simulate(0.7, [-1, *[0] * 99], 0.9, 400))
    assert result.overall["clearly_harmed"] == [0]
    assert result.verdict.startswith('SSL harmed "0" by more than noise.')


@pytest.mark.parametrize("copies", [1, 5])
@pytest.mark.parametrize(
    ("losses", "wins"), [(4, 0), (5, 0), (6, 0), (8, 2), (9, 1), (20, 9), (21, 9)]
)
def test_few_changed_answers_get_the_exact_test(losses, wins, copies):
    rows = [(1, 0)] * losses + [(0, 1)] * wins + [(1, 1)] * 200
    table = pd.DataFrame(rows, columns=["baseline", "semi"]).assign(label=1, group="a")
    result = benefit_ratio(pd.concat([table.assign(seed=seed) for seed in range(copies)]))
    clear = stats.binomtest(losses, losses + wins).pvalue < 0.05
    assert result.overall["clearly_harmed"] == ["a"] * int(clear)


@pytest.mark.parametrize("loss", [1e-15, 0.1])
def test_rounding_is_not_harm(loss):
    baseline = np.array([80.1, 80.3, 80.8, 79.9])
    table = pd.DataFrame({"group": "a", "seed": range(4), "baseline": baseline})
    assert not benefit_ratio(table.assign(semi=baseline * (1 - 1e-16) - loss)).overall[
        "clearly_harmed"
    ]
    assert benefit_ratio(table.assign(semi=baseline - 2)).overall["clearly_harmed"] == ["a"]


def test_the_verdict_names_a_group_with_a_low_ratio_only_if_that_is_clear():
    assert '"' not in benefit_ratio(predictions(2000)).verdict
    result = benefit_ratio(simulate(0.5, [0.7, 0.7, 0.3], 0.9, 1000))
    assert 'clearly below average for "2"' in result.verdict


def collapse(seed=0):
    rows = []
    for group, found, cleared in [("men", (82, 84), (820, 850)), ("women", (82, 7), (820, 898))]:
        for label, size, right in [(1, 100, found), (0, 900, cleared)]:
            old, new = (np.where(np.arange(size) < k + seed, label, 1 - label) for k in right)
            rows.append(
                pd.DataFrame({"label": label, "group": group, "baseline": old, "semi": new})
            )
    return pd.concat(rows, ignore_index=True).assign(seed=seed)


@pytest.mark.parametrize("seeds", [[0], [-1, 0, 1]])
def test_a_collapse_of_recall_leads_the_verdict(seeds):
    result = audit(pd.concat(map(collapse, seeds)))
    printed = json.loads(result.to_json())
    assert '"women" with the label "1", from 82.0% to 7.0%' in printed["verdict"][0]
    (loss,) = printed["class_losses"]
    assert (loss["group"], loss["label"], loss["n"]) == ("women", 1, 100)
    assert loss["gain_low"] < -0.75 < loss["gain_high"] < -0.6
    assert not printed["clearly_harmed"] and 'clearly cost "women"' in str(result)


def test_one_of_many_classes_can_collapse_too():
    table = predictions(6000, classes=12)
    table.loc[table.eval("group == 'b' and label == 5"), "semi"] = 6
    losses = benefit_ratio(table).overall["class_losses"]
    assert [(each["group"], each["label"], each["semi"]) for each in losses] == [("b", 5, 0)]
