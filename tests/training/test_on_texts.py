"""Whole runs on texts."""

import dataclasses
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import fairssl
from fairssl.cli import main
from fairssl.experiments.fitting import rows_of, train_fit
from fairssl.experiments.recipes import SCALES
from fairssl.training.networks import build_network, predict
from fairssl.training.treatments import UNTREATED, sampling_weights
from tests import tiny_models
from tests.helpers import (
    BRIEF,
    brief_compare,
    data_of,
    fits_by_role,
    same_weights,
    train,
    train_in_two_parts,
)

pytestmark = pytest.mark.slow

ON_TEXT = ["baseline", "self-training", "mixtext", "uda"]


def fit_with(role, scale="quick", **changes):
    return fits_by_role("text", scale=scale, **{scale: BRIEF | changes})[role]


def test_each_method_learns_and_the_table_names_identities():
    table = fairssl.compare(
        "synthetic-text", ["mixtext", "uda"], n_labeled=120, seeds=1, device="cpu", progress=False
    )
    correct = table[["baseline", "semi", "ideal"]].eq(table["label"], axis=0)
    assert (correct.groupby(table["method"]).mean() > 0.68).all(axis=None)
    assert (table["group"] == table["identity"] + ", " + table["label"].astype(str)).all()
    assert ((table["semi_score"] > 0.5) == table["semi"]).all()


@pytest.mark.parametrize("role", ON_TEXT)
def test_scrambling_every_hidden_label_changes_no_weight(remarks, role, monkeypatch):
    split = rows_of(fit_with("uda"), remarks)
    monkeypatch.setattr("fairssl.experiments.fitting.draw_split", lambda *_: split)
    labels = 1 - remarks.labels
    labels[split.labeled] = remarks.labels[split.labeled]
    scrambled = dataclasses.replace(remarks, labels=labels)
    assert same_weights(*(train_fit(fit_with(role), each)[0] for each in (remarks, scrambled)))


@pytest.mark.parametrize("role", ["mixtext", "uda"])
def test_a_resumed_run_with_dropout_ends_with_the_same_weights(remarks, encoder, role, tmp_path):
    fit = fit_with(role, text={"encoder": encoder, "frozen": 1, "mix_after": [2], "dropout": 0.1})
    before = torch.get_rng_state()
    assert same_weights(*train_in_two_parts(role, fit.settings, data_of(fit, remarks), tmp_path))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("role", ["ideal", "baseline", "mixtext", "uda"])
def test_every_scale_trains_once_its_models_are_swapped_for_tiny_ones(
    remarks, encoder, role, scale
):
    own = fits_by_role("text", scale=scale)[role].settings.text
    tiny = {"encoder": encoder, "frozen": min(own.frozen, 2), "mix_after": [2, 3]}
    fit = fit_with(role, scale, text=tiny | {"routes": [], "replaced": 0.2, "copies": 1})
    data = data_of(fit, remarks)
    model = train(role, fit.settings.model_copy(update={"steps": 2}), data, seed=0)
    assert np.isfinite(predict(model, data.labeled)).all()


@pytest.mark.parametrize("rate", [0.0, 0.5])
def test_the_encoder_learns_at_its_own_rate(remarks, encoder, rate):
    fit = fit_with("baseline", text={"encoder": encoder})
    changes = {"encoder_rate": rate, "steps": 1, "warmup": 0.0, "average": 0.0, "weight_decay": 0.0}
    settings, data = fit.settings.model_copy(update=changes), data_of(fit, remarks)
    before = build_network(settings, torch.tensor(data.labeled), 2, seed=0)
    after = train("baseline", settings, data, seed=0)

    def moved(part):  # Adam's first step is as long as its rate
        pairs = zip(before[part].parameters(), after[part].parameters(), strict=True)
        return max((old - new).abs().max().item() for old, new in pairs)

    assert moved(0) == pytest.approx(rate * moved(-1), rel=0.01) and moved(-1) > 0


