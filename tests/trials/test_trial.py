"""`trial`: what it takes, what its models may see, and what it returns."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import LinearSVC

import fairssl
from benchmarks.coverage import draw, one_trial
from fairssl import AlignedSelfTraining, InputError, trial
from fairssl.datasets.offline import synthetic_text
from fairssl.experiments.classifiers import logistic_regression
from fairssl.trials.preparing import vectoriser
from tests.helpers import BRIEF

X, TRUTH, GROUPS = draw(np.random.default_rng(0), 400, 4)
KNOWN = np.arange(400) % 4 == 0
Y = np.where(KNOWN, TRUTH, -1)
WORDS = pd.Series(np.array(["no", "yes"])[TRUTH]).where(KNOWN)
FRAME = pd.DataFrame(
    {
        "x": np.where(np.arange(400) % 7, X[:, 0], np.nan),
        "z": X[:, 1],
        "town": pd.Series(np.array(["Ayr", "Cork"])[GROUPS]).mask(np.arange(400) % 8 == 1),
    }
)


def quick(X=X, y=Y, groups=GROUPS, **options):
    return trial(X, y, groups, **{"estimator": GaussianNB(), "seeds": 2} | options)


class Spy(ClassifierMixin, BaseEstimator):
    """Its first feature names the row. It answers 1 only for a row that it was not trained on."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X[:, 0]
        return self

    def predict_proba(self, X):
        return np.tile([0.1, 0.9], (len(X), 1))

    def predict(self, X):
        return (~np.isin(X[:, 0], self.seen_)).astype(int)


def test_a_pipeline_on_a_mixed_table_with_gaps():
    steps = (SimpleImputer(), ["x", "z"]), (OneHotEncoder(handle_unknown="ignore"), ["town"])
    pipeline = make_pipeline(make_column_transformer(*steps), LogisticRegression())
    names = [f"p{each}" for each in range(400)]
    frame, y = FRAME.set_axis(names), WORDS.set_axis(names)
    result = trial(frame, y, "town", pipeline, seeds=2, settings={"rounds": 2})
    table = result.table
    assert list(table) == ["example", "label", "group", "seed", "baseline", "semi", "trial_fold"]
    assert table["example"].tolist() == [*range(0, 400, 4)] * 2
    assert table["label"].tolist() == y.dropna().tolist() * 2
    assert set(result.by_group.index) == {"Ayr", "Cork"} and result.by_group["semi"]["Ayr"] > 0.7
    folds = table.pivot(index="example", columns="seed", values="trial_fold")
    assert (folds[0] != folds[1]).mean() > 0.5 and set(folds[0].value_counts()) == {20}
    assert not hasattr(pipeline[-1], "coef_")

    model = pickle.loads(pickle.dumps(result)).model
    assert (model.predict(frame) == np.array(["no", "yes"])[TRUTH]).mean() > 0.75
    table.to_csv("saved.csv")
    pd.testing.assert_frame_equal(fairssl.audit("saved.csv").by_group, result.by_group)
    assert "SSL changed accuracy" in str(result) and "<details>" in result.to_html()
    assert fairssl.find_harmed(table, frame).empty


@pytest.mark.parametrize(
    ("options", "align", "groups"),
    [
        ({}, False, None),
        ({"treatment": "align-classes"}, True, None),
        ({"treatment": "align-groups"}, True, GROUPS),
        ({"method": AlignedSelfTraining()}, True, GROUPS),
        ({"estimator": AlignedSelfTraining(GaussianNB())}, True, GROUPS),
    ],
)
def test_the_model_is_the_estimator_s_student_on_everything(options, align, groups):
    result, alone = quick(**options), AlignedSelfTraining(GaussianNB(), align=align)
    assert np.allclose(result.model.theta_, alone.fit(X, Y, groups).estimator_.theta_)
    assert np.allclose(result.baseline.theta_, GaussianNB().fit(X[KNOWN], Y[KNOWN]).theta_)


@pytest.mark.parametrize(("groups", "scope"), [(GROUPS, "within each"), ("town", "over everybody")])
def test_by_default_a_linear_student_aligns_within_groups_if_every_row_has_one(groups, scope):
    result = trial(FRAME, WORDS, groups, seeds=1)
    model = pickle.loads(pickle.dumps(result.model))
    assert (model.predict(FRAME) == np.array(["no", "yes"])[TRUTH]).mean() > 0.75
    assert f"aligned {scope}" in str(result) and not hasattr(model, "network")
    assert model.classes_.tolist() == ["no", "yes"] and model.predict_proba(FRAME[:1]).shape == (
        1,
        2,
    )


