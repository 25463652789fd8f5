"""A reader's own loss, through `compare`."""

import copy
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional

import fairssl
from fairssl import InputError, Method, Outcome, load_record, training
from fairssl.experiments import checkpoints
from fairssl.experiments.record_tables import PARTS
from fairssl.settings import SemiSupervised
from fairssl.training.loop import Learner
from tests.helpers import BRIEF, brief_compare

SETTINGS = BRIEF | {"steps": 12, "evaluations": 3}


def on_labels(step):
    return functional.cross_entropy(step.model(step.weak(step.labeled)), step.targets)


def entropy(step):
    logits = step.model(step.strong(step.unlabeled))
    return on_labels(step) + step.progress * functional.cross_entropy(logits, logits.softmax(1))


def like_fixmatch(step):
    guesses = step.adjust(training.guess(step.model, step.weak(step.unlabeled)))
    kept = guesses.amax(dim=1) > step.threshold(0.0, guesses)
    labels = training.sharpen(guesses, 0)
    inputs = [step.weak_and_strong(step.labeled), step.strong(step.unlabeled)]
    first, second = step.model(torch.cat(inputs)).split(list(map(len, inputs)))
    losses = functional.cross_entropy(step.shift(second), labels, reduction="none")
    loss = functional.cross_entropy(first, step.targets) + (losses * kept).mean()
    return Outcome(loss, labels, kept.float())


def compare(dataset, loss, name="mine", **options):
    return brief_compare(dataset, Method(name, loss), **{"settings": SETTINGS} | options)


def test_it_runs_beside_the_package_s_methods_and_changes_none_of_them(digits):
    both = brief_compare(digits, ["uda", Method("entropy", entropy)], settings=SETTINGS, out="run")
    uda, own = (rows.reset_index(drop=True) for _, rows in both.groupby("method", sort=False))
    pd.testing.assert_frame_equal(uda, brief_compare(digits, "uda"))
    assert set(own["method"]) == {"entropy"} and not own["semi"].equals(uda["semi"])
    assert own[["baseline", "ideal"]].equals(uda[["baseline", "ideal"]])
    assert all(set(load_record("run", part)["method"]) == {"uda", "entropy"} for part in PARTS)
    assert not load_record("run", "history").query("method == 'entropy'")["seen"].any()


def test_a_copy_of_one_of_ours_gives_the_same_predictions(digits):
    copied = Method("copy", like_fixmatch)
    table = brief_compare(digits, ["fixmatch", copied], settings=SETTINGS)
    assert (table.groupby("example")["semi"].nunique() == 1).all()


def test_a_change_of_mode_lasts_for_one_step(synthetic):
    def loss(step):
        assert step.model.training
        step.model.eval()
        return on_labels(step) + (step.model(step.labeled) - step.average(step.labeled)).var()

    assert len(compare(synthetic, loss)) == len(synthetic.test)


class Teaching:
    """Keeps a copy of the model, and a log."""

    def __init__(self, afresh):
        self.afresh, self.teacher, self.log = afresh, None, []

    def __call__(self, step):
        if self.teacher is None or (self.afresh and step.progress == 0.5):
            self.teacher = copy.deepcopy(step.model).requires_grad_(False)
        if step.progress < 0.5 and self.afresh:
            return on_labels(step)
        self.log.append(step.progress)
        self.teacher[-1].bias += 1
        return functional.mse_loss(step.model(step.labeled), self.teacher(step.labeled))


def test_a_loss_may_keep_state_only_if_no_model_changes_the_next(synthetic, monkeypatch):
    with pytest.raises(InputError, match="two different models from one seed"):
        compare(synthetic, Teaching(afresh=False))
    saved = []
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "write_checkpoint", lambda path, _: saved.append(path.name))
    loss = Teaching(afresh=True)
    pd.testing.assert_frame_equal(compare(synthetic, loss), compare(synthetic, loss))
    assert loss.log and saved and not any(name.startswith("mine") for name in saved)


def test_a_zero_in_its_own_settings_is_not_taken_for_a_missing_value(synthetic):
    class Settings(SemiSupervised):
        floor: float | None = None

    for floor in (None, 0.0):
        method, changes = Method("mine", on_labels, settings=Settings), {"floor": floor}
        brief_compare(synthetic, method, settings=SETTINGS | changes, out="run")
    assert len(list(Path("run/fits").glob("mine-*"))) == 2


def test_settings_that_would_do_nothing_are_pointed_out(synthetic):
    with pytest.warns(UserWarning, match="No model of this run reads `threshold`"):
        compare(synthetic, entropy, settings=SETTINGS | {"threshold": 0.5})
    with pytest.raises(InputError, match="no unlabelled examples"):
        brief_compare(synthetic, Method("mine", entropy, settings=fairssl.Supervised))


def test_it_trains_on_texts(remarks):
    assert compare(remarks, entropy)["semi_score"].between(0, 1).all()


def test_an_outcome_gets_the_diagnostics_even_if_it_comes_late(digits):
    compare(digits, lambda s: like_fixmatch(s) if s.progress > 0.6 else on_labels(s), out="run")
    counts = load_record("run", "history").query("model == 'semi'").groupby("step").sum()
    assert counts["seen"].tolist() == counts["kept"].tolist() == [0, 0, 4 * 64]
    assert 0 < counts["wrong"].sum() == load_record("run", "pseudo_labels")["wrong"].sum()