def test_balanced_weights_give_each_group_the_same_share(remarks):
    rows = np.concatenate([np.flatnonzero(remarks.groups == g)[:n] for g, n in [(0, 2), (3, 30)]])
    for weights in sampling_weights(
        UNTREATED, fit_with("uda", balanced=True).settings, remarks, (rows, rows)
    ):
        assert np.bincount(remarks.groups[rows], weights) == pytest.approx([1, 0, 0, 1])
    assert sampling_weights(UNTREATED, fit_with("uda").settings, remarks, (rows, rows)) == [
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("mixmatch", {}, "use the method 'mixtext'"),
        ("uda", {"strong": {"noise": 0.1}}, "`paraphrase` is the only augmentation"),
        ("uda", {"text": {"copies": 0}}, "asks for paraphrases"),
        ("uda", {"text": {"frozen": 1}}, "Only a pretrained encoder"),
        ("uda", {"text": {"tokens": 1}}, "at least 4"),
        ("uda", {"text": {"token": 9}}, "token"),
        ("uda", {"uda": {"text": {"tokens": 9}}}, "must share it"),
        ("uda", {"compile": True}, "cannot be compiled"),
    ],
)
def test_settings_that_do_not_suit_texts(remarks, method, settings, message, no_training):
    with pytest.raises(fairssl.InputError, match=message):
        brief_compare(remarks, method, settings=settings)


def test_text_settings_are_refused_for_images(digits, no_training):
    with pytest.raises(fairssl.InputError, match="use the method 'mixmatch'"):
        brief_compare(digits, "mixtext")
    with pytest.raises(fairssl.InputError, match="are not texts"):
        brief_compare(digits, "uda", preset="text")


def test_a_missing_extra_is_named(remarks, monkeypatch, no_training):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(fairssl.InputError, match="needs the extra `text`"):
        brief_compare(remarks, "uda")


def test_the_command_trains_on_a_table_and_warns_in_plain_words(remarks, capsys):
    groups = np.where(np.arange(len(remarks.labels)) < 10, "few", "many")
    table = pd.DataFrame({"text": remarks.inputs[:, 0], "label": remarks.labels, "group": groups})
    table.to_csv("remarks.csv")
    recipe = "dataset = 'remarks.csv'; methods = 'mixtext'; n_labeled = 20; quick.steps = 9"
    Path("own.toml").write_text(recipe.replace("; ", "\n"))
    assert main(["run", "own.toml", "--device", "cpu"]) == 0
    assert capsys.readouterr().err.startswith("fairssl: warning: Some groups are too small")
    assert set(fairssl.load_record("runs/own-quick")["group"]) == {"few", "many"}


@pytest.mark.filterwarnings("ignore:.*predicts one class")
def test_a_run_says_which_group_gave_less_than_its_share(remarks):
    keep = (remarks.groups != 0) | (np.cumsum(remarks.groups == 0) <= 10)
    groups = np.array(remarks.group_names)[remarks.groups]
    data = fairssl.from_texts(remarks.inputs[keep, 0], remarks.labels[keep], groups[keep])
    with pytest.warns(UserWarning, match="share of 41 labels: 'plain, 0' gives 5. The others"):
        brief_compare(data, "uda", n_labeled=41, out="run")
    assert fairssl.load_record("run", "splits")["labeled"].tolist() == [5, 12, 12, 12]


def test_a_changed_local_encoder_reuses_nothing(remarks):
    def scores(folder, out):
        settings = BRIEF | {"text": {"encoder": folder, "frozen": 1, "mix_after": [2]}}
        return brief_compare(remarks, "uda", settings=settings, out=out)["baseline_score"]

    folder = tiny_models.encoder("model", remarks.inputs[:, 0])
    before = scores(folder, "run")
    tiny_models.encoder("model", remarks.inputs[::9, 0])  # other words, and other weights
    after = scores(folder, "run")
    assert not after.equals(before)
    assert after.equals(scores(str(shutil.copytree(folder, "copy")), "fresh"))
