"""The post-processor attains the solution, and behaves as scikit-learn's estimators do."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from fairssl import InputError, fact
from fairssl.fact import Tensor
from fairssl.fact.postprocessing import PostProcessor
from tests.fact.helpers import ADULT, LINEAR, SMALL, counts, rows_of, scored, some_of, tolerances

Y, SCORES, GROUPS = scored(0, people=600, separations=(2.0, 1.2))
X = np.c_[SCORES, GROUPS]


class Labels:
    """A model whose one input is its prediction."""

    def predict(self, X):
        return np.ravel(X)


class Scores:
    def decision_function(self, X):
        return np.ravel(X)


def fitted_on(counts, *arguments, **options):
    labels, predictions, groups = rows_of(counts)
    data = predictions[:, None], labels, groups
    return PostProcessor(Labels(), *arguments, prefit=True, **options).fit(*data), data


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The .* is undefined", "ignore:It selects nobody")
@settings(max_examples=60)
@given(counts, some_of([*LINEAR, "PP", "EFOR"]), tolerances)
def test_it_attains_the_solution_from_labels(counts, names, tolerance):
    counts = counts | {9: (3, 1, 1, 3)}  # so that both classes occur
    solution = fact.solve(Tensor.from_counts(counts), names, tolerance)
    if not solution.feasible:
        with pytest.raises(InputError, match="infeasible. The smallest conflict is"):
            fitted_on(counts, names, tolerance)
        return
    model, data = fitted_on(counts, names, tolerance)
    assert np.allclose(model.tensor(*data).counts, model.solution_.tensor.counts, atol=1e-6)
    assert model.score(*data) == pytest.approx(solution.accuracy, abs=1e-6)


@pytest.mark.parametrize("name", ["EOd", "DP", "EOd+DP", "PP", "EFOR"])
@pytest.mark.parametrize("separations", [(2, 1, -1), (3, 0, 1)], ids=["below chance", "at chance"])
def test_it_attains_the_solution_from_scores(name, separations):
    labels, scores, groups = scored(1, separations=separations)
    data = scores[:, None].astype(np.float32), labels, groups
    model = PostProcessor(Scores(), name, 0.05, prefit=True, min_selection=0.1).fit(*data)
    solution = fact.solve(
        Tensor.from_scores(labels, scores, groups, threshold=0), name, 0.05, min_selection=0.1
    )
    assert model.score(*data) == pytest.approx(solution.accuracy, abs=1e-6)
    assert (model.report(*data)["gap"] < 0.05 + 1e-6).all()
    assert np.allclose(model.rules_.groupby("group")["weight"].sum(), 1)


def test_scores_one_rounding_step_apart_are_told_apart():
    scores = np.array([[1.0], [np.nextafter(1.0, 2)]] * 2)
    data = scores, [0, 1, 0, 1], list("aabb")
    assert PostProcessor(Scores(), prefit=True).fit(*data).score(*data) == 1


def test_a_higher_score_never_lowers_the_chance_under_a_sound_model():
    model = PostProcessor(LogisticRegression()).fit(X, Y, GROUPS)
    for group in (0, 1):
        ladder = np.c_[np.linspace(-5, 5, 101), np.full(101, group)]
        assert (np.diff(model.predict_proba(ladder, ladder[:, 1])[:, 1]) >= 0).all()


def test_draws_follow_the_probabilities_and_zero_is_a_seed():
    model, (inputs, labels, groups) = fitted_on(ADULT, random_state=0)
    drawn = model.predict(inputs, sensitive_features=groups)
    assert (drawn == model.predict(inputs, sensitive_features=groups)).all()
    assert (drawn != model.predict(inputs, groups, random_state=1)).any()
    assert np.mean(drawn == labels) == pytest.approx(0.8296, abs=0.004)
    for state in (None, np.random.default_rng(0), np.random.RandomState(0)):
        model.set_params(random_state=state)
        assert (model.predict(inputs, groups) != model.predict(inputs, groups)).any()


def test_an_unseen_or_missing_group_is_named():
    model, _ = fitted_on(SMALL)
    with pytest.raises(InputError, match="Unknown group 'C'"):
        model.predict([[1], [0]], ["A", "C"])
    with pytest.raises(InputError, match="empty in row 1"):
        model.predict([[1], [0]], ["A", np.nan])
    with pytest.raises(InputError, match="No groups reached the post-processor"):
        model.predict([[1]])
    assert model.predict_proba([[1]], ["B"]).shape == (1, 2)


@pytest.mark.parametrize("method", ["predict_proba", "decision_function", "predict"])
@pytest.mark.parametrize("words", [("no", "yes"), ("denied", "approved"), (2, 1)])
@pytest.mark.slow
def test_any_labels_and_either_positive_class(method, words):
    def fit(labels, **options):
        model = PostProcessor(LogisticRegression(), "EOp", response_method=method, **options)
        return model.fit(X, labels, np.array(["m", "f"])[GROUPS])

    named, groups = (
        fit(pd.Series(np.array(words)[Y]), pos_label=words[1]),
        np.array(["m", "f"])[GROUPS],
    )
    column = list(named.classes_).index(words[1])
    assert np.allclose(
        named.predict_proba(X, groups)[:, column], fit(Y).predict_proba(X, groups)[:, 1]
    )
    assert set(named.predict(X, groups)) == set(words)


def test_prefit_is_checked_never_refitted_and_survives_cloning(recwarn):
    with pytest.raises(NotFittedError, match="prefit=True, but the LogisticRegression is not"):
        PostProcessor(LogisticRegression(), prefit=True).fit(X, Y, GROUPS)
    base = LogisticRegression().fit(X[:100], Y[:100])
    before = base.coef_.copy()
    model = clone(PostProcessor(base, prefit=True)).fit(X, Y, GROUPS)
    assert (model.estimator_.coef_ == before).all() and not recwarn
    clone(model).set_params(estimator__max_iter=7)
    assert base.max_iter == model.estimator.max_iter == 100


def test_clone_pickle_and_an_untouched_estimator():
    base = LinearSVC(dual=False)
    model = PostProcessor(base, ["EOd", "DP"], 0.05, random_state=3)
    with pytest.raises(NotFittedError):
        model.predict(X, GROUPS)
    expected = model.fit(X, Y, sensitive_features=GROUPS).predict(X, GROUPS)
    assert is_classifier(model) and not hasattr(base, "coef_")
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(X, Y, GROUPS)):
        assert (copy.predict(X, GROUPS) == expected).all()


@pytest.mark.slow
def test_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), PostProcessor(LogisticRegression()))
    pipeline.fit(X, Y, postprocessor__sensitive_features=GROUPS)
    chances = pipeline.predict_proba(X, sensitive_features=GROUPS)[:, 1]
    assert np.ptp([chances[(group == GROUPS) & (Y == 1)].mean() for group in (0, 1)]) < 0.04
    assert pipeline[-1].solution_.gaps["EOd"] < 1e-8  # exact on the out-of-fold scores
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {"postprocessor__tolerance": [0, 1]}, error_score="raise")
        assert search.fit(X, Y, sensitive_features=GROUPS).best_params_ == {
            "postprocessor__tolerance": 1
        }


@pytest.mark.parametrize(
    ("inputs", "column"),
    [(X, 1), (X, -1), (csr_matrix(X), 1), (pd.DataFrame(X, columns=["x", "sex"]), "sex")],
)
@pytest.mark.slow
def test_the_group_can_be_a_column_of_x(inputs, column):
    model = PostProcessor(LogisticRegression(), sensitive_column=column).fit(inputs, Y)
    plain = PostProcessor(LogisticRegression()).fit(X, Y, GROUPS)
    assert np.allclose(model.predict_proba(inputs), plain.predict_proba(X, GROUPS))
    assert model.n_features_in_ == 2
    assert cross_val_score(model, inputs, Y, scoring="accuracy", error_score="raise").min() > 0.6


def test_named_columns_of_groups_may_come_in_any_order():
    groups = pd.DataFrame({"a": GROUPS, "b": np.arange(600) % 2})
    model = PostProcessor(LogisticRegression()).fit(X, Y, groups)
    assert (model.predict_proba(X, groups) == model.predict_proba(X, groups[["b", "a"]])).all()


def test_it_asks_for_the_positive_class_wherever_that_matters():
    words = np.array(["denied", "approved"])[Y]
    for options in ({"definitions": "EOp"}, {"min_selection": 0.1}):
        with pytest.raises(InputError, match="pos_label"):
            PostProcessor(LogisticRegression(), **options).fit(X, words, GROUPS)
    model = PostProcessor(LogisticRegression(), "EOd").fit(X, words, GROUPS)
    named = clone(model).set_params(pos_label="approved").fit(X, words, GROUPS)
    assert np.allclose(model.predict_proba(X, GROUPS), named.predict_proba(X, GROUPS))
    with pytest.raises(InputError, match="pos_label"):
        model.tensor(X, words, GROUPS)


def people(n, seed=0):
    random = np.random.default_rng(seed)
    group = random.integers(2, size=n)
    y = (random.random(n) < 0.3 + 0.3 * group).astype(int)
    x = random.normal(size=(n, 4)) + np.outer(y * (1.5 - group), [1, 0.5, 0, 0])
    return np.column_stack([x, group]), y, group


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.slow
def test_a_forest_keeps_its_tolerance_on_new_people(copies):
    seen = (np.repeat(each, copies, axis=0) for each in people(3000))
    fair = PostProcessor(RandomForestClassifier(15, random_state=0), "EOd", 0.02).fit(*seen)
    assert fair.report(*people(20_000, seed=1))["gap"].item() < 0.08


@pytest.mark.parametrize("features", ["fine", "coarse", "coarse, loaded anew"])
def test_a_seeded_rule_is_as_fair_one_person_at_a_time(features):
    x, y, group = people(500)
    x = x if features == "fine" else x[:, :1] > 0.5
    options = {"response_method": "predict", "random_state": 0}
    fair = PostProcessor(LogisticRegression(), "DP", **options).fit(x, y, group)
    chances, stored = fair.predict_proba(x, group)[:, 1], pickle.dumps(fair)
    tossed = np.flatnonzero((chances > 0) & (chances < 1))
    models = (pickle.loads(stored) if "anew" in features else fair for _ in tossed)
    drawn = [each.predict(x[[i]], group[[i]]) for each, i in zip(models, tossed, strict=True)]
    assert len(set(np.ravel(drawn))) == 2
    assert np.mean(drawn) == pytest.approx(chances[tossed].mean(), abs=2.5 / len(tossed) ** 0.5)
    if features == "fine":
        assert (np.ravel(drawn) == fair.predict(x, group)[tossed]).all()


def test_texts_sparse_input_and_a_pipeline_s_weights():
    weights = np.where(Y, 5.0, 1.0)
    pipeline = make_pipeline(MaxAbsScaler(), LogisticRegression())
    model = PostProcessor(pipeline).fit(csr_matrix(X), Y, csr_matrix(X)[:, 1], weights)
    expected = clone(pipeline).fit(X, Y, logisticregression__sample_weight=weights)
    assert np.allclose(model.estimator_[-1].coef_, expected[-1].coef_)
    texts = [f"{'good' if score > 1 else 'poor'} no{row}" for row, score in enumerate(SCORES)]
    reader = PostProcessor(make_pipeline(CountVectorizer(), LogisticRegression()), random_state=0)
    assert np.mean(reader.fit(texts, Y, GROUPS).predict(texts, GROUPS) == Y) > 0.65
    with pytest.raises(InputError, match="KNeighborsClassifier cannot take `sample_weight`"):
        PostProcessor(KNeighborsClassifier()).fit(X, Y, GROUPS, weights)


class OneGroup(PostProcessor):
    """scikit-learn's checks pass no groups."""

    def _groups(self, X, sensitive_features):
        return np.zeros(X.shape[0] if hasattr(X, "shape") else len(np.asarray(X)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_scikit_learn_s_estimator_checks():
    results = check_estimator(OneGroup(LogisticRegression(), random_state=0))
    assert sum(each["status"] == "passed" for each in results) > 50


def test_weights_count_as_repeated_rows():
    cells = [1, 0] * 4, [1, 1, 0, 0] * 2, list("AAAABBBB")
    model = PostProcessor(Labels(), prefit=True).fit(*cells, np.ravel(list(SMALL.values())))
    assert model.solution_.error == pytest.approx(0.24375)


def test_a_regressor_s_predictions_are_scores():
    model = PostProcessor(LinearRegression().fit(X, Y), prefit=True).fit(X, Y, GROUPS)
    same_ranking = PostProcessor(Scores(), prefit=True).fit(SCORES, Y, GROUPS)
    assert model.score(X, Y, GROUPS) == pytest.approx(same_ranking.solution_.accuracy)


def test_the_default_scores_come_from_the_model_s_own_decisions():
    class Strict(Scores):
        def predict(self, X):
            return (np.ravel(X) > 2).astype(int)

    model = PostProcessor(Strict(), "CG", 0.3, prefit=True).fit(SCORES, Y, GROUPS)
    assert model.solution_.chosen["CG"][0].target == pytest.approx(Y[SCORES > 2].mean())


def test_held_out_gaps_come_with_intervals():
    model = PostProcessor(LogisticRegression(), "EOd + CB").fit(X, Y, GROUPS)
    labels, scores, groups = scored(1, people=600, separations=(2.0, 1.2))
    row = model.report(np.c_[scores, groups], labels, groups).loc["EOd"]
    assert row["fitted"] < 1e-9 < row["gap"] and row["low"] < row["gap"] < row["high"] - 0.05


def test_it_warns_of_a_group_that_is_rejected_whole_or_lacks_a_class():
    with pytest.warns(UserWarning) as caught:
        fitted_on(ADULT, "PP")
        fitted_on(SMALL | {"C": (0, 0, 1, 5)}, "EOd")
    messages = " ".join(str(each.message) for each in caught)
    assert 'selects nobody in "Female"' in messages and 'rate of "C" is undefined' in messages


class Untrainable(BaseEstimator):
    def fit(self, X, y):
        pytest.fail("training started")


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"definitions": "odds"}, (Y, GROUPS), "Unknown definition"),
        ({"tolerance": 5}, (Y, GROUPS), "from 0 to 1"),
        ({}, (Y + GROUPS, GROUPS), "for two classes"),
        ({}, (0 * Y, GROUPS), "only one class"),
        ({}, (Y, GROUPS[1:]), "has 599 rows"),
        ({}, (Y, np.arange(600) + np.nan), "is empty in row 0"),
        ({}, (Y, np.arange(600) / 7), "a measurement"),
        ({}, (pd.Series(Y), pd.Series(GROUPS)[::-1]), "same index in different orders"),
        ({"sensitive_column": "sex"}, (Y, None), "Unknown column of X 'sex'"),
    ],
)
def test_bad_input_is_refused_before_training(options, data, message):
    with pytest.raises(InputError, match=message):
        PostProcessor(Untrainable(), **options).fit(X, *data)
