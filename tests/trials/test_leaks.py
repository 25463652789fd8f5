"""Copies and people stay on one side of every split, and count once in the intervals."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from fairssl import InputError, find_harmed, trial

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(2, size=400)
PEOPLE = pd.DataFrame(RANDOM.normal(size=(400, 5)) + 0.45 * TRUTH[:, None], columns=[*"abcde"])
# A hundred labelled people have four rows each.
PERSON = np.r_[np.arange(100).repeat(4), 100:400]
X, Y = PEOPLE.iloc[PERSON].reset_index(drop=True), np.where(PERSON < 100, TRUTH[PERSON], -1)
NEAR = X + RANDOM.normal(scale=0.05, size=X.shape)
# It is right on about 60% of new people, and on all whom it has seen.
MEMORISER = make_pipeline(
    make_column_transformer(("passthrough", [0, 1, 2, 3, 4])),
    KNeighborsClassifier(weights="distance"),
)


def quick(X, y=Y, estimator=MEMORISER, **options):
    return trial(X, y, None, estimator, seeds=1, settings={"rounds": 2}, **options)


@pytest.mark.parametrize(
    "own",
    [
        {"id": range(700)},
        {"ticket": [f"T-{each:x}" for each in RANDOM.permutation(700)]},
        {"sent": pd.date_range("2024-01-01", periods=700, freq="min"), "n": range(700)},
        {"weight": RANDOM.random(700)},
    ],
    ids=lambda own: next(iter(own)),
)
@pytest.mark.parametrize("test", [None, 0.3])
def test_a_column_of_their_own_does_not_hide_copies(own, test):
    assert quick(X.assign(**own), test=test).table.equals(quick(X, test=test).table)
    assert quick(X.assign(**own), test=test).overall["baseline"] < 0.8


def test_the_same_in_an_array_and_beside_a_test_set():
    numbered = X.assign(id=range(700))
    assert quick(numbered.to_numpy()).overall["baseline"] < 0.8
    result = quick(numbered, test=(numbered[:160].assign(id=range(160)), Y[:160]))
    assert result.overall["baseline"] < 0.8 and result.table["person_id"].nunique() == 40


@pytest.mark.parametrize(
    "inputs",
    [
        NEAR.assign(patient_id=PERSON),
        NEAR.assign(who=[f"p{each}" for each in PERSON]),
        NEAR.set_axis(pd.Index(PERSON, name="subject")),
        NEAR.assign(who=PERSON).to_numpy(),
        (0 * X + RANDOM.normal(size=X.shape)).assign(customer=PERSON),
    ],
)
def test_repeated_people_are_refused_until_the_user_says_what_they_are(inputs):
    for test in (None, 0.3, (inputs[:40], Y[:40])):
        with pytest.raises(InputError, match="several labelled rows.*cluster=False"):
            quick(inputs, test=test)
    assert quick(inputs, cluster=PERSON).overall["baseline"] < 0.8
    assert "person_id" not in quick(inputs, cluster=False).table


def test_a_category_with_an_id_is_no_person():
    y = np.where(np.arange(400) < 300, TRUTH, -1)
    inputs = PEOPLE.assign(store_id=RANDOM.integers(30, size=400), age=RANDOM.integers(20, 70, 400))
    assert "person_id" not in quick(inputs, y).table


def test_copies_widen_the_interval_as_people_do():
    tree = DecisionTreeClassifier(min_samples_leaf=5)
    found, told = (quick(X, estimator=tree, cluster=each) for each in (None, PERSON))
    pd.testing.assert_frame_equal(found.by_group, told.by_group)


@pytest.mark.parametrize("named", [True, False])
def test_the_search_refuses_features_that_were_sorted_since(named):
    inputs = pd.DataFrame(RANDOM.normal(size=(3000, 15))).add_prefix("x")
    y = np.where(inputs.index < 2500, RANDOM.integers(2, size=3000), -1)
    table = quick(inputs if named else inputs.to_numpy(), y, GaussianNB()).table
    table["baseline"] = table["label"]
    table["semi"] = table["label"] ^ (inputs["x14"].to_numpy()[table["example"]] > 1)
    for same in (inputs, inputs.set_axis(RANDOM.permutation(3000))):
        assert find_harmed(table, same)["rule"].str.startswith("x14 >").tolist() == [True]
    other = inputs.sort_values("x1")
    for moved in (other, other[["x14"]].reset_index(drop=True), other.to_numpy(), other.round()):
        with pytest.raises(InputError, match="another order"):
            find_harmed(table, moved)
