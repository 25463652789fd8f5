"""The methods without a network, and the aligned control, in `compare`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fairssl
from fairssl import InputError, compare, load_record
from fairssl.datasets.splits import draw_split
from fairssl.experiments import plain
from fairssl.experiments.record_tables import PARTS
from tests.helpers import BRIEF, brief_compare

ITERATED, SPREADING = METHODS = ["iterated-self-training", "label-spreading"]
ALIGNMENTS = ["none", "align-classes", "align-groups", "centre-groups"]
LENT = {ITERATED: {"control": True}}


def quick(dataset, method=ITERATED, **options):
    return compare(dataset, method, **{"n_labeled": 60, "seeds": 1, "progress": False} | options)


def accuracy(table, by="method"):
    right = table[["baseline", "semi", "ideal"]].eq(table["label"], axis=0)
    return right.groupby(table[by]).mean()


@pytest.fixture(scope="module")
def shifted():
    """Two groups with one mix of classes, of which the second has larger values."""
    random = np.random.default_rng(0)
    labels, groups = np.arange(3000) % 2, np.arange(3000) // 1500
    inputs = random.standard_normal((3000, 2)) + 3 * np.column_stack([labels + groups, 0 * labels])
    return fairssl.from_arrays(inputs, labels, groups)


def test_both_methods_gain_on_the_digits_and_fill_every_part(digits, no_training):
    means = accuracy(quick(digits, METHODS, seeds=2, treatment="align-classes", out="out"))
    assert (means["semi"] > means["baseline"] + 0.02).all() and (means["ideal"] > 0.9).all()
    assert all(len(load_record("out", part)) for part in PARTS)
    counts = load_record("out", "pseudo_labels").groupby(["method", "seed"])["kept"].sum()
    assert (counts == len(digits.train) - 60).all()
    facts = load_record("out", "provenance")
    assert (facts["settings"].str["kind"] == facts["method"]).all()  # in all three roles


def test_the_method_is_the_estimator_and_so_is_a_trial(synthetic):
    table = quick(synthetic, shares="random", treatment="align-groups")
    labelled = draw_split(synthetic, 60, 0, shares="random").labeled
    train, test = synthetic.train, synthetic.test
    y = np.where(np.isin(train, labelled), synthetic.labels[train], -1)
    rows = synthetic.inputs[train], y, synthetic.groups[train]
    held = synthetic.inputs[test], synthetic.labels[test], synthetic.groups[test]
    model, tried = (
        fairssl.AlignedSelfTraining().fit(*rows),
        fairssl.trial(*rows, seeds=1, test=held),
    )
    for semi in (model, tried.model):
        assert (semi.predict(held[0]) == table["semi"]).mean() > 0.998


@pytest.mark.parametrize("method", [*METHODS, "labels-only"])
def test_no_hidden_label_changes_an_answer(synthetic, method):
    options = {"shares": "random", "treatment": ALIGNMENTS, "settings": LENT}
    labelled = draw_split(synthetic, 60, 0, shares="random").labeled
    labels = np.random.default_rng(0).permutation(synthetic.labels)
    for seen in (labelled, synthetic.validation):  # on which a baseline chooses its penalty
        labels[seen] = synthetic.labels[seen]
    first, second = (
        quick(data, method, **options) for data in (synthetic, replace(synthetic, labels=labels))
    )
    pd.testing.assert_frame_equal(*(t.filter(regex="baseline|semi") for t in (first, second)))


@pytest.mark.parametrize("settings", [LENT, {"baseline": {"steps": 150}, "ideal": BRIEF["ideal"]}])
@pytest.mark.slow
def test_the_control_shifts_the_baseline_s_own_answers(shifted, settings):
    options = {
        "shares": {"0": 1},
        "settings": settings | {"correction": {"prior": {"0": 1, "1": 1}}},
    }
    options["settings"] |= {} if settings == LENT else {"alternatives": []}
    table = quick(
        shifted, "labels-only", treatment=["none", "align-groups", "centre-groups"], **options
    )
    plain_rows = table.query("treatment == 'none'")
    assert plain_rows["semi"].equals(plain_rows["baseline"])
    means = accuracy(table.query("group == '1'"), "treatment")
    assert means["semi"]["centre-groups"] > 0.85 and means["baseline"].max() < 0.6
    # One number is added to a group's logits, so its examples keep their order.
    aligned = table.query("treatment == 'align-groups' and group == '0'")
    assert aligned["semi_score"].corr(aligned["baseline_score"], method="spearman") > 0.999
    assert means["semi"]["align-groups"] > means["baseline"]["none"]


def test_the_control_of_the_languages_has_the_baseline_of_self_training():
    options = {"n_labeled": 70, "shares": "random", "treatment": "align-groups"}
    table = quick("languages", [ITERATED, "labels-only"], **options)
    ours, control = (rows["baseline"].to_numpy() for _, rows in table.groupby("method"))
    assert (ours == control).all()


def test_a_class_that_drew_no_label_is_never_predicted(digits):
    missing = set(range(10)) - set(
        digits.labels[draw_split(digits, 12, 0, shares="random").labeled]
    )
    options = {"n_labeled": 12, "shares": "random", "treatment": "align-classes", "settings": LENT}
    table = quick(digits, [*METHODS, "labels-only"], **options)
    assert missing and not table["semi"].isin(missing).any() and table["semi"].nunique() > 4


def test_the_graph_is_built_once_for_all_seeds_and_again_for_other_data(synthetic, monkeypatch):
    built, graph_of = [], plain.graph_of
    monkeypatch.setattr(plain, "_graphs", {})
    monkeypatch.setattr(plain, "graph_of", lambda *given: built.append(1) or graph_of(*given))
    quick(synthetic, SPREADING, seeds=4, n_labeled=[30, 60], treatment=ALIGNMENTS[:3])
    assert len(built) == 1
    quick(replace(synthetic, inputs=synthetic.inputs[:, :5]), SPREADING)
    assert len(built) == 2


def test_a_stated_prior_moves_the_pseudo_labels(shifted):
    prior = {"correction": {"prior": {"0": 3, "1": 1}}}
    quick(shifted, METHODS, treatment="align-classes", settings=prior, out="out")
    kept = load_record("out", "pseudo_labels").pivot(index="method", columns="pseudo_label")["kept"]
    assert (kept[0] / kept.sum(axis=1)).between(0.72, 0.79).all()


def test_a_network_can_be_centred_too(shifted):
    table = brief_compare(shifted, "uda", treatment=["align-classes", "centre-groups"])
    aligned, centred = (rows["semi_score"].to_numpy() for _, rows in table.groupby("treatment"))
    assert np.abs(aligned - centred).mean() > 0.01


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        ("synthetic-text", {}, "Use fairssl.embed"),
        ("synthetic", {"treatment": "fair-pseudo-labels"}, "has no network"),
        ("synthetic", {"network": lambda shape, classes: None}, "trains no network"),
        ("synthetic", {"settings": {ITERATED: {"steps": 3}}}, "Unknown iterated-self-training set"),
        ("synthetic", {"settings": {"control": True}}, "both have `control`"),
        ("synthetic", {"n_labeled": 2, "shares": "random", "seeds": 9}, "all have one class"),
        ("digits", {"treatment": "align-groups"}, "would give the model the hidden labels"),
        ("digits", {"treatment": "centre-groups"}, "is for vectors"),
        ("cifar100-features", {"treatment": "centre-groups"}, "the hidden labels"),
        ("languages", {"method": "labels-only", "treatment": "balance-labeled"}, "`control` to"),
    ],
)
def test_what_cannot_run_is_refused(dataset, options, message):
    with pytest.raises(InputError, match=message):
        quick(dataset, **options)


def test_too_large_a_graph_is_refused_before_it_is_built(synthetic, monkeypatch):
    monkeypatch.setattr("fairssl.experiments.checks.MOST_ROWS", 1000)
    with pytest.raises(InputError, match="limit is 1,000, and this has 3,780"):
        quick(synthetic, SPREADING)
    assert len(quick(synthetic, SPREADING, n_unlabeled=900))
