"""A class that SSL no longer predicts shows in the unlabelled rows, and leads every report."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from fairssl import trial
from fairssl.benefit.shares import collapsed, count_classes

RANDOM = np.random.default_rng(0)
TRUTH, GROUP = RANDOM.choice(3, 3000, p=[0.45, 0.45, 0.1]), RANDOM.integers(2, size=3000)
NAMES, KNOWN = np.array(["nurse", "dentist", "<b>physician"]), np.arange(3000) < 60


class Forgetful(ClassifierMixin, BaseEstimator):
    """Reads the class off its input. After many rows, it drops the rare one in some groups."""

    def __init__(self, groups=()):
        self.groups = groups

    def fit(self, X, y):
        self.classes_, self.forgets_ = np.unique(y), len(X) > 100
        return self

    def predict(self, X):
        said = X[:, 0].round().astype(int)
        return NAMES[np.where(self.forgets_ & np.isin(X[:, 1], self.groups), said % 2, said)]

    def predict_proba(self, X):
        return 1.0 * (self.predict(X)[:, None] == self.classes_)


def tried(*forgotten, groups=GROUP):
    X = np.column_stack([TRUTH + RANDOM.uniform(-0.4, 0.4, 3000), GROUP])
    y = pd.Series(NAMES[TRUTH]).where(KNOWN)
    return trial(X, y, pd.Series(groups).map({0: "f", 1: "m"}), Forgetful(forgotten), seeds=1)


def test_a_collapse_leads_every_report():
    result = tried(0, 1)
    share = np.mean(TRUTH[~KNOWN] == 2)
    row = result.shares.loc["everybody together", NAMES[2]]
    assert row.tolist() == [2940, pytest.approx(share), 0, True]
    assert result.verdict.startswith("A class collapsed")
    assert f'"<b>physician" from {share:.1%} to 0.0%. Its' in result.verdict
    page = result.to_html()
    assert "<h1>A class all but vanishes" in page and "<b>" not in page + result._repr_html_()
    for text in (str(result), result.to_markdown(), page, result._repr_html_()):
        assert "Predicted shares" in text and "physician (f)" in text
    assert sum(each["collapsed"] for each in json.loads(result.to_json())["shares"]) == 3


def test_a_collapse_in_one_group_is_named_and_a_row_without_a_group_counts_only_overall():
    result = tried(0, groups=np.where(np.arange(3000) < 2500, GROUP, np.nan))
    assert result.shares.loc[["f", "m"]].query("collapsed").index.tolist() == [("f", NAMES[2])]
    assert result.shares["n"].groupby("group").max().sum() == 2940 + 2440
    assert 'to 0.0% of "f"' in result.verdict


def test_a_steady_model_raises_no_alarm():
    result = tried()
    assert not result.shares["collapsed"].any() and "collapsed" not in str(result)
    np.testing.assert_allclose(result.shares.groupby("group")["semi"].sum(), 1)


@pytest.mark.parametrize(
    ("before", "after", "labelled", "alarm"),
    [(200, 20, 15, True), (200, 120, 15, False), (6, 0, 15, False), (500, 150, 15, False)],
    ids=["gone", "fewer", "luck", "was named too often"],
)
def test_the_rule(before, after, labelled, alarm):
    counts = [
        count_classes(1 * (np.arange(size) < count), np.full(size, -1), 0, 2)
        for count, size in ((before, 1000), (after, 1000), (labelled, 100))
    ]
    assert collapsed(*counts).tolist() == [[False, alarm]]