@pytest.mark.parametrize(
    "y",
    [
        np.where(KNOWN, TRUTH, np.nan),
        [int(label) if known else None for label, known in zip(TRUTH, KNOWN, strict=True)],
        pd.Series(TRUTH, dtype="Int64").where(KNOWN),
        pd.Series(TRUTH, dtype="category").where(KNOWN),
        pd.Series(TRUTH == 1, dtype="boolean").where(KNOWN),
        np.where(KNOWN, 2 * TRUTH - 1, np.nan),  # here -1 is a class
        Y.astype(float),
        WORDS.fillna(""),
        WORDS.astype(object).fillna(-1),
    ],
)
def test_each_way_to_mark_a_missing_label(y):
    pd.testing.assert_frame_equal(quick(y=y).by_group, quick().by_group)


@pytest.mark.parametrize("test", [None, 0.3, np.arange(800) < 100, "apart"])
def test_no_model_sees_a_row_that_it_is_tested_on_nor_its_copy(test):
    rows = np.tile(np.column_stack([np.arange(400), X]), (2, 1))
    if isinstance(test, str):
        test = rows[:100], TRUTH[:100], GROUPS[:100]
    result = quick(rows, np.r_[Y, Y], np.r_[GROUPS, GROUPS], estimator=Spy(), test=test)
    labelled = result.table[KNOWN[result.table["example"] % 400]]
    assert len(labelled) and labelled[["baseline", "semi"]].all(axis=None)


def test_a_person_s_rows_are_held_out_together():
    person = np.arange(400) // 8
    result = quick(np.column_stack([person, X]), estimator=Spy(), cluster=person)
    assert result.table[["baseline", "semi"]].all(axis=None)
    with pytest.raises(InputError, match="cluster="):
        fairssl.audit(result.table)


@pytest.mark.parametrize("estimator", [GaussianNB(), pytest.param(None, marks=pytest.mark.slow)])
def test_the_test_s_labels_and_inputs_change_no_model(estimator):
    held, options = np.arange(400) >= 300, {"settings": None if estimator else BRIEF}
    other_X, other_y = np.where(held[:, None], 9 * X, X), np.where(held & KNOWN, 1 - Y, Y)
    first, second = (
        quick(*data, estimator=estimator, seeds=1, test=held, **options)
        for data in ((X, Y), (other_X, other_y))
    )
    assert (first.model.predict_proba(X) == second.model.predict_proba(X)).all()
    assert first.table["example"].tolist() == list(range(300, 400, 4))


def test_seeds_reach_every_step_and_repeat():
    forest = make_pipeline(RandomForestClassifier(3))
    first, second = (quick(estimator=forest, test=0.5, settings={"rounds": 1}).table for _ in "12")
    assert first.equals(second) and (first.groupby("example")["semi"].nunique() > 1).any()


@pytest.mark.slow
def test_jobs_change_no_result():
    assert quick(jobs=2).table.equals(quick().table)


@pytest.mark.parametrize("gap", [np.nan, "unlabeled"])
def test_minus_one_is_a_class_where_gaps_mark_the_unlabelled_rows(gap):
    mood = np.digitize(X[:, 0], [-1, 1]) - 1
    y = pd.Series(mood, dtype=object).where(KNOWN, gap)
    for options in (
        {},
        {"test": (X[1::4], mood[1::4], GROUPS[1::4])},
        {"method": LabelSpreading()},
    ):
        result = quick(y=y, **options)
        assert result.model.classes_.tolist() == [-1, 0, 1] == sorted(set(result.table["semi"]))


@pytest.mark.parametrize("y", [Y, WORDS])
def test_an_estimator_that_understands_minus_one_is_a_method(y):
    spreading = make_pipeline(StandardScaler(), LabelSpreading("knn"))
    expected, alone = (spreading.fit(X[rows], Y[rows]).predict_proba(X) for rows in (..., KNOWN))
    for options, baseline in [
        ({"method": spreading}, GaussianNB().fit(X[KNOWN], Y[KNOWN]).predict_proba(X)),
        ({"method": spreading, "estimator": None}, alone),
        ({"estimator": spreading}, alone),
    ]:
        result = pickle.loads(pickle.dumps(quick(y=y, seeds=1, **options)))
        np.testing.assert_allclose(result.model.predict_proba(X), expected)
        np.testing.assert_allclose(result.baseline.predict_proba(X), baseline)
        assert result.overall["semi"] > 0.7 and "Note: The baseline is" in str(result)


