"""`AlignedSelfTraining`: what it takes, whom it helps, and when it holds back."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairssl
from fairssl import AlignedSelfTraining, InputError
from fairssl.aligned.linear import ridge
from fairssl.aligned.students import learn_from_guesses
from fairssl.datasets.offline import synthetic_text
from fairssl.experiments.classifiers import logistic_regression

RANDOM = np.random.default_rng(0)
TRUTH, GROUPS = RANDOM.integers(3, size=600), RANDOM.integers(2, size=600)
X = 3 * np.eye(6)[TRUTH] + RANDOM.standard_normal((600, 6))
Y = np.where(np.arange(600) < 30, TRUTH, -1)
NAMES = np.array(["ash", "birch", "cedar"])


@pytest.fixture(scope="module")
def languages():
    return fairssl.load_dataset("languages")


def few_labels(truth, count, seed):
    y = np.full(len(truth), -1)
    drawn = np.random.default_rng(seed).choice(len(y), count, replace=False)
    y[drawn] = truth[drawn]
    return y


@parametrize_with_checks([AlignedSelfTraining(), AlignedSelfTraining(LogisticRegression())])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_it_needs_no_pytorch():
    code = "import sys, fairssl; fairssl.AlignedSelfTraining().fit([[0], [1], [2]], [0, 1, None])"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


def test_it_lifts_the_poorest_languages_where_alignment_over_everybody_does_not(languages):
    train, held = languages.train, languages.validation
    right = {"baseline": [], "everybody": [], "within": []}
    for seed in range(4):
        rows = languages.inputs[train], few_labels(languages.labels[train], 70, seed)
        within = AlignedSelfTraining().fit(*rows, groups=languages.groups[train])
        models = within.baseline_, AlignedSelfTraining().fit(*rows), within
        for name, model in zip(right, models, strict=True):
            right[name].append(model.predict(languages.inputs[held]) == languages.labels[held])
    table = pd.DataFrame({name: np.mean(each, axis=0) for name, each in right.items()})
    table = table.groupby(languages.groups[held]).mean()
    poorest = table.nsmallest(10, "baseline").mean()
    assert poorest["within"] > max(poorest["baseline"], poorest["everybody"]) + 0.04
    assert table["within"].mean() > table["baseline"].mean() + 0.07


def two_groups(gap, bias, seed):
    """The groups' shares of class 1 are `gap` apart, and the second's inputs are off by `bias`."""
    random = np.random.default_rng(seed)
    groups = np.arange(4000) % 2
    truth = (random.random(4000) < 0.5 + gap * (groups - 0.5)).astype(int)
    inputs = random.standard_normal((4000, 10))
    inputs[:, 0] += 2.5 * truth + bias * groups
    inputs[:, 1] += 2 * groups
    return inputs, truth, groups


@pytest.mark.parametrize("gap", [0, 0.2, 0.4, 0.6, 0.8])
def test_it_follows_groups_whose_mixes_differ_by_more_and_more(gap):
    estimated, cost = [], []
    for seed in range(8):
        inputs, truth, groups = two_groups(gap, 0, seed)
        y = few_labels(truth, 80, seed)
        within, overall = (AlignedSelfTraining().fit(inputs, y, each) for each in (groups, None))
        estimated.append(np.diff(within.mixes_[:, 1]).item())
        cost.append(overall.score(inputs, truth) - within.score(inputs, truth))
    # Forcing one mix on both would make at least gap / 2 of the pseudo-labels wrong.
    assert np.mean(estimated) == pytest.approx(gap, abs=0.1) and np.mean(cost) < 0.01


def test_it_does_not_believe_a_difference_that_only_the_model_sees():
    differences = []
    for seed in range(8):
        inputs, truth, groups = two_groups(0, 3, seed)
        model = AlignedSelfTraining().fit(inputs[:, :1], few_labels(truth, 80, seed), groups)
        predicted = pd.Series(model.baseline_.predict(inputs[:, :1])).groupby(groups).mean()
        differences.append([np.ptp(predicted), np.ptp(model.mixes_[:, 1])])
    assert np.mean(differences, axis=0) == pytest.approx([0.65, 0], abs=0.12)


def test_tiny_groups_are_not_forced_to_a_mix():
    alone, plain = (AlignedSelfTraining().fit(X, Y, each) for each in (np.arange(600) // 2, None))
    assert alone.score(X, TRUTH) > plain.score(X, TRUTH) - 0.02


def test_equally_many_labels_of_each_class_do_not_make_a_rare_class_common():
    random = np.random.default_rng(0)
    truth = (random.random(4000) < 0.05).astype(int)
    inputs = random.standard_normal((4000, 5)) + 1.5 * truth[:, None]
    y = np.where(pd.Series(truth).groupby(truth).cumcount() < 25, truth, -1)
    model = AlignedSelfTraining().fit(inputs, y)
    assert model.mixes_[0, 1] < 0.2 and model.score(inputs, truth) > 0.88


def test_equally_many_labels_in_each_group_and_class_do_not_force_parity():
    inputs, truth, groups = two_groups(0.6, 0, 0)
    y = np.where(pd.Series(truth).groupby([truth, groups]).cumcount() < 20, truth, -1)
    assert np.diff(AlignedSelfTraining().fit(inputs, y, groups).mixes_[:, 1]) > 0.35


@pytest.mark.parametrize("found", [28, 20, 12, 60])
def test_labels_from_a_search_for_a_rare_class_seldom_make_it_common(found):
    gains = []
    for seed in range(8):
        rare = {"weights": [0.95], "flip_y": 0, "n_clusters_per_class": 1, "random_state": seed}
        inputs, truth = make_classification(3000, **rare)
        places = pd.Series(truth).groupby(truth).cumcount()
        model = AlignedSelfTraining().fit(
            inputs, np.where(places < np.where(truth, found, 30), truth, -1)
        )
        gains.append(model.score(inputs, truth) - model.baseline_.score(inputs, truth))
    assert np.sum(np.less(gains, -0.05)) <= (found == 12)  # so few can pass for a random sample


def test_the_default_student_predicts_a_rare_class_that_is_plain_to_see():
    random = np.random.default_rng(0)
    truth = (random.random(4000) < 0.03).astype(int)
    inputs = random.standard_normal((4000, 10)) + 4 * np.eye(10)[0] * truth[:, None]
    model = AlignedSelfTraining().fit(inputs, few_labels(truth, 200, 0))
    for each in (model, model.baseline_):
        assert each.predict(inputs)[truth == 1].mean() > 0.6 and each.score(inputs, truth) > 0.98


@pytest.mark.parametrize("shape", [(600, 6), (40, 90)])
def test_the_default_student_s_regression_is_scikit_learn_s(shape):
    random = np.random.default_rng(0)
    inputs, weights = 50 + random.standard_normal(shape), random.random(shape[0])
    targets = random.dirichlet([1, 1, 1], shape[0])
    theirs = Ridge(2.0).fit(inputs, targets, weights)
    slopes, intercepts = ridge(inputs, weights, 2.0)(targets)
    assert np.allclose(slopes, theirs.coef_) and np.allclose(intercepts, theirs.intercept_)


@pytest.mark.parametrize("y", [Y, pd.Series(NAMES[TRUTH]).where(Y >= 0)])
def test_a_score_skips_the_rows_without_a_label(y):
    scores = cross_val_score(AlignedSelfTraining(), X, y, cv=KFold(3, shuffle=True, random_state=0))
    assert scores.mean() > 0.85


def test_a_search_can_hand_the_groups_to_the_estimator():
    with config_context(enable_metadata_routing=True):
        model = AlignedSelfTraining().set_fit_request(groups=True)
        search = GridSearchCV(model, {"rounds": [1, 2]}, cv=3).fit(X, Y, groups=GROUPS)
    assert search.best_score_ > 0.85 and len(search.best_estimator_.mixes_) == 2


def test_a_prior_may_name_whole_classes_as_floats():
    y = pd.Series(TRUTH).where(Y >= 0)
    model = AlignedSelfTraining(prior=y.value_counts()).fit(X, y)
    np.testing.assert_allclose(model.mixes_[0], np.bincount(TRUTH[:30]) / 30)


def test_a_stated_prior_replaces_the_mix_of_labels_that_were_chosen_evenly():
    rows = np.flatnonzero((TRUTH == 0) | (np.arange(600) < 150))
    y = np.where(pd.Series(TRUTH).groupby(TRUTH).cumcount() < 8, TRUTH, -1)[rows]
    sizes = pd.Series(TRUTH[rows]).value_counts()
    model = AlignedSelfTraining(prior=sizes).fit(X[rows], y, GROUPS[rows])
    assert model.pseudo_labels_[y < 0, 0].mean() == pytest.approx(sizes[0] / len(rows), abs=0.03)
    assert model.score(X[rows], TRUTH[rows]) > 0.95


@pytest.mark.parametrize(
    "y",
    [
        np.where(Y < 0, np.nan, Y),
        [None if each < 0 else int(each) for each in Y],
        pd.Series(NAMES[TRUTH]).where(Y >= 0),
        np.where(Y < 0, "", NAMES[TRUTH]),
        np.where(Y < 0, np.nan, Y - 1),  # here -1 is a class
    ],
)
def test_each_way_to_mark_a_missing_label(y):
    found, expected = (AlignedSelfTraining().fit(X, each, GROUPS) for each in (y, Y))
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))
    assert len(found.classes_) == 3


def test_a_pipeline_gets_its_table_and_pickles():
    table = pd.DataFrame(X).add_prefix("x").assign(town=np.array(["Ayr", "Cork"])[GROUPS])
    columns = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    pipeline = make_pipeline(columns, make_pipeline(LogisticRegression()))
    y = pd.Series(NAMES[TRUTH]).where(Y >= 0)
    with config_context(enable_metadata_routing=True):
        model = AlignedSelfTraining(pipeline).fit(table, y, groups=table["town"])
    model = pickle.loads(pickle.dumps(model))
    assert model.score(table, NAMES[TRUTH]) > 0.93 and model.groups_.tolist() == ["Ayr", "Cork"]
    assert model.mixes_.shape == (2, 3) and not hasattr(pipeline[-1][-1], "coef_")


def test_texts_and_sparse_rows():
    data = synthetic_text(per_group=150)
    texts, y = list(data.inputs[:, 0]), few_labels(data.labels, 60, 0)
    words = make_pipeline(TfidfVectorizer(), LogisticRegression())
    assert AlignedSelfTraining(words).fit(texts, y).score(texts, data.labels) > 0.65
    dense, thin = (AlignedSelfTraining().fit(each, Y) for each in (X, sparse.coo_array(X)))
    np.testing.assert_allclose(thin.predict_proba(X), dense.predict_proba(X), atol=0.01)


@pytest.mark.parametrize(
    "student", [KNeighborsClassifier(), RandomForestClassifier(20, random_state=0)]
)
def test_a_student_that_counts_votes_gains_on_the_digits(student, digits):
    inputs, truth = digits.inputs.reshape(-1, 64) / 255, digits.labels
    model = AlignedSelfTraining(student).fit(inputs, few_labels(truth, 50, 0))
    assert model.score(inputs, truth) > model.baseline_.score(inputs, truth) + 0.04


def test_a_soft_label_is_a_weighted_copy_of_its_row_for_each_class():
    targets = np.array([[0.8, 0.2], [0, 0], [0.3, 0.7]])
    model = learn_from_guesses(logistic_regression(1e6), np.eye(3), NAMES[:2], targets, np.ones(3))
    np.testing.assert_allclose(model.predict_proba(np.eye(3))[::2], targets[::2], atol=0.01)


@pytest.mark.parametrize(("y", "threshold"), [(TRUTH, 0), (Y, 1)])
def test_with_no_guess_to_keep_it_is_its_baseline(y, threshold):
    model = AlignedSelfTraining(threshold=threshold).fit(X, y, GROUPS)
    assert model.estimator_ is model.baseline_


def test_a_column_in_large_units_does_not_drown_the_others():
    incomes = np.column_stack([X, 30_000 * np.random.default_rng(1).random(600)])
    assert AlignedSelfTraining().fit(incomes, Y).score(incomes, TRUTH) > 0.93


def test_the_unit_of_the_inputs_changes_nothing():
    small, large = (AlignedSelfTraining().fit(X * k, Y).predict_proba(X * k) for k in (1e-3, 1e4))
    np.testing.assert_allclose(small, large, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"estimator": LinearSVC()}, {}, "needs predict_proba"),
        ({"estimator": LogisticRegression}, {}, "must be a scikit-learn classifier"),
        ({"align": "groups"}, {}, "give them to `fit`"),
        ({"rounds": 0}, {}, "`rounds` must be"),
        ({"sharpness": 0}, {}, "`sharpness` must be"),
        ({"prior": [1, 1, 1]}, {}, "is a dictionary"),
        ({"prior": {0: 1, 1: 1}}, {}, "'2' has no share"),
        ({"prior": {0: 1, 1: 1, 2: 0}}, {}, "no share, but it has labels"),
        ({}, {"y": Y[:9]}, "has 9 rows"),
        ({}, {"y": np.where(Y == 1, 1, np.nan)}, "only one class"),
        ({}, {"groups": GROUPS[:9]}, "has 9 rows"),
        ({}, {"groups": np.where(Y < 0, np.nan, GROUPS)}, "is empty in row 30"),
        ({}, {"groups": X[:, 0]}, "measurement"),
        ({}, {"X": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "different orders"),
    ],
)
def test_bad_input_names_its_cause(options, arguments, message):
    with pytest.raises(InputError, match=message):
        AlignedSelfTraining(**options).fit(**{"X": X, "y": Y} | arguments)
