"""Training on an encoder's features: the linear head, dropout, the control and the shipped set."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import fairssl
from fairssl import InputError
from fairssl.datasets import features
from fairssl.datasets.cifar import COARSE_OF
from fairssl.experiments.fitting import train_fit
from fairssl.experiments.presets import default_preset
from fairssl.experiments.recipes import read_recipe
from fairssl.settings import View
from fairssl.training import METHODS, augment
from fairssl.training.treatments import TREATMENTS
from tests.helpers import brief_compare, fits_by_role
from tools.features import sample


@pytest.fixture(scope="module")
def embedded(synthetic):
    return features.with_features(synthetic, synthetic.inputs, "a test")


def test_dropout_keeps_the_mean_and_draws_for_each_entry():
    view = augment(torch.ones(200, 100), View(dropout=0.75), np.random.default_rng(0))
    assert set(view.unique().tolist()) == {0, 4} and abs(view.mean() - 1) < 0.05
    assert len(view.unique(dim=0)) == 200


def test_only_an_mlp_can_do_without_hidden_layers(digits, no_training):
    with pytest.raises(InputError, match="at least one of `widths`"):
        fairssl.compare(digits, n_labeled=30, settings={"network": "convnet", "widths": []})


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"mixtext", "distillation"}))
@pytest.mark.slow
def test_every_method_learns_on_features_with_the_preset(digits, method):
    embedded = features.with_features(digits, digits.inputs.reshape(-1, 64), "a test")
    assert default_preset(embedded) == "features"
    table = fairssl.compare(embedded, method, n_labeled=60, seeds=1, progress=False)
    assert (table["semi"] == table["label"]).mean() > 0.75


def test_every_treatment_runs_on_features(embedded):
    table = brief_compare(embedded, "uda", treatment=list(TREATMENTS))
    assert set(table["treatment"]) == set(TREATMENTS)


def test_a_balanced_baseline_is_not_chosen_for_favouring_a_large_group(embedded):
    large = embedded.validation[embedded.groups[embedded.validation] == 0]
    lopsided = replace(embedded, validation=np.r_[np.tile(large, 5), embedded.validation])
    fit = fits_by_role("features", quick={"steps": 30, "balanced": True})["baseline"]
    losses = [
        train_fit(fit, each)[1].validation_loss(fit.settings) for each in (embedded, lopsided)
    ]
    assert losses[0] == pytest.approx(losses[1])


@pytest.mark.slow
def test_a_timid_baseline_s_clusters_keep_their_classes(embedded):
    # So strong a penalty leaves the guesses even, which as the clusters' priors would erase them.
    settings = {"baseline": {"weight_decay": 0.3}, "mixmatch": {"correction": {"alignment": 3.0}}}
    table = brief_compare(embedded, n_labeled=60, treatment="align-clusters", settings=settings)
    right = table[["baseline", "semi"]].eq(table["label"], axis=0).mean()
    assert table["baseline_score"].between(0.35, 0.65).all()
    assert right["semi"] > right["baseline"] - 0.02


def test_the_control_is_the_baseline_until_it_is_treated(synthetic, tmp_path):
    options = {"treatment": ["none", "balance-labeled"], "shares": [8, 1, 1], "out": tmp_path / "r"}
    table = brief_compare(synthetic, "labels-only", **options)
    same = (table["semi_score"] == table["baseline_score"]).groupby(table["treatment"]).all()
    assert same.to_dict() == {"none": True, "balance-labeled": False}
    assert not fairssl.load_record(tmp_path / "r", "pseudo_labels")["kept"].any()


def test_the_control_takes_no_correction_of_training_and_no_settings(synthetic, no_training):
    with pytest.raises(InputError, match="uses none"):
        brief_compare(synthetic, "labels-only", treatment="fair-pseudo-labels")
    with pytest.raises(InputError, match="Give them to `baseline`"):
        brief_compare(synthetic, "labels-only", settings={"labels-only": {"steps": 1}})


def test_packing_keeps_the_angles_between_features(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "file_of", lambda name: tmp_path / "packed.npz")
    features.pack(embedded, tmp_path / "packed.npz", dimensions=20, step=0.01)
    unpacked = features.shipped_features("packed")
    before, after = (each.inputs[:100] @ each.inputs[:100].T for each in (embedded, unpacked))
    np.testing.assert_allclose(after, before, atol=0.03)
    for name in ("labels", "groups", "train", "validation", "test", "group_names"):
        np.testing.assert_array_equal(getattr(unpacked, name), getattr(embedded, name))


def test_a_sample_keeps_each_example_in_its_part(synthetic):
    drawn = sample(synthetic)
    for part, count in {"train": 100, "validation": 25, "test": 100}.items():
        rows = getattr(drawn, part)
        assert (drawn.count_by_group(rows) == count).all()
        whole = {row.tobytes() for row in synthetic.inputs[getattr(synthetic, part)]}
        assert {row.tobytes() for row in drawn.inputs[rows]} <= whole


def test_the_shipped_features_load_offline_and_stay_small():
    dataset = fairssl.load_dataset("cifar100-features")
    assert repr(dataset).endswith("100 groups, 10,000 train, 2,500 validation, 10,000 test>")
    coarse = np.array([COARSE_OF[name] for name in dataset.group_names])[dataset.groups]
    np.testing.assert_array_equal(coarse, np.array(dataset.class_names)[dataset.labels])
    assert features.file_of("cifar100-features").stat().st_size < 3.3e6


def test_the_simple_classifiers_learn_from_an_experiment_s_labels(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'summary = "simple-classifiers"\ndataset = "synthetic"\nn_labeled = [30, 300]\n'
        "seeds = 2\ntested = [300]"
    )
    folder = fairssl.run(tmp_path / "mine.toml", progress=False)
    accuracy = fairssl.load_record(folder).groupby("n_labeled").mean().drop(columns="seed")
    assert (accuracy.loc[300] > accuracy.loc[30]).all() and (accuracy.loc[300] > 0.78).all()
    predictions, labels = (
        fairssl.load_record(folder, "predictions"),
        fairssl.load_dataset("synthetic").labels,
    )
    assert set(predictions["n_labeled"]) == {300} and len(predictions) == 2 * 1800
    assert (predictions["nearest_mean"] == labels[predictions["example"]]).mean() > 0.78


def test_the_simple_classifiers_find_their_files_beside_their_recipe(tmp_path):
    (folder := tmp_path / "project" / "encoder").mkdir(parents=True)
    (recipe := folder.with_name("mine.toml")).write_text(
        'summary = "simple-classifiers"\ndataset = "texts.csv"\nencoder = "encoder"\n'
        "n_labeled = [30]\nseeds = 1"
    )
    read = read_recipe(recipe, encoding="cp1252")
    assert (read.dataset, read.encoder) == (str(folder.with_name("texts.csv")), str(folder))
    assert read.encoding == "cp1252"