def test_a_pipeline_that_ends_in_the_self_trainer_is_not_self_trained_again():
    pipeline = make_pipeline(StandardScaler(), AlignedSelfTraining())
    found = quick(estimator=pipeline, seeds=1).model.predict_proba(X)
    np.testing.assert_allclose(found, pipeline.fit(X, Y).predict_proba(X))


def test_it_says_when_no_guess_was_kept():
    assert "No guess was confident enough" in str(quick(settings={"threshold": 1}))


def test_texts_and_sparse_rows_go_to_an_estimator_as_they_are():
    data = synthetic_text(per_group=60)
    texts, y = list(data.inputs[:, 0]), np.where(np.arange(240) % 3, data.labels, -1)
    words = make_pipeline(TfidfVectorizer(), logistic_regression(30))
    result = trial(texts, y, None, words, seeds=1, test=(texts[::3], data.labels[::3]))
    assert (
        result.by_group["semi"]["everybody together"] > 0.6
        and len(result.model.predict(texts)) == 240
    )
    dense, thin = (
        quick(each, estimator=LogisticRegression(), seeds=1, folds=2)
        for each in (X, sparse.coo_array(X))
    )
    assert dense.table.equals(thin.table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("array", {"method": "uda", "treatment": "fair-pseudo-labels"}),
        ("table", {"method": "self-training"}),
        ("texts", {"method": "mixmatch"}),
    ],
)
def test_with_no_estimator_our_own_methods_run(kind, options):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(FRAME["x"], "D")
    texts = [f"word{round(2 * a)} and term{round(2 * b)}".replace("-", "m") for a, b in X[:, :2]]
    inputs = {"array": X, "table": FRAME.assign(day=dates, note=texts, empty=None), "texts": texts}[
        kind
    ]
    settings = {role: {"steps": 60} for role in ("baseline", options["method"])}
    result = trial(inputs, WORDS, GROUPS, seeds=1, folds=2, settings=settings, **options)
    model = pickle.loads(pickle.dumps(result.model))
    answers = model.predict(inputs)
    assert (answers == np.array(["no", "yes"])[TRUTH]).mean() > 0.7
    assert model.predict(inputs[:1]) == answers[0] and len(result.table) == 100


