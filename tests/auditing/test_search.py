"""The search for people whom nobody named."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from benchmarks.decisions import customers, in_slice, overlap
from fairssl import InputError, audit, find_harmed, trial
from tests.helpers import release, ruined

TABLE = customers(0, 0.2)


def losing(rows, size=4000, **features):
    """The new model gets a third of these rows wrong, and nothing else changes."""
    label, wrong = np.arange(size) % 2, rows & (np.arange(size) % 3 == 0)
    return pd.DataFrame(features).assign(
        label=label, baseline=label, semi=label ^ np.asarray(wrong)
    )


def test_it_finds_a_twentieth_of_the_rows_that_lost_fifteen_points():
    assert min(overlap(customers(seed, 0.15)) for seed in range(5)) > 0.6


@pytest.mark.slow
def test_with_no_harm_it_finds_nothing():
    features = ["age", "region", "x0"]
    assert (
        sum(len(find_harmed(customers(seed, 0, 2000), features)) > 0 for seed in range(200)) <= 10
    )


def test_a_slice_is_a_query_with_its_size_and_an_interval():
    found = find_harmed(TABLE)
    assert list(found) == ["rule", "n", "gain", "gain_low", "gain_high"] and len(found) == 1
    rule, n, gain, low, high = found.iloc[0]
    assert n == len(TABLE.query(rule)) and low < -0.2 < high < 0 and low < gain < high
    assert find_harmed(customers(0, 0)).dtypes.equals(found.dtypes)


def test_the_half_that_suggests_a_rule_does_not_vouch_for_it():
    searched = np.random.default_rng(0).permutation(len(TABLE)) < len(TABLE) // 2
    table = TABLE.assign(semi=TABLE["semi"].where(searched, TABLE["baseline"]))
    assert find_harmed(table).empty


VALUES = np.random.default_rng(0).integers(8, size=4000)


@pytest.mark.parametrize(
    ("name", "values", "rule"),
    [
        ("age", np.where(VALUES == 0, np.nan, VALUES), "age.isna()"),
        ("home town", np.where(VALUES == 0, "St. John's", "x"), '`home town` == "St. John\'s"'),
        ("class", VALUES == 0, "`class` == True"),
        ("rooms", pd.array(VALUES, "Int64"), "rooms == 0"),
        ("band", pd.Categorical(np.where(VALUES, "b", "a"), ordered=True), "band == 'a'"),
        ("day", pd.to_datetime(VALUES, unit="D"), "day == '1970-01-01 00:00:00'"),
    ],
)
@pytest.mark.filterwarnings("ignore:The behavior of 'isin'")
def test_each_kind_of_feature_gives_a_readable_rule(name, values, rule):
    table = losing(VALUES == 0, **{name: values})
    assert find_harmed(table)[["rule", "n"]].values.tolist() == [[rule, np.sum(VALUES == 0)]]


def test_a_range_and_a_second_slice():
    x = np.random.default_rng(0).random(4000) * 100
    table = losing(((x > 40) & (x <= 50)) | (VALUES == 0), x=x, code=VALUES)
    code, span = sorted(find_harmed(table)["rule"])
    assert code == "code == 0" and re.fullmatch(r"x > (3[89]|4[012]) and x <= (4[89]|5[012])", span)


def test_a_loss_for_everybody_hides_no_larger_one():
    table = customers(1, 0.2)
    table["semi"] = table["semi"].where(np.arange(len(table)) % 25 > 0, 1 - table["label"])
    worse, *others = map(table.eval, find_harmed(table)["rule"])
    assert in_slice(table)[worse].mean() > 0.7 and np.any(others, axis=0).mean() > 0.5


def test_seeds_are_not_more_people_and_features_may_come_apart():
    table = TABLE[:5000].assign(example=lambda rows: 3 * rows.index)
    expected = find_harmed(table)
    seeds = pd.concat([table.assign(seed=each) for each in range(4)], ignore_index=True)
    answers = seeds[["example", "seed", "label", "baseline", "semi"]]
    # As long as the table by chance, and in another order.
    everyone = table[["age", "region"]].set_axis(table["example"]).reindex(range(20_000))
    for found in (
        find_harmed(seeds),
        find_harmed(answers, everyone),
        find_harmed(answers, seeds[["age", "region"]]),
    ):
        pd.testing.assert_frame_equal(found, expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore:Column .* was not searched")
def test_it_searches_by_the_metric_and_not_in_the_models_outputs():
    label = np.arange(4000) % 2
    table = pd.DataFrame(
        {"label": label, "old": label, "new": label | (VALUES == 0), "code": VALUES}
    )
    table["new_score"] = table["is_correct"] = table["new"] != label
    assert find_harmed(table, metric="false_positive_rate")["rule"].tolist() == ["code == 0"]
    assert find_harmed(table, metric="precision")["gain"].round(1).tolist() == [-0.5]
    assert find_harmed(table, metric="recall").empty


@pytest.mark.parametrize(
    ("table", "features", "message"),
    [
        (TABLE, ["agee"], "Did you mean 'age'"),
        (TABLE, ["semi"], "is no feature"),
        (TABLE, TABLE[["age"]][:9], "do not match"),
        (TABLE, TABLE[["age"]][::-1], "different orders"),
        (TABLE[:30], None, "40 test examples or more"),
        (TABLE[["label", "baseline", "semi"]], None, "no column to search"),
        (TABLE[:50], np.zeros((50, 101)), "there are 101"),
        (TABLE.assign(seed=np.arange(20_000) < 50), None, "example="),
    ],
)
def test_bad_input_names_its_cause(table, features, message):
    with pytest.raises(InputError, match=message):
        find_harmed(table, features)


INCOME = np.random.default_rng(0).uniform(500, 6000, 4000).round(2)
DAYS = pd.Series(pd.to_datetime(INCOME.round(), unit="D"))


@pytest.mark.parametrize(
    "written",
    [
        ["?", *map(str, INCOME[1:])],
        [f"${each:,.2f}" for each in INCOME],
        [f"{each:,.0f}" for each in INCOME],
        [f"{each:_.2f}".replace(".", ",").replace("_", ".") for each in INCOME],
        *(DAYS.dt.strftime(each) for each in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d")),
        DAYS.dt.date,
        pd.to_timedelta(INCOME, "s"),
    ],
)
@pytest.mark.filterwarnings("ignore:Column .* has no number")
def test_numbers_and_dates_are_searched_however_they_are_written(written):
    (n,) = find_harmed(losing(INCOME > 5000, x=written), ["x"])["n"]
    assert n == pytest.approx(np.sum(INCOME > 5000), rel=0.15)


def test_a_column_that_cannot_be_searched_is_never_passed_over_in_silence():
    table = losing(INCOME > 5000, x=[f"about {each}" for each in INCOME], code=VALUES)
    with pytest.raises(InputError, match="'x' cannot be searched"):
        find_harmed(table, ["x"])
    with pytest.warns(UserWarning, match="was not searched") as caught:
        find_harmed(table.assign(tags=[["a"]] * 4000))
    assert len(caught) == 2


def test_a_model_s_score_is_no_feature_whatever_its_name():
    label, noise = np.arange(4000) % 2, np.random.default_rng(0).normal(size=(2, 4000))
    p0, p1 = label + noise
    table = pd.DataFrame({"label": label, "old": p0 > 0.5, "new": p1 > 0.5, "p0": p0, "p1": p1})
    with pytest.warns(UserWarning, match="a model's score"):
        assert find_harmed(table.assign(code=VALUES)).empty


def test_features_that_could_be_paired_in_two_ways_are_refused():
    order = np.random.default_rng(0).permutation(4000)
    table = losing(VALUES == 0, code=VALUES, example=order)
    answers, by_example = (
        table.drop(columns="code"),
        table.set_index("example")[["code"]].sort_index(),
    )
    for given in ((table, table[["code"]]), (answers, VALUES[:, None]), (answers, by_example)):
        assert find_harmed(*given)["n"].tolist() == [np.sum(VALUES == 0)]
    with pytest.raises(InputError, match="by their order or by their index"):
        find_harmed(answers, by_example.reset_index(drop=True))


PLAIN = release(6000).drop(columns="group")


def found_in(table, *features):
    """The rules and the sizes of the slices, alike from a DataFrame and from its file."""
    table.to_csv("table.csv", index=False)
    slices = audit("table.csv", find_harmed=features or True, fact=False).slices
    pd.testing.assert_frame_equal(slices, find_harmed(table, features or None))
    return slices[["rule", "n"]].values.tolist()


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "treatment",
        "method",
        "confidence",
        "predicted_risk",
        "correct_address",
        "index",
        "n",
        "shop_id",
    ],
)
def test_a_feature_is_searched_whatever_its_name(name, named):
    values = np.random.default_rng(1).integers(3, size=6000)
    table = ruined(PLAIN, (values == 1) & (PLAIN.index % 2 == 0)).assign(**{name: values})
    assert found_in(table, *[name] * named) == [[f"{name} == 1", np.sum(values == 1)]]


@pytest.mark.parametrize(
    ("form", "rule"), [("town {}", "city == 'town 110'"), (None, "city == 110")]
)
def test_a_less_common_category_is_found(form, rule):
    city = np.r_[np.arange(100).repeat(70), np.arange(100, 400).repeat(60)]
    table = release(len(city)).drop(columns="group")
    table = ruined(table, city == 110).assign(city=list(map(form.format, city)) if form else city)
    assert found_in(table) == [[rule, 60]]


@pytest.mark.parametrize(
    "others", [["3.1", "3.2", "3.9"], ["3.8", "3.9", "3.11"], ["3.11", "3.12"]]
)
def test_version_3_10_is_not_3_1(others):
    app = np.random.default_rng(0).choice(["3.10", *others], 6000)
    table = ruined(PLAIN, app == "3.10").assign(app=app)
    assert found_in(table) == [["app == '3.10'", np.sum(app == "3.10")]]


@pytest.mark.parametrize(
    "form",
    [
        *["%m/%d/%Y %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%d.%m.%y"],
        *[
            "%b %d, %Y",
            "%A, %B %d, %Y",
            "%m/%d/%Y %I:%M:%S %p",
            "%Y-%m-%dT%H:%M:%SZ",
            "%Y/%m/%d %H:%M",
        ],
    ],
)
def test_dates_are_read_as_spreadsheets_save_them(form):
    when = pd.date_range("2024-01-01", periods=6000, freq="7h")
    ((rule, n),) = found_in(ruined(PLAIN, PLAIN.index >= 5400).assign(when=when.strftime(form)))
    assert rule.startswith("when > '2028-04-2") and n == pytest.approx(600, abs=5)


@pytest.mark.parametrize("least", [1, 36])
def test_amounts_keep_their_thousands(least):
    pay = np.random.default_rng(0).integers(least, 60, 6000) * 1000 - 500 * (least == 1)
    table = ruined(PLAIN, pay > 55_000).assign(pay=[f"{each:,}" for each in pay])
    assert found_in(table) == found_in(table.assign(pay=pay)) != []


def test_a_pair_is_found_among_a_hundred_features():
    features = pd.DataFrame(np.random.default_rng(0).integers(4, size=(6000, 100))).add_prefix("x")
    table = PLAIN.assign(
        new=PLAIN["new"].mask(features.eval("x17 == 2 and x83 == 1"), 1 - PLAIN["label"])
    )
    assert find_harmed(table, features)["rule"].tolist() == ["x17 == 2 and x83 == 1"]


@pytest.mark.parametrize("renumbered", [False, True])
def test_a_trial_is_not_paired_with_features_that_were_sorted_since(renumbered):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1500, 2)), columns=["a", "b"])
    y = np.where(X.index < 1200, random.integers(2, size=1500), -1)
    table = trial(X, y, None, GaussianNB(), seeds=1, progress=False).table
    table["baseline"] = table["label"]
    table["semi"] = table["label"] ^ (X["a"].to_numpy()[table["example"]] > 1)
    for same in (X, X[["a"]], X.assign(b=-X["b"])):
        assert find_harmed(table, same)["rule"][0].startswith("a > ")
    with pytest.raises(InputError, match="another order than in the trial"):
        find_harmed(table, X.sort_values("b", ignore_index=renumbered))


def test_the_feature_of_an_old_rule_is_searched_and_a_probability_is_not():
    x = np.random.default_rng(0).normal(50, 15, 6000)
    table = pd.DataFrame({"x": x, "label": x > 50, "old": x > 50, "new": (x > 50) & (x < 75)})
    assert find_harmed(table, table.columns[:1]).equals(find_harmed(table))
    assert find_harmed(table)["rule"][0].startswith("x > 7")
    with pytest.warns(UserWarning, match="'x' was not searched: it seems to be a model's score"):
        found = find_harmed(table.assign(x=x.clip(0, 100) / 100, day=np.arange(6000) % 7))
    assert not found["rule"].str.contains("x").any()


def test_a_loss_for_everybody_is_not_put_as_everybody_but_one_person():
    table = PLAIN.assign(
        person=np.arange(6000) // 60, new=PLAIN["label"] ^ (np.arange(6000) % 7 < 3)
    )
    found = find_harmed(
        table.assign(surname="Name " + table["person"].astype(str)), cluster="person"
    )
    assert found.empty
