import numpy as np
import pandas as pd
import pytest

from fairssl import InputError, audit, benefit_ratio, simulate
from tests.helpers import table_with


def test_the_ratio_by_hand():
    result = benefit_ratio(table_with(rich=(6, 9, 10), poor=(4, 3, 8), lucky=(5, 9, 7))).by_group
    first = ["n", "baseline", "semi", "ideal", "gain", "benefit_ratio"]
    assert list(result) == [*first, "low", "high", "gain_low", "gain_high", "logit_ratio"]
    assert result.index.name == "group"
    assert result.loc["rich", first].tolist() == pytest.approx([10, 0.6, 0.9, 1.0, 0.3, 0.75])
    assert result.loc["poor", "benefit_ratio"] == pytest.approx(-0.25)
    assert result.loc["lucky", "benefit_ratio"] == pytest.approx(2.0)


def test_without_room_to_improve_the_ratio_is_undefined_but_the_gain_is_not():
    result = benefit_ratio(table_with(level=(7, 9, 7), worse=(8, 6, 7)))
    assert result.by_group["benefit_ratio"].isna().all()
    assert result.by_group["gain"].tolist() == pytest.approx([0.2, -0.2])
    assert result.by_group[["low", "high"]].isna().all(axis=None)
    assert result.undetermined.str.contains("no better than the baseline").tolist() == [True] * 2
    assert "undetermined" in repr(result)
    assert result.overall["harmed"] == ["worse"]
    assert np.isnan(result.equal_p_value)


def test_the_overall_figures_by_hand():
    result = benefit_ratio(table_with(a=(6, 9, 10), b=(4, 3, 8), c=(2, 6, 6), level=(7, 7, 7)))
    overall = result.overall
    assert overall[["mean", "std", "gain"]].tolist() == pytest.approx([0.5, 0.4375**0.5, 0.15])
    assert (overall["worst_group"], overall["harmed"], overall["clearly_harmed"]) == (
        "b",
        ["b"],
        [],
    )
    assert overall["describes"] == "fixed models" and "not the method" in result.verdict
    # The odds go from 1:4 to 3:2 with SSL and with labels, and from 2:3 to 3:7 and 4:1.
    logit_ratios = result.by_group["logit_ratio"]
    assert logit_ratios[["c", "b"]].tolist() == pytest.approx([1, np.log(9 / 14) / np.log(6)])
    assert logit_ratios[["a", "level"]].isna().all()


def test_without_an_ideal_model_there_are_gains_and_harm():
    table = pd.concat([table_with(up=(5, 8, 9), down=(6, 3, 9))] * 20)
    full = benefit_ratio(table)
    for result in (benefit_ratio(table.drop(columns="ideal")), benefit_ratio(table, ideal=None)):
        gains = ["gain", "gain_low", "gain_high"]
        pd.testing.assert_frame_equal(result.by_group[gains], full.by_group[gains])
        assert result.by_group[["ideal", "benefit_ratio", "low"]].isna().all(axis=None)
        assert result.overall["clearly_harmed"] == ["down"]
        assert result.overall["worst_group"] == "down"
        assert "No ideal model" in result.verdict


@pytest.mark.parametrize(
    ("proxy", "ratios"),
    [
        (1, [0.25, 0.4]),
        ({"b": 0.9, "a": 0.6}, [0.5, 0.5]),
        (pd.Series({"a": 0.6, "b": 0.5}), [0.5, np.nan]),
        ("expert", [0.5, 0.5]),
    ],
)
def test_a_proxy_stands_in_for_the_ideal_model(proxy, ratios):
    table = table_with(a=(2, 4, 3), b=(5, 7, 3)).assign(expert=np.repeat([0.6, 0.9], 10))
    result = benefit_ratio(table, proxy=proxy)
    assert result.by_group["benefit_ratio"].tolist() == pytest.approx(ratios, nan_ok=True)
    assert "proxy" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("one", "other"), [(("ab", "c"), ("a", "bc")), (("a / b", "c"), ("a", "b / c"))]
)
def test_intersections_are_never_merged_by_their_names(one, other):
    table = table_with(a=(2, 4, 10), b=(5, 4, 9))
    table[["first", "second"]] = [other] * 10 + [one] * 10
    result = benefit_ratio(table, group=["first", "second"]).by_group
    np.testing.assert_array_equal(result, benefit_ratio(table).by_group)
    assert result.index.is_unique


def test_an_intersection_is_named_by_its_parts():
    table = table_with(a=(2, 4, 10), b=(5, 4, 9))
    proxy = {("a", 0): 0.9, ("a", 1): 0.8, "b / 0": 0.7, "b / 1": 0.6}
    ideal = benefit_ratio(table, group=["group", "label"], proxy=proxy).by_group["ideal"]
    assert ideal.to_dict() == {"a / 0": 0.9, "a / 1": 0.8, "b / 0": 0.7, "b / 1": 0.6}


PUBLISHED = pd.DataFrame(
    {"group": ["a", "b"], "baseline": [0.5, 0.8], "semi": [0.6, 0.9], "ideal": [0.9, 1.0]}
)