@pytest.mark.slow
def test_the_intervals_cover_the_gain_of_the_model_that_is_returned():
    rows = pd.concat(one_trial(GaussianNB(), 200, 4, repeat) for repeat in range(20))
    assert rows["true"].between(rows["gain_low"], rows["gain_high"]).mean() >= 0.9
    assert (rows["gain_high"] >= rows["plain_gain_high"]).mean() >= 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": TRUTH}, "Every training row has a label"),
        ({"y": 2 * TRUTH - 1}, "Every training row has a label"),
        ({"y": [None] * 400}, "No row of `y` has a label"),
        ({"y": np.where(KNOWN, 1, np.nan)}, "two classes"),
        ({"y": np.where(KNOWN, X[:, 0], np.nan)}, "not for regression"),
        ({"y": np.where(KNOWN, np.arange(400), -1)}, "IDs or measurements"),
        ({"y": WORDS.fillna("unknown")}, "may be a class"),
        ({"y": WORDS.mask(WORDS.index == 0, "Yes ")}, "Spell each class one way"),
        ({"y": np.where(KNOWN, np.arange(400) == 0, -1)}, "one class to learn from"),
        ({"y": Y[:9]}, "has 9 rows"),
        ({"X": "data.csv"}, "must be an array"),
        ({"X": FRAME, "y": WORDS[::-1]}, "different orders"),
        ({"X": FRAME, "groups": "twon"}, "Did you mean 'town'"),
        ({"X": FRAME}, "The model cannot take these rows"),
        ({"X": FRAME.assign(target=WORDS), "y": WORDS}, "'target' of X holds the labels"),
        ({"groups": np.where(np.arange(400), GROUPS, np.nan)}, "is empty in row 0"),
        ({"groups": X[:, 0]}, "holds a measurement"),
        ({"estimator": LinearSVC()}, "needs predict_proba"),
        ({"estimator": GaussianNB}, "must be a scikit-learn classifier"),
        ({"method": "mixmatch"}, "leave `estimator` out"),
        ({"treatment": "fair-pseudo-labels"}, "leave `estimator` out"),
        ({"treatment": "align-groups", "groups": np.where(KNOWN, GROUPS, np.nan)}, "300 have none"),
        ({"estimator": None, "method": "label-spreading"}, "Only fairssl.compare"),
        ({"estimator": None, "treatment": "centre-groups"}, "only fairssl.compare"),
        ({"settings": {"treshold": 0.9}}, "Did you mean 'threshold'"),
        ({"metric": "recall", "y": np.where(KNOWN, TRUTH + 1, -1)}, "pos_label="),
        ({"method": LogisticRegression()}, "took -1 for a class"),
        ({"method": LabelSpreading}, "such as LabelSpreading"),
        ({"method": LabelSpreading(), "treatment": "align-groups"}, "takes no `treatment`"),
        ({"method": LabelSpreading(), "X": 100 * X}, "No label reached"),
        ({"y": np.where(np.arange(400) == 1, np.nan, Y)}, "may be a class"),
        ({"seeds": 0}, "`seeds` must be"),
        ({"test": 2}, "fraction"),
        ({"test": [1, 2, 3]}, "one True or False"),
        ({"test": ~KNOWN}, "no labelled row"),
        ({"test": (X, Y, GROUPS)}, "no label in row 1"),
        ({"test": (X, TRUTH)}, "its own groups"),
        ({"test": (X[:, :2], TRUTH, GROUPS)}, "columns of X"),
        ({"test": (X, TRUTH + 5, GROUPS)}, "Name them alike"),
        ({"y": WORDS, "test": (X, np.array(["no", "Yes"])[TRUTH], GROUPS)}, "Name them alike"),
        ({"X": np.column_stack([X, TRUTH]), "y": WORDS}, "Column 4 of X holds the labels"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        quick(**options)


def test_the_search_pairs_a_trial_s_table_with_its_inputs_whatever_their_index():
    claims = fairssl.load_table("synthetic-claims")[:9000].dropna().sample(frac=1, random_state=0)
    y, rows = claims.pop("label").to_numpy(), np.arange(len(claims))
    inputs = claims.drop(columns="sex").assign(channel=claims["channel"] == "paper").astype(float)
    result = quick(inputs, np.where((rows < 150) | (rows > 1500), y, -1), None, test=rows > 1500)
    table = result.table
    table["semi"] = table["baseline"].mask(
        inputs["age"].to_numpy()[table["example"]] > 70, 1 - table["label"]
    )
    assert fairssl.find_harmed(table, claims)["rule"].tolist() == ["age > 70"]
    assert fairssl.find_harmed(table, inputs.to_numpy())["rule"].tolist() == ["x0 > 70"]
    with pytest.raises(InputError, match="the X that was tested"):
        fairssl.find_harmed(table, pd.concat([claims] * 2))


def test_copies_stay_together_beside_clusters_and_whatever_their_labels():
    rows = np.tile(np.column_stack([np.arange(400), X[:, :2]]), (2, 1))
    y = np.r_[Y, np.where(KNOWN, 1 - TRUTH, -1)]
    people = np.where(y < 0, np.nan, np.arange(800))
    assert quick(rows, y, None, estimator=Spy(), cluster=people).table["baseline"].all()


def test_a_network_s_vectors_keep_numbers_of_any_type_and_leave_out_the_person():
    plain = FRAME.assign(day=pd.to_datetime(np.arange(400), unit="D"))
    odd = plain.assign(x=plain["x"].astype(object).fillna("?").mask(plain.index % 14 == 0, None))
    odd = odd.assign(z=plain["z"].map(Decimal), day=plain["day"].dt.date, person=range(400))
    steps, expected = vectoriser(odd, ["person"])[0], vectoriser(plain, [])[0].fit_transform(plain)
    assert np.allclose(steps.fit_transform(odd), expected)
    assert np.allclose(steps.transform(odd[7:8]), expected[7])
    with pytest.raises(InputError, match="as text"):
        vectoriser(plain.assign(x=[f"{each:,.2f}" for each in range(900, 1300)]), [])