def test_it_can_have_settings_and_a_teacher(digits):
    class Settings(SemiSupervised):
        weight: float = 0.0

    def loss(step):
        guesses = training.guess(step.teacher, step.unlabeled)
        taught = functional.cross_entropy(step.model(step.unlabeled), guesses)
        return on_labels(step) + step.settings.weight * taught

    method = Method("student", loss, settings=Settings, teacher=True)
    without, weighted = (
        brief_compare(digits, method, settings=SETTINGS | {"student": changes})["semi"]
        for changes in ({}, {"weight": 5.0})
    )
    assert not without.equals(weighted)


def test_its_chance_follows_the_seed_and_survives_an_interruption(synthetic, monkeypatch):
    def noisy(step):
        scale = np.random.random() + random.random() + torch.rand(())  # noqa: NPY002
        return functional.cross_entropy(step.model(scale * step.labeled), step.targets)

    whole, descend = compare(synthetic, noisy), Learner.descend

    def stopped(learner, loss):
        if learner.done == 11 and hasattr(learner.settings, "unlabeled_batch_size"):
            raise KeyboardInterrupt
        descend(learner, loss)

    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Learner, "descend", stopped)
        compare(synthetic, noisy, out="run")
    assert list(Path("run/checkpoints").glob("mine-*"))
    before = random.getstate()
    pd.testing.assert_frame_equal(compare(synthetic, noisy, out="run"), whole)
    assert random.getstate() == before


def test_an_edit_retires_its_fit_and_no_other(synthetic):
    def run(weight):
        table = compare(synthetic, lambda step: on_labels(step) + weight * entropy(step), out="run")
        return table, {path.name: path.stat().st_mtime_ns for path in Path("run/fits").iterdir()}

    (first, stored), (edited, more), (again, same) = run(0), run(9), run(0)
    assert not first["semi_score"].equals(edited["semi_score"]) and first.equals(again)
    assert stored.items() < more.items() and len(more) == len(stored) + 1 and same == more


def test_a_loss_that_cannot_be_checked_is_trained_anew(digits):
    hidden = (1 for _ in range(1000))
    for count in (1, 2):
        with pytest.warns(UserWarning, match="trained again in every call"):
            compare(digits, lambda step: on_labels(step) * next(hidden), out="run")
        assert len(list(Path("run/fits").glob("mine-*"))) == count


@pytest.mark.parametrize("name", ["../Π model [1]", "=A1"])
def test_any_name_stays_a_name(digits, name):
    assert set(compare(digits, entropy, name, out="run")["method"]) == {name}
    assert len(list(Path("run/fits").iterdir())) == 3 and list(Path().iterdir()) == [Path("run")]


@pytest.mark.parametrize("treatment", ["align-classes", "adaptive-thresholds", "debiased-logits"])
def test_a_correction_reaches_a_loss_that_asks_for_it_and_no_other(synthetic, treatment):
    table = compare(synthetic, like_fixmatch, treatment=["none", treatment])
    assert table.groupby("treatment")["semi_score"].sum().nunique() == 2
    with pytest.raises(InputError, match="'mine' never calls step.adjust"):
        compare(synthetic, entropy, treatment=treatment)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda step: None, "returned None. It must return a scalar tensor"),
        (lambda step: on_labels(step).item(), "type float"),
        (lambda step: (on_labels(step), step.targets), "type tuple"),
        (lambda step: step.model(step.labeled).sum(1), r"shape \(32,\). It must be a scalar"),
        (lambda step: on_labels(step).detach(), "no gradient"),
        (lambda step: on_labels(step) * np.nan, "diverged"),
        (lambda step: Outcome(on_labels(step), step.targets), r"pseudo_labels.* \(64, 10\)"),
        (lambda step: Outcome(on_labels(step), kept=torch.ones(64)), "pseudo_labels"),
        (lambda step: like_fixmatch(step)._replace(kept=0.5), r"`kept`.* \(64,\)"),
        (lambda step: step.teacher(step.labeled), "teacher=True"),
        (lambda step: on_labels(step) * torch.nn.Parameter(torch.ones(())), "would never learn"),
        (lambda step, settings: None, r"function of \(step\)"),
        ("entropy", r"function of \(step\)"),
    ],
)
def test_a_wrong_loss_is_refused_before_anything_is_written(digits, loss, message):
    with pytest.raises(InputError, match=message):
        compare(digits, loss, out="run")
    assert not Path("run").exists()


def test_an_error_in_the_loss_keeps_its_own_traceback(digits):
    with pytest.raises(ZeroDivisionError):
        compare(digits, lambda step: 1 / step.progress)


@pytest.mark.parametrize("name", ["uda", "baseline", "steps", "", "two\nlines", "x" * 61, entropy])
def test_a_name_that_would_mislead_is_refused(digits, no_training, name):
    with pytest.raises(InputError, match="name"):
        compare(digits, entropy, name)


def test_a_bare_function_and_a_repeated_name_are_refused(digits, no_training):
    with pytest.raises(InputError, match="fairssl.Method"):
        brief_compare(digits, entropy)
    with pytest.raises(InputError, match="'a' twice"):
        brief_compare(digits, [Method("a", entropy), Method("a", on_labels)])


def test_each_method_s_settings_are_exported_under_their_name():
    for method in training.METHODS.values():
        assert getattr(fairssl, method.settings.__name__) is method.settings