@pytest.mark.parametrize(
    "table",
    [
        PUBLISHED,
        PUBLISHED.set_index("group"),
        PUBLISHED.set_index("group") * 100,
        PUBLISHED.assign(semi=["60%", "90,0 %"]),
    ],
)
def test_a_table_of_accuracies_has_ratios_but_no_intervals(table):
    result = benefit_ratio(table)
    assert result.by_group["benefit_ratio"].tolist() == pytest.approx([0.25, 0.5])
    assert result.by_group[["n", "low", "gain_low"]].isna().all(axis=None)
    assert np.isnan(result.equal_p_value)
    assert "no intervals or tests" in result.verdict and "counted equally" in result.verdict


def test_accuracies_get_intervals_from_test_sizes_or_from_seeds():
    sized = benefit_ratio(PUBLISHED.assign(n=1001)).by_group.loc["a"]
    assert sized["gain_high"] - 0.1 == pytest.approx(1.9623 * (0.49 / 1000) ** 0.5, rel=1e-4)
    runs = [PUBLISHED.assign(seed=seed, semi=PUBLISHED["semi"] + seed / 100) for seed in (-1, 0, 1)]
    seeded = benefit_ratio(pd.concat(runs)).by_group.loc["a"]
    assert seeded["gain_high"] - 0.1 == pytest.approx(4.3027 * 0.01 / 3**0.5, rel=1e-4)


def test_accuracies_by_class():
    result = benefit_ratio(PUBLISHED.rename(columns={"group": "label"}), group="label")
    assert result.by_group["benefit_ratio"].tolist() == pytest.approx([0.25, 0.5])


def with_row(name, n, *accuracies):
    rows = [["a", 100, 50, 60, 90], ["b", 300, 80, 90, 98], [name, n, *accuracies]]
    table = pd.DataFrame(rows, columns=["group", "n", "baseline", "semi", "ideal"])
    return table.drop(columns="n") if n is None else table


@pytest.mark.parametrize("measure", [audit, benefit_ratio])
@pytest.mark.parametrize(
    "row",
    [
        ("Overall", 400, 72, 83, 96),
        ("TOTAL ", None, 65, 75, 94),
        ("macro avg", 400, 65, 75, 94),
        ("All", 400, 72.5, 82.5, 96),
        ("Average", None, 65, 75, 94),
        ("Insgesamt", 400, 72.5, 82.5, 96),
    ],
)
def test_a_row_of_totals_is_not_a_group(measure, row):
    table = with_row(*row)
    pd.testing.assert_frame_equal(measure(table).by_group, measure(table[:2]).by_group)
    assert "Totals were left out: row 2." in measure(table).notes


@pytest.mark.parametrize(
    "row",
    [
        ("Average", 200, 60, 80, 95),
        ("ALL", None, 90, 95, 99),
        ("c", 400, 60, 70, 92),
        ("All others", 50, 60, 70, 92),
    ],
)
def test_a_group_that_only_resembles_a_total_stays(row):
    assert len(benefit_ratio(with_row(*row)).by_group) == 3


def test_a_row_that_could_be_either_is_asked_about_and_a_mean_is_not_a_seed():
    with pytest.raises(InputError, match="'Average' in row 2, which may be a group or"):
        benefit_ratio(with_row("Average", None, 70, 80, 95))
    runs = [PUBLISHED.assign(seed=name, semi=[0.6, 0.9 + at / 50]) for at, name in enumerate("13")]
    assert benefit_ratio(pd.concat([*runs, PUBLISHED.assign(seed="mean")])).overall["seeds"] == 2


def test_each_experiment_of_by_is_as_if_it_were_alone():
    table = simulate([0.4, 0.6, 0.7], 0.5, 0.9, 80, seeds=3, repeats=3).sample(
        frac=0.9, random_state=0
    )
    table = table.query("not (repeat == 1 and group == 0)")
    split = benefit_ratio(table, by="repeat")
    for repeat, rows in table.groupby("repeat"):
        alone = benefit_ratio(rows)
        pd.testing.assert_frame_equal(split.by_group.loc[repeat], alone.by_group)
        assert split.equal_p_value[repeat] == pytest.approx(alone.equal_p_value)
        assert f"repeat {repeat}\n{alone.verdict}" in split.verdict


def test_odd_values_are_pointed_out():
    table = table_with(**dict.fromkeys("abc", (2, 4, 10))).astype(str)
    table.loc[3, "semi"], table.loc[5, "label"] = "abstain", "1."
    notes = " ".join(benefit_ratio(table).notes)
    assert "'semi' has an answer that is never a true label in row 3." in notes
    assert "'label' has a label that no model ever predicts in row 5" in notes


def test_seeds_are_averaged_before_dividing():
    seeds = [table_with(a=(2, 4, 10)).assign(seed=0), table_with(a=(8, 10, 9)).assign(seed=1)]
    row = benefit_ratio(pd.concat(seeds)).by_group.loc["a"]
    assert row["n"] == 10
    assert row["benefit_ratio"] == pytest.approx(4 / 9)  # the mean of the two ratios is 1.125


