"""The intervals and tests, against formulas worked separately and against simulation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from fairssl import benefit_ratio, simulate
from fairssl.benefit.estimates import GAIN, Answers, from_answers, variance_of
from tests.helpers import table_with

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODELS = ["baseline", "semi", "ideal"]
ENDS = ["low", "high", "gain_low", "gain_high"]


def differences(table):
    baseline, semi, ideal = table[MODELS].eq(table["label"], axis=0).to_numpy(float).T
    return semi - baseline, ideal - baseline


def test_the_ends_are_where_a_paired_t_test_starts_to_reject():
    table = simulate(0.6, 0.5, 0.9, 200)
    row = benefit_ratio(table).by_group.iloc[0]
    gain, room = differences(table)
    for end in ("low", "high"):
        assert stats.ttest_1samp(gain - row[end] * room, 0).pvalue == pytest.approx(0.05)
    expected = stats.ttest_1samp(gain, 0).confidence_interval()
    assert row[["gain_low", "gain_high"]].tolist() == pytest.approx(list(expected))


def test_a_room_that_could_be_zero_leaves_the_ratio_unbounded_and_unclipped():
    result = benefit_ratio(table_with(a=(5, 9, 6)))
    ends = result.by_group.loc["a", ["benefit_ratio", "low", "high"]].tolist()
    assert ends == pytest.approx([4, -np.inf, np.inf])
    assert "unbounded" in result.undetermined["a"]


def test_agreement_on_a_few_examples_is_not_certainty():
    same = benefit_ratio(pd.concat([table_with(a=(4, 4, 10))] * 3)).by_group.loc["a"]
    assert same[["gain_low", "gain_high"]].tolist() == pytest.approx([-0.1, 0.1])
    assert same["low"] < 0 < same["high"]
    lone = benefit_ratio(table_with(a=(0, 10, 10), b=(2, 5, 9))[9:]).by_group.loc["a"]
    assert lone[ENDS].tolist() == [-np.inf, np.inf, -1, 1]


def test_the_two_parts_are_those_of_a_two_way_analysis_of_variance():
    table = simulate(0.5, 0.5, 0.9, 300, seeds=4, training_noise=0.03)
    outcome = table[MODELS].eq(table["label"], axis=0).to_numpy() @ [1, 2, 4]
    codes = table[["group", "seed", "example"]].to_numpy(int).T
    estimates = from_answers(Answers(outcome, table["label"].to_numpy(), *codes))

    gain = differences(table)[0].reshape(4, 300)
    by_seed, by_example = gain.mean(axis=1), gain.mean(axis=0)
    residual = np.sum((gain - by_seed[:, None] - by_example + gain.mean()) ** 2) / (3 * 299)
    assert variance_of(GAIN, estimates.seed_part) == pytest.approx(by_seed.var(ddof=1) / 4)
    expected = (by_example.var(ddof=1) - residual / 4) / 300
    assert variance_of(GAIN, estimates.example_part) == pytest.approx(expected)


@pytest.mark.parametrize("pairing", ["by id", "by order", "none"])
def test_copies_of_a_seed_add_no_certainty(pairing):
    one = simulate([0.4, 0.5, 0.6], [0.2, 0.5, 0.6], 0.9, 200)
    copies = pd.concat([one.assign(seed=seed) for seed in range(5)])
    if pairing != "by id":
        copies = copies.drop(columns="example")
    if pairing != "by order":
        copies = copies.sample(frac=1, random_state=0)
    alone, together = benefit_ratio(one), benefit_ratio(copies)
    pd.testing.assert_frame_equal(together.by_group, alone.by_group)
    assert together.equal_p_value == pytest.approx(alone.equal_p_value, rel=0.05)
    assert together.overall["describes"] == "method"


def test_examples_are_paired_by_id_by_order_or_else_by_the_worst_case():
    table = simulate([0.4, 0.6], 0.5, 0.9, 200, seeds=5)
    by_id = benefit_ratio(table).by_group
    for same in [
        table.drop(columns="example"),
        table.assign(example=table["example"] % 200),
        table.assign(example=table["example"].map("image {}".format)),
        table.assign(example=table["example"].astype(int) * 10**15),
    ]:
        pd.testing.assert_frame_equal(benefit_ratio(same).by_group, by_id)
    unpaired = benefit_ratio(table.drop(columns="example").sample(frac=1, random_state=0))
    assert (unpaired.by_group["high"] > by_id["high"]).all()
    assert "worst case" in unpaired.notes[0]


def test_seeds_with_their_own_test_sets_have_only_a_seed_part():
    table = simulate(0.5, 0.5, 0.9, 200, repeats=4).eval("seed = repeat")
    result = benefit_ratio(table.assign(example=range(800)))
    expected = stats.ttest_1samp(differences(table)[0].reshape(4, -1).mean(axis=1), 0)
    ends = result.by_group.loc[0, ["gain_low", "gain_high"]].tolist()
    assert ends == pytest.approx(list(expected.confidence_interval()))
    assert "missing from some seeds" in result.notes[0]


def test_a_group_in_one_seed_of_several_is_undetermined():
    table = simulate([0.4, 0.6], 0.5, 0.9, 200, seeds=3).query("group == 0 or seed == 0")
    result = benefit_ratio(table)
    assert result.undetermined.to_dict() == {1: "the group is in only one of the seeds"}
    assert result.by_group.loc[1, ENDS].isna().all()


def test_with_one_seed_the_test_is_a_score_test():
    table = simulate([0.4, 0.5, 0.6], [0.3, 0.5, 0.6], 0.9, 300)
    gain, room = (each.reshape(3, -1) for each in differences(table))

    def score(ratio):
        misfit = gain - ratio * room
        return np.sum(misfit.sum(axis=1) ** 2 / (misfit**2).sum(axis=1))

    least = optimize.minimize_scalar(score, bounds=(0, 1)).fun
    assert benefit_ratio(table).equal_p_value == pytest.approx(stats.chi2.sf(least, 2), rel=0.01)


def test_helping_nobody_is_equal_benefit():
    table = simulate([0.4, 0.6], 0.5, 0.9, 200).eval("semi = baseline")
    assert benefit_ratio(table).equal_p_value == 1


def covers(low, truth, high):
    return np.mean(~((low > truth) | (high < truth)))


@pytest.mark.parametrize(
    "design",
    [
        {"n": 100},
        {"n": 400},
        {"n": 100, "seeds": 5, "training_noise": 0.03},
        {"n": 300, "seeds": 5, "training_noise": 0.03, "together": 1.0},
        {"n": 300, "seeds": 3, "training_noise": 0.03},
        {"n": 300, "seeds": 2, "training_noise": 0.03},
    ],
    ids=str,
)
@pytest.mark.slow
def test_coverage_and_size(design):
    table = simulate([0.4, 0.5, 0.6, 0.7], 0.5, 0.9, repeats=1000, random_state=1, **design)
    result = benefit_ratio(table, by="repeat")
    groups, overall = result.by_group, result.overall
    assert 0.93 <= covers(groups["low"], 0.5, groups["high"]) <= 0.97
    gains = np.tile([0.25, 0.2, 0.15, 0.1], 1000)
    assert 0.93 <= covers(groups["gain_low"], gains, groups["gain_high"]) <= 0.97
    assert covers(overall["gain_low"], 0.175, overall["gain_high"]) >= 0.93
    assert covers(overall["trend_low"], 0, overall["trend_high"]) >= 0.93
    assert np.mean(result.equal_p_value < 0.05) <= 0.07


@pytest.mark.parametrize("design", [{}, {"seeds": 5, "training_noise": 0.03}], ids=str)
@pytest.mark.slow
def test_a_real_trend_is_found(design):
    baseline = np.linspace(0.3, 0.7, 6)
    table = simulate(baseline, 2 * baseline - 0.6, 0.9, 400, repeats=200, **design)
    overall = benefit_ratio(table, by="repeat").overall
    assert np.mean(overall["equal_p_value"] < 0.05) > 0.9
    assert np.mean(overall["trend_low"] > 0) > 0.9
    assert overall["trend"].mean() == pytest.approx(2, abs=0.1)
    assert covers(overall["trend_low"], 2, overall["trend_high"]) > 0.9


def test_many_small_groups_show_no_false_trend():
    result = benefit_ratio(simulate(np.linspace(0.4, 0.7, 5000), 0.2, 0.9, 30))
    assert result.overall["trend_low"] < 0 < result.overall["trend_high"]
    points = result.by_group.dropna(subset="benefit_ratio")
    assert stats.linregress(points["baseline"], points["benefit_ratio"]).slope < -0.3


def test_a_group_without_a_ratio_moves_neither_the_test_nor_the_trend():
    table = pd.DataFrame({"baseline": [0.4, 0.55, 0.7, 0.91], "semi": [0.6, 0.725, 0.82, 0.83]})
    table = table.assign(group=list("abcd"), n=20_000, ideal=0.9)
    figures = ["equal_p_value", "trend", "trend_low", "trend_high"]
    whole, rest = benefit_ratio(table).overall[figures], benefit_ratio(table[:3]).overall[figures]
    assert whole.tolist() == pytest.approx(rest.tolist())
    assert whole["trend"] == pytest.approx(2 / 3, abs=0.01)


def test_baselines_that_hardly_differ_give_no_slope():
    table = pd.DataFrame({"baseline": [0.6, 0.636, 0.67], "semi": [0.66, 0.77, 0.83]})
    result = benefit_ratio(table.assign(group=list("abc"), n=200, ideal=0.9))
    assert np.isnan(result.overall["trend"]) and "trend is undetermined" in result.verdict


def test_a_tiny_group_does_not_hide_a_difference_between_large_ones():
    design = {"seeds": 5, "training_noise": 0.005, "repeats": 50}
    table = simulate([0.5, 0.6, 0.6], [0.3, 0.5, 0.4], 0.9, [2000, 2000, 10], **design)
    assert np.mean(benefit_ratio(table, by="repeat").equal_p_value < 0.05) > 0.9


bits = st.integers(0, 1)
rows = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 2), bits, bits, bits), min_size=1)


@pytest.mark.slow
@given(rows, st.integers(1, 30), st.randoms())
def test_any_small_table_gives_ordered_ends_whatever_its_order(rows, copies, random):
    table = pd.DataFrame(rows * copies, columns=["group", "seed", *MODELS]).assign(label=1)
    table["example"] = table.groupby(["group", "seed"]).cumcount()
    result = benefit_ratio(table)
    groups = result.by_group
    assert not groups.eval("low > benefit_ratio or benefit_ratio > high").any()
    assert not groups.eval("gain_low > gain or gain > gain_high").any()
    assert set(result.undetermined.index) == set(groups.index[~np.isfinite(groups["low"])])
    assert not (result.equal_p_value < 0 or result.equal_p_value > 1)
    assert "nan" not in str(result)

    shuffled = benefit_ratio(table.iloc[random.sample(range(len(table)), len(table))])
    pd.testing.assert_frame_equal(shuffled.by_group, groups, atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"baseline": 50}, "`baseline` must be"),
        ({"ratio": 5}, "`semi` must be"),
        ({"ratio": [0.1, 0.2, 0.3]}, "one value for each group"),
        ({"n": 2.5}, "`n` must be"),
        ({"correlation": 2}, "`correlation` must be"),
        ({"repeats": 10**6}, "the limit"),
    ],
)
def test_an_impossible_simulation_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        simulate(**{"baseline": [0.4, 0.6], "ratio": 0.5, "ideal": 0.9, "n": 100} | changes)
