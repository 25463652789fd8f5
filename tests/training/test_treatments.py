"""What each treatment gives the loop, what it may read, and what it refuses."""

import dataclasses
from itertools import islice, pairwise

import numpy as np
import pytest
import torch

import fairssl
from fairssl.datasets.splits import draw_split
from fairssl.devices import as_inputs
from fairssl.experiments.fitting import rows_of, train_fit
from fairssl.settings import Correction
from fairssl.training.loop import batches
from fairssl.training.networks import Mirrored, MixedPrecision, build_network
from fairssl.training.treatments import (
    TREATMENTS,
    cluster_corrector,
    corrector_of,
    features_and_guesses,
    find_clusters,
    sampling_weights,
)
from tests.helpers import BRIEF, brief_compare, fits_by_role, photos, same_weights, small

UNEVEN = {"n_labeled": 60, "n_unlabeled": 300, "shares": [5, 1]}


@pytest.fixture(scope="module")
def parity(digits):
    """Two groups, each with both classes."""
    return fairssl.from_arrays(digits.inputs, digits.labels % 2, digits.labels // 5)


def test_shares_divide_the_labels_and_the_pool(digits):
    labeled, unlabeled = draw_split(digits, seed=0, **UNEVEN)
    assert digits.count_by_group(labeled).tolist() == [10] * 5 + [2] * 5
    assert digits.count_by_group(unlabeled).tolist() == [50] * 5 + [10] * 5


def test_natural_shares_follow_the_groups_sizes(digits):
    uneven = fairssl.from_arrays(digits.inputs, digits.labels, digits.labels < 2)
    labeled, _ = draw_split(uneven, 50, 0, shares="natural")
    assert sorted(uneven.count_by_group(labeled)) == [10, 40]


@pytest.mark.parametrize("shares", [None, "natural", [5, 1], [1, 2, 3, 4, 7]])
def test_more_labels_keep_the_earlier_ones(digits, shares):
    sets = [set(draw_split(digits, n, 0, shares=shares).labeled) for n in range(10, 70)]
    assert all(fewer < more for fewer, more in pairwise(sets))


@pytest.mark.parametrize(
    ("treatment", "promised"),
    [("none", [1 / 6, 1 / 6]), ("balance-labeled", [0.5, 1 / 6]), ("balance-both", [0.5, 0.5])],
)
def test_the_sampler_gives_the_scarce_groups_the_promised_share(digits, treatment, promised):
    fit = fits_by_role(treatment=treatment, **UNEVEN)["uda"]
    split, shares = rows_of(fit, digits), []
    both = sampling_weights(fit.treatment, fit.settings, digits, split)
    for rows, weights in zip(split, both, strict=True):
        drawn = islice(batches(len(rows), 60, np.random.default_rng(0), weights), 300)
        shares.append(np.mean(digits.groups[rows[np.concatenate(list(drawn))]] >= 5))
    assert shares == pytest.approx(promised, abs=0.015)


@pytest.mark.parametrize("treatment", list(TREATMENTS)[1:])
@pytest.mark.slow
def test_a_treatment_changes_the_model_and_reads_no_hidden_label(parity, treatment, monkeypatch):
    options = {"n_labeled": 30, "n_unlabeled": 300, "shares": [2, 1]}
    fit = fits_by_role(treatment=treatment, **options)["uda"]
    split = rows_of(fit, parity)
    monkeypatch.setattr("fairssl.experiments.fitting.draw_split", lambda *_: split)
    labels = np.random.default_rng(0).permutation(parity.labels)
    labels[split.labeled] = parity.labels[split.labeled]
    groups = parity.groups.copy()
    if treatment not in ("balance-both", "align-groups"):  # only these may know the groups
        groups[split.unlabeled] = 1 - groups[split.unlabeled]
    scrambled = dataclasses.replace(parity, labels=labels, groups=groups)

    model = train_fit(fit, parity)[0]
    assert same_weights(model, train_fit(fit, scrambled)[0])
    assert not same_weights(model, train_fit(fits_by_role(**options)["uda"], parity)[0])


@pytest.mark.parametrize("method", ["self-training", "mixmatch", "uda", "fixmatch", "mixtext"])
@pytest.mark.slow
def test_every_method_takes_treatments_and_shares_its_baseline(parity, remarks, method):
    names = ["none", "balance-labeled", "balance-both", "align-classes", "align-groups"]
    names += ["align-clusters", "debiased-logits"]
    dataset = remarks if method == "mixtext" else parity
    settings = BRIEF | {"balanced": False}
    table = brief_compare(dataset, method, treatment=names, settings=settings, out="run")
    assert table["treatment"].unique().tolist() == names
    assert (table.groupby("example")[["baseline", "ideal"]].nunique() == 1).all(axis=None)
    assert len(list(fairssl.benefit_ratio(table, by="treatment").overall.index)) == len(names)


@pytest.mark.parametrize("method", ["self-training", "mixmatch", "uda", "fixmatch", "mixtext"])
def test_every_method_shifts_its_logits_when_it_debiases(digits, remarks, method):
    dataset, preset = (remarks, "text") if method == "mixtext" else (digits, "digits")
    # At one strength the two rules correct the guesses alike, so only the shift differs.
    settings = BRIEF | {"correction": {"alignment": 1.0, "debiasing": 1.0}}
    aligned, debiased = (
        train_fit(fits_by_role(preset, treatment=name, quick=settings)[method], dataset)[0]
        for name in ("align-classes", "debiased-logits")
    )
    assert not same_weights(aligned, debiased)


def test_the_prior_is_the_labelled_mix_unless_one_is_stated(digits):
    def prior(**changes):
        fit = fits_by_role(treatment="align-classes", **UNEVEN, **changes)["uda"]
        return (
            corrector_of(fit.treatment, fit.settings, digits, rows_of(fit, digits))
            .prior[0]
            .tolist()
        )

    assert prior() == pytest.approx([10 / 60] * 5 + [2 / 60] * 5, abs=0.002)
    stated = {str(digit): digit + 1 for digit in reversed(range(10))}
    assert prior(quick={"correction": {"prior": stated}}) == pytest.approx(np.arange(1, 11) / 55)


def test_clusters_find_groups_that_differ_in_direction():
    random = np.random.default_rng(0)
    groups = np.arange(90) % 3
    features = (np.eye(3)[groups] + 0.05 * random.random((90, 3))) * random.uniform(1, 50, (90, 1))
    clusters = find_clusters(features, 3, seed=0)
    assert len(set(zip(groups, clusters, strict=True))) == len(set(clusters)) == 3
    assert len(find_clusters(features[:2], 3, seed=0)) == 2  # more clusters than examples


@pytest.mark.parametrize("wrap", [Mirrored, lambda model: MixedPrecision(model, torch.bfloat16)])
def test_the_features_are_what_the_last_layer_reads(wrap):
    pixels, _ = photos(130)  # more than one chunk
    network = build_network(small("uda"), as_inputs(torch.tensor(pixels)), 3, seed=0).eval()
    features, guesses = features_and_guesses(wrap(network), pixels)
    assert np.allclose(network[-1](torch.tensor(features)).softmax(1).detach(), guesses, atol=1e-6)


def test_a_cluster_s_prior_is_the_baseline_s_mean_guess_there():
    inputs = np.repeat(np.eye(2, dtype=np.float32), 50, axis=0)
    baseline = torch.nn.Linear(2, 2, bias=False)
    baseline.weight.data = torch.tensor([[0.9, 0.3], [0.1, 0.7]]).log()
    corrector = cluster_corrector(Correction(clusters=2), baseline, inputs, seed=0)
    priors = corrector.prior[corrector.groups[[0, -1]]]
    assert np.allclose(priors, np.array([[45.5, 5.5], [15.5, 35.5]]) / 51)


def test_fair_pseudo_labels_are_debiased_logits_at_twice_the_strength(digits):
    def fit_of(treatment, **correction):
        return fits_by_role(treatment=treatment, quick={"correction": correction})["uda"]

    fair = fit_of("fair-pseudo-labels")
    assert fair.key == fit_of("debiased-logits", debiasing=0.8).key != fit_of("debiased-logits").key
    assert (
        corrector_of(
            fair.treatment, fair.settings, digits, rows_of(fair, digits)
        ).settings.debiasing
        == 0.8
    )


def test_a_group_without_labels_gets_a_warning(parity):
    budget = dict(zip(parity.group_names, [20, 0], strict=True))
    with pytest.warns(UserWarning, match="no labelled example"):
        table = brief_compare(parity, n_labeled=budget, treatment="balance-labeled")
    assert np.isfinite(table["semi_score"]).all()


def test_balancing_both_is_an_oracle_only_where_groups_give_labels_away(digits, parity):
    with pytest.warns(UserWarning, match="is an oracle"):
        brief_compare(digits, treatment=["balance-labeled", "balance-both"], out="digits")
    oracles = fairssl.load_record("./digits", "provenance").query("oracle")
    assert oracles[["treatment", "model"]].to_numpy().tolist() == [["balance-both", "semi"]]
    brief_compare(parity, treatment="balance-both", out="parity")
    assert not fairssl.load_record("parity", "provenance")["oracle"].any()


def test_the_setting_balanced_is_an_oracle_too(digits):
    with pytest.warns(UserWarning, match="`balanced` is an oracle"):
        brief_compare(digits, settings=BRIEF | {"balanced": True}, out="run")
    assert fairssl.load_record("run", "provenance").query("oracle")["model"].tolist() == ["semi"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treatment": "balance-labelled"}, "balance-labeled"),
        ({"treatment": ["none", "none"]}, "`treatment`"),
        ({"treatment": "adaptive-thresholds"}, "needs the method"),
        ({"treatment": "align-groups"}, "hidden labels"),
        ({"treatment": "balance-labeled", "settings": {"balanced": True}}, "change nothing"),
        ({"treatment": "align-classes", "settings": {"correction": {"prior": {"0": 1}}}}, "every"),
        ({"treatment": "align-classes", "settings": {"correction": {"prior": {"x": 1}}}}, "'x'"),
        (
            {"treatment": "align-clusters", "settings": {"correction": {"prior": {"0": 1}}}},
            "ignore",
        ),
        ({"settings": {"correction": {"prior": {"0": 0}}}}, "prior"),
        ({"shares": [1, 2, 3]}, "3 equal runs"),
        ({"shares": [1, 0]}, "whole numbers"),
        ({"shares": "even"}, "Leave it out"),
    ],
)
def test_a_bad_treatment_is_refused_before_training(digits, no_training, options, message):
    with pytest.raises(fairssl.InputError, match=message):
        brief_compare(digits, **options)


def test_a_misspelt_prior_is_refused_even_where_no_treatment_reads_it(synthetic, no_training):
    with pytest.raises(fairssl.InputError, match="Unknown class 'l'"):
        brief_compare(synthetic, settings={"correction": {"prior": {"0": 1, "l": 2}}})