def test_experiments_are_never_pooled_silently():
    table = pd.concat(
        [table_with(a=(2, 4, 10)).assign(method="x"), table_with(a=(2, 6, 10)).assign(method="y")]
    )
    with pytest.raises(InputError, match=r"by=\['method'\]"):
        benefit_ratio(table)
    ratios = benefit_ratio(table, by="method").by_group["benefit_ratio"]
    assert ratios.to_dict() == pytest.approx({("x", "a"): 0.25, ("y", "a"): 0.5})


def test_column_names_types_and_row_order_do_not_matter():
    table = table_with(a=(2, 4, 10), b=(5, 4, 9))
    names = {"label": "y", "group": "who", "baseline": "before", "semi": "after", "ideal": "best"}
    other = table.astype({"semi": float, "label": "category"}).sample(frac=1, random_state=0)
    result = benefit_ratio(other.rename(columns=names), **names)
    pd.testing.assert_frame_equal(result.by_group, benefit_ratio(table).by_group)


def test_a_group_s_name_stays_text_in_html():
    result = benefit_ratio(table_with(**{"<b>x</b>\x1b[2J": (4, 2, 10)}))
    assert "&lt;b&gt;x" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert "\x1b" not in str(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.to_dict(), "must be a pandas DataFrame"),
        (lambda table: table[:0], "no rows"),
        (lambda table: table.rename(columns={"ideal": "ideals"}), "Did you mean 'ideals'"),
        (lambda table: table.assign(semi=table["semi"].where(table.index != 3)), "empty in row 3"),
        (lambda table: table.assign(semi=np.linspace(0.1, 0.9, 10)), "not probabilities"),
        (lambda table: table.astype({"semi": str}), "shares no value"),
        (lambda table: table.assign(label=table["label"] + 1), "has 0 in row 0.*never predicts 2"),
        (lambda table: table.assign(label=table["label"] * 2 - 1), "never predicts -1"),
        (lambda _: (PUBLISHED.set_index("group") * 100).assign(semi=[0.6, 90]), "0.6 in row a"),
        (lambda table: table.assign(label=np.linspace(0, 1, 10)), "'label' has 0.11.* in row 1"),
        (lambda table: table.assign(semi=[[0.5, 0.5]] * 10), "'semi' holds lists"),
        (lambda table: table.assign(group=["a"] * 9 + [""]), "'group' is empty in row 9"),
        (lambda table: table.assign(example=[*range(9), 4]), "'example' has 4 in row 9, as an"),
        (lambda table: table.rename(columns={"label": "Labels"}), "Did you mean 'Labels'"),
        (lambda table: pd.concat(table.assign(n_labeled=n) for n in (30, 60)), "--by n_labeled"),
        (lambda table: pd.concat([table] * 3).assign(group=range(30)), "column of IDs"),
        (lambda table: pd.concat([table] * 1001).assign(group=range(10_010)), "10,000 groups.*IDs"),
        (lambda table: pd.concat([table] * 101).assign(seed=range(1010)), "1,000 seeds"),
        (
            lambda table: (
                pd.concat([table] * 1000).assign(group=range(10_000)).eval("seed = group % 1000")
            ),
            "limit is 2,000,000 groups times seeds",
        ),
        (
            lambda table: pd.concat([table] * 9).assign(group=np.arange(90) % 40 / 7),
            "a measurement",
        ),
        (lambda table: table.assign(group=["a"] * 9 + [" "]), "marks a missing group"),
        (lambda _: PUBLISHED.assign(semi=[60, 90]), "'semi' has 60 in row 0, while other"),
        (lambda _: PUBLISHED.assign(semi=[0.6, -0.1]), "-0.1 in row 1, which is not an accuracy"),
        (lambda _: PUBLISHED.assign(n=[10, 2.5]), "2.5 in row 1, which is not a number of test"),
    ],
)
def test_bad_tables(change, message):
    with pytest.raises(InputError, match=message):
        benefit_ratio(change(table_with(a=(2, 4, 10))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ideal": "best"}, "Unknown column 'best'"),
        ({"ideal": 0.9}, "as `proxy`"),
        ({"ideal": "ideal", "proxy": 0.9}, "not both"),
        ({"proxy": 95}, "up to 1, not 95"),
        ({"proxy": {"a": 0.9}}, "no accuracy for group 'b'"),
        ({"proxy": {"a": 0.9, "B": 0.9}}, "Did you mean 'b'"),
        ({"proxy": pd.Series([0.9, 0.8, 0.7], list("aab"))}, "group 'a' twice"),
        ({"cluster": ["a", "b"]}, "one column's name"),
        ({"proxy": "label"}, "one accuracy for each group"),
        ({"group": []}, "at least one column"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        benefit_ratio(table_with(a=(2, 4, 10), b=(5, 4, 9)), **options)


def test_a_table_past_the_limit_is_refused_before_its_columns_are_read():
    with pytest.raises(InputError, match="more than 20,000,000 rows"):
        benefit_ratio(pd.DataFrame(index=pd.RangeIndex(20_000_001)))
